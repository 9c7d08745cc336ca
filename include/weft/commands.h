/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Weft's identity, and the private data that it adds to uverbs commands.
 *
 * Structures only ever grow at the end. The kernel takes missing bytes of a
 * command as zero, and zeroes the part of a response that it does not know. It
 * refuses a command with non-zero bytes that it does not know, so a new field
 * is never silently ignored. That holds for each command that has a structure
 * here. Some others, such as those that destroy an object, ignore private data.
 */
#ifndef WEFT_COMMANDS_H
#define WEFT_COMMANDS_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <weft/reasons.h>

/* Far from upstream's driver ids and from the ABIs other providers accept. */
#define WEFT_DRIVER_ID		0x57454654
#define WEFT_ABI_VERSION	1001

#define WEFT_MAX_CQE		4194304
/* In bytes. A larger queue has an arena to itself. */
#define WEFT_MAX_ARENA_SIZE	(16 << 20)

/* Arguments for a shared mmap() of the command fd, for reading and writing. */
struct weft_mapping {
	__aligned_u64 offset;
	__aligned_u64 size;
};

/*
 * Where a queue lies in its mapping. A response's chunks come last. If the
 * program has room for them, the mapping may be an arena, which holds other
 * queues of the context too. If not, the queue gets a mapping of its own.
 */
struct weft_chunk {
	__aligned_u64 arena;	/* unlike the offset, never used again; 0 if it is no arena */
	__aligned_u64 start;	/* in bytes */
};

/*
 * The program's own memory for a queue, in place of a mapping; or all zeros. It
 * begins on a page, and has the size of a mapping of the queue's own. The kernel
 * clears it, and keeps it pinned for as long as it is used.
 */
struct weft_offer {
	__aligned_u64 address;
	__aligned_u64 size;
};

/* Where a work queue lies, from the start of its chunk. */
struct weft_ring_layout {
	__u32 control_offset;	/* struct weft_ring_control */
	__u32 slots_offset;
	__u32 entries;		/* a power of two, or 0 */
	__u32 stride;		/* bytes from one slot to the next */
};

struct weft_create_cq_cmd {
	struct weft_offer entries;
};

/* The capacity, a power of two, comes back as the command's cqe. */
struct weft_create_cq_resp {
	struct weft_mapping control;	/* struct weft_cq_control */
	struct weft_mapping entries;	/* struct weft_cqe[cqe] */
	struct weft_chunk control_chunk;
	struct weft_chunk entries_chunk;
};

/*
 * Indices go on across a resize. The kernel leaves the slots of unpolled
 * entries empty in the new memory, and the program copies them there from the
 * old before it moves head again. No queue gets the old until the next resize.
 */
struct weft_resize_cq_resp {
	struct weft_mapping entries;
	struct weft_chunk entries_chunk;
};

struct weft_create_qp_cmd {
	__aligned_u64 cookie;	/* returned in each completion */
	struct weft_offer offer;
};

/*
 * A move to RESET drops all requests and sets head and tail of both queues to
 * zero. A program that may have posted meanwhile clears tail again.
 */
struct weft_create_qp_resp {
	struct weft_mapping mapping;
	struct weft_ring_layout send;
	struct weft_ring_layout recv;	/* no entries with an SRQ */
	struct weft_chunk chunk;
};

struct weft_create_srq_cmd {
	__aligned_u64 cookie;	/* returned in each completion of an XRC queue */
	struct weft_offer offer;
};

/*
 * A modification with IB_SRQ_MAX_WR has this response too. The kernel moves the
 * requests that wait to the new ring, and indices go on. The program must not
 * post meanwhile.
 */
struct weft_create_srq_resp {
	struct weft_mapping mapping;
	struct weft_ring_layout recv;
	struct weft_chunk chunk;
};

struct weft_create_ah_resp {
	__u32 ah;
	__u32 reserved;
};

/* What the private method below says of device memory. */
struct weft_query_dm_resp {
	struct weft_mapping mapping;
	__aligned_u64 length;
};

/* A method of UVERBS_OBJECT_DM. */
enum {
	WEFT_METHOD_DM_QUERY		= 0x1000,
	WEFT_ATTR_DM_QUERY_HANDLE	= 0x1000,
	WEFT_ATTR_DM_QUERY_RESP		= 0x1001,
};

/*
 * The doorbell is a file that serves all the QPs of one context. One
 * RDMA_VERBS_IOCTL opens it: the attribute is a new fd, which comes back in
 * its data field.
 */
enum {
	WEFT_OBJECT_DOORBELL		= 0x1000,
	WEFT_METHOD_DOORBELL_OPEN	= 0x1000,
	WEFT_ATTR_DOORBELL_OPEN_FD	= 0x1000,
};

/*
 * The argument of each is a QP number. They fail with EINVAL if the context
 * has no such QP, and with EIO once the device is gone.
 */
#define WEFT_DOORBELL_SEND	_IO(0x1b, 0xe0)
#define WEFT_DOORBELL_RECV	_IO(0x1b, 0xe1)
/* Takes no argument. Serves for one turn the QPs that wait for this CPU's worker, if any. */
#define WEFT_DOORBELL_PROGRESS	_IO(0x1b, 0xe2)
/* Takes no argument, and is only for a CQ with WEFT_CQ_BUSY_ALWAYS. The program may now sleep. */
#define WEFT_DOORBELL_ARMED	_IO(0x1b, 0xe3)
/* Takes a struct weft_why, for a verb that was refused. The device keeps it with its own. */
#define WEFT_DOORBELL_EXPLAIN	_IOW(0x1b, 0xe4, struct weft_why)
/* Takes an enum weft_verb that is being called. Returns an errno for it to fail with, or 0. */
#define WEFT_DOORBELL_CALL	_IO(0x1b, 0xe5)

/* The doorbell can be mapped, only for reading. This is at its start. */
struct weft_device_status {
	__u32 fails_verbs;	/* by an injected fault; each verb should use WEFT_DOORBELL_CALL */
	__u32 ioctl_direction;	/* may be added to each _IO() above, to quiet Valgrind */
};

#endif /* WEFT_COMMANDS_H */
