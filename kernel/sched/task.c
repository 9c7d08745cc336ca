// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Schedules all visits, for packets and for iWARP's streams alike.
 *
 * A doorbell makes its visits in the caller's system call, and a packet in the softirq, so
 * a small message needs no thread switch. Whatever exceeds a budget goes to a worker, as
 * does bulk copying that a packet causes.
 *
 * Nobody waits for a visit in progress. A caller that finds the lock taken leaves a note
 * (TASK_NOTED), which the holder reads after unlocking. Each side writes, fences and then
 * reads what the other wrote, so no note is missed.
 */

#include "base/cpu_lock.h"
#include "sched/cpus.h"
#include "sched/endpoint.h"
#include "sched/task.h"
#include "sched/visit.h"

#define DOORBELL_VISITS		4
/* A note that is left during a short visit usually needs only another short one. */
#define SOFTIRQ_VISITS		2
#define MAX_UNCHARGED_VISITS	32

enum {
	TASK_NOTED,		/* an event came that no visit has seen yet */
	TASK_QUEUED,		/* its job is queued, and holds a reference to the endpoint */
};

static struct weft_task *opposite_task(const struct weft_task *task,
				       struct weft_endpoint *endpoint)
{
	return weft_is_requester(task) ? &endpoint->responder : &endpoint->requester;
}

static unsigned int task_choose_cpu(const struct weft_task *task, enum weft_resched resched)
{
	unsigned int poster = READ_ONCE(task->endpoint->poster_cpu);
	unsigned int here = raw_smp_processor_id();

	if (resched == WEFT_RESCHED_THIS_CPU)
		return here;
	if (resched != WEFT_RESCHED_OTHER_CPU || poster != here)
		return poster;
	return weft_cpu_after(here);
}

/*
 * Queues the task on a worker, from any context. Returns false if it was queued already, or
 * if @resched asks for no visit.
 */
bool weft_task_defer(struct weft_task *task, enum weft_resched resched)
{
	if (resched == WEFT_RESCHED_NONE || test_and_set_bit(TASK_QUEUED, &task->flags))
		return false;

	/* A packet can still find an endpoint whose last reference is gone. */
	if (weft_endpoint_try_get(task->endpoint))
		weft_account_queue(task->endpoint->account, &task->job,
				   task_choose_cpu(task, resched));
	return true;
}

/* Asks the holder of the lock, who may be the caller, for one more visit. */
void weft_task_leave_note(struct weft_task *task)
{
	set_bit(TASK_NOTED, &task->flags);
	smp_mb__after_atomic();		/* set the note before trying the lock */
}

static void task_take_note(struct weft_task *task)
{
	clear_bit(TASK_NOTED, &task->flags);
	smp_mb__after_atomic();		/* clear the note before reading the QP */
}

/* Call it after unlocking the QP's stream. */
bool weft_task_stream_has_notes(const struct weft_endpoint *endpoint)
{
	smp_mb();			/* pairs with weft_task_leave_note() */
	return test_bit(TASK_NOTED, &endpoint->requester.flags) ||
	       test_bit(TASK_NOTED, &endpoint->responder.flags);
}

static enum weft_resched unlock_task(struct weft_task *task, enum weft_resched resched)
	__releases(&task->lock)
{
	spin_unlock(&task->lock);

	smp_mb();			/* pairs with weft_task_leave_note() */
	if (resched == WEFT_RESCHED_NONE && test_bit(TASK_NOTED, &task->flags))
		return WEFT_RESCHED_THIS_CPU;
	return resched;
}

static enum weft_resched poll_task(struct weft_visit *visit, bool defers_bulk)
{
	enum weft_resched resched = weft_visit_poll(visit, defers_bulk);
	struct weft_task *task = weft_task_visit_of(visit)->task;

	if (visit->wake_other)
		weft_task_defer(opposite_task(task, task->endpoint), WEFT_RESCHED_THIS_CPU);
	if (resched != WEFT_RESCHED_NONE)
		weft_task_set_cq_busy(task);
	return resched;
}

/* The peer's lock is only tried, so two QPs that send to each other cannot deadlock. */
struct weft_visit *weft_task_begin_shortcut(struct weft_task *task)
{
	struct weft_endpoint *peer = weft_endpoint_local_peer(task->endpoint);
	struct weft_task *target;

	lockdep_assert_held(&task->lock);
	if (!peer)
		return NULL;

	target = opposite_task(task, peer);
	if (!spin_trylock(&target->lock))
		return NULL;

	/* A closed QP has no path. */
	if (!weft_endpoint_accepts(peer, task->endpoint)) {
		weft_task_defer(target, unlock_task(target, WEFT_RESCHED_NONE));
		return NULL;
	}

	__release(&target->lock);
	return weft_visit_open(target, true);
}

/* The peer's responses go over the link, since the task that would get them is still locked. */
static void task_end_shortcut(const struct weft_port *port, struct weft_visit *visit)
{
	struct weft_task *target = weft_task_visit_of(visit->peer_visit)->task;

	weft_port_count(port, WEFT_COUNT_SHORTCUT_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_TX_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_RX_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_TX_BYTES, visit->shortcut_bytes);
	weft_port_count(port, WEFT_COUNT_RX_BYTES, visit->shortcut_bytes);
	visit->tx->sender->bytes_sent += visit->shortcut_bytes;
	target->inbox.bytes_taken += visit->shortcut_bytes;

	__acquire(&target->lock);
	weft_task_defer(target, unlock_task(target, poll_task(visit->peer_visit, true)));
}

static enum weft_resched task_visit_packets(struct weft_task *task, bool defers_bulk)
{
	struct weft_endpoint *endpoint = task->endpoint;
	enum weft_resched resched;
	struct weft_visit *visit;

	lockdep_assert_held(&task->lock);
	if (endpoint->closed)
		return WEFT_RESCHED_NONE;
	/* A stream has just been attached, and the note that we took may be for the stream. */
	if (weft_endpoint_is_streaming(endpoint))
		return WEFT_RESCHED_THIS_CPU;

	rcu_read_lock();
	weft_cpu_lock();
	visit = weft_visit_open(task, false);
	resched = poll_task(visit, defers_bulk);
	if (visit->peer_visit)
		task_end_shortcut(endpoint->port, visit);
	weft_cpu_unlock();
	rcu_read_unlock();
	return resched;
}

/* With bottom halves off. This also flushes an iWARP QP that has no stream. */
static enum weft_resched task_try_packet_visit(struct weft_task *task, bool defers_bulk)
{
	/* A visit owns this CPU's packet buffers, so none may start within another. */
	if (weft_cpu_lock_is_held())
		return WEFT_RESCHED_THIS_CPU;

	weft_task_leave_note(task);
	if (!spin_trylock(&task->lock))
		return WEFT_RESCHED_NONE;

	task_take_note(task);
	return unlock_task(task, task_visit_packets(task, defers_bulk));
}

/* TCP may sleep, so a stream's lock is a mutex. Its holder serves the notes of both tasks. */
static enum weft_resched task_try_stream_visit(struct weft_task *task)
{
	struct weft_endpoint *endpoint = task->endpoint;
	const struct weft_link_ops *link = endpoint->link;
	struct weft_connection *connection;

	weft_task_leave_note(task);
	connection = link->trylock_stream(endpoint);
	if (!connection)
		return WEFT_RESCHED_NONE;

	if (test_bit(TASK_NOTED, &endpoint->responder.flags)) {
		task_take_note(&endpoint->responder);
		link->receive_stream(connection);
	}
	if (test_bit(TASK_NOTED, &endpoint->requester.flags)) {
		task_take_note(&endpoint->requester);
		link->transmit_stream(connection);
	}

	link->unlock_stream(connection);
	return weft_task_stream_has_notes(endpoint) ? WEFT_RESCHED_THIS_CPU : WEFT_RESCHED_NONE;
}

/* Softirqs run between the visits. Over veth, they are where the peer receives. */
static void task_visit_up_to(struct weft_task *task, int visits, bool may_sleep)
{
	enum weft_resched resched;

	WRITE_ONCE(task->uncharged_visits, 0);
	do {
		bool is_stream = may_sleep && weft_endpoint_is_streaming(task->endpoint);

		if (!is_stream)
			local_bh_disable();
		resched = is_stream ? task_try_stream_visit(task) :
				      task_try_packet_visit(task, false);
		if (!--visits)
			weft_task_defer(task, resched);
		if (!is_stream)
			local_bh_enable();
	} while (visits && resched != WEFT_RESCHED_NONE);
}

/* Makes sure that the task is visited, in the caller if possible. For any context. */
void weft_task_ring(struct weft_task *task)
{
	if (in_hardirq() || irqs_disabled() || weft_endpoint_is_streaming(task->endpoint))
		weft_task_defer(task, WEFT_RESCHED_THIS_CPU);
	else
		task_visit_up_to(task, in_softirq() ? 1 : DOORBELL_VISITS, false);
}

/*
 * Like weft_task_ring(), for a caller that holds a reference to the endpoint and may sleep.
 * A stream then needs no worker.
 */
void weft_task_ring_stream(struct weft_task *task)
{
	task_visit_up_to(task, DOORBELL_VISITS, true);
}

/* Like weft_task_ring(), but always through a worker, so the caller may hold any lock. */
void weft_task_wake(struct weft_task *task)
{
	weft_task_defer(task, WEFT_RESCHED_POSTER_CPU);
}

/*
 * Softirq time is charged to no cgroup, and each response can release the next of a long
 * queue of small requests. So now and then a visit must run in the cgroup's own thread.
 */
static bool task_must_use_worker(struct weft_task *task)
{
	u32 visits = READ_ONCE(task->uncharged_visits);

	if (visits >= MAX_UNCHARGED_VISITS)
		return weft_account_pool(task->endpoint->account);
	WRITE_ONCE(task->uncharged_visits, visits + 1);
	return false;
}

/* Consumes @skb, in the network softirq. */
void weft_task_deliver(struct weft_task *task, struct sk_buff *skb, enum weft_urgency urgency)
{
	enum weft_resched resched = WEFT_RESCHED_THIS_CPU;
	int visits = urgency == WEFT_DELIVER_IN_WORKER ? 0 : SOFTIRQ_VISITS;

	if (weft_inbox_add(&task->inbox, skb) && urgency == WEFT_DELIVER_COALESCED)
		return;

	/* Pairs with task_run_job(): either the worker sees the batch, or we visit. */
	smp_mb();
	if (test_bit(TASK_QUEUED, &task->flags))
		return;

	if (weft_is_requester(task) && task_must_use_worker(task))
		visits = 0;
	while (visits-- && resched == WEFT_RESCHED_THIS_CPU)
		resched = task_try_packet_visit(task, true);
	weft_task_defer(task, resched);
}

static void task_run_job(struct weft_job *job)
{
	struct weft_task *task = container_of(job, struct weft_task, job);

	/* Both kinds of visit begin with a fence, in weft_task_leave_note(). */
	clear_bit_unlock(TASK_QUEUED, &task->flags);
	task_visit_up_to(task, 1, job->may_sleep);
	weft_endpoint_put(task->endpoint);
}

static void task_timer_expired(struct weft_timer *timer)
{
	weft_task_defer(container_of(timer, struct weft_task, timer), WEFT_RESCHED_THIS_CPU);
}

void weft_task_init(struct weft_task *task, struct weft_endpoint *endpoint)
{
	spin_lock_init(&task->lock);
	task->endpoint = endpoint;
	task->job.run = task_run_job;
	task->job.may_sleep = endpoint->qp.is_iwarp;
	weft_inbox_init(&task->inbox, endpoint->port);
	weft_timer_init(&task->timer, task_timer_expired);
}
