// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The SRQ verbs, and the table in which visits find XRC SRQs by number. */

#include "core/queue/layout.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/srq.h"

static struct weft_table xrc_queues;

/* Call it under RCU, which keeps the SRQ, its PD and its CQ from being freed. */
struct weft_verbs_srq *weft_verbs_srq_find(const struct ib_xrcd *xrcd, u32 number)
{
	struct weft_table_entry *entry = weft_table_find(&xrc_queues, number);
	struct weft_verbs_srq *srq;

	if (!entry)
		return NULL;
	srq = container_of(entry, struct weft_verbs_srq, entry);
	return srq->ib.ext.xrc.xrcd == xrcd ? srq : NULL;
}

static int srq_assign_number(struct weft_verbs_srq *srq)
{
	int err = weft_table_add(&xrc_queues, &srq->entry);

	srq->is_listed = !err;
	srq->ib.ext.xrc.srq_num = srq->entry.id;
	return err;
}

int weft_verbs_srq_create(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct ib_event about = { .device = ib->device, .element.srq = ib };
	struct weft_verbs_srq *srq = weft_verbs_srq_of(ib);
	bool is_xrc = init->srq_type == IB_SRQT_XRC && init->ext.xrc.xrcd;
	struct weft_create_srq_cmd command = {};
	struct weft_create_srq_resp response;
	struct ib_srq_attr *attr = &init->attr;
	size_t size;
	int err;

	if (init->srq_type != IB_SRQT_BASIC && !is_xrc)
		return -EOPNOTSUPP;
	if (!weft_layout_allows_srq(attr))
		return -EINVAL;

	err = weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_SRQ);
	if (err)
		return err;

	spin_lock_init(&srq->post_lock);
	spin_lock_init(&srq->lock);
	weft_events_open(&srq->events, about, ib->event_handler, ib->srq_context);

	srq->cookie = command.cookie;
	size = weft_layout_plan_srq(attr, &response.recv);
	srq->memory = weft_queue_memory_create(udata, sizeof(response), size, &command.offer);
	if (IS_ERR(srq->memory)) {
		err = PTR_ERR(srq->memory);
		goto destroy;
	}
	weft_layout_place(srq->memory->start, &response.recv, &srq->core.ring);
	if (udata && weft_device_is_strict(ib->device))
		weft_srq_make_strict(&srq->core, attr->max_wr);
	attr->max_wr = srq->core.ring.entries - srq->core.withheld;
	attr->max_sge = weft_ring_recv_sges(&srq->core.ring);

	weft_queue_memory_describe(srq->memory, &response.mapping, &response.chunk);
	err = weft_queue_memory_respond(udata, &response, sizeof(response),
					offsetof(typeof(response), chunk));
	if (!err && is_xrc)
		err = srq_assign_number(srq);
	if (!err)
		return 0;

destroy:
	weft_verbs_srq_destroy(ib, udata);
	return err;
}

/* Only for programs, since kernel users post without the SRQ's lock. */
static int srq_resize(struct weft_verbs_srq *srq, const struct ib_srq_attr *attr, int mask,
		      struct ib_udata *udata)
{
	struct weft_create_srq_resp response;
	struct weft_queue_memory *memory;
	struct ib_srq_attr shape;
	struct weft_ring ring;
	int err;

	if (!udata)
		return -EOPNOTSUPP;

	weft_verbs_srq_query(&srq->ib, &shape);
	shape.max_wr = attr->max_wr;
	if (!weft_layout_allows_srq(&shape))
		return -EINVAL;

	memory = weft_queue_memory_create(udata, sizeof(response),
					  weft_layout_plan_srq(&shape, &response.recv), NULL);
	if (IS_ERR(memory))
		return PTR_ERR(memory);

	weft_layout_place(memory->start, &response.recv, &ring);
	weft_queue_memory_describe(memory, &response.mapping, &response.chunk);
	err = weft_udata_read(udata, NULL, 0) ?:
	      weft_queue_memory_respond(udata, &response, sizeof(response),
					offsetof(typeof(response), chunk));
	if (!err) {
		spin_lock_bh(&srq->lock);
		err = weft_srq_modify(&srq->core, attr, mask, &ring);
		if (!err)
			swap(srq->memory, memory);
		spin_unlock_bh(&srq->lock);
	}
	weft_queue_memory_destroy(memory);
	return err;
}

int weft_verbs_srq_modify(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
			  struct ib_udata *udata)
{
	struct weft_verbs_srq *srq = weft_verbs_srq_of(ib);
	int err;

	if (mask & IB_SRQ_MAX_WR)
		return srq_resize(srq, attr, mask, udata);

	err = weft_udata_exchange(udata, NULL, 0);
	if (err)
		return err;

	spin_lock_bh(&srq->lock);
	err = weft_srq_modify(&srq->core, attr, mask, NULL);
	spin_unlock_bh(&srq->lock);
	return err;
}

int weft_verbs_srq_query(struct ib_srq *ib, struct ib_srq_attr *attr)
{
	struct weft_verbs_srq *srq = weft_verbs_srq_of(ib);

	spin_lock_bh(&srq->lock);
	weft_srq_query(&srq->core, attr);
	spin_unlock_bh(&srq->lock);
	return 0;
}

int weft_verbs_srq_destroy(struct ib_srq *ib, struct ib_udata *udata)
{
	struct weft_verbs_srq *srq = weft_verbs_srq_of(ib);

	/*
	 * No QP holds a reference to an XRC SRQ, so visits may still be using it, and the
	 * RDMA core frees it as soon as this returns.
	 */
	if (srq->is_listed) {
		weft_table_remove(&xrc_queues, &srq->entry);
		synchronize_rcu_expedited();
	}

	weft_events_close(&srq->events);
	weft_queue_memory_destroy(srq->memory);
	weft_device_uncharge(ib->device, WEFT_OBJECT_SRQ);
	return 0;
}

int weft_verbs_srq_init(void)
{
	return weft_table_init(&xrc_queues);
}

void weft_verbs_srq_exit(void)
{
	weft_table_destroy(&xrc_queues);
}
