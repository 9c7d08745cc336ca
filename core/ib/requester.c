// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Decides what a QP sends next. A cursor moves through the send queue as cwnd allows. On a
 * loss it returns to the oldest unacknowledged packet (go-back-N), unless sack.c can
 * retransmit just the missing packets.
 */

#include <linux/kernel.h>

#include "core/ib/train.h"
#include "core/inject/queues.h"
#include "core/queue/explain.h"
#include "core/queue/key.h"
#include "core/queue/qp.h"

/* A READ is split into requests of at least this many packets, unless cwnd is smaller. */
#define MIN_READ_CHUNK	64U
/* An invalidation behind more requests than this waits rather than search them. */
#define MAX_KEY_SEARCH	128
#define SMALLEST_MTU	256U

enum step {
	STEP_DONE,		/* the cursor moved */
	STEP_WAIT,		/* a response or a timer will move it */
	STEP_AWAITS_PAGE,	/* the end of an ODP fault will move it */
	STEP_IDLE,		/* only a doorbell or a new state will move it */
};

static enum step step_after_failure(enum weft_result result)
{
	return result == WEFT_AWAITS_PAGE ? STEP_AWAITS_PAGE : STEP_WAIT;
}

void weft_requester_start(struct weft_qp *qp, u32 psn)
{
	struct weft_requester *requester = &qp->requester;

	requester->acked_psn = psn;
	requester->next_psn = psn;
	requester->sent_psn = psn;
	weft_recovery_start(&requester->recovery, qp->mtu);
}

/* The request that holds @psn, which is unacknowledged and before the cursor. */
struct weft_send *weft_requester_find(const struct weft_requester *requester, u64 psn)
{
	u32 low = requester->sq.ring.head, high = requester->cursor;

	while (low != high) {
		u32 middle = low + (high - low) / 2;

		if (weft_send_end_psn(weft_send_at(&requester->sq, middle)) > psn)
			high = middle;
		else
			low = middle + 1;
	}
	return weft_send_at(&requester->sq, low);
}

void weft_requester_rewind(struct weft_qp *qp)
{
	struct weft_requester *requester = &qp->requester;

	weft_sack_clear(qp);
	requester->sack.polled_psn = 0;
	requester->cursor = requester->sq.ring.head;
	requester->next_psn = requester->acked_psn;
	requester->responses_awaited = 0;
	requester->since_ack_req = 0;
	requester->probe_end = 0;
	requester->rewind_end = requester->sent_psn;
}

/* Ends the oldest request with an error. Unreliable QPs go on receiving. */
void weft_requester_fail(struct weft_visit *visit, enum ib_wc_status status)
{
	const struct weft_send_queue *sq = &visit->qp->requester.sq;

	weft_explain_send(visit, weft_send_at(sq, sq->ring.head), status);
	/* Before the completion, so that whoever sees that finds the new state. */
	if (visit->qp->service == WEFT_SERVICE_RC)
		weft_qp_fail(visit);
	else
		weft_qp_fail_send_queue(visit->qp);
	weft_send_queue_complete(visit, status);
}

/* Completes, in order, every request that has reached its end. */
void weft_requester_retire(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;
	const struct weft_ring *ring = &requester->sq.ring;

	while (ring->head != ring->next && weft_qp_can_send(visit->qp)) {
		const struct weft_send *send = weft_send_at(&requester->sq, ring->head);

		if (!send->started)
			break;
		if (send->status != IB_WC_SUCCESS)
			weft_requester_fail(visit, send->status);
		else if (weft_send_end_psn(send) <= requester->acked_psn)
			weft_send_queue_complete(visit, IB_WC_SUCCESS);
		else
			break;
	}

	/* Late acknowledgements can overtake a cursor that went back. */
	if (requester->next_psn < requester->acked_psn || (s32)(requester->cursor - ring->head) < 0)
		weft_requester_rewind(visit->qp);
}

/* Whether an earlier request that may have to be sent again could be using @key. */
static bool key_may_be_resent(const struct weft_requester *requester, u32 key)
{
	u32 index, i;

	if (requester->cursor - requester->sq.ring.head > MAX_KEY_SEARCH)
		return true;

	for (index = requester->sq.ring.head; index != requester->cursor; index++) {
		const struct weft_send *send = weft_send_at(&requester->sq, index);

		if (!send->packets || send->wqe.flags & WEFT_SEND_INLINE)
			continue;
		for (i = 0; i < send->wqe.num_sge; i++)
			if (weft_send_sges(send)[i].lkey == key)
				return true;
	}
	return false;
}

static bool request_is_fenced(const struct weft_requester *requester, const struct weft_send *send)
{
	bool fence = send->wqe.flags & WEFT_SEND_FENCE;

	if (send->wqe.opcode != IB_WR_LOCAL_INV)
		return fence && requester->responses_awaited;
	if (fence)
		return requester->cursor != requester->sq.ring.head;
	return key_may_be_resent(requester, send->wqe.invalidate_key);
}

/* Several READ requests for each cwnd keep responses flowing without a pause. */
static u32 choose_read_chunk(const struct weft_qp *qp)
{
	const struct weft_recovery *recovery = &qp->requester.recovery;
	u32 chunk = (recovery->cwnd - 1) / clamp_t(u32, qp->max_reads, 1, 4) + 1;

	if (recovery->has_sack && recovery->cwnd < MIN_READ_CHUNK)
		return chunk;
	return max(chunk, MIN_READ_CHUNK);
}

/*
 * Lets a long READ follow cwnd. A request must be resent just as it was, so the chunk can
 * change only while none is outstanding. Returns false if the READ should wait for that,
 * because its requests can no longer fill half of cwnd.
 */
static bool update_read_chunk(const struct weft_qp *qp, struct weft_send *send)
{
	const struct weft_requester *requester = &qp->requester;

	if (requester->sent_psn == max(requester->acked_psn, send->first_psn))
		send->read_chunk = choose_read_chunk(qp);
	return requester->next_psn != requester->sent_psn ||
	       send->read_chunk * max_t(u8, qp->max_reads, 1) >= requester->recovery.cwnd / 2;
}

/* The steps that are done once for a request, before any of it is sent. */
static enum ib_wc_status start_request(struct weft_visit *visit, struct weft_send *send)
{
	struct weft_qp *qp = visit->qp;
	struct weft_buffers buffers;

	if (!send->traits) {
		weft_memory_release(visit);
		return weft_key_execute(qp, &send->wqe);
	}

	/* A card looks at a destination only when the response comes. */
	if (send->wqe.flags & WEFT_SEND_INLINE || (weft_send_wants_response(send) && !qp->is_iwarp))
		return IB_WC_SUCCESS;
	buffers = weft_send_buffers(qp, send);
	return weft_memory_check(visit, &buffers, 0, send->length) ? IB_WC_SUCCESS :
								     IB_WC_LOC_PROT_ERR;
}

/* Starts the request at the cursor, unless a fence holds it back. */
bool weft_requester_begin(struct weft_visit *visit, struct weft_send *send)
{
	struct weft_requester *requester = &visit->qp->requester;

	if (request_is_fenced(requester, send))
		return false;

	send->started = true;
	send->first_psn = requester->next_psn;
	if (unlikely(visit->injector) && send->status == IB_WC_SUCCESS)
		weft_inject_into_request(visit, send);
	if (send->status == IB_WC_SUCCESS)
		send->status = start_request(visit, send);
	return true;
}

/*
 * A message's last packet omits AckReq only if it is unsignalled and the next can follow
 * at once.
 */
static bool packet_ends_burst(struct weft_visit *visit, const struct weft_send *send)
{
	struct weft_requester *requester = &visit->qp->requester;
	u32 following = requester->cursor + 1;

	if (requester->next_psn + 1 != weft_send_end_psn(send))
		return false;
	if (weft_send_is_signalled(visit->qp, send) || visit->starts_nothing)
		return true;
	if (following == requester->sq.ring.next && !weft_send_queue_fetch(visit))
		return true;

	send = weft_send_at(&requester->sq, following);
	return !send->packets || weft_send_wants_response(send) ||
	       send->wqe.flags & WEFT_SEND_FENCE || weft_qp_holds_request(visit->qp, following);
}

/* Sends up to @most middle packets that cwnd admits. Returns whether it sent any. */
static bool send_request_train(struct weft_visit *visit, const struct weft_send *send, u32 most)
{
	struct weft_requester *requester = &visit->qp->requester;
	struct weft_buffers buffers = weft_send_buffers(visit->qp, send);
	u32 index = requester->next_psn - send->first_psn, sent;

	if (!index || requester->next_psn != requester->sent_psn || requester->sack.scoreboard ||
	    weft_send_wants_response(send) || send->wqe.flags & WEFT_SEND_INLINE)
		return false;

	sent = weft_train_send(visit, send->traits & (WEFT_IS_SEND | WEFT_IS_WRITE),
			       requester->next_psn, &buffers, index * visit->qp->mtu,
			       min(most, send->packets - index - 1));
	if (!sent)
		return false;

	weft_recovery_sent(&requester->recovery, visit->now_ns);
	requester->since_ack_req += sent;
	requester->next_psn += sent;
	requester->sent_psn += sent;
	return true;
}

static enum step send_reliable(struct weft_visit *visit, struct weft_send *send)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	struct weft_recovery *recovery = &requester->recovery;
	bool wants_response = weft_send_wants_response(send);
	u64 psn = requester->next_psn;
	u32 in_flight = weft_sack_in_flight(qp);
	u32 span = weft_request_span(send, psn);
	u32 until_ack_req = weft_recovery_until_ack_req(recovery, in_flight,
							requester->since_ack_req);
	enum weft_result result;
	bool ack_request;

	if (!weft_sack_admits(qp) || !weft_recovery_admits(recovery, in_flight, span))
		return STEP_WAIT;
	if (wants_response && requester->responses_awaited >= max_t(u8, qp->max_reads, 1))
		return STEP_WAIT;
	if (visit->may_only_resend && psn == requester->sent_psn) {
		visit->waits_for_limiter = true;
		return STEP_WAIT;
	}

	if (send->packets > 2 && send_request_train(visit, send, until_ack_req))
		return STEP_DONE;

	/* The limiter may stop the QP after any visit, so a visit's last packet sets AckReq. */
	ack_request = wants_response || packet_ends_burst(visit, send) || !until_ack_req ||
		      visit->budget <= weft_visit_cost(qp->mtu);
	result = weft_request_emit(visit, send, psn, ack_request);
	if (result != WEFT_OK)
		return step_after_failure(result);

	if (psn < requester->sent_psn)
		weft_host_count(qp, WEFT_COUNT_TX_RETRANSMITTED);
	else if (ack_request)
		weft_recovery_start_rtt_sample(recovery, psn, visit->now_ns);
	weft_recovery_sent(recovery, visit->now_ns);

	requester->since_ack_req = ack_request ? 0 : requester->since_ack_req + 1;
	requester->responses_awaited += wants_response;
	requester->next_psn += span;
	requester->sent_psn = max(requester->sent_psn, requester->next_psn);
	return STEP_DONE;
}

static enum step send_unreliable(struct weft_visit *visit, struct weft_send *send)
{
	struct weft_requester *requester = &visit->qp->requester;
	enum weft_result result = weft_request_emit(visit, send, requester->next_psn, false);

	if (result != WEFT_OK)
		return step_after_failure(result);

	requester->next_psn++;
	requester->sent_psn = requester->next_psn;
	requester->acked_psn = requester->next_psn;
	return STEP_DONE;
}

static enum step send_next_packet(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	enum step result = STEP_DONE;
	struct weft_send *send;

	if (requester->cursor == requester->sq.ring.next && !weft_send_queue_fetch(visit))
		return STEP_IDLE;

	send = weft_send_at(&requester->sq, requester->cursor);
	if (!send->started) {
		if (weft_qp_state(qp) != IB_QPS_RTS)
			return STEP_IDLE;
		if ((visit->starts_nothing && send->status == IB_WC_SUCCESS) ||
		    weft_qp_holds_request(qp, requester->cursor) ||
		    !weft_requester_begin(visit, send))
			return STEP_WAIT;
	}

	if (send->status != IB_WC_SUCCESS ||
	    (send->traits & WEFT_IS_READ && !update_read_chunk(qp, send)))
		return STEP_WAIT;
	if (!send->packets)
		weft_visit_spend(visit, 0);
	else if (qp->service == WEFT_SERVICE_RC)
		result = send_reliable(visit, send);
	else
		result = send_unreliable(visit, send);

	if (result == STEP_DONE && requester->next_psn == weft_send_end_psn(send)) {
		requester->cursor++;
		weft_requester_retire(visit);
	}
	return result;
}

/*
 * The tail loss probe for a peer without SACK: sends the oldest packet again. A responder
 * that has seen a gap answers no other packet, and one that has seen none acknowledges all
 * that it has.
 */
static enum weft_result send_probe(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;
	struct weft_send *send = weft_send_at(&requester->sq, requester->sq.ring.head);
	u64 psn = requester->acked_psn;
	enum weft_result result;

	if (psn == requester->next_psn)
		return WEFT_OK;

	result = weft_request_emit(visit, send, psn, true);
	if (result != WEFT_OK)
		return result;

	requester->probe_end = psn + weft_request_span(send, psn);
	requester->next_psn_at_probe = requester->next_psn;
	weft_host_count(visit->qp, WEFT_COUNT_TX_PROBES);
	weft_host_count(visit->qp, WEFT_COUNT_TX_RETRANSMITTED);
	return WEFT_OK;
}

/*
 * A message ended without AckReq because the next was to follow, but the next failed or
 * was stopped by SQD. Resending the last packet with AckReq gets the ACK that would never
 * come.
 */
static enum weft_result request_late_ack(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;
	struct weft_send *send = weft_send_at(&requester->sq, requester->cursor - 1);
	enum weft_result result;

	if (!requester->since_ack_req || requester->cursor == requester->sq.ring.head ||
	    requester->next_psn - requester->since_ack_req >= weft_send_end_psn(send))
		return WEFT_OK;

	result = weft_request_emit(visit, send, weft_send_end_psn(send) - 1, true);
	if (result == WEFT_OK) {
		requester->since_ack_req = 0;
		weft_host_count(visit->qp, WEFT_COUNT_TX_RETRANSMITTED);
	}
	return result;
}

/* Without polls, a dead peer cannot be told from a path that drops large packets. */
static void check_for_black_hole(struct weft_qp *qp)
{
	const struct weft_requester *requester = &qp->requester;
	const struct weft_send *send = weft_send_at(&requester->sq, requester->sq.ring.head);
	u32 left = send->length - (requester->acked_psn - send->first_psn) * qp->mtu;

	if ((weft_recovery_is_stuck(&requester->recovery) || !requester->recovery.has_sack) &&
	    min(left, qp->mtu) > SMALLEST_MTU)
		weft_host_count(qp, WEFT_COUNT_MTU_BLACK_HOLES);
}

static enum weft_result check_requester_timers(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;

	switch (weft_recovery_alarm(&requester->recovery, visit->now_ns)) {
	case WEFT_ALARM_STUCK:
		check_for_black_hole(qp);
		fallthrough;
	case WEFT_ALARM_PROBE:
		if (!requester->recovery.has_sack)
			return send_probe(visit);
		weft_sack_poll(visit);
		break;
	case WEFT_ALARM_POLL:
		weft_host_count(qp, WEFT_COUNT_ACK_TIMEOUTS);
		weft_sack_poll(visit);
		break;
	case WEFT_ALARM_TIMEOUT:
		weft_host_count(qp, WEFT_COUNT_ACK_TIMEOUTS);
		weft_requester_rewind(qp);
		break;
	case WEFT_ALARM_EXHAUSTED:
		weft_host_count(qp, WEFT_COUNT_RETRIES_EXCEEDED);
		check_for_black_hole(qp);
		weft_requester_fail(visit, IB_WC_RETRY_EXC_ERR);
		break;
	case WEFT_ALARM_RESUME:
	case WEFT_ALARM_NONE:
		break;
	}
	return WEFT_OK;
}

/* Sends what a timer or the scoreboard asks for. */
static enum step retransmit_requests(struct weft_visit *visit)
{
	if (weft_qp_can_send(visit->qp) && check_requester_timers(visit) == WEFT_AWAITS_PAGE)
		return STEP_AWAITS_PAGE;
	if (weft_qp_can_send(visit->qp) && weft_sack_resend(visit) == WEFT_AWAITS_PAGE)
		return STEP_AWAITS_PAGE;
	return STEP_DONE;
}

static enum step transmit_requests(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;
	enum step result;

	requester->recovery.has_sack = weft_qp_has_sack(visit->qp);
	if (weft_requester_catch_up(visit) == WEFT_AWAITS_PAGE)
		return STEP_AWAITS_PAGE;
	if (requester->recovery.paused_at_ns)
		weft_recovery_unpause(&requester->recovery, visit->now_ns);

	result = retransmit_requests(visit);
	while (result == STEP_DONE && visit->budget > 0 && weft_qp_can_send(visit->qp))
		result = send_next_packet(visit);
	if ((result == STEP_WAIT || result == STEP_IDLE) && !visit->stalled &&
	    weft_qp_can_send(visit->qp) && request_late_ack(visit) == WEFT_AWAITS_PAGE)
		result = STEP_AWAITS_PAGE;
	weft_requester_retire(visit);

	if (requester->report_drain && weft_qp_state(visit->qp) == IB_QPS_SQD &&
	    !weft_requester_is_draining(visit->qp)) {
		requester->report_drain = false;
		weft_host_event(visit->qp, IB_EVENT_SQ_DRAINED);
	}

	if (result == STEP_DONE && requester->cursor == requester->sq.ring.next &&
	    !weft_ring_pending(&requester->sq.ring))
		return STEP_IDLE;
	return result;
}

static enum step flush_send_queue(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;
	struct weft_send_queue *sq = &requester->sq;

	weft_sack_clear(visit->qp);
	while (sq->ring.head != sq->ring.next || weft_send_queue_fetch(visit)) {
		if (visit->budget <= 0)
			return STEP_DONE;
		weft_send_queue_complete(visit, IB_WC_WR_FLUSH_ERR);
		weft_visit_spend(visit, 0);
		/* A QP can come back from SQE at any point. */
		requester->cursor = sq->ring.head;
	}
	return STEP_IDLE;
}

/* Replaces weft_requester_run() while a page is awaited. The delay is local, so no timer runs. */
void weft_requester_pause(struct weft_visit *visit)
{
	struct weft_requester *requester = &visit->qp->requester;

	if (!requester->recovery.paused_at_ns)
		requester->recovery.paused_at_ns = visit->now_ns;
	weft_ring_mute_doorbell(&requester->sq.ring);
}

enum weft_result weft_requester_run(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	enum step result = STEP_IDLE;
	enum ib_qp_state state;

	if (weft_qp_can_send(qp))
		result = transmit_requests(visit);

	state = weft_qp_state(qp);
	if (state == IB_QPS_ERR || state == IB_QPS_SQE) {
		result = flush_send_queue(visit);
	} else if (result == STEP_AWAITS_PAGE) {
		weft_requester_pause(visit);
		return WEFT_AWAITS_PAGE;
	} else if (weft_qp_can_send(qp)) {
		visit->deadline_ns = weft_sack_deadline(qp);
	}

	if (result == STEP_IDLE) {
		visit->again |= weft_ring_request_doorbell(&requester->sq.ring);
	} else {
		/* A strict QP's host may want to see each request as it is posted. */
		if (likely(!qp->is_strict))
			weft_ring_mute_doorbell(&requester->sq.ring);
		visit->again |= result == STEP_DONE;
	}
	return WEFT_OK;
}

/* Roughly how many bytes the next visit would copy, for choosing the CPU that makes it. */
u32 weft_requester_backlog(struct weft_visit *visit)
{
	const struct weft_requester *requester = &visit->qp->requester;
	const struct weft_send *send;

	if (!weft_qp_can_send(visit->qp) ||
	    (requester->cursor == requester->sq.ring.next && !weft_send_queue_fetch(visit)))
		return 0;

	send = weft_send_at(&requester->sq, requester->cursor);
	return weft_send_wants_response(send) ? 0 : send->length;
}

/* The packets, READ responses among them, that are thought to be on their way. */
u32 weft_requester_flight(const struct weft_qp *qp)
{
	return weft_qp_can_send(qp) ? weft_sack_in_flight(qp) : 0;
}

/* Whether a request has been started and is not yet complete. */
bool weft_requester_is_draining(const struct weft_qp *qp)
{
	const struct weft_send_queue *sq = &qp->requester.sq;

	return sq->ring.head != sq->ring.next && weft_send_at(sq, sq->ring.head)->started;
}
