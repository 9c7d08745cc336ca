// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A doorbell runs the engine in the caller's system call and a packet runs it
 * in the softirq, so a small message crosses no thread. What exceeds a budget,
 * and bulk work that a packet brings, goes to a worker.
 */

#include <linux/sizes.h>

#include "link/receive.h"
#include "sched/endpoint.h"
#include "sched/runner.h"

#define VISIT_BUDGET		SZ_64K
/* More than this is worth waking another CPU for. */
#define BULK_BYTES		SZ_16K
#define DOORBELL_VISITS		4
/* A note left during a short visit is usually short work too. */
#define SOFTIRQ_VISITS		2
#define STALL_PAUSE_NS		(200 * NSEC_PER_USEC)
/* A live requester is never silent for more than a second. */
#define HOLD_NS			(2ULL * NSEC_PER_SEC)

enum {
	RUNNER_NOTED,		/* an event came that no visit has seen yet */
	RUNNER_QUEUED,		/* its job is with a worker, and holds a reference */
};

/* Where a runner's remaining work belongs. */
enum sequel {
	SEQUEL_NONE,
	SEQUEL_HERE,
	SEQUEL_HOME,		/* with the program that posted it */
	SEQUEL_AWAY,		/* off this CPU, which is busy bringing more */
};

/* A visit owns this CPU's packet buffers, so none may start within another. */
static DEFINE_PER_CPU(bool, visiting);

static bool is_requester(const struct weft_runner *runner)
{
	return runner == &runner->endpoint->requester;
}

static unsigned int choose_cpu(const struct weft_runner *runner, enum sequel sequel)
{
	unsigned int home = READ_ONCE(runner->endpoint->home_cpu);
	unsigned int here = raw_smp_processor_id();
	unsigned int next;

	if (sequel == SEQUEL_HERE)
		return here;
	if (sequel == SEQUEL_HOME || home != here)
		return home;

	next = cpumask_next(here, cpu_online_mask);
	return next < nr_cpu_ids ? next : cpumask_first(cpu_online_mask);
}

static void defer(struct weft_runner *runner, enum sequel sequel)
{
	if (sequel == SEQUEL_NONE || test_and_set_bit(RUNNER_QUEUED, &runner->flags))
		return;

	/* A packet can still find an endpoint whose last reference is gone. */
	if (weft_endpoint_try_get(runner->endpoint))
		weft_worker_queue(&runner->job, choose_cpu(runner, sequel));
}

static void receive_packet(struct weft_runner *runner, struct weft_visit *visit,
			   struct sk_buff *skb)
{
	bool is_datagram = visit->qp->service == WEFT_SERVICE_UD && !is_requester(runner);
	struct weft_origin origin;
	struct weft_packet packet;

	if (!weft_rx_next(runner->endpoint->port, skb, &packet, is_datagram ? &origin : NULL))
		weft_visit_spend(visit, WEFT_MAX_MTU);
	else if (is_datagram)
		weft_datagram_receive(visit, &packet, &origin);
	else if (is_requester(runner))
		weft_requester_receive(visit, &packet);
	else
		weft_responder_receive(visit, &packet);
}

/* Unreliable traffic is never moved: taking it in is all that slows a local sender. */
static bool is_bulk(const struct weft_qp *qp, u32 bytes)
{
	return bytes > BULK_BYTES && qp->service == WEFT_SERVICE_RC;
}

static enum sequel receive(struct weft_runner *runner, struct weft_visit *visit, bool light_only)
{
	const struct weft_qp *qp = visit->qp;
	struct sk_buff *skb;

	for (;;) {
		u32 backlog = is_requester(runner) ? 0 : weft_responder_backlog(qp);

		if (light_only && is_bulk(qp, backlog))
			return SEQUEL_AWAY;
		if (backlog) {
			weft_responder_run(visit);
			if (weft_responder_backlog(qp))
				return SEQUEL_NONE;
		}

		if (is_requester(runner) && weft_requester_is_catching_up(qp))
			return SEQUEL_HERE;

		skb = weft_inbox_peek(&runner->inbox);
		if (!skb)
			return SEQUEL_NONE;
		if (light_only && is_bulk(qp, weft_rx_bytes_left(skb)))
			return SEQUEL_AWAY;
		if (visit->budget <= 0)
			return SEQUEL_HERE;

		receive_packet(runner, visit, skb);
		if (!weft_rx_bytes_left(skb))
			weft_inbox_pop(&runner->inbox);
	}
}

static void send(struct weft_ticket *ticket, struct weft_visit *visit)
{
	/* A stream of responses must not starve the requests that feed it. */
	visit->budget = max(visit->budget, VISIT_BUDGET / 4);
	visit->gate_closed = !weft_ticket_enter(ticket);
	weft_requester_run(visit);
	weft_ticket_leave(ticket, visit->qp->requester.acked_psn, weft_requester_flight(visit->qp),
			  visit->held_back, visit->now_ns);
}

/* The early packets of peers that have died must not use up the port's allowance. */
static void age_held_requests(struct weft_runner *runner, struct weft_visit *visit)
{
	struct weft_hold *hold = &visit->qp->responder.requests;

	if (!hold->packets)
		return;

	if (visit->budget < VISIT_BUDGET)
		runner->hold_until_ns = ktime_get_ns() + HOLD_NS;
	else if (ktime_get_ns() >= runner->hold_until_ns)
		weft_hold_clear(visit->qp, hold);
	if (hold->packets)
		visit->deadline_ns = runner->hold_until_ns;
}

static enum sequel work(struct weft_runner *runner, struct weft_visit *visit, bool light_only)
{
	enum sequel sequel = receive(runner, visit, light_only);

	if (sequel == SEQUEL_AWAY)
		return sequel;

	if (is_requester(runner)) {
		if (light_only && is_bulk(visit->qp, weft_requester_backlog(visit->qp)) &&
		    READ_ONCE(runner->endpoint->home_cpu) != smp_processor_id())
			return SEQUEL_HOME;
		send(&runner->endpoint->ticket, visit);
	} else if (!visit->again && !visit->stalled) {
		weft_responder_run(visit);
		age_held_requests(runner, visit);
	}

	if (visit->stalled) {
		u64 retry_ns = ktime_get_ns() + STALL_PAUSE_NS;

		visit->deadline_ns = min_not_zero(visit->deadline_ns, retry_ns);
	}
	weft_timer_set(&runner->timer, visit->deadline_ns);
	return visit->again ? SEQUEL_HERE : sequel;
}

static enum sequel visit_once(struct weft_runner *runner, bool light_only)
{
	struct weft_endpoint *endpoint = runner->endpoint;
	struct weft_visit visit = {
		.qp = &endpoint->qp,
		.tx = &runner->tx,
		.now_ns = is_requester(runner) ? ktime_get_ns() : 0,
		.budget = VISIT_BUDGET,
	};
	struct weft_path *path;
	enum sequel sequel;

	lockdep_assert_held(&runner->lock);
	if (endpoint->closed)
		return SEQUEL_NONE;

	rcu_read_lock();
	__this_cpu_write(visiting, true);
	path = rcu_dereference(endpoint->path);
	weft_qp_set_selective(&endpoint->qp, path && READ_ONCE(path->selective));
	weft_tx_begin(&runner->tx, path);
	sequel = work(runner, &visit, light_only);
	weft_visit_end(&visit);
	weft_tx_end(&runner->tx);
	__this_cpu_write(visiting, false);
	rcu_read_unlock();

	if (visit.wake_other)
		defer(is_requester(runner) ? &endpoint->responder : &endpoint->requester,
		      SEQUEL_HERE);
	return sequel;
}

/*
 * Makes one visit, or leaves a note for the lock's holder. Each side writes,
 * fences and then reads what the other wrote, so no note goes unseen.
 */
static enum sequel try_visit(struct weft_runner *runner, bool light_only)
{
	enum sequel sequel;

	if (__this_cpu_read(visiting))
		return SEQUEL_HERE;

	set_bit(RUNNER_NOTED, &runner->flags);
	smp_mb__after_atomic();		/* the note, then the lock */
	if (!spin_trylock(&runner->lock))
		return SEQUEL_NONE;

	clear_bit(RUNNER_NOTED, &runner->flags);
	smp_mb__after_atomic();		/* the note, then what it is about */
	sequel = visit_once(runner, light_only);
	spin_unlock(&runner->lock);

	smp_mb();			/* the lock, then the note */
	if (sequel == SEQUEL_NONE && test_bit(RUNNER_NOTED, &runner->flags))
		return SEQUEL_HERE;
	return sequel;
}

/* Between visits the softirq runs, which over veth is the peer receiving. */
static void visit_up_to(struct weft_runner *runner, int visits)
{
	enum sequel sequel;

	do {
		local_bh_disable();
		sequel = try_visit(runner, false);
		if (!--visits)
			defer(runner, sequel);
		local_bh_enable();
	} while (visits && sequel != SEQUEL_NONE);
}

/* Something has changed that the engine must see. For any context. */
void weft_runner_ring(struct weft_runner *runner)
{
	if (in_hardirq() || irqs_disabled())
		defer(runner, SEQUEL_HERE);
	else
		visit_up_to(runner, in_softirq() ? 1 : DOORBELL_VISITS);
}

/* The same, but never in the caller, which may hold any lock. */
void weft_runner_wake(struct weft_runner *runner)
{
	defer(runner, SEQUEL_HOME);
}

/* Consumes @skb, in the network softirq. */
void weft_runner_deliver(struct weft_runner *runner, struct sk_buff *skb, bool at_once)
{
	enum sequel sequel = SEQUEL_HERE;
	int visits = at_once ? SOFTIRQ_VISITS : 0;

	if (!weft_inbox_add(&runner->inbox, skb))
		return;

	/* Pairs with run_job(): either the worker sees the batch, or we visit. */
	smp_mb();
	if (test_bit(RUNNER_QUEUED, &runner->flags))
		return;

	while (visits-- && sequel == SEQUEL_HERE)
		sequel = try_visit(runner, true);
	defer(runner, sequel);
}

static void run_job(struct weft_job *job)
{
	struct weft_runner *runner = container_of(job, struct weft_runner, job);

	/* try_visit() fences before it looks at anything. */
	clear_bit_unlock(RUNNER_QUEUED, &runner->flags);
	visit_up_to(runner, 1);
	weft_endpoint_put(runner->endpoint);
}

static void timer_expired(struct weft_timer *timer)
{
	defer(container_of(timer, struct weft_runner, timer), SEQUEL_HERE);
}

void weft_runner_init(struct weft_runner *runner, struct weft_endpoint *endpoint)
{
	spin_lock_init(&runner->lock);
	runner->endpoint = endpoint;
	runner->job.run = run_job;
	weft_inbox_init(&runner->inbox, endpoint->port);
	weft_timer_init(&runner->timer, timer_expired);
}
