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
	WEFT_REASON_MTU_ABOVE_PORT	= 170,
	WEFT_REASON_UNACKNOWLEDGED	= 171,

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

	/* Strict mode has found a mistake that a card might let pass. */
	WEFT_REASON_BUFFER_CHANGED	= 600,
	WEFT_REASON_DEREGISTERED_IN_USE	= 601,
	WEFT_REASON_UNMAPPED_IN_USE	= 602,
	WEFT_REASON_NEVER_SIGNALS	= 603,
	WEFT_REASON_CQ_TOO_SMALL	= 604,

	/* A fault was injected. The first six are in the order of enum weft_injection_kind. */
	WEFT_REASON_INJECTED_LOSS	= 700,
	WEFT_REASON_INJECTED_DAMAGE	= 701,
	WEFT_REASON_INJECTED_CORRUPTION	= 702,
	WEFT_REASON_INJECTED_DUPLICATE	= 703,
	WEFT_REASON_INJECTED_REORDERING	= 704,
	WEFT_REASON_INJECTED_DELAY	= 705,
	WEFT_REASON_INJECTED_CUT	= 706,
	WEFT_REASON_INJECTED_PORT_DOWN	= 707,
	WEFT_REASON_INJECTED_STATUS	= 708,
	WEFT_REASON_INJECTED_VERB	= 709,
	WEFT_REASON_INJECTED_EVENT	= 710,
	WEFT_REASON_INJECTED_REMOVAL	= 711,

	WEFT_REASONS			= 1000
};

/*
 * The verbs that a value can name, without "ibv_". New ones go at the end. WEFT_VERBS(X) is an
 * initializer, with the caller's X_NAME(name) for each verb and then any further arguments.
 */
#define WEFT_VERBS(as, ...) { \
	as##_NAME(query_device), as##_NAME(query_port), as##_NAME(alloc_pd), \
	as##_NAME(dealloc_pd), as##_NAME(alloc_parent_domain), as##_NAME(alloc_td), \
	as##_NAME(dealloc_td), as##_NAME(open_xrcd), as##_NAME(close_xrcd), as##_NAME(alloc_dm), \
	as##_NAME(free_dm), as##_NAME(reg_mr), as##_NAME(reg_dm_mr), as##_NAME(reg_dmabuf_mr), \
	as##_NAME(rereg_mr), as##_NAME(dereg_mr), as##_NAME(advise_mr), as##_NAME(alloc_mw), \
	as##_NAME(dealloc_mw), as##_NAME(create_cq), as##_NAME(create_cq_ex), \
	as##_NAME(resize_cq), as##_NAME(modify_cq), as##_NAME(destroy_cq), \
	as##_NAME(create_srq), as##_NAME(create_srq_ex), as##_NAME(get_srq_num), \
	as##_NAME(modify_srq), as##_NAME(query_srq), as##_NAME(destroy_srq), \
	as##_NAME(create_qp), as##_NAME(create_qp_ex), as##_NAME(open_qp), as##_NAME(modify_qp), \
	as##_NAME(query_qp), as##_NAME(destroy_qp), as##_NAME(create_ah), as##_NAME(destroy_ah), \
	as##_NAME(attach_mcast), as##_NAME(detach_mcast), as##_NAME(import_pd), \
	as##_NAME(import_mr), as##_NAME(import_dm), as##_NAME(query_rt_values_ex), \
	as##_NAME(post_send), as##_NAME(post_recv), as##_NAME(post_srq_recv), __VA_ARGS__ \
}

#define WEFT_VERB_NAME(name)	WEFT_VERB_##name
enum weft_verb WEFT_VERBS(WEFT_VERB, WEFT_VERB_COUNT);

/* The same for the arguments that have limits. */
#define WEFT_FIELDS(as, ...) { \
	as##_NAME(max_send_wr), as##_NAME(max_recv_wr), as##_NAME(max_send_sge), \
	as##_NAME(max_recv_sge), as##_NAME(max_inline_data), as##_NAME(cqe), \
	as##_NAME(comp_vector), as##_NAME(max_wr), as##_NAME(max_sge), __VA_ARGS__ \
}

#define WEFT_FIELD_NAME(name)	WEFT_FIELD_##name
enum weft_field WEFT_FIELDS(WEFT_FIELD);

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
