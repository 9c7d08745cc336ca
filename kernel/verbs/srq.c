// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "sched/endpoint.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/srq.h"

static struct weft_table xrc_queues;

/* Under RCU, which the queue outlasts together with its PD and CQ. */
struct weft_srq *weft_srq_find(const struct ib_xrcd *xrcd, u32 number)
{
	struct weft_table_entry *entry = weft_table_find(&xrc_queues, number);
	struct weft_srq *srq;

	if (!entry)
		return NULL;
	srq = container_of(entry, struct weft_srq, entry);
	return srq->ib.ext.xrc.xrcd == xrcd ? srq : NULL;
}

static int give_number(struct weft_srq *srq)
{
	int err = weft_table_add(&xrc_queues, &srq->entry);

	srq->is_listed = !err;
	srq->ib.ext.xrc.srq_num = srq->entry.id;
	return err;
}

int weft_srq_create(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct ib_event about = { .device = ib->device, .element.srq = ib };
	struct weft_srq *srq = weft_srq_of(ib);
	bool is_xrc = init->srq_type == IB_SRQT_XRC && init->ext.xrc.xrcd;
	struct weft_create_srq_cmd command = {};
	struct weft_create_srq_resp response;
	struct ib_srq_attr *attr = &init->attr;
	size_t size = 0;
	int err;

	if (init->srq_type != IB_SRQT_BASIC && !is_xrc)
		return -EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > WEFT_MAX_WR || attr->max_sge > WEFT_MAX_SGE)
		return -EINVAL;

	err = weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->post_lock);
	spin_lock_init(&srq->lock);
	weft_events_open(&srq->events, about, ib->event_handler, ib->srq_context);

	srq->cookie = command.cookie;
	srq->max_sge = max(attr->max_sge, 1U);
	response.recv = weft_shared_plan_ring(&size, attr->max_wr,
					      weft_shared_recv_stride(srq->max_sge));
	srq->memory = weft_shared_create(weft_udata_context(udata), size, &command.offer);
	if (IS_ERR(srq->memory)) {
		err = PTR_ERR(srq->memory);
		goto destroy;
	}
	weft_shared_place_ring(srq->memory, &response.recv, &srq->ring);
	attr->max_wr = srq->ring.entries;
	attr->max_sge = srq->max_sge;

	response.mapping = weft_shared_mapping(srq->memory);
	err = weft_udata_write(udata, &response, sizeof(response));
	if (!err && is_xrc)
		err = give_number(srq);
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

	/* No QP holds an XRC queue, so visits may be using it, and the core frees it at once. */
	if (srq->is_listed) {
		weft_table_remove(&xrc_queues, &srq->entry);
		synchronize_rcu_expedited();
	}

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

const void *weft_host_srq_domain(struct weft_qp *qp, u32 srq_number)
{
	const struct weft_srq *srq = weft_srq_find(weft_endpoint_of(qp)->owner->xrcd, srq_number);

	return srq ? srq->ib.pd : NULL;
}

bool weft_host_take_shared(struct weft_qp *qp, struct weft_recv *recv)
{
	const struct ib_qp *owner = weft_endpoint_of(qp)->owner;
	struct weft_srq *srq;
	int pending;

	srq = qp->is_xrc ? weft_srq_find(owner->xrcd, qp->responder.srq_number) :
			   weft_srq_of(owner->srq);
	if (!srq)
		return false;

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

int weft_srq_init(void)
{
	return weft_table_init(&xrc_queues);
}

void weft_srq_exit(void)
{
	weft_table_destroy(&xrc_queues);
}
