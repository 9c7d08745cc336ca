// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Publishes completions, and decides when they overflow the queue or raise an event. */

#include <linux/atomic.h>
#include <linux/log2.h>
#include <linux/string.h>
#include <weft/commands.h>

#include "core/queue/cq.h"

/* The capacity of a CQ that is created with @requested entries; 0 if that size is not allowed. */
u32 weft_cq_capacity(u32 requested)
{
	return requested && requested <= WEFT_MAX_CQE ? roundup_pow_of_two(requested) : 0;
}

/* As it is created, once its memory is set. It then overflows at the depth that was asked for. */
void weft_cq_make_strict(struct weft_cq *cq, u32 requested)
{
	cq->is_strict = true;
	cq->withheld = cq->capacity - requested;
	WRITE_ONCE(cq->control->withheld, cq->withheld);
}

static struct weft_cqe *cq_entry(const struct weft_cq *cq, u32 index)
{
	return &cq->entries[index & (cq->capacity - 1)];
}

/* Tells a program that is polling that nothing more will come. */
void weft_cq_fail(struct weft_cq *cq)
{
	/* Pairs with a poller's acquire, so that it first sees every entry. */
	smp_store_release(&cq->control->failed, 1);
}

/* An impossible head is ignored, and the queue then fills up. */
static u32 count_unpolled_cqes(struct weft_cq *cq)
{
	/* Pairs with the poller's release, which follows its reads of the entries. */
	u32 head = smp_load_acquire(&cq->control->head);

	if (cq->tail - head <= cq->tail - cq->head)
		cq->head = head;
	return cq->tail - cq->head;
}

static u32 publish_cqe(struct weft_cq *cq, const struct weft_cqe *cqe)
{
	u32 depth = weft_cq_depth(cq);
	struct weft_cqe *entry;

	if (cq->overflowed)
		return WEFT_CQ_IS_LOST;

	if (cq->tail - cq->head == depth && count_unpolled_cqes(cq) == depth) {
		cq->overflowed = true;
		weft_cq_fail(cq);
		return WEFT_CQ_IS_LOST | WEFT_CQ_RAISE_ERROR;
	}

	entry = cq_entry(cq, cq->tail++);
	memcpy(entry, cqe, offsetof(struct weft_cqe, sequence));
	/* Pairs with the poller's acquire of the sequence. */
	smp_store_release(&entry->sequence, cq->tail);
	return 0;
}

static bool cq_is_armed_for(const struct weft_cq *cq, bool solicited)
{
	u32 wanted = WEFT_CQ_ARM_NEXT | (solicited ? WEFT_CQ_ARM_SOLICITED : 0);

	/* Pairs with the fence between arming and polling. */
	smp_mb();
	return READ_ONCE(cq->control->arm) & wanted;
}

static bool disarm_cq(struct weft_cq *cq)
{
	cq->moderated = 0;
	return xchg(&cq->control->arm, 0);
}

static bool should_moderate_event(const struct weft_cq *cq)
{
	return cq->moderation_us && !cq->overflowed &&
	       (!cq->moderation_count || cq->moderated + 1 < cq->moderation_count);
}

/* Returns a mask of enum weft_cq_outcome. An overflow is permanent. */
u32 weft_cq_add(struct weft_cq *cq, const struct weft_cqe *cqe, bool solicited)
{
	u32 outcome = publish_cqe(cq, cqe);

	if (!cq_is_armed_for(cq, solicited || outcome))
		return outcome;
	if (should_moderate_event(cq))
		return cq->moderated++ ? 0 : WEFT_CQ_START_TIMER;
	return outcome | (disarm_cq(cq) ? WEFT_CQ_NOTIFY : 0);
}

/* For the moderation timer. Returns whether to notify. */
bool weft_cq_end_moderation(struct weft_cq *cq)
{
	return cq->moderated && disarm_cq(cq);
}

/*
 * Switches to @entries, a zeroed array of weft_cq_capacity(@requested) entries. The
 * program itself copies the completions that it has not polled, so this is quick. It fails
 * if they would not fit.
 */
bool weft_cq_resize(struct weft_cq *cq, struct weft_cqe *entries, u32 requested)
{
	if (cq->overflowed || count_unpolled_cqes(cq) > requested)
		return false;

	cq->entries = entries;
	cq->capacity = weft_cq_capacity(requested);
	if (cq->is_strict)
		weft_cq_make_strict(cq, requested);
	/* At the last index before the wrap, a zeroed entry would look ready. */
	entries[cq->capacity - 1].sequence = cq->head;
	return true;
}

/* Removes the oldest completion, or returns NULL. It is valid until the next call for this CQ. */
const struct weft_cqe *weft_cq_take(struct weft_cq *cq)
{
	while (cq->head != cq->tail) {
		const struct weft_cqe *cqe = cq_entry(cq, cq->head++);

		cq->control->head = cq->head;
		if (!(cqe->flags & WEFT_CQE_DISCARDED))
			return cqe;
	}
	return NULL;
}

/* Returns whether completions are waiting already. */
bool weft_cq_arm(struct weft_cq *cq, bool solicited_only)
{
	cq->control->arm |= solicited_only ? WEFT_CQ_ARM_SOLICITED : WEFT_CQ_ARM_NEXT;
	return cq->head != cq->tail;
}

/* Completions point to their QP, so they are discarded when it is reset or destroyed. */
void weft_cq_discard(struct weft_cq *cq, u64 qp_cookie)
{
	u32 index;

	for (index = cq->head; index != cq->tail; index++)
		if (cq_entry(cq, index)->qp_cookie == qp_cookie)
			cq_entry(cq, index)->flags |= WEFT_CQE_DISCARDED;
}
