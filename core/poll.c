// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes one visit to a half of a RoCE or InfiniBand QP: receives packets while the budget
 * lasts, lets the half send, and says when it needs the next visit.
 */

#include <linux/time64.h>

#include "core/inject/delay_line.h"
#include "core/poll.h"
#include "core/queue/qp.h"

#define STALL_PAUSE_NS		(200 * NSEC_PER_USEC)
/* A live requester is never silent for more than a second. */
#define REORDER_EXPIRY_NS	(2ULL * NSEC_PER_SEC)

static bool take_next_packet(struct weft_visit *visit, struct weft_packet *packet,
			     struct weft_origin *origin)
{
	if (likely(!visit->delay_line))
		return weft_host_rx_next(visit, packet, origin);

	weft_delay_line_read(visit, packet, origin);
	return true;
}

/* A packet that awaits a page stays first in the inbox. */
static enum weft_result receive_next_packet(struct weft_visit *visit)
{
	bool is_datagram = !visit->is_requester && visit->qp->service == WEFT_SERVICE_UD;
	enum weft_result result = WEFT_FAILED;
	struct weft_origin origin;
	struct weft_packet packet;

	if (!take_next_packet(visit, &packet, is_datagram ? &origin : NULL))
		weft_visit_spend(visit, WEFT_MAX_MTU);
	else if (visit->is_requester)
		result = weft_requester_receive(visit, &packet);
	else if (is_datagram)
		result = weft_datagram_receive(visit, &packet, &origin);
	else
		result = weft_responder_receive(visit, &packet);

	if (likely(!visit->delay_line))
		weft_host_rx_finish(visit, result != WEFT_AWAITS_PAGE);
	else if (result != WEFT_AWAITS_PAGE)
		weft_delay_line_pop(visit);
	return result;
}

/* Unreliable traffic is never deferred: receiving it is a local sender's only back-pressure. */
static bool is_bulk(const struct weft_visit *visit, u32 bytes)
{
	return bytes > WEFT_BULK_BYTES && visit->qp->service == WEFT_SERVICE_RC;
}

static bool should_defer(const struct weft_visit *visit, u32 bytes)
{
	return visit->defers_bulk && is_bulk(visit, bytes);
}

/* Packets are processed strictly in order, so the half's backlog comes before its inbox. */
static enum weft_resched drain_inbox(struct weft_visit *visit)
{
	const struct weft_qp *qp = visit->qp;

	do {
		u32 backlog = visit->is_requester ? 0 : weft_responder_backlog(qp);

		if (backlog) {
			if (should_defer(visit, backlog))
				return WEFT_RESCHED_OTHER_CPU;
			if (weft_responder_run(visit) == WEFT_AWAITS_PAGE)
				return WEFT_RESCHED_AFTER_FAULT;
			if (weft_responder_backlog(qp))
				return WEFT_RESCHED_NONE;
		}
		if (visit->is_requester && weft_requester_is_catching_up(qp))
			return WEFT_RESCHED_THIS_CPU;

		backlog = unlikely(visit->delay_line) ? weft_delay_line_backlog(visit) :
							weft_host_rx_backlog(visit);
		if (!backlog)
			return WEFT_RESCHED_NONE;
		/* A local peer goes back to the shortcut once the inbox is empty. */
		if (should_defer(visit, backlog) && !visit->peer_is_local)
			return WEFT_RESCHED_OTHER_CPU;
		if (visit->budget <= 0)
			return WEFT_RESCHED_THIS_CPU;
	} while (receive_next_packet(visit) != WEFT_AWAITS_PAGE);

	return WEFT_RESCHED_AFTER_FAULT;
}

/* An ODP fault may never end, and meanwhile the inbox must not use up memory that others need. */
static bool shed_inbox_if_late(struct weft_visit *visit, enum weft_resched resched)
{
	return resched == WEFT_RESCHED_AFTER_FAULT && weft_host_page_is_late(visit) &&
	       weft_host_rx_shed(visit);
}

static bool belongs_on_poster_cpu(struct weft_visit *visit)
{
	return visit->is_requester && !visit->is_on_poster_cpu &&
	       is_bulk(visit, weft_requester_backlog(visit));
}

static enum weft_resched poll_requester(struct weft_visit *visit, enum weft_resched resched)
{
	if (visit->defers_bulk && belongs_on_poster_cpu(visit))
		return WEFT_RESCHED_POSTER_CPU;

	/* A stream of responses must not starve the requests that feed it. */
	visit->budget = max(visit->budget, visit->weight / 4);

	weft_limiter_before_send(visit);
	if (resched == WEFT_RESCHED_AFTER_FAULT)
		weft_requester_pause(visit);
	else if (weft_requester_run(visit) == WEFT_AWAITS_PAGE)
		resched = WEFT_RESCHED_AFTER_FAULT;
	weft_limiter_after_send(visit, resched == WEFT_RESCHED_AFTER_FAULT);

	/* The scoreboard may count a response that has just been dropped as received. */
	if (shed_inbox_if_late(visit, resched))
		weft_requester_rewind(visit->qp);
	return resched;
}

/* Out-of-order packets from a peer that has died must not use up the host's memory. */
static void expire_reorder_queue(struct weft_visit *visit)
{
	struct weft_responder *responder = &visit->qp->responder;

	if (!responder->requests.packets)
		return;

	if (visit->budget < visit->weight)
		responder->reorder_expiry_ns = weft_host_now_ns(visit->qp) + REORDER_EXPIRY_NS;
	else if (weft_host_now_ns(visit->qp) >= responder->reorder_expiry_ns)
		weft_reorder_clear(visit->qp, &responder->requests);

	if (responder->requests.packets)
		visit->deadline_ns = responder->reorder_expiry_ns;
}

static enum weft_resched poll_responder(struct weft_visit *visit, enum weft_resched resched)
{
	if (!visit->again && !visit->stalled) {
		/* If it awaits a page and has a backlog, drain_inbox() has just run it. */
		if ((resched != WEFT_RESCHED_AFTER_FAULT || !weft_responder_backlog(visit->qp)) &&
		    weft_responder_run(visit) == WEFT_AWAITS_PAGE)
			resched = WEFT_RESCHED_AFTER_FAULT;
		expire_reorder_queue(visit);
	}
	shed_inbox_if_late(visit, resched);
	return resched;
}

void weft_visit_end(struct weft_visit *visit)
{
	weft_memory_release(visit);
	if (visit->stalled) {
		u64 retry_ns = weft_host_now_ns(visit->qp) + STALL_PAUSE_NS;

		visit->deadline_ns = min_not_zero(visit->deadline_ns, retry_ns);
	}
}

/*
 * Makes the whole of a visit. Afterwards the host sends its last batch, sets the
 * half's timer to the deadline, wakes the other half if the visit asks for that,
 * and polls the peer's visit if the shortcut has begun one.
 */
enum weft_resched weft_poll(struct weft_visit *visit)
{
	bool is_strict = visit->qp->is_strict;
	enum weft_resched resched;

	if (unlikely(is_strict))
		weft_strict_begin_visit(visit);
	if (unlikely(visit->injector || visit->qp->delay_lines[visit->is_requester]))
		weft_delay_line_open(visit);

	resched = drain_inbox(visit);
	if (resched != WEFT_RESCHED_OTHER_CPU)
		resched = visit->is_requester ? poll_requester(visit, resched) :
						poll_responder(visit, resched);
	if (resched == WEFT_RESCHED_NONE && visit->again)
		resched = belongs_on_poster_cpu(visit) ? WEFT_RESCHED_BACK_ON_POSTER_CPU :
							 WEFT_RESCHED_THIS_CPU;
	if (unlikely(visit->delay_line))
		weft_delay_line_close(visit, resched == WEFT_RESCHED_AFTER_FAULT);
	if (unlikely(is_strict))
		weft_strict_end_visit(visit);
	weft_visit_end(visit);
	return resched;
}
