/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The queues that a program shares with the kernel.
 *
 * Indices are 32 bits wide and wrap around; an index names the slot
 * (index & (entries - 1)), and every slot is usable. Each field has one stated
 * writer. The kernel keeps its own copy of all that it writes, and trusts
 * nothing that it reads here.
 *
 * Posting: fill the slots, store tail with release, fence fully, and ring the
 * doorbell if need_doorbell is set. The kernel sets need_doorbell, fences
 * fully and reads tail again, so one side always sees the other.
 *
 * Polling: the entry at an index is ready when its sequence, loaded with
 * acquire, is index + 1. Store head with release once it has been read.
 *
 * Arming: store arm and fence fully. The kernel publishes an entry, fences
 * fully and reads arm, so a poll after arming misses nothing.
 */
#ifndef WEFT_RINGS_H
#define WEFT_RINGS_H

#include <linux/types.h>

#define WEFT_MAX_WR		32768
#define WEFT_MAX_SGE		32
#define WEFT_MAX_INLINE		512
#define WEFT_MAX_MESSAGE	0x80000000U

/* The indices of a send, receive or shared receive queue. */
struct weft_ring_control {
	/* Written by the program. */
	__u32 tail;		/* the next index to post */
	__u32 reserved0[15];

	/* Written by the kernel. */
	__u32 head;		/* slots before this one may be reused */
	__u32 reserved1[15];
	__u32 need_doorbell;	/* never set on a shared receive queue */
	__u32 reserved2[15];
};

/* As struct ibv_sge, but that a length of 0 always means no bytes. */
struct weft_sge {
	__aligned_u64 addr;
	__u32 length;
	__u32 lkey;
};

/* The same bits as enum ibv_send_flags. */
enum weft_send_flags {
	WEFT_SEND_FENCE		= 1 << 0,
	WEFT_SEND_SIGNALED	= 1 << 1,
	WEFT_SEND_SOLICITED	= 1 << 2,
	WEFT_SEND_INLINE	= 1 << 3,
};

/* As in enum ib_uverbs_wr_opcode and enum ibv_wc_opcode, which older headers end before. */
#define WEFT_WR_FLUSH		14
#define WEFT_WR_ATOMIC_WRITE	15
#define WEFT_WC_FLUSH		8
#define WEFT_WC_ATOMIC_WRITE	9

struct weft_wqe_rdma {
	__aligned_u64 remote_addr;
	__u32 rkey;
	__u32 reserved;
	__aligned_u64 compare_add;
	__aligned_u64 swap;	/* or the bytes of an atomic write, as they lie in memory */
};

/* The same values as enum ibv_placement_type and enum ibv_selectivity_level. */
#define WEFT_FLUSH_GLOBAL	1
#define WEFT_FLUSH_PERSISTENT	2
#define WEFT_FLUSH_RANGE	0
#define WEFT_FLUSH_REGION	1

/* Begins as struct weft_wqe_rdma does. */
struct weft_wqe_flush {
	__aligned_u64 remote_addr;
	__u32 rkey;
	__u32 length;
	__u8 placement;
	__u8 selectivity;
	__u8 reserved[6];
};

struct weft_wqe_datagram {
	__aligned_u64 ah;	/* from struct weft_create_ah_resp */
	__u32 remote_qpn;
	__u32 remote_qkey;
	__u16 pkey;		/* only on QP 0 and QP 1, which are the kernel's */
	__u16 reserved[3];
};

struct weft_wqe_bind {
	__aligned_u64 addr;
	__aligned_u64 length;
	__u32 window_key;	/* only its upper 24 bits name the window */
	__u32 new_key;		/* only its low 8 bits count */
	__u32 region_key;	/* ignored when length is 0 */
	__u32 access;		/* enum ib_uverbs_access_flags */
};

/*
 * A send request. Its slot goes on with num_sge entries of struct weft_sge or,
 * under WEFT_SEND_INLINE, with inline_length bytes. Reserved fields are zero.
 */
struct weft_send_wqe {
	__aligned_u64 wr_id;
	__u8 opcode;		/* enum ib_uverbs_wr_opcode */
	__u8 flags;		/* enum weft_send_flags */
	__u16 num_sge;
	__u32 inline_length;
	union {
		__be32 immediate;
		__u32 invalidate_key;
	};
	__u32 srq_number;	/* the peer's, on an XRC QP */
	__u32 reserved[2];
	union {
		struct weft_wqe_rdma rdma;	/* atomics too */
		struct weft_wqe_flush flush;
		struct weft_wqe_datagram datagram;
		struct weft_wqe_bind bind;
	};
};

/* A receive request. Its slot goes on with num_sge entries. */
struct weft_recv_wqe {
	__aligned_u64 wr_id;
	__u32 num_sge;
	__u32 reserved;
};

enum weft_cq_arm {
	WEFT_CQ_ARM_SOLICITED	= 1 << 0,
	WEFT_CQ_ARM_NEXT	= 1 << 1,
};

/*
 * The value of busy in user space, where polling runs the device. The program never clears
 * it, and also rings WEFT_DOORBELL_ARMED after arming.
 */
#define WEFT_CQ_BUSY_ALWAYS	2

/* The state of a completion queue. It stays in place across a resize. */
struct weft_cq_control {
	/* Written by the program. */
	__u32 head;		/* the next index to poll */
	__u32 reserved0[15];

	/* The program ORs bits in; the kernel clears them as it notifies. */
	__u32 arm;		/* enum weft_cq_arm */
	__u32 reserved1[15];

	/*
	 * Written by the kernel, with release, after the last entry that it
	 * will ever add: the queue overflowed, or its device is gone.
	 */
	__u32 failed;

	/*
	 * Set by the kernel when it leaves one of this queue's QPs to a worker
	 * thread. A program that is spinning may clear it and lend its CPU with
	 * WEFT_DOORBELL_PROGRESS. Nothing depends on that.
	 */
	__u32 busy;

	/*
	 * Written by the kernel as the queue is created or resized. In strict
	 * mode, the queue overflows this many entries short of its capacity.
	 */
	__u32 withheld;
	__u32 reserved2[13];
};

enum weft_cqe_flags {
	/* The low byte has the bits of enum ibv_wc_flags. */
	WEFT_CQE_GRH		= 1 << 0,
	WEFT_CQE_IMMEDIATE	= 1 << 1,
	WEFT_CQE_INVALIDATED	= 1 << 3,

	WEFT_CQE_VLAN		= 1 << 8,
	WEFT_CQE_IPV4		= 1 << 9,
	/* A datagram that came over InfiniBand, whose GRH is no IP header. */
	WEFT_CQE_LRH		= 1 << 10,
	/* Never set by the kernel: a consumer's mark on entries to skip. */
	WEFT_CQE_DISCARDED	= 1 << 15,
};

/* Set in the opcode of every receive completion, failed ones included. */
#define WEFT_CQE_OPCODE_RECV	0x80

/* A completion. Once published, it belongs to the consumer. */
struct weft_cqe {
	__aligned_u64 wr_id;
	__aligned_u64 qp_cookie;	/* from the creation of its QP, or of its XRC SRQ */
	__u32 byte_len;
	union {
		__be32 immediate;
		__u32 invalidated_key;
	};
	__u32 qp_num;
	__u32 src_qp;
	__u32 wqe_index;	/* of the request, in its own queue */
	__u16 flags;		/* enum weft_cqe_flags */
	__u8 status;		/* enum ibv_wc_status */
	__u8 opcode;		/* enum ibv_wc_opcode */
	__u16 slid;
	__u16 pkey_index;
	__u16 vlan_id;
	__u8 sl;
	__u8 dlid_path_bits;
	__aligned_u64 timestamp;	/* CLOCK_REALTIME in ns, if the queue was made to have it */
	__u32 vendor_err;	/* enum weft_reason, unless the status is success */
	__u32 sequence;
};

#endif /* WEFT_RINGS_H */
