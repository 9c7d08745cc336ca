// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Implements the calls that the core makes to its host. core/host.h says what each must do. */

#include <linux/slab.h>

#include "core/host.h"
#include "crc/choice.h"
#include "link/iwarp/outbox.h"
#include "odp/mirror.h"
#include "port/inject.h"
#include "sched/endpoint.h"
#include "sched/fault.h"
#include "verbs/ah.h"
#include "verbs/mr.h"
#include "verbs/qp.h"
#include "verbs/srq.h"

static struct weft_task *task_of_visit(struct weft_visit *visit)
{
	return weft_task_visit_of(visit)->task;
}

static struct weft_verbs_srq *verbs_srq_of(struct weft_srq *core)
{
	return container_of(core, struct weft_verbs_srq, core);
}

u64 weft_host_now_ns(const struct weft_qp *qp)
{
	return ktime_get_ns();
}

void weft_host_lock_limiter(struct weft_limiter *limiter)
	__acquires(&weft_peer_group_of(limiter)->lock)
{
	lockdep_assert_in_softirq();
	spin_lock(&weft_peer_group_of(limiter)->lock);
}

void weft_host_unlock_limiter(struct weft_limiter *limiter)
	__releases(&weft_peer_group_of(limiter)->lock)
{
	spin_unlock(&weft_peer_group_of(limiter)->lock);
}

void weft_host_wake_requester(struct weft_qp *qp)
{
	lockdep_assert_held(&weft_peer_group_of(qp->requester.share.limiter)->lock);
	weft_task_wake(&weft_endpoint_of(qp)->requester);
}

struct weft_visit *weft_host_visit_peer(struct weft_visit *visit)
{
	return weft_task_begin_shortcut(task_of_visit(visit));
}

u32 weft_host_rx_backlog(struct weft_visit *visit)
{
	struct weft_inbox *inbox = &task_of_visit(visit)->inbox;

	return weft_inbox_peek(inbox) ? weft_inbox_backlog(inbox) : 0;
}

bool weft_host_rx_next(struct weft_visit *visit, struct weft_packet *packet,
		       struct weft_origin *origin)
{
	return weft_visit_next_packet(visit, packet, origin);
}

void weft_host_rx_finish(struct weft_visit *visit, bool was_taken)
{
	weft_visit_finish_packet(visit, was_taken);
}

bool weft_host_rx_shed(struct weft_visit *visit)
{
	return weft_inbox_shed(&task_of_visit(visit)->inbox);
}

u8 *weft_host_reserve(struct weft_tx *tx, u32 length)
{
	return weft_tx_reserve(tx, length);
}

void weft_host_commit(struct weft_tx *tx)
{
	weft_tx_commit(tx);
}

void weft_host_fill(struct weft_tx *tx, u8 *to, const u8 *from, u32 length)
{
	weft_batch_fill(&tx->batch, &tx->pseudo, to, from, length);
}

u32 weft_host_address(struct weft_qp *qp, struct weft_tx *tx, u64 ah)
{
	return weft_ah_address(qp, tx, ah);
}

u8 *weft_host_reserve_frame(struct weft_outbox *outbox, u32 size)
{
	return weft_outbox_reserve(outbox, size);
}

void weft_host_commit_frame(struct weft_outbox *outbox, u32 size)
{
	weft_outbox_commit(outbox, size);
}

enum weft_crc_routine weft_host_crc_routine(u32 length)
{
	return weft_crc_begin(length);
}

enum weft_crc_routine weft_host_crc32c_routine(u32 length)
{
	return weft_crc32c_begin(length);
}

struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 key, bool second)
{
	return weft_verbs_key_get_region(key, second);
}

void weft_host_put_region(struct weft_region *region)
{
	weft_verbs_key_put_region(region);
}

bool weft_host_may_hold_two_regions(void)
{
	return weft_verbs_key_may_hold_two();
}

struct weft_key *weft_host_find_key(struct weft_qp *qp, u32 value)
{
	return weft_verbs_key_find(value);
}

void weft_host_lock_key(struct weft_key *key)
{
	weft_verbs_key_lock(weft_verbs_key_of(key));
}

void weft_host_unlock_key(struct weft_key *key)
{
	weft_verbs_key_unlock(weft_verbs_key_of(key));
}

bool weft_host_map_fast_region(struct weft_key *key)
{
	return weft_mr_apply_mapping(weft_verbs_key_of(key));
}

enum weft_result weft_host_get_page(struct weft_visit *visit, u64 address, u64 wanted,
				    bool writing, u8 **page)
{
	*page = weft_odp_get_page(visit->region->odp, address, writing);
	return *page ? WEFT_OK : weft_fault_on_page(visit, address, wanted, writing);
}

void weft_host_put_page(void)
{
	weft_odp_put_page();
}

bool weft_host_page_is_late(struct weft_visit *visit)
{
	return weft_task_visit_of(visit)->page_is_late;
}

void *weft_host_alloc(struct weft_qp *qp, u32 size)
{
	return weft_inbox_alloc(weft_endpoint_of(qp)->port, size);
}

void weft_host_free(struct weft_qp *qp, void *memory, u32 size)
{
	weft_inbox_free(weft_endpoint_of(qp)->port, memory, size);
}

struct weft_history *weft_host_alloc_history(struct weft_qp *qp)
{
	return kzalloc(sizeof(struct weft_history), GFP_ATOMIC | __GFP_NOWARN);
}

void weft_host_free_history(struct weft_history *history)
{
	kfree(history);
}

struct weft_srq *weft_host_lock_srq(struct weft_qp *qp)
{
	const struct ib_qp *owner = weft_endpoint_of(qp)->owner;
	struct weft_verbs_srq *srq;

	srq = qp->is_xrc ? weft_verbs_srq_find(owner->xrcd, qp->responder.srq_number) :
			   weft_verbs_srq_of(owner->srq);
	if (!srq)
		return NULL;

	spin_lock(&srq->lock);
	__release(&srq->lock);
	return &srq->core;
}

void weft_host_unlock_srq(struct weft_srq *srq)
{
	__acquire(&verbs_srq_of(srq)->lock);
	spin_unlock(&verbs_srq_of(srq)->lock);
}

const void *weft_host_srq_domain(struct weft_qp *qp, u32 srq_number)
{
	const struct ib_xrcd *xrcd = weft_endpoint_of(qp)->owner->xrcd;
	const struct weft_verbs_srq *srq = weft_verbs_srq_find(xrcd, srq_number);

	return srq ? srq->ib.pd : NULL;
}

void weft_host_lock_injector(struct weft_injector *injector)
{
	weft_port_lock_injector(container_of(injector, struct weft_port_injector, core));
}

void weft_host_unlock_injector(struct weft_injector *injector)
{
	weft_port_unlock_injector(container_of(injector, struct weft_port_injector, core));
}

bool weft_host_complete(struct weft_qp *qp, struct weft_cqe *cqe, bool solicited)
{
	return weft_verbs_qp_complete(qp, cqe, solicited);
}

void weft_host_event(struct weft_qp *qp, enum ib_event_type event)
{
	weft_events_raise(&weft_verbs_qp_of(weft_endpoint_of(qp)->owner)->events, event);
}

void weft_host_srq_event(struct weft_srq *srq, enum ib_event_type event)
{
	lockdep_assert_held(&verbs_srq_of(srq)->lock);
	weft_events_raise(&verbs_srq_of(srq)->events, event);
}

void weft_host_count(struct weft_qp *qp, enum weft_counter counter)
{
	weft_endpoint_count(weft_endpoint_of(qp), counter);
}

void weft_host_explain(struct weft_qp *qp, const struct weft_why *why)
{
	weft_endpoint_explain(weft_endpoint_of(qp), why);
}
