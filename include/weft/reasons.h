/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Why a verb was refused, a request failed or a packet was dropped. A code is never reused,
 * and the order of its values never changes. lib/reasons/catalogue.cpp has the sentence for
 * each code, which shows what its values are.
 */
#ifndef WEFT_REASONS_H
#define WEFT_REASONS_H

#include <linux/types.h>

enum weft_reason {
	WEFT_REASON_NONE,

	/* A verb was refused. Only these can come from a provider. */
	WEFT_REASON_VERB_FAILED		= 100,
	WEFT_REASON_OVER_LIMIT		= 101,
	WEFT_REASON_OBJECT_BUSY		= 102,
	WEFT_REASON_NO_PORT		= 103,
	WEFT_REASON_NO_CQ		= 104,
	WEFT_REASON_BAD_TRANSITION	= 110,
	WEFT_REASON_MISSING_ATTRIBUTE	= 111,
	WEFT_REASON_EXTRA_ATTRIBUTE	= 112,
	WEFT_REASON_ATTRIBUTE_RANGE	= 113,
	WEFT_REASON_WRONG_CURRENT_STATE	= 114,
	WEFT_REASON_STILL_DRAINING	= 115,
	WEFT_REASON_NO_GRH		= 120,
	WEFT_REASON_EMPTY_GID		= 121,
	WEFT_REASON_MIXED_GIDS		= 122,
	WEFT_REASON_NO_DESTINATION	= 123,
	WEFT_REASON_UNREACHABLE		= 124,
	WEFT_REASON_REMOTE_WRITE_ALONE	= 130,
	WEFT_REASON_BAD_MEMORY		= 131,
	WEFT_REASON_LOCKED_MEMORY	= 132,
	WEFT_REASON_POSTED_TOO_EARLY	= 140,
	WEFT_REASON_QUEUE_FULL		= 141,
	WEFT_REASON_OPCODE_NOT_OFFERED	= 142,
	WEFT_REASON_TOO_MANY_SGES	= 143,
	WEFT_REASON_INLINE_TOO_LONG	= 144,
	WEFT_REASON_NO_ADDRESS_HANDLE	= 145,
	WEFT_REASON_NO_SUCH_QUEUE	= 146,
	WEFT_REASON_BAD_POST		= 147,

	/* One of the program's own requests failed. */
	WEFT_REASON_FLUSHED		= 200,
	WEFT_REASON_BAD_LKEY		= 201,
	WEFT_REASON_NO_LOCAL_WRITE	= 202,
	WEFT_REASON_LOCAL_PAST_END	= 203,
	WEFT_REASON_LOCAL_BEFORE_START	= 204,
	WEFT_REASON_LOCAL_UNMAPPED	= 205,
	WEFT_REASON_BAD_MESSAGE_LENGTH	= 206,
	WEFT_REASON_DATAGRAM_TOO_LONG	= 207,
	WEFT_REASON_BAD_ADDRESS_HANDLE	= 208,
	WEFT_REASON_BAD_REQUEST		= 209,
	WEFT_REASON_BAD_BIND		= 210,
	WEFT_REASON_BAD_INVALIDATION	= 211,
	WEFT_REASON_RECEIVE_TOO_SHORT	= 212,
	WEFT_REASON_PEER_DENIED_ACCESS	= 220,
	WEFT_REASON_PEER_REFUSED	= 221,
	WEFT_REASON_PEER_FAILED		= 222,
	WEFT_REASON_BAD_RESPONSE	= 223,
	WEFT_REASON_NO_ANSWER		= 224,
	WEFT_REASON_PEER_EXPECTS_PSN	= 225,
	WEFT_REASON_BLACK_HOLE		= 226,
	WEFT_REASON_PEER_NOT_READY	= 227,
	WEFT_REASON_CONNECTION_LOST	= 228,

	/* A request of the peer's was refused. */
	WEFT_REASON_BAD_RKEY		= 301,
	WEFT_REASON_NO_REMOTE_RIGHT	= 302,
	WEFT_REASON_REMOTE_PAST_END	= 303,
	WEFT_REASON_REMOTE_BEFORE_START	= 304,
	WEFT_REASON_REMOTE_UNMAPPED	= 305,
	WEFT_REASON_QP_LACKS_RIGHT	= 306,
	WEFT_REASON_NO_RESPONDER_DEPTH	= 307,
	WEFT_REASON_MISALIGNED		= 308,
	WEFT_REASON_BAD_PACKET_LENGTH	= 309,
	WEFT_REASON_BAD_OPCODE		= 310,
	WEFT_REASON_BAD_SRQ		= 311,
	WEFT_REASON_CANNOT_INVALIDATE	= 312,
	WEFT_REASON_NOT_READY		= 313,
	WEFT_REASON_BAD_FRAME		= 314,

	/* A packet was dropped. */
	WEFT_REASON_WRONG_STATE		= 400,
	WEFT_REASON_WRONG_PSN		= 401,
	WEFT_REASON_DUPLICATE		= 402,
	WEFT_REASON_WRONG_QKEY		= 403,
	WEFT_REASON_WRONG_PKEY		= 404,
	WEFT_REASON_WRONG_SERVICE	= 405,
	WEFT_REASON_NO_RECEIVE		= 406,
	WEFT_REASON_MESSAGE_TOO_LONG	= 407,
	WEFT_REASON_WRONG_SENDER	= 408,
	WEFT_REASON_WRONG_LID		= 409,
	WEFT_REASON_UNKNOWN_QP		= 410,
	WEFT_REASON_WRONG_ADDRESS	= 411,
	WEFT_REASON_WRONG_INTERFACE	= 412,
	WEFT_REASON_MALFORMED		= 413,
	WEFT_REASON_BAD_ICRC		= 414,
	WEFT_REASON_OVERRUN		= 415,
	WEFT_REASON_BAD_HELLO		= 416,
	WEFT_REASON_NON_MEMBER		= 417,
	WEFT_REASON_PORT_INACTIVE	= 418,
	WEFT_REASON_NO_ROUTE		= 420,
	WEFT_REASON_TOO_BIG		= 421,
	WEFT_REASON_DROPPED_BY_HOST	= 422,

	/* An asynchronous error that has none of the causes above. */
	WEFT_REASON_CQ_OVERFLOW		= 500,
	WEFT_REASON_CORRUPT_QUEUE	= 501,
	WEFT_REASON_TERMINATED		= 502,
	WEFT_REASON_PORT_DOWN		= 503,

	WEFT_REASONS			= 1000
};

/* The verbs that a value can name, without "ibv_". New ones go at the end. */
#define WEFT_VERBS(X) \
	X(query_device) X(query_port) X(alloc_pd) X(dealloc_pd) X(alloc_parent_domain) \
	X(alloc_td) X(dealloc_td) X(open_xrcd) X(close_xrcd) X(alloc_dm) X(free_dm) X(reg_mr) \
	X(reg_dm_mr) X(reg_dmabuf_mr) X(rereg_mr) X(dereg_mr) X(advise_mr) X(alloc_mw) \
	X(dealloc_mw) X(create_cq) X(create_cq_ex) X(resize_cq) X(modify_cq) X(destroy_cq) \
	X(create_srq) X(create_srq_ex) X(get_srq_num) X(modify_srq) X(query_srq) X(destroy_srq) \
	X(create_qp) X(create_qp_ex) X(open_qp) X(modify_qp) X(query_qp) X(destroy_qp) \
	X(create_ah) X(destroy_ah) X(attach_mcast) X(detach_mcast) X(import_pd) X(import_mr) \
	X(import_dm) X(query_rt_values_ex)

#define WEFT_VERB_CONSTANT(name)	WEFT_VERB_##name,
enum weft_verb { WEFT_VERBS(WEFT_VERB_CONSTANT) WEFT_VERB_COUNT };

/* The same for the arguments that have limits. */
#define WEFT_FIELDS(X) \
	X(max_send_wr) X(max_recv_wr) X(max_send_sge) X(max_recv_sge) X(max_inline_data) X(cqe) \
	X(comp_vector) X(max_wr) X(max_sge)

#define WEFT_FIELD_CONSTANT(name)	WEFT_FIELD_##name,
enum weft_field { WEFT_FIELDS(WEFT_FIELD_CONSTANT) WEFT_FIELD_COUNT };

/* A value that names a request is an enum ibv_wr_opcode, or one of these. */
#define WEFT_WHY_RECEIVE	0x80
#define WEFT_WHY_ATOMIC		0x81

#define WEFT_WHY_VALUES		5

enum weft_why_flags {
	/* It also happens to correct programs, and so matters only if it goes on. */
	WEFT_WHY_ROUTINE	= 1 << 0,
	/* It has no owner, and no address or key among its values. */
	WEFT_WHY_PUBLIC		= 1 << 1,
	/* A routine one that has gone on. */
	WEFT_WHY_PERSISTS	= 1 << 2,
};

struct weft_why {
	__u16 reason;
	__u16 flags;
	__u32 qpn;		/* 0 for none */
	__aligned_u64 values[WEFT_WHY_VALUES];
};

#define WEFT_KERNEL_UID		0xffffffffU

/* The program that opened the device, or the kernel. */
struct weft_owner {
	__u32 uid;
	__u32 pid;
	char name[16];
};

/* Repeats of one reason, with the values of the latest. Times are CLOCK_REALTIME. */
struct weft_explanation {
	struct weft_why why;
	struct weft_owner owner;
	__aligned_u64 id;	/* counts up from 1 on each device */
	__aligned_u64 count;
	__aligned_u64 first_ns;
	__aligned_u64 last_ns;
};

#endif /* WEFT_REASONS_H */
