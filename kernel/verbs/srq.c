// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "sched/endpoint.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/srq.h"

int weft_srq_create(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct ib_event about = { .device = ib->device, .element.srq = ib };
	struct weft_srq *srq = weft_srq_of(ib);
	struct weft_create_srq_resp response;
	struct ib_srq_attr *attr = &init->attr;
	size_t size = 0;
	int err;

	if (init->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > WEFT_MAX_WR || attr->max_sge > WEFT_MAX_SGE)
		return -EINVAL;

	err = weft_device_charge(ib->device, WEFT_OBJECT_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->post_lock);
	spin_lock_init(&srq->lock);
	weft_events_open(&srq->events, about, ib->event_handler, ib->srq_context);

	srq->max_sge = max(attr->max_sge, 1U);
	response.recv = weft_shared_plan_ring(&size, attr->max_wr,
					      weft_shared_recv_stride(srq->max_sge));
	srq->memory = weft_shared_create(weft_udata_context(udata), size);
	if (!srq->memory) {
		err = -ENOMEM;
		goto destroy;
	}
	weft_shared_place_ring(srq->memory, &response.recv, &srq->ring);
	attr->max_wr = srq->ring.entries;
	attr->max_sge = srq->max_sge;

	response.mapping = weft_shared_mapping(srq->memory);
	err = weft_udata_exchange(udata, &response, sizeof(response));
	if (!err)
		return 0;

destroy:
	weft_srq_destroy(ib, udata);
	return err;
}

/* Only the limit can change: the device does not claim that SRQs can be resized. */
int weft_srq_modify(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata)
{
	struct weft_srq *srq = weft_srq_of(ib);

	if (mask & ~IB_SRQ_LIMIT)
		return -EINVAL;
	if (!mask)
		return 0;
	if (attr->srq_limit > srq->ring.entries)
		return -EINVAL;

	spin_lock_bh(&srq->lock);
	srq->limit = attr->srq_limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

int weft_srq_query(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	struct weft_srq *srq = weft_srq_of(ib);

	attr->max_wr = srq->ring.entries;
	attr->max_sge = srq->max_sge;
	spin_lock_bh(&srq->lock);
	attr->srq_limit = srq->limit;
	spin_unlock_bh(&srq->lock);
	return 0;
}

int weft_srq_destroy(struct ib_srq *ib, struct ib_udata *udata)
{
	struct weft_srq *srq = weft_srq_of(ib);

	weft_events_close(&srq->events);
	weft_shared_destroy(srq->memory);
	weft_device_uncharge(ib->device, WEFT_OBJECT_SRQ);
	return 0;
}

/* A queue whose program broke it says so once, and is empty from then on. */
static int count_pending(struct weft_srq *srq)
{
	int pending = srq->broken ? 0 : weft_ring_pending(&srq->ring);

	lockdep_assert_held(&srq->lock);
	if (pending >= 0)
		return pending;

	srq->broken = true;
	weft_events_raise(&srq->events, IB_EVENT_SRQ_ERR);
	return 0;
}

bool weft_host_take_shared(struct weft_qp *qp, struct weft_recv *recv)
{
	struct weft_srq *srq = weft_srq_of(weft_endpoint_of(qp)->owner->srq);
	int pending;

	spin_lock(&srq->lock);
	pending = count_pending(srq);
	if (pending) {
		weft_ring_take_recv(&srq->ring, recv);
		if (pending - 1 < (int)srq->limit) {
			srq->limit = 0;
			weft_events_raise(&srq->events, IB_EVENT_SRQ_LIMIT_REACHED);
		}
	}
	spin_unlock(&srq->lock);
	return pending;
}
