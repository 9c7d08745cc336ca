// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The one place where tests call weft_poll(). It acts on the result as the module does. */

#include <assert.h>

#include "host/qp.h"

static struct host_task *opposite_half(const struct host_task *task, struct host_qp *qp)
{
	return task == &task->qp->requester ? &qp->responder : &qp->requester;
}

void host_task_wake(struct host_task *task)
{
	task->is_woken = true;
	if (task->qp->hooks.woken)
		task->qp->hooks.woken(task);
}

static void begin_visit(struct host_task *task, u64 now_ns, enum host_context context)
{
	struct host_qp *qp = task->qp;
	bool is_requester = task == &qp->requester;

	qp->now_ns = now_ns;
	task->visit = (struct weft_visit) {
		.qp = &qp->core,
		.tx = qp->tx,
		.iovec = &qp->iovec,
		.injector = qp->injector,
		.now_ns = is_requester ? now_ns : 0,
		.weight = qp->budget,
		.budget = qp->budget,
		.is_requester = is_requester,
		.defers_bulk = context >= HOST_IN_SOFTIRQ,
		.is_on_poster_cpu = context == HOST_IN_WORKER ||
				    context == HOST_IN_SOFTIRQ_ON_POSTER_CPU,
	};
}

static void finish_visit(struct host_task *task)
{
	struct weft_visit *visit = &task->visit;

	task->resched = weft_poll(visit);
	assert(!visit->region && !(visit->peer_visit && visit->peer_visit->region));
	assert(!host_node_holds_region(task->qp->node));
	host_tx_flush(visit->tx);

	if (weft_resched_keeps_deadline(task->resched))
		assert(visit->defers_bulk);
	else
		task->deadline_ns = visit->deadline_ns;
	if (visit->wake_other)
		host_task_wake(opposite_half(task, task->qp));
	if (task->resched != WEFT_RESCHED_NONE && task->resched != WEFT_RESCHED_AFTER_FAULT)
		host_task_wake(task);
}

/* This includes the visit to the peer, if the shortcut begins one. */
enum weft_resched host_task_visit(struct host_task *task, u64 now_ns, enum host_context context)
{
	task->is_woken = false;
	begin_visit(task, now_ns, context);
	task->visit.peer_is_local = task->qp->local_peer;
	finish_visit(task);
	if (task->visit.peer_visit)
		finish_visit(host_task_of(task->visit.peer_visit));
	return task->resched;
}

/* The peer answers by the link, and leaves its bulk copies for a visit of its own. */
struct weft_visit *host_task_visit_peer(struct host_task *task)
{
	struct host_task *peer;

	assert(task->visit.peer_is_local && !task->visit.peer_visit && !host_forbids_two_regions);
	if (task->qp->peer_is_busy)
		return NULL;

	peer = opposite_half(task, task->qp->local_peer);
	begin_visit(peer, task->qp->now_ns, HOST_IN_SOFTIRQ);
	return &peer->visit;
}

bool host_task_next_packet(struct host_task *task, struct weft_packet *packet)
{
	/* Requests are executed strictly in order. */
	assert(task->visit.is_requester || !weft_responder_backlog(task->visit.qp));
	if (!host_inbox_next(&task->inbox, &task->visit, packet))
		return false;
	if (task->qp->hooks.before_packet)
		task->qp->hooks.before_packet(task, packet);
	return true;
}

void host_task_finish_packet(struct host_task *task, bool was_taken)
{
	host_inbox_finish(&task->inbox, was_taken);
	if (task->qp->hooks.after_packet)
		task->qp->hooks.after_packet(task);
}
