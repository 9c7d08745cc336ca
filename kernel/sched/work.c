// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Feeds the engine from an inbox, runs it, and says where what is left should run. */

#include "engine/run.h"
#include "link/receive.h"
#include "paging/fault.h"
#include "sched/endpoint.h"
#include "sched/work.h"
#include "trace.h"

#define STALL_PAUSE_NS		(200 * NSEC_PER_USEC)
/* A live requester is never silent for more than a second. */
#define HOLD_NS			(2ULL * NSEC_PER_SEC)

static DEFINE_PER_CPU(struct weft_pieces, pieces);

static void receive_datagram(struct weft_runner *runner, struct weft_visit *visit,
			     struct sk_buff *skb)
{
	const struct weft_port *port = runner->endpoint->port;
	int pkey_index = visit->qp->pkey_index;
	struct weft_origin origin;
	struct weft_packet packet;

	if (!weft_rx_next(port, skb, &packet, &origin)) {
		weft_visit_spend(visit, WEFT_MAX_MTU);
		return;
	}

	trace_weft_receive(visit->qp, &packet);

	/* QP 1 is in every partition that its port is in. */
	if (visit->qp->qpn == WEFT_GSI_QPN)
		pkey_index = weft_port_find_pkey(port, packet.pkey);
	if (pkey_index < 0) {
		weft_port_count(port, WEFT_COUNT_RX_BAD_PKEY, 1);
		weft_visit_spend(visit, packet.payload_length);
		return;
	}

	origin.pkey_index = pkey_index;
	weft_datagram_receive(visit, &packet, &origin);
}

static void receive_run(struct weft_runner *runner, struct weft_visit *visit, struct sk_buff *skb)
{
	struct weft_packet run;

	if (!weft_rx_next(runner->endpoint->port, skb, &run, NULL)) {
		weft_visit_spend(visit, WEFT_MAX_MTU);
		return;
	}

	if (!(run.traits & WEFT_IS_ONLY) && weft_rx_bytes_left(skb))
		weft_rx_extend(skb, &run, weft_run_limit(visit->qp, &run), visit->pieces);
	trace_weft_receive(visit->qp, &run);
	if (weft_is_requester(runner))
		weft_requester_receive(visit, &run);
	else
		weft_responder_receive(visit, &run);
}

/* A packet that needs a page stays first in the inbox. */
static void receive_next(struct weft_runner *runner, struct weft_visit *visit, struct sk_buff *skb)
{
	struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	u32 offset = segments->offset;

	if (visit->qp->service == WEFT_SERVICE_UD && !weft_is_requester(runner))
		receive_datagram(runner, visit, skb);
	else
		receive_run(runner, visit, skb);

	if (visit->awaits_page)
		segments->offset = offset;
	else if (!weft_rx_bytes_left(skb))
		weft_inbox_pop(&runner->inbox);
}

/* Unreliable traffic is never moved: taking it in is all that slows a local sender. */
static bool is_bulk(const struct weft_qp *qp, u32 bytes)
{
	return bytes > WEFT_BULK_BYTES && qp->service == WEFT_SERVICE_RC;
}

static enum weft_sequel receive(struct weft_runner *runner, struct weft_visit *visit,
				bool light_only)
{
	const struct weft_qp *qp = visit->qp;
	struct sk_buff *skb;

	while (!visit->awaits_page) {
		u32 backlog = weft_is_requester(runner) ? 0 : weft_responder_backlog(qp);

		if (light_only && is_bulk(qp, backlog))
			return WEFT_SEQUEL_AWAY;
		if (backlog) {
			weft_responder_run(visit);
			if (weft_responder_backlog(qp) || visit->awaits_page)
				break;
		}

		if (weft_is_requester(runner) && weft_requester_is_catching_up(qp))
			return WEFT_SEQUEL_HERE;

		skb = weft_inbox_peek(&runner->inbox);
		if (!skb)
			break;
		/* A sender on this device takes the short cut again once these are in. */
		if (light_only && is_bulk(qp, weft_inbox_backlog(&runner->inbox)) &&
		    !visit->peer_is_near)
			return WEFT_SEQUEL_AWAY;
		if (visit->budget <= 0)
			return WEFT_SEQUEL_HERE;

		receive_next(runner, visit, skb);
	}
	return WEFT_SEQUEL_NONE;
}

static void send(struct weft_ticket *ticket, struct weft_visit *visit)
{
	/* A stream of responses must not starve the requests that feed it. */
	visit->budget = max(visit->budget, WEFT_VISIT_BUDGET / 4);
	visit->gate_closed = !weft_ticket_enter(ticket);
	weft_requester_run(visit);
	weft_ticket_leave(ticket, visit);
}

/* The early packets of peers that have died must not use up the port's allowance. */
static void age_held_requests(struct weft_endpoint *endpoint, struct weft_visit *visit)
{
	struct weft_hold *hold = &visit->qp->responder.requests;

	if (!hold->packets)
		return;

	if (visit->budget < WEFT_VISIT_BUDGET)
		endpoint->hold_until_ns = ktime_get_ns() + HOLD_NS;
	else if (ktime_get_ns() >= endpoint->hold_until_ns)
		weft_hold_clear(visit->qp, hold);
	if (hold->packets)
		visit->deadline_ns = endpoint->hold_until_ns;
}

/* At the end of a visit. */
void weft_work_set_timer(struct weft_runner *runner, struct weft_visit *visit)
{
	if (visit->stalled) {
		u64 retry_ns = ktime_get_ns() + STALL_PAUSE_NS;

		visit->deadline_ns = min_not_zero(visit->deadline_ns, retry_ns);
	}
	if (runner->fault)
		weft_fault_end_visit(runner, visit);
	weft_timer_set(&runner->timer, visit->deadline_ns);
}

static enum weft_sequel serve(struct weft_runner *runner, struct weft_visit *visit, bool light_only)
{
	enum weft_sequel sequel = receive(runner, visit, light_only);

	if (sequel == WEFT_SEQUEL_AWAY)
		return sequel;

	if (weft_is_requester(runner)) {
		if (light_only && is_bulk(visit->qp, weft_requester_backlog(visit->qp)) &&
		    READ_ONCE(runner->endpoint->home_cpu) != smp_processor_id())
			return WEFT_SEQUEL_HOME;
		send(&runner->endpoint->ticket, visit);
	} else if (!visit->again && !visit->stalled) {
		weft_responder_run(visit);
		age_held_requests(runner->endpoint, visit);
	}

	/* A response that is dropped may have been noted as come. */
	if (visit->awaits_page && visit->page_is_late && weft_inbox_shed(&runner->inbox) &&
	    weft_is_requester(runner))
		weft_requester_rewind(visit->qp);
	weft_work_set_timer(runner, visit);

	/* The fault's end brings the next visit. */
	if (visit->awaits_page)
		return WEFT_SEQUEL_NONE;
	return visit->again ? WEFT_SEQUEL_HERE : sequel;
}

/* Under RCU, and for a QP that is not closed. */
void weft_work_begin(struct weft_work *work, struct weft_runner *runner)
{
	struct weft_endpoint *endpoint = runner->endpoint;
	struct weft_path *path = rcu_dereference(endpoint->path);

	lockdep_assert_held(&runner->lock);

	work->runner = runner;
	work->visit = (struct weft_visit) {
		.qp = &endpoint->qp,
		.tx = &work->tx,
		.pieces = this_cpu_ptr(&pieces),
		.now_ns = weft_is_requester(runner) ? ktime_get_ns() : 0,
		.budget = WEFT_VISIT_BUDGET,
	};
	weft_qp_set_selective(&endpoint->qp, path && READ_ONCE(path->selective));
	weft_qp_set_pkey(&endpoint->qp, weft_port_pkey(endpoint->port, endpoint->qp.pkey_index));
	weft_tx_begin(&work->tx, &runner->sender, endpoint->port, path);
}

/* With @light_only, bulk work is left for another CPU. */
enum weft_sequel weft_work_finish(struct weft_work *work, bool light_only)
{
	enum weft_sequel sequel = serve(work->runner, &work->visit, light_only);

	weft_visit_end(&work->visit);
	weft_tx_end(&work->tx);
	return sequel;
}
