// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A doorbell runs the engine in the caller's system call and a packet runs it
 * in the softirq, so a small message crosses no thread. What exceeds a budget,
 * and bulk work that a packet brings, goes to a worker. While a QP has an iWARP
 * connection, that connection's pump runs in place of these visits.
 */

#include "iwarp/pump.h"
#include "sched/endpoint.h"
#include "sched/runner.h"
#include "sched/work.h"

#define DOORBELL_VISITS		4
/* A note left during a short visit is usually short work too. */
#define SOFTIRQ_VISITS		2

enum {
	RUNNER_NOTED,		/* an event came that no visit has seen yet */
	RUNNER_QUEUED,		/* its job is with a worker, and holds a reference */
};

/* A visit owns this CPU's packet buffers, so none may start within another. */
static DEFINE_PER_CPU(bool, visiting);
static DEFINE_PER_CPU(struct weft_work, own_work);
/* For the peer, if the short cut is taken. */
static DEFINE_PER_CPU(struct weft_work, guest_work);

static struct weft_runner *opposite_half(const struct weft_runner *runner,
					 struct weft_endpoint *endpoint)
{
	return weft_is_requester(runner) ? &endpoint->responder : &endpoint->requester;
}

static unsigned int choose_cpu(const struct weft_runner *runner, enum weft_sequel sequel)
{
	unsigned int home = READ_ONCE(runner->endpoint->home_cpu);
	unsigned int here = raw_smp_processor_id();
	unsigned int next;

	if (sequel == WEFT_SEQUEL_HERE)
		return here;
	if (sequel == WEFT_SEQUEL_HOME || home != here)
		return home;

	next = cpumask_next(here, cpu_online_mask);
	return next < nr_cpu_ids ? next : cpumask_first(cpu_online_mask);
}

static bool defer(struct weft_runner *runner, enum weft_sequel sequel)
{
	if (sequel == WEFT_SEQUEL_NONE || test_and_set_bit(RUNNER_QUEUED, &runner->flags))
		return false;

	/* A packet can still find an endpoint whose last reference is gone. */
	if (weft_endpoint_try_get(runner->endpoint))
		weft_worker_queue(&runner->job, choose_cpu(runner, sequel));
	return true;
}

/* Returns false if its job was with a worker already. For any context. */
bool weft_runner_defer(struct weft_runner *runner, enum weft_sequel sequel)
{
	return defer(runner, sequel);
}

static enum weft_sequel finish_visit(struct weft_work *work, bool light_only)
{
	enum weft_sequel sequel = weft_work_finish(work, light_only);
	struct weft_runner *runner = work->runner;

	if (work->visit.wake_other)
		defer(opposite_half(runner, runner->endpoint), WEFT_SEQUEL_HERE);
	if (sequel != WEFT_SEQUEL_NONE)
		weft_runner_invite_help(runner);
	return sequel;
}

/* Whoever found the lock taken has left a note. */
static enum weft_sequel unlock(struct weft_runner *runner, enum weft_sequel sequel)
	__releases(&runner->lock)
{
	spin_unlock(&runner->lock);

	smp_mb();			/* the lock, then the note */
	if (sequel == WEFT_SEQUEL_NONE && test_bit(RUNNER_NOTED, &runner->flags))
		return WEFT_SEQUEL_HERE;
	return sequel;
}

/* The lock is only tried, so two QPs that send to each other cannot deadlock. */
struct weft_visit *weft_host_visit_peer(struct weft_visit *visit)
{
	struct weft_runner *runner = weft_work_of(visit)->runner, *guest;
	struct weft_endpoint *peer = weft_endpoint_near_peer(runner->endpoint);
	struct weft_work *work = this_cpu_ptr(&guest_work);

	if (!peer)
		return NULL;

	guest = opposite_half(runner, peer);
	if (!spin_trylock(&guest->lock))
		return NULL;

	/* A closed QP has no path. */
	if (!weft_endpoint_hears(peer, runner->endpoint)) {
		defer(guest, unlock(guest, WEFT_SEQUEL_NONE));
		return NULL;
	}

	weft_work_begin(work, guest);
	__release(&guest->lock);
	return &work->visit;
}

/* The guest answers by the link, as the half that it would answer is still locked. */
static void dismiss_guest(const struct weft_port *port, struct weft_visit *visit)
{
	struct weft_work *work = weft_work_of(visit->guest);
	struct weft_runner *guest = work->runner;

	weft_port_count(port, WEFT_COUNT_SHORTCUT_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_TX_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_RX_PACKETS, visit->shortcut_packets);
	weft_port_count(port, WEFT_COUNT_TX_BYTES, visit->shortcut_bytes);
	weft_port_count(port, WEFT_COUNT_RX_BYTES, visit->shortcut_bytes);
	visit->tx->sender->bytes_sent += visit->shortcut_bytes;
	guest->inbox.bytes_taken += visit->shortcut_bytes;

	__acquire(&guest->lock);
	defer(guest, unlock(guest, finish_visit(work, true)));
}

static enum weft_sequel visit_once(struct weft_runner *runner, bool light_only)
{
	struct weft_endpoint *endpoint = runner->endpoint;
	struct weft_work *work = this_cpu_ptr(&own_work);
	enum weft_sequel sequel;

	lockdep_assert_held(&runner->lock);
	if (endpoint->closed || weft_endpoint_is_streaming(endpoint))
		return WEFT_SEQUEL_NONE;

	rcu_read_lock();
	__this_cpu_write(visiting, true);
	weft_work_begin(work, runner);
	work->visit.peer_is_near = weft_endpoint_takes_shortcut(endpoint);
	sequel = finish_visit(work, light_only);
	if (work->visit.guest)
		dismiss_guest(endpoint->port, &work->visit);
	__this_cpu_write(visiting, false);
	rcu_read_unlock();
	return sequel;
}

/*
 * Makes one visit, or leaves a note for the lock's holder. Each side writes,
 * fences and then reads what the other wrote, so no note goes unseen.
 */
static enum weft_sequel try_visit(struct weft_runner *runner, bool light_only)
{
	if (__this_cpu_read(visiting))
		return WEFT_SEQUEL_HERE;

	set_bit(RUNNER_NOTED, &runner->flags);
	smp_mb__after_atomic();		/* the note, then the lock */
	if (!spin_trylock(&runner->lock))
		return WEFT_SEQUEL_NONE;

	clear_bit(RUNNER_NOTED, &runner->flags);
	smp_mb__after_atomic();		/* the note, then what it is about */
	return unlock(runner, visit_once(runner, light_only));
}

/* Between visits the softirq runs, which over veth is the peer receiving. */
static void visit_up_to(struct weft_runner *runner, int visits)
{
	enum weft_sequel sequel;

	do {
		local_bh_disable();
		sequel = try_visit(runner, false);
		if (!--visits)
			defer(runner, sequel);
		local_bh_enable();
	} while (visits && sequel != WEFT_SEQUEL_NONE);
}

/* Something has changed that the engine must see. For any context. */
void weft_runner_ring(struct weft_runner *runner)
{
	if (in_hardirq() || irqs_disabled() || weft_endpoint_is_streaming(runner->endpoint))
		defer(runner, WEFT_SEQUEL_HERE);
	else
		visit_up_to(runner, in_softirq() ? 1 : DOORBELL_VISITS);
}

static void pump_up_to(struct weft_runner *runner, int turns)
{
	while (weft_pump_run(runner))
		if (!--turns) {
			defer(runner, WEFT_SEQUEL_HERE);
			return;
		}
}

/* The same for a QP that is streaming, in a caller that holds it and may sleep. */
void weft_runner_pump(struct weft_runner *runner)
{
	pump_up_to(runner, DOORBELL_VISITS);
}

/* The same, but never in the caller, which may hold any lock. */
void weft_runner_wake(struct weft_runner *runner)
{
	defer(runner, WEFT_SEQUEL_HOME);
}

/* Consumes @skb, in the network softirq. */
void weft_runner_deliver(struct weft_runner *runner, struct sk_buff *skb, enum weft_urgency urgency)
{
	enum weft_sequel sequel = WEFT_SEQUEL_HERE;
	int visits = urgency == WEFT_IN_A_WORKER ? 0 : SOFTIRQ_VISITS;

	if (weft_inbox_add(&runner->inbox, skb) && urgency == WEFT_WITH_THE_NEXT)
		return;

	/* Pairs with run_job(): either the worker sees the batch, or we visit. */
	smp_mb();
	if (test_bit(RUNNER_QUEUED, &runner->flags))
		return;

	while (visits-- && sequel == WEFT_SEQUEL_HERE)
		sequel = try_visit(runner, true);
	defer(runner, sequel);
}

static void run_job(struct weft_job *job)
{
	struct weft_runner *runner = container_of(job, struct weft_runner, job);

	/* Either way, a fence comes before anything is looked at. */
	clear_bit_unlock(RUNNER_QUEUED, &runner->flags);
	if (job->may_sleep && weft_endpoint_is_streaming(runner->endpoint))
		pump_up_to(runner, 1);
	else
		visit_up_to(runner, 1);
	weft_endpoint_put(runner->endpoint);
}

static void timer_expired(struct weft_timer *timer)
{
	defer(container_of(timer, struct weft_runner, timer), WEFT_SEQUEL_HERE);
}

void weft_runner_init(struct weft_runner *runner, struct weft_endpoint *endpoint)
{
	spin_lock_init(&runner->lock);
	runner->endpoint = endpoint;
	runner->job.run = run_job;
	runner->job.may_sleep = endpoint->qp.is_iwarp;
	weft_inbox_init(&runner->inbox, endpoint->port);
	weft_timer_init(&runner->timer, timer_expired);
}
