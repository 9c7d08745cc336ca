// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hands out an SRQ's requests, and raises its events. */

#include <linux/errno.h>
#include <weft/reasons.h>

#include "core/queue/qp.h"
#include "core/queue/srq.h"

/* As it is created, once its ring is placed. */
void weft_srq_make_strict(struct weft_srq *srq, u32 requested)
{
	srq->withheld = srq->ring.entries - requested;
}

/* Only the limit can change, since the device does not claim that SRQs can be resized. */
int weft_srq_modify(struct weft_srq *srq, const struct ib_srq_attr *attr, int mask)
{
	if (!mask)
		return 0;
	if (mask != IB_SRQ_LIMIT || attr->srq_limit > srq->ring.entries - srq->withheld)
		return -EINVAL;

	srq->limit = attr->srq_limit;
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
