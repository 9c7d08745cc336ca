// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sets up a visit, gives it the packets of its task's inbox, and sets its timer afterwards. */

#include "base/cpu_lock.h"
#include "core/ib/train.h"
#include "crc/section.h"
#include "port/inject.h"
#include "port/receive.h"
#include "port/trace.h"
#include "sched/endpoint.h"
#include "sched/fault.h"
#include "sched/visit.h"

static DEFINE_PER_CPU(struct weft_task_visit, own_visits);
static DEFINE_PER_CPU(struct weft_task_visit, shortcut_visits);
static DEFINE_PER_CPU(struct weft_iovec, iovecs);

static struct weft_visit *init_visit(struct weft_task_visit *visit, struct weft_task *task)
{
	lockdep_assert_held(&task->lock);
	lockdep_assert(weft_cpu_lock_is_held());

	visit->task = task;
	visit->core = (struct weft_visit) {
		.qp = &task->endpoint->qp,
		.tx = &visit->tx,
		.iovec = this_cpu_ptr(&iovecs),
		.injector = weft_port_injector(task->endpoint->port),
		.weight = WEFT_VISIT_BUDGET,
		.budget = WEFT_VISIT_BUDGET,
		.is_requester = weft_is_requester(task),
	};
	return &visit->core;
}

static void set_task_timer(struct weft_visit *visit, bool awaits_page)
{
	struct weft_task *task = weft_task_visit_of(visit)->task;

	if (task->fault)
		weft_fault_end_visit(visit, awaits_page);
	weft_timer_set(&task->timer, visit->deadline_ns);
}

/* The QP must not be closed. */
struct weft_visit *weft_visit_open(struct weft_task *task, bool is_shortcut_target)
{
	struct weft_endpoint *endpoint = task->endpoint;
	struct weft_path *path = rcu_dereference(endpoint->path);
	struct weft_visit *visit;

	visit = init_visit(this_cpu_ptr(is_shortcut_target ? &shortcut_visits : &own_visits), task);
	if (visit->is_requester) {
		visit->now_ns = ktime_get_ns();
		visit->is_on_poster_cpu = READ_ONCE(endpoint->poster_cpu) == smp_processor_id();
	}
	visit->peer_is_local = !is_shortcut_target && weft_endpoint_takes_shortcut(endpoint) &&
			       !visit->injector;

	weft_qp_set_sack(&endpoint->qp, path && READ_ONCE(path->has_sack));
	weft_qp_set_pkey(&endpoint->qp, weft_port_pkey(endpoint->port, endpoint->qp.pkey_index));
	weft_tx_begin(visit->tx, &task->sender, endpoint->port, path);
	return visit;
}

/* Makes the visit and closes it. An ODP fault wakes its task, so needs no rescheduling. */
enum weft_resched weft_visit_poll(struct weft_visit *visit, bool defers_bulk)
{
	enum weft_resched resched;

	visit->defers_bulk = defers_bulk;
	resched = weft_poll(visit);
	if (!weft_resched_keeps_deadline(resched))
		set_task_timer(visit, resched == WEFT_RESCHED_AFTER_FAULT);
	weft_tx_end(visit->tx);
	return resched == WEFT_RESCHED_AFTER_FAULT ? WEFT_RESCHED_NONE : resched;
}

/* The QP must be paused. The visit uses the timer and the ODP fault of @task. */
struct weft_visit *weft_visit_open_stream(struct weft_task *task)
	__acquires(RCU)
{
	struct weft_visit *visit;

	rcu_read_lock();
	weft_cpu_lock();
	visit = init_visit(this_cpu_ptr(&own_visits), task);
	visit->now_ns = ktime_get_ns();
	return visit;
}

void weft_visit_close_stream(struct weft_visit *visit, enum weft_result result)
	__releases(RCU)
{
	weft_visit_end(visit);
	set_task_timer(visit, result == WEFT_AWAITS_PAGE);
	weft_crc_section_end();
	weft_cpu_unlock();
	rcu_read_unlock();
}

/* QP 1 is in every partition that its port is in. */
static bool set_origin_pkey_index(const struct weft_endpoint *endpoint,
				  const struct weft_packet *packet, struct weft_origin *origin)
{
	int index = endpoint->qp.pkey_index;

	if (endpoint->qp.qpn == WEFT_GSI_QPN)
		index = weft_port_find_pkey(endpoint->port, packet->pkey);
	if (index < 0) {
		struct weft_why why = {
			WEFT_REASON_WRONG_PKEY,
			.values = { packet->pkey, weft_port_pkey(endpoint->port, 0) },
		};

		weft_endpoint_drop(endpoint, WEFT_COUNT_RX_BAD_PKEY, &why, 1);
		return false;
	}

	origin->pkey_index = index;
	return true;
}

/* See weft_host_rx_next(). */
bool weft_visit_next_packet(struct weft_visit *visit, struct weft_packet *packet,
			    struct weft_origin *origin)
{
	struct weft_task_visit *host_visit = weft_task_visit_of(visit);
	const struct weft_endpoint *endpoint = host_visit->task->endpoint;
	struct sk_buff *skb = host_visit->task->inbox.reading;

	host_visit->rx_offset = weft_rx_cb(skb)->segments.offset;
	if (!weft_rx_next(endpoint->port, skb, packet, origin))
		return false;

	if (!origin && !(packet->traits & WEFT_IS_ONLY) && weft_rx_bytes_left(skb))
		weft_rx_extend(skb, packet, weft_train_limit(visit->qp, packet), visit->iovec);
	trace_weft_receive(visit->qp, packet);
	return !origin || set_origin_pkey_index(endpoint, packet, origin);
}

void weft_visit_finish_packet(struct weft_visit *visit, bool was_taken)
{
	struct weft_task_visit *host_visit = weft_task_visit_of(visit);
	struct weft_inbox *inbox = &host_visit->task->inbox;

	if (!was_taken)
		weft_rx_cb(inbox->reading)->segments.offset = host_visit->rx_offset;
	else if (!weft_rx_bytes_left(inbox->reading))
		weft_inbox_pop(inbox);
}
