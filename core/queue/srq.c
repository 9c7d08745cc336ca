// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hands out an SRQ's requests, and raises its events. */

#include <linux/atomic.h>
#include <linux/errno.h>
#include <linux/string.h>
#include <weft/reasons.h>

#include "core/queue/qp.h"
#include "core/queue/srq.h"

/* As it is created, once its ring is placed. */
void weft_srq_make_strict(struct weft_srq *srq, u32 requested)
{
	srq->is_strict = true;
	srq->withheld = srq->ring.entries - requested;
}

/* Indices go on, so each request that waits keeps its own. */
static void move_srq_requests(struct weft_ring *ring, u32 count, struct weft_ring *fresh)
{
	u32 index;

	for (index = ring->next; index != ring->next + count; index++)
		memcpy(weft_ring_slot(fresh, index), weft_ring_slot(ring, index), ring->stride);
	fresh->next = ring->next;
	WRITE_ONCE(fresh->control->tail, index);
	weft_ring_release(fresh, fresh->next);
	*ring = *fresh;
}

/*
 * With IB_SRQ_MAX_WR, the SRQ moves to @fresh, an empty ring with the same stride and room for
 * that many. If it fails, nothing has changed.
 */
int weft_srq_modify(struct weft_srq *srq, const struct ib_srq_attr *attr, int mask,
		    struct weft_ring *fresh)
{
	u32 limit = mask & IB_SRQ_LIMIT ? attr->srq_limit : srq->limit;
	u32 depth = srq->ring.entries - srq->withheld;

	if (mask & IB_SRQ_MAX_WR)
		depth = srq->is_strict ? attr->max_wr : fresh->entries;
	if (mask & ~(IB_SRQ_LIMIT | IB_SRQ_MAX_WR) || limit > depth)
		return -EINVAL;

	if (mask & IB_SRQ_MAX_WR) {
		int posted = srq->broken ? -1 : weft_ring_pending(&srq->ring);

		if (posted < 0 || (u32)posted > attr->max_wr)
			return -EINVAL;
		move_srq_requests(&srq->ring, posted, fresh);
		srq->withheld = srq->ring.entries - depth;
	}
	srq->limit = limit;
	return 0;
}

void weft_srq_query(const struct weft_srq *srq, struct ib_srq_attr *attr)
{
	attr->max_wr = srq->ring.entries - srq->withheld;
	attr->max_sge = weft_ring_recv_sges(&srq->ring);
	attr->srq_limit = srq->limit;
}

/* An SRQ that its program has corrupted raises one event, and counts as empty from then on. */
static u32 count_srq_requests(struct weft_qp *qp, struct weft_srq *srq)
{
	int pending = srq->broken ? 0 : weft_ring_pending(&srq->ring);

	if (pending >= 0)
		return pending;

	srq->broken = true;
	weft_host_explain(qp, &(struct weft_why) { WEFT_REASON_CORRUPT_QUEUE, .qpn = qp->qpn });
	weft_host_srq_event(srq, IB_EVENT_SRQ_ERR);
	return 0;
}

/* Takes a request from the QP's SRQ, or on XRC from the one that its message names. */
bool weft_srq_take(struct weft_qp *qp, struct weft_recv *recv)
{
	struct weft_srq *srq = weft_host_lock_srq(qp);
	u32 posted;

	if (!srq)
		return false;

	posted = count_srq_requests(qp, srq);
	if (posted) {
		weft_ring_take_recv(&srq->ring, recv);
		if (posted - 1 < srq->limit) {
			srq->limit = 0;
			weft_host_srq_event(srq, IB_EVENT_SRQ_LIMIT_REACHED);
		}
	}
	weft_host_unlock_srq(srq);
	return posted;
}
