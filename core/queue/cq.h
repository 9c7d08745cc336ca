/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The device's side of a completion queue. <weft/rings.h> states the protocol.
 * The host makes sure that no two calls for one CQ overlap.
 */
#ifndef WEFT_CORE_QUEUE_CQ_H
#define WEFT_CORE_QUEUE_CQ_H

#include <linux/types.h>
#include <weft/rings.h>

struct weft_cq {
	/* Shared with the program, which may write anything at any time. */
	struct weft_cq_control *control;
	struct weft_cqe *entries;

	u32 capacity;
	u32 withheld;		/* entries of those that strict mode does not grant */
	u32 head;		/* the consumer's index, as last read */
	u32 tail;
	bool is_strict;
	bool overflowed;
	u16 moderation_count;	/* 0 for no limit */
	u16 moderation_us;	/* 0 for no moderation */
	u32 moderated;		/* completions whose event has been put off */
};

/* What the host must do after weft_cq_add(). */
enum weft_cq_outcome {
	WEFT_CQ_IS_LOST		= 1 << 0,	/* the queue has overflowed, now or before */
	WEFT_CQ_RAISE_ERROR	= 1 << 1,
	WEFT_CQ_NOTIFY		= 1 << 2,
	WEFT_CQ_START_TIMER	= 1 << 3,	/* for moderation_us */
};

static inline u32 weft_cq_depth(const struct weft_cq *cq)
{
	return cq->capacity - cq->withheld;
}

u32 weft_cq_capacity(u32 requested);
void weft_cq_make_strict(struct weft_cq *cq, u32 requested);
u32 weft_cq_add(struct weft_cq *cq, const struct weft_cqe *cqe, bool solicited);
bool weft_cq_end_moderation(struct weft_cq *cq);
bool weft_cq_resize(struct weft_cq *cq, struct weft_cqe *entries, u32 requested);
void weft_cq_fail(struct weft_cq *cq);

/* For a consumer within the host. A program's provider does the same through shared memory. */
const struct weft_cqe *weft_cq_take(struct weft_cq *cq);
bool weft_cq_arm(struct weft_cq *cq, bool solicited_only);
void weft_cq_discard(struct weft_cq *cq, u64 qp_cookie);

#endif /* WEFT_CORE_QUEUE_CQ_H */
