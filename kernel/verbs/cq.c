// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The CQ verbs. The kernel fills every CQ; a program polls and arms its own in shared memory. */

#include <rdma/uverbs_ioctl.h>

#include "compat/compat.h"
#include "crc/section.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"

static void cq_notify_kernel_user(struct work_struct *work)
{
	struct weft_verbs_cq *cq = container_of(work, struct weft_verbs_cq, notify);

	/* The softirqs that a handler raises then run at once, and not in ksoftirqd. */
	local_bh_disable();
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

static enum hrtimer_restart cq_moderation_expired(struct hrtimer *timer)
{
	struct weft_verbs_cq *cq = container_of(timer, struct weft_verbs_cq, moderation_timer);
	unsigned long flags;
	bool notify;

	spin_lock_irqsave(&cq->lock, flags);
	notify = weft_cq_end_moderation(&cq->core) && cq->ib.comp_handler;
	spin_unlock_irqrestore(&cq->lock, flags);

	if (notify)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	return HRTIMER_NORESTART;
}

static void free_cq(struct weft_verbs_cq *cq)
{
	weft_queue_memory_destroy(cq->former_memory);
	weft_queue_memory_destroy(cq->entries_memory);
	weft_queue_memory_destroy(cq->control_memory);
	weft_device_uncharge(cq->ib.device, WEFT_OBJECT_CQ);
}

int weft_verbs_cq_create(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
			 struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);
	struct weft_create_cq_cmd command = {};
	struct weft_create_cq_resp response;
	int err;

	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	cq->core.capacity = weft_cq_capacity(attr->cqe);
	if (!cq->core.capacity)
		return -EINVAL;

	err = weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_CQ);
	if (err)
		return err;

	spin_lock_init(&cq->lock);
	hrtimer_setup(&cq->moderation_timer, cq_moderation_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
	INIT_WORK(&cq->notify, cq_notify_kernel_user);
	weft_events_open(&cq->events, (struct ib_event) { .device = ib->device, .element.cq = ib },
			 ib->event_handler, ib->cq_context);

	cq->has_timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	cq->control_memory = weft_queue_memory_create(udata, sizeof(response),
						      sizeof(struct weft_cq_control), NULL);
	cq->entries_memory = weft_queue_memory_create(udata, sizeof(response),
						      cq->core.capacity * sizeof(struct weft_cqe),
						      &command.entries);
	err = PTR_ERR_OR_ZERO(cq->control_memory) ?: PTR_ERR_OR_ZERO(cq->entries_memory);
	if (err) {
		free_cq(cq);
		return err;
	}
	cq->core.control = cq->control_memory->start;
	cq->core.entries = cq->entries_memory->start;
	if (ib->uobject && weft_device_is_strict(ib->device))
		weft_cq_make_strict(&cq->core, attr->cqe);
	ib->cqe = cq->core.capacity;

	weft_queue_memory_describe(cq->control_memory, &response.control, &response.control_chunk);
	weft_queue_memory_describe(cq->entries_memory, &response.entries, &response.entries_chunk);
	err = weft_queue_memory_respond(udata, &response, sizeof(response),
					offsetof(typeof(response), control_chunk));
	if (err)
		free_cq(cq);
	return err;
}

int weft_verbs_cq_destroy(struct ib_cq *ib, struct ib_udata *udata)
{
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);

	/* If the device is being removed, a program may be spinning on this queue. */
	weft_cq_fail(&cq->core);
	hrtimer_cancel(&cq->moderation_timer);
	weft_events_close(&cq->events);
	free_cq(cq);
	return 0;
}

/* Sets @memory to the memory that the caller must free, which may be NULL. */
static int cq_switch_entries(struct weft_verbs_cq *cq, struct weft_queue_memory **memory,
			     u32 requested)
{
	int err = -EINVAL;

	spin_lock_irq(&cq->lock);
	if (weft_cq_resize(&cq->core, (*memory)->start, requested)) {
		swap(cq->entries_memory, *memory);
		if (weft_queue_memory_has_neighbours(*memory))
			swap(cq->former_memory, *memory);
		cq->ib.cqe = cq->core.capacity;
		err = 0;
	}
	spin_unlock_irq(&cq->lock);
	return err;
}

int weft_verbs_cq_resize(struct ib_cq *ib, unsigned int entries, struct ib_udata *udata)
{
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);
	struct weft_resize_cq_resp response;
	struct weft_queue_memory *memory;
	u32 capacity = weft_cq_capacity(entries);
	int err;

	if (!udata)
		return -EOPNOTSUPP;
	if (!capacity)
		return -EINVAL;

	memory = weft_queue_memory_create(udata, sizeof(response),
					  capacity * sizeof(struct weft_cqe), NULL);
	if (IS_ERR(memory))
		return PTR_ERR(memory);

	weft_queue_memory_describe(memory, &response.entries, &response.entries_chunk);
	err = weft_udata_read(udata, NULL, 0) ?:
	      weft_queue_memory_respond(udata, &response, sizeof(response),
					offsetof(typeof(response), entries_chunk)) ?:
	      cq_switch_entries(cq, &memory, entries);
	weft_queue_memory_destroy(memory);
	return err;
}

/* Only for programs. A kernel user's events come through a workqueue, which coalesces them. */
int weft_verbs_cq_moderate(struct ib_cq *ib, u16 count, u16 period_us)
{
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);

	if (!ib->uobject)
		return -EOPNOTSUPP;

	spin_lock_irq(&cq->lock);
	cq->core.moderation_count = count;
	cq->core.moderation_us = period_us;
	spin_unlock_irq(&cq->lock);
	return 0;
}

static void cq_notify_consumer(struct weft_verbs_cq *cq)
{
	/* A program's handler only wakes it. A kernel user's may do anything. */
	if (cq->ib.uobject) {
		weft_crc_section_end();
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	} else {
		queue_work(weft_events_queue, &cq->notify);
	}
}

/* Returns false if the queue has overflowed. */
bool weft_verbs_cq_add(struct weft_verbs_cq *cq, struct weft_cqe *cqe, bool solicited)
{
	unsigned long flags;
	u32 outcome;

	spin_lock_irqsave(&cq->lock, flags);
	if (cq->has_timestamps)
		cqe->timestamp = ktime_get_real_ns();
	outcome = weft_cq_add(&cq->core, cqe, solicited);
	if (outcome & WEFT_CQ_START_TIMER)
		hrtimer_start(&cq->moderation_timer, (u64)cq->core.moderation_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
	spin_unlock_irqrestore(&cq->lock, flags);

	if (outcome & WEFT_CQ_RAISE_ERROR) {
		weft_events_raise(&cq->events, IB_EVENT_CQ_ERR);
		weft_port_count(&weft_device_of(cq->ib.device)->port, WEFT_COUNT_CQ_OVERFLOWS, 1);
	}
	if (outcome & WEFT_CQ_NOTIFY && cq->ib.comp_handler)
		cq_notify_consumer(cq);
	return !(outcome & WEFT_CQ_IS_LOST);
}

static int cqe_wc_flags(const struct weft_cqe *cqe)
{
	return (cqe->flags & WEFT_CQE_GRH ? IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE : 0) |
	       (cqe->flags & WEFT_CQE_IMMEDIATE ? IB_WC_WITH_IMM : 0) |
	       (cqe->flags & WEFT_CQE_INVALIDATED ? IB_WC_WITH_INVALIDATE : 0) |
	       (cqe->flags & WEFT_CQE_VLAN ? IB_WC_WITH_VLAN : 0);
}

static enum rdma_network_type cqe_network_type(const struct weft_cqe *cqe)
{
	if (cqe->flags & WEFT_CQE_LRH)
		return RDMA_NETWORK_IB;
	return cqe->flags & WEFT_CQE_IPV4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
}

static void cqe_to_wc(const struct weft_cqe *cqe, struct ib_wc *wc)
{
	*wc = (struct ib_wc) {
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.vendor_err = cqe->vendor_err,
		.byte_len = cqe->byte_len,
		.qp = (struct ib_qp *)(uintptr_t)cqe->qp_cookie,
		.ex.imm_data = cqe->immediate,
		.src_qp = cqe->src_qp,
		.slid = cqe->slid,
		.wc_flags = cqe_wc_flags(cqe),
		.pkey_index = cqe->pkey_index,
		.sl = cqe->sl,
		.dlid_path_bits = cqe->dlid_path_bits,
		.port_num = WEFT_PORT_NUM,
		.vlan_id = cqe->vlan_id,
		.network_hdr_type = cqe_network_type(cqe),
	};
}

int weft_verbs_cq_poll(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);
	const struct weft_cqe *cqe;
	unsigned long flags;
	int polled = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (polled < count && (cqe = weft_cq_take(&cq->core)))
		cqe_to_wc(cqe, &wc[polled++]);
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

int weft_verbs_cq_arm(struct ib_cq *ib, enum ib_cq_notify_flags notify)
{
	struct weft_verbs_cq *cq = weft_verbs_cq_of(ib);
	bool solicited_only = (notify & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	missed = weft_cq_arm(&cq->core, solicited_only) && notify & IB_CQ_REPORT_MISSED_EVENTS;
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}

/*
 * Call it when a QP is destroyed. The RDMA core stops polling a CQ before it destroys the
 * CQ, and a late notification would restart the polling.
 */
void weft_verbs_cq_finish_notifying(struct weft_verbs_cq *cq)
{
	flush_work(&cq->notify);
}

void weft_verbs_cq_discard(struct weft_verbs_cq *cq, const struct ib_qp *qp)
{
	unsigned long flags;

	spin_lock_irqsave(&cq->lock, flags);
	weft_cq_discard(&cq->core, (uintptr_t)qp);
	spin_unlock_irqrestore(&cq->lock, flags);
}
