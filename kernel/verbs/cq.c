// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel fills every CQ. A program polls and arms its own through shared memory. */

#include <rdma/uverbs_ioctl.h>

#include "compat/compat.h"
#include "crc/section.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"

static struct weft_cqe *entry_at(const struct weft_cq *cq, u32 index)
{
	lockdep_assert_held(&cq->lock);
	return &cq->entries[index & (cq->capacity - 1)];
}

static void notify_kernel_user(struct work_struct *work)
{
	struct weft_cq *cq = container_of(work, struct weft_cq, notify);

	/* Handlers raise softirqs, which then run at once and not in ksoftirqd. */
	local_bh_disable();
	cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	local_bh_enable();
}

static bool disarm(struct weft_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	cq->held_back = 0;
	return xchg(&cq->control->arm, 0) && cq->ib.comp_handler;
}

static enum hrtimer_restart end_moderation(struct hrtimer *timer)
{
	struct weft_cq *cq = container_of(timer, struct weft_cq, moderation_timer);
	unsigned long flags;
	bool notify;

	spin_lock_irqsave(&cq->lock, flags);
	notify = cq->held_back && disarm(cq);
	spin_unlock_irqrestore(&cq->lock, flags);

	if (notify)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	return HRTIMER_NORESTART;
}

static struct weft_shared *create_entries(struct ib_udata *udata, u32 capacity,
					  const struct weft_offer *offer)
{
	return weft_shared_create(weft_udata_context(udata), capacity * sizeof(struct weft_cqe),
				  offer);
}

static void free_cq(struct weft_cq *cq)
{
	weft_shared_destroy(cq->entries_memory);
	weft_shared_destroy(cq->control_memory);
	weft_device_uncharge(cq->ib.device, WEFT_OBJECT_CQ);
}

int weft_cq_create(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct weft_cq *cq = weft_cq_of(ib);
	struct weft_create_cq_cmd command = {};
	struct weft_create_cq_resp response;
	int err;

	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	if (!attr->cqe || attr->cqe > WEFT_MAX_CQE)
		return -EINVAL;

	err = weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_CQ);
	if (err)
		return err;

	spin_lock_init(&cq->lock);
	hrtimer_setup(&cq->moderation_timer, end_moderation, CLOCK_MONOTONIC,
		      HRTIMER_MODE_REL_SOFT);
	INIT_WORK(&cq->notify, notify_kernel_user);
	weft_events_open(&cq->events, (struct ib_event) { .device = ib->device, .element.cq = ib },
			 ib->event_handler, ib->cq_context);

	cq->capacity = roundup_pow_of_two(attr->cqe);
	cq->has_timestamps = attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	cq->control_memory = weft_shared_create(weft_udata_context(udata), sizeof(*cq->control),
						NULL);
	cq->entries_memory = create_entries(udata, cq->capacity, &command.entries);
	err = PTR_ERR_OR_ZERO(cq->control_memory) ?: PTR_ERR_OR_ZERO(cq->entries_memory);
	if (err) {
		free_cq(cq);
		return err;
	}
	cq->control = cq->control_memory->memory;
	cq->entries = cq->entries_memory->memory;
	ib->cqe = cq->capacity;

	response.control = weft_shared_mapping(cq->control_memory);
	response.entries = weft_shared_mapping(cq->entries_memory);
	err = weft_udata_write(udata, &response, sizeof(response));
	if (err)
		free_cq(cq);
	return err;
}

static void mark_failed(struct weft_cq *cq)
{
	/* Pairs with a poller's acquire, so that it first sees every entry. */
	smp_store_release(&cq->control->failed, 1);
}

int weft_cq_destroy(struct ib_cq *ib, struct ib_udata *udata)
{
	struct weft_cq *cq = weft_cq_of(ib);

	/* If the device is going, a program may be spinning on this queue. */
	mark_failed(cq);
	hrtimer_cancel(&cq->moderation_timer);
	weft_events_close(&cq->events);
	free_cq(cq);
	return 0;
}

/* A head that makes no sense is ignored, and the queue then fills up. */
static u32 refresh_fill(struct weft_cq *cq)
{
	/* Pairs with the poller's release, which follows its reads of the entries. */
	u32 head = smp_load_acquire(&cq->control->head);

	lockdep_assert_held(&cq->lock);
	if (cq->tail - head <= cq->tail - cq->head)
		cq->head = head;
	return cq->tail - cq->head;
}

/* On success @memory becomes the old entries. */
static int switch_entries(struct weft_cq *cq, struct weft_shared **memory, u32 capacity,
			  u32 requested)
{
	int err = -EINVAL;

	spin_lock_irq(&cq->lock);
	if (!cq->overflowed && refresh_fill(cq) <= requested) {
		swap(cq->entries_memory, *memory);
		cq->entries = cq->entries_memory->memory;
		/* At the last index before the wrap, a zeroed entry would look ready. */
		cq->entries[capacity - 1].sequence = cq->head;
		cq->capacity = capacity;
		cq->ib.cqe = capacity;
		err = 0;
	}
	spin_unlock_irq(&cq->lock);
	return err;
}

/* The program moves the entries over, so the lock is never held for long. */
int weft_cq_resize(struct ib_cq *ib, unsigned int entries, struct ib_udata *udata)
{
	struct weft_cq *cq = weft_cq_of(ib);
	struct weft_resize_cq_resp response;
	struct weft_shared *memory;
	u32 capacity;
	int err;

	if (!udata)
		return -EOPNOTSUPP;
	if (!entries || entries > WEFT_MAX_CQE)
		return -EINVAL;

	capacity = roundup_pow_of_two(entries);
	memory = create_entries(udata, capacity, NULL);
	if (IS_ERR(memory))
		return PTR_ERR(memory);

	response.entries = weft_shared_mapping(memory);
	err = weft_udata_exchange(udata, &response, sizeof(response)) ?:
	      switch_entries(cq, &memory, capacity, entries);
	weft_shared_destroy(memory);
	return err;
}

/* A kernel user's events come by a workqueue, which gathers completions already. */
int weft_cq_moderate(struct ib_cq *ib, u16 count, u16 period_us)
{
	struct weft_cq *cq = weft_cq_of(ib);

	if (!ib->uobject)
		return -EOPNOTSUPP;

	spin_lock_irq(&cq->lock);
	cq->moderation_count = count;
	cq->moderation_us = period_us;
	spin_unlock_irq(&cq->lock);
	return 0;
}

static bool publish(struct weft_cq *cq, const struct weft_cqe *cqe)
{
	struct weft_cqe *entry;

	if (cq->overflowed)
		return false;

	if (cq->tail - cq->head == cq->capacity && refresh_fill(cq) == cq->capacity) {
		cq->overflowed = true;
		mark_failed(cq);
		weft_events_raise(&cq->events, IB_EVENT_CQ_ERR);
		weft_port_count(&weft_device_of(cq->ib.device)->port, WEFT_COUNT_CQ_OVERFLOWS, 1);
		return false;
	}

	entry = entry_at(cq, cq->tail++);
	memcpy(entry, cqe, offsetof(struct weft_cqe, sequence));
	if (cq->has_timestamps)
		entry->timestamp = ktime_get_real_ns();
	/* Pairs with the poller's acquire of the sequence. */
	smp_store_release(&entry->sequence, cq->tail);
	return true;
}

static bool is_armed_for(const struct weft_cq *cq, bool solicited)
{
	u32 wanted = WEFT_CQ_ARM_NEXT | (solicited ? WEFT_CQ_ARM_SOLICITED : 0);

	/* Pairs with the fence between arming and polling. */
	smp_mb();
	return READ_ONCE(cq->control->arm) & wanted;
}

/* Whether the event waits for more completions, or for the timer. */
static bool hold_back(struct weft_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	if (!cq->moderation_us || cq->overflowed ||
	    (cq->moderation_count && cq->held_back + 1 >= cq->moderation_count))
		return false;

	if (!cq->held_back++)
		hrtimer_start(&cq->moderation_timer, (u64)cq->moderation_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
	return true;
}

/* Returns false if the queue has overflowed, which is for good. */
bool weft_cq_add(struct weft_cq *cq, const struct weft_cqe *cqe, bool solicited)
{
	unsigned long flags;
	bool added, notify;

	spin_lock_irqsave(&cq->lock, flags);
	added = publish(cq, cqe);
	notify = is_armed_for(cq, solicited || !added) && !hold_back(cq) && disarm(cq);
	spin_unlock_irqrestore(&cq->lock, flags);

	/* A program's handler only wakes it. A kernel user's may do anything. */
	if (notify && cq->ib.uobject) {
		weft_crc_section_end();
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
	} else if (notify) {
		queue_work(weft_events_queue, &cq->notify);
	}
	return added;
}

static int wc_flags(const struct weft_cqe *cqe)
{
	return (cqe->flags & WEFT_CQE_GRH ? IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE : 0) |
	       (cqe->flags & WEFT_CQE_IMMEDIATE ? IB_WC_WITH_IMM : 0) |
	       (cqe->flags & WEFT_CQE_INVALIDATED ? IB_WC_WITH_INVALIDATE : 0) |
	       (cqe->flags & WEFT_CQE_VLAN ? IB_WC_WITH_VLAN : 0);
}

static enum rdma_network_type network_of(const struct weft_cqe *cqe)
{
	if (cqe->flags & WEFT_CQE_LRH)
		return RDMA_NETWORK_IB;
	return cqe->flags & WEFT_CQE_IPV4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
}

static void unpack(const struct weft_cqe *cqe, struct ib_wc *wc)
{
	*wc = (struct ib_wc) {
		.wr_id = cqe->wr_id,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.byte_len = cqe->byte_len,
		.qp = (struct ib_qp *)(uintptr_t)cqe->qp_cookie,
		.ex.imm_data = cqe->immediate,
		.src_qp = cqe->src_qp,
		.slid = cqe->slid,
		.wc_flags = wc_flags(cqe),
		.pkey_index = cqe->pkey_index,
		.sl = cqe->sl,
		.dlid_path_bits = cqe->dlid_path_bits,
		.port_num = WEFT_PORT_NUM,
		.vlan_id = cqe->vlan_id,
		.network_hdr_type = network_of(cqe),
	};
}

int weft_cq_poll(struct ib_cq *ib, int count, struct ib_wc *wc)
{
	struct weft_cq *cq = weft_cq_of(ib);
	unsigned long flags;
	int polled = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (polled < count && cq->head != cq->tail) {
		const struct weft_cqe *cqe = entry_at(cq, cq->head++);

		if (!(cqe->flags & WEFT_CQE_DISCARDED))
			unpack(cqe, &wc[polled++]);
	}
	cq->control->head = cq->head;
	spin_unlock_irqrestore(&cq->lock, flags);
	return polled;
}

int weft_cq_arm(struct ib_cq *ib, enum ib_cq_notify_flags notify)
{
	struct weft_cq *cq = weft_cq_of(ib);
	bool solicited_only = (notify & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	unsigned long flags;
	bool missed;

	spin_lock_irqsave(&cq->lock, flags);
	cq->control->arm |= solicited_only ? WEFT_CQ_ARM_SOLICITED : WEFT_CQ_ARM_NEXT;
	missed = notify & IB_CQ_REPORT_MISSED_EVENTS && cq->head != cq->tail;
	spin_unlock_irqrestore(&cq->lock, flags);
	return missed;
}

/*
 * For a QP that is going. The core stops polling a CQ before it destroys it,
 * and a notification that came in between would start that again.
 */
void weft_cq_finish_notifying(struct weft_cq *cq)
{
	flush_work(&cq->notify);
}

/* Completions point to their QP, so they go when it is reset or destroyed. */
void weft_cq_discard(struct weft_cq *cq, const struct ib_qp *qp)
{
	unsigned long flags;
	u32 index;

	spin_lock_irqsave(&cq->lock, flags);
	for (index = cq->head; index != cq->tail; index++)
		if (entry_at(cq, index)->qp_cookie == (uintptr_t)qp)
			entry_at(cq, index)->flags |= WEFT_CQE_DISCARDED;
	spin_unlock_irqrestore(&cq->lock, flags);
}
