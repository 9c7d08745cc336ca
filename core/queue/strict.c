// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Decides what a strict QP puts off, and for how long. Send requests wait before they start,
 * so their buffers are read late. Completions wait too, and then come together. Every delay is
 * drawn afresh for each QP, so QPs overtake one another.
 */

#include <linux/string.h>
#include <linux/time64.h>

#include "core/queue/qp.h"

/* A delay is from one to three times this long. */
#define SHORTEST_DELAY_NS	(50U * NSEC_PER_USEC)
/*
 * A QP's first requests wait 64 times as long, so that a test which sends one message shows
 * its bug even on a busy machine. That factor is halved at every second tick.
 */
#define SLOW_TICKS		12U
/*
 * Later, one tick in so many is followed by idle ones. A busy host is late with all its timers
 * alike, so delays alone would not let one QP get well ahead of another.
 */
#define TICKS_PER_PAUSE		16U
#define PAUSE_TICKS		8U

struct weft_bunch {
	u64 due_ns;
	u32 count;
	bool solicited[WEFT_STRICT_BUNCH];
	struct weft_cqe cqes[WEFT_STRICT_BUNCH];
};

void weft_strict_enable(struct weft_qp *qp, const struct ib_qp_cap *asked, bool holds_receives)
{
	qp->is_strict = true;
	qp->strict.asked = *asked;
	/* On XRC, a receive's CQ is that of the SRQ in the current request. */
	qp->strict.holds_receives = holds_receives && !qp->is_xrc;
}

/* A reset discards the completions that have not been polled, so it discards these too. */
void weft_strict_reset(struct weft_qp *qp)
{
	struct weft_strict *strict = &qp->strict;

	if (strict->requester.bunch)
		weft_host_free(qp, strict->requester.bunch, sizeof(struct weft_bunch));
	if (strict->responder.bunch)
		weft_host_free(qp, strict->responder.bunch, sizeof(struct weft_bunch));
	memset_startat(strict, 0, admitted);
}

/* Cards give a request at least one SGE. */
void weft_strict_limit_capacities(const struct weft_qp *qp, struct ib_qp_cap *cap)
{
	const struct ib_qp_cap *asked = &qp->strict.asked;

	cap->max_send_wr = min(cap->max_send_wr, asked->max_send_wr);
	cap->max_recv_wr = min(cap->max_recv_wr, asked->max_recv_wr);
	cap->max_send_sge = min(cap->max_send_sge, max(asked->max_send_sge, 1U));
	cap->max_inline_data = min(cap->max_inline_data, asked->max_inline_data);
}

static struct weft_strict_half *strict_half_of(const struct weft_visit *visit)
{
	struct weft_strict *strict = &visit->qp->strict;

	return visit->is_requester ? &strict->requester : &strict->responder;
}

static u32 draw_strict_number(const struct weft_visit *visit, u32 limit)
{
	const u32 golden_ratio = 0x9e3779b9;
	u32 hash = (visit->qp->qpn * golden_ratio + strict_half_of(visit)->draws++) * golden_ratio;

	hash = (hash ^ hash >> 16) * golden_ratio;
	return (u64)limit * hash >> 32;
}

static u64 draw_strict_delay_ns(const struct weft_visit *visit)
{
	return SHORTEST_DELAY_NS + draw_strict_number(visit, 2 * SHORTEST_DELAY_NS);
}

void weft_strict_release_completions(struct weft_visit *visit)
{
	struct weft_strict_half *half = strict_half_of(visit);
	struct weft_bunch *bunch = half->bunch;
	u32 i;

	if (!bunch)
		return;

	half->bunch = NULL;
	for (i = 0; i < bunch->count; i++)
		weft_qp_publish_completion(visit, &bunch->cqes[i], bunch->solicited[i]);
	weft_host_free(visit->qp, bunch, sizeof(*bunch));
}

/* In any later state, an event may tell the program that all its completions are there. */
static bool state_lets_completions_wait(const struct weft_qp *qp)
{
	return weft_qp_state(qp) <= IB_QPS_RTS;
}

/* If this returns false, the caller publishes @cqe, and no earlier one is still held. */
bool weft_strict_hold_completion(struct weft_visit *visit, const struct weft_cqe *cqe,
				 bool solicited)
{
	struct weft_strict_half *half = strict_half_of(visit);
	struct weft_qp *qp = visit->qp;

	if (!visit->is_requester && !qp->strict.holds_receives)
		return false;

	if (!state_lets_completions_wait(qp) ||
	    (half->bunch && half->bunch->count == WEFT_STRICT_BUNCH)) {
		weft_strict_release_completions(visit);
		return false;
	}

	if (!half->bunch) {
		half->bunch = weft_host_alloc(qp, sizeof(*half->bunch));
		if (!half->bunch)
			return false;
		half->bunch->due_ns = weft_host_now_ns(qp) + draw_strict_delay_ns(visit);
		half->bunch->count = 0;
	}
	half->bunch->solicited[half->bunch->count] = solicited;
	half->bunch->cqes[half->bunch->count++] = *cqe;
	return true;
}

static u32 index_after_posted_sends(const struct weft_qp *qp)
{
	const struct weft_ring *ring = &qp->requester.sq.ring;
	int pending = weft_ring_pending(ring);

	return ring->next + max(pending, 0);
}

/*
 * A request starts at the second tick after it was posted. So each waits for a whole tick, and
 * those that were posted one after another usually start together.
 */
static void make_strict_tick(struct weft_visit *visit)
{
	struct weft_strict *strict = &visit->qp->strict;

	strict->tick_ns = 0;
	if (strict->idle_ticks) {
		strict->idle_ticks--;
		return;
	}

	strict->admitted = strict->noticed;
	strict->noticed = index_after_posted_sends(visit->qp);
	if (strict->ticks < SLOW_TICKS)
		strict->ticks++;
	else if (!draw_strict_number(visit, TICKS_PER_PAUSE))
		strict->idle_ticks = PAUSE_TICKS;
}

void weft_strict_begin_visit(struct weft_visit *visit)
{
	const struct weft_bunch *bunch = strict_half_of(visit)->bunch;
	const struct weft_qp *qp = visit->qp;

	if (bunch && (!state_lets_completions_wait(qp) || weft_host_now_ns(qp) >= bunch->due_ns))
		weft_strict_release_completions(visit);
	if (visit->is_requester && qp->strict.tick_ns && visit->now_ns >= qp->strict.tick_ns)
		make_strict_tick(visit);
}

void weft_strict_end_visit(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_strict *strict = &qp->strict;
	u64 deadline_ns;

	if (visit->is_requester && !strict->tick_ns &&
	    strict->admitted != index_after_posted_sends(qp)) {
		u32 doublings = SLOW_TICKS / 2 - strict->ticks / 2;

		strict->tick_ns = weft_host_now_ns(qp) + (draw_strict_delay_ns(visit) << doublings);
	}

	deadline_ns = weft_strict_deadline(qp, visit->is_requester);
	visit->deadline_ns = min_not_zero(visit->deadline_ns, deadline_ns);
}

u64 weft_strict_deadline(const struct weft_qp *qp, bool is_requester)
{
	const struct weft_strict *strict = &qp->strict;
	const struct weft_bunch *bunch = is_requester ? strict->requester.bunch :
							strict->responder.bunch;
	u64 due_ns = bunch ? bunch->due_ns : 0;

	return is_requester ? min_not_zero(due_ns, strict->tick_ns) : due_ns;
}

bool weft_strict_hurry(struct weft_qp *qp, bool is_requester)
{
	struct weft_bunch *bunch = is_requester ? qp->strict.requester.bunch :
						  qp->strict.responder.bunch;

	if (bunch)
		bunch->due_ns = weft_host_now_ns(qp);
	return bunch;
}

/*
 * Whether to take the response at @psn as lost. The responder then executes its READ again, after
 * the request that has followed with no fence. That is one way in which a WRITE overtakes a READ
 * on a card, and it works against any peer.
 */
bool weft_strict_repeats_read(const struct weft_qp *qp, u64 psn)
{
	const struct weft_requester *requester = &qp->requester;
	const struct weft_send_queue *sq = &requester->sq;
	const struct weft_send *send = weft_send_at(sq, sq->ring.head);
	u32 index;

	if (psn != requester->acked_psn || psn < requester->rewind_end ||
	    !(send->traits & WEFT_IS_READ))
		return false;

	/* No more READs than max_rd_atomic lie before the cursor. */
	for (index = sq->ring.head; index != requester->cursor; index++) {
		send = weft_send_at(sq, index);
		if (!(send->traits & WEFT_IS_READ))
			return send->length;
	}
	return false;
}
