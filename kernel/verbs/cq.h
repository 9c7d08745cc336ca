/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues. */
#ifndef WEFT_VERBS_CQ_H
#define WEFT_VERBS_CQ_H

#include "verbs/events.h"
#include "verbs/shared.h"

struct weft_cq {
	struct ib_cq ib;
	struct weft_shared *control_memory;
	struct weft_cq_control *control;
	bool has_timestamps;

	spinlock_t lock;	/* guards the next nine; taken in any context */
	struct weft_shared *entries_memory;
	struct weft_cqe *entries;
	u32 capacity;
	u32 head;		/* a program's, when last it was read */
	u32 tail;
	bool overflowed;
	u16 moderation_count;	/* 0 for no limit */
	u16 moderation_us;	/* 0 for no moderation */
	u32 held_back;		/* completions whose event moderation has put off */

	struct hrtimer moderation_timer;
	struct work_struct notify;
	struct weft_events events;
};

static inline struct weft_cq *weft_cq_of(struct ib_cq *ib)
{
	return container_of(ib, struct weft_cq, ib);
}

int weft_cq_destroy(struct ib_cq *ib, struct ib_udata *udata);
int weft_cq_create(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs);
int weft_cq_resize(struct ib_cq *ib, unsigned int entries, struct ib_udata *udata);
int weft_cq_moderate(struct ib_cq *ib, u16 count, u16 period_us);
bool weft_cq_add(struct weft_cq *cq, const struct weft_cqe *cqe, bool solicited);

/* For kernel users alone. */
int weft_cq_poll(struct ib_cq *ib, int count, struct ib_wc *wc);
int weft_cq_arm(struct ib_cq *ib, enum ib_cq_notify_flags flags);
void weft_cq_finish_notifying(struct weft_cq *cq);
void weft_cq_discard(struct weft_cq *cq, const struct ib_qp *qp);

#endif /* WEFT_VERBS_CQ_H */
