// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The requester's receive path: ACKs, NAKs, READ and atomic responses, reports and CNPs. */

#include "core/queue/explain.h"
#include "core/queue/qp.h"

static void resend_from_oldest(struct weft_qp *qp)
{
	weft_recovery_resent_oldest(&qp->requester.recovery);
	weft_requester_rewind(qp);
	qp->requester.rewound = true;
}

/* Goes back only once until there is progress, unless there is a scoreboard to abandon. */
static void go_back_n(struct weft_qp *qp)
{
	struct weft_requester *requester = &qp->requester;

	if (requester->rewound && !requester->sack.scoreboard)
		return;

	weft_recovery_lost(&requester->recovery, requester->acked_psn, requester->sent_psn);
	resend_from_oldest(qp);
}

static void set_acked_psn(struct weft_visit *visit, u64 psn)
{
	struct weft_requester *requester = &visit->qp->requester;
	u32 packets = psn - requester->acked_psn;
	u64 probe_end = requester->probe_end;

	requester->acked_psn = psn;
	requester->rewound = false;
	requester->has_stray_answer = false;
	weft_recovery_acked(&requester->recovery, psn, packets, psn != requester->sent_psn,
			    visit->now_ns);
	weft_sack_acked(visit);
	weft_requester_retire(visit);

	if (!probe_end || psn < probe_end)
		return;

	/* If the probe alone got through, the responder dropped what followed. */
	requester->probe_end = 0;
	if (psn == probe_end && psn < requester->next_psn_at_probe && !requester->sack.scoreboard)
		go_back_n(visit->qp);
}

/*
 * Any response acknowledges all PSNs before it, but a READ or an atomic needs its own
 * response. Returns whether acked_psn reached @psn.
 */
static bool acknowledge_up_to(struct weft_visit *visit, u64 psn)
{
	struct weft_requester *requester = &visit->qp->requester;
	u32 index = requester->sq.ring.head;
	u64 reached = requester->acked_psn;

	while (reached < psn) {
		const struct weft_send *send = weft_send_at(&requester->sq, index++);

		if (weft_send_wants_response(send))
			break;
		reached = min(psn, weft_send_end_psn(send));
	}

	if (reached > requester->acked_psn)
		set_acked_psn(visit, reached);
	return reached == psn && weft_qp_can_send(visit->qp);
}

/* The peer has got as far as @psn, but a response before that has not come. */
static void note_missing_response(struct weft_visit *visit, u64 psn, bool may_use_sack)
{
	if (!weft_qp_can_send(visit->qp))
		return;

	weft_host_count(visit->qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
	if (!may_use_sack || !weft_sack_answered(visit, psn))
		go_back_n(visit->qp);
}

/* After go-back-N, an ACK may cover READs yet to be resent. Their responses are not lost. */
static void receive_ack(struct weft_visit *visit, u64 psn)
{
	if (!acknowledge_up_to(visit, psn) && psn > visit->qp->requester.rewind_end)
		note_missing_response(visit, psn, true);
}

static void receive_rnr_nak(struct weft_visit *visit, u8 timer)
{
	struct weft_qp *qp = visit->qp;
	struct weft_recovery *recovery = &qp->requester.recovery;

	weft_host_count(qp, WEFT_COUNT_RX_RNR_NAKS);

	/* Nothing is sent during a delay, so this repeats the NAK that began it. */
	if (recovery->resume_at_ns)
		return;

	if (weft_recovery_rnr(recovery, weft_wire_rnr_delay_ns(timer), visit->now_ns)) {
		weft_requester_rewind(qp);
	} else {
		weft_host_count(qp, WEFT_COUNT_RNR_RETRIES_EXCEEDED);
		weft_requester_fail(visit, IB_WC_RNR_RETRY_EXC_ERR);
	}
}

static enum ib_wc_status nak_status(u8 syndrome)
{
	switch (syndrome) {
	case WEFT_NAK_INVALID:
		return IB_WC_REM_INV_REQ_ERR;
	case WEFT_NAK_ACCESS:
		return IB_WC_REM_ACCESS_ERR;
	case WEFT_NAK_OPERATIONAL:
		return IB_WC_REM_OP_ERR;
	default:
		return IB_WC_BAD_RESP_ERR;
	}
}

static void receive_nak(struct weft_visit *visit, u8 syndrome)
{
	struct weft_qp *qp = visit->qp;

	if ((syndrome & WEFT_AETH_CLASS_MASK) == WEFT_AETH_RNR) {
		receive_rnr_nak(visit, syndrome & WEFT_AETH_VALUE_MASK);
	} else if (syndrome == WEFT_NAK_SEQUENCE) {
		weft_host_count(qp, WEFT_COUNT_RX_SEQUENCE_NAKS);
		go_back_n(qp);
	} else {
		weft_host_count(qp, WEFT_COUNT_RX_ERROR_NAKS);
		weft_requester_fail(visit, nak_status(syndrome));
	}
}

static enum weft_result fail_for_bad_response(struct weft_visit *visit, enum weft_counter counter)
{
	weft_host_count(visit->qp, counter);
	weft_requester_fail(visit, IB_WC_BAD_RESP_ERR);
	return WEFT_FAILED;
}

/*
 * A repeated READ starts anew in mid-message, so FIRST and LAST say nothing
 * that can be relied on. The PSN and the length do.
 */
static enum weft_result place_response(struct weft_visit *visit, const struct weft_send *send,
				       const struct weft_packet *packet, u64 psn)
{
	struct weft_qp *qp = visit->qp;
	struct weft_buffers buffers = weft_send_buffers(qp, send);
	u32 offset = (psn - send->first_psn) * qp->mtu;
	u32 length = min(send->length - offset, qp->mtu * (1 + packet->followers));
	bool is_read = packet->traits & WEFT_IS_READ_RESPONSE;
	enum weft_result result;

	if (!(send->traits & (is_read ? WEFT_IS_READ | WEFT_WANTS_EMPTY_RESPONSE : WEFT_IS_ATOMIC)))
		return fail_for_bad_response(visit, WEFT_COUNT_RX_BAD_OPCODE);
	if (is_read && packet->payload_length != length)
		return fail_for_bad_response(visit, WEFT_COUNT_RX_BAD_LENGTH);

	result = is_read ? weft_memory_place(visit, &buffers, offset, packet) :
			   weft_memory_write(visit, &buffers, offset, &packet->original, length);
	if (result == WEFT_FAILED)
		weft_requester_fail(visit, IB_WC_LOC_PROT_ERR);
	return result;
}

static enum weft_result accept_response(struct weft_visit *visit, const struct weft_packet *packet,
					u64 psn)
{
	struct weft_requester *requester = &visit->qp->requester;
	const struct weft_send *send = weft_send_at(&requester->sq, requester->sq.ring.head);
	enum weft_result result = place_response(visit, send, packet, psn);

	if (result != WEFT_OK)
		return result;

	if (weft_request_span(send, psn) == 1 && psn < requester->next_psn)
		requester->responses_awaited--;
	set_acked_psn(visit, psn + 1 + packet->followers);

	/* The ACK of what follows may have come while this was missing. */
	if (requester->sack.scoreboard && weft_qp_can_send(visit->qp))
		acknowledge_up_to(visit, requester->sack.scoreboard->answered_psn);
	return WEFT_OK;
}

static void note_ecn_marks(struct weft_qp *qp, u32 marks)
{
	struct weft_requester *requester = &qp->requester;

	if (weft_congestion_marked(&requester->recovery, marks, requester->acked_psn,
				   requester->sent_psn))
		weft_host_count(qp, WEFT_COUNT_ECN_CUTS);
}

static enum weft_result receive_response(struct weft_visit *visit, const struct weft_packet *packet,
					 u64 psn)
{
	struct weft_qp *qp = visit->qp;

	/* This end's cwnd limits the responses, so their ECN marks need no echo. */
	if (packet->congested) {
		weft_host_count(qp, WEFT_COUNT_RX_MARKED);
		note_ecn_marks(qp, 1);
	}

	if (!acknowledge_up_to(visit, psn))
		note_missing_response(visit, psn, true);
	if (!weft_qp_can_send(qp))
		return WEFT_OK;
	if (unlikely(qp->is_strict) && weft_strict_repeats_read(qp, psn)) {
		resend_from_oldest(qp);
		return WEFT_OK;
	}
	if (!weft_sack_response(visit, packet, psn))
		go_back_n(qp);
	return psn == qp->requester.acked_psn ? accept_response(visit, packet, psn) : WEFT_OK;
}

static void receive_cnp(struct weft_qp *qp)
{
	struct weft_requester *requester = &qp->requester;

	weft_host_count(qp, WEFT_COUNT_RX_CNPS);
	if (weft_congestion_cnp(&requester->recovery, requester->acked_psn,
				requester->sent_psn))
		weft_host_count(qp, WEFT_COUNT_ECN_CUTS);
}

/* A report that arrives after a newer one has lower counts, which are ignored. */
static void note_report_counts(struct weft_qp *qp, const struct weft_report *report)
{
	struct weft_sack *sack = &qp->requester.sack;
	s16 duplicates = report->duplicates - sack->duplicates;
	s32 marks = report->marks - sack->marks;

	/* What this report acknowledges may have arrived long before the poll. */
	if ((s16)(report->poll - sack->answered_poll) > 0) {
		sack->answered_poll = report->poll;
		if (!qp->requester.recovery.srtt_ns)
			qp->requester.recovery.timed_at_ns = 0;
	}
	if (duplicates > 0) {
		sack->duplicates = report->duplicates;
		weft_recovery_duplicated(&qp->requester.recovery, duplicates);
	}
	if (marks > 0) {
		sack->marks = report->marks;
		note_ecn_marks(qp, marks);
	}
}

/* The peer expects a PSN that is not outstanding. Before a timeout, that may just be old news. */
static void note_stray_answer(struct weft_requester *requester, u32 expected_psn)
{
	if (requester->recovery.retries) {
		requester->has_stray_answer = true;
		requester->stray_psn = expected_psn & WEFT_PSN_MASK;
	}
}

/* A report is accepted even if the peer's hello was lost, since only a SACK peer sends one. */
static void receive_report(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	s32 distance = weft_psn_distance(packet->psn, requester->acked_psn);
	u64 psn = requester->acked_psn + distance;
	struct weft_report report;

	if (!weft_report_parse(&report, packet->payload, packet->payload_length)) {
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_MALFORMED);
		return;
	}

	weft_host_count(qp, WEFT_COUNT_RX_REPORTS);
	if (distance < 0 || psn > requester->sent_psn) {
		note_stray_answer(requester, packet->psn);
		return;
	}

	note_report_counts(qp, &report);
	receive_ack(visit, psn);
	if (weft_qp_can_send(qp) && !weft_sack_report(visit, &report, psn))
		go_back_n(qp);
}

enum weft_result weft_requester_receive(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	s32 distance = weft_psn_distance(packet->psn, requester->acked_psn);
	u64 psn = requester->acked_psn + distance;

	if (!weft_qp_accepts(visit, packet, weft_qp_can_send(qp)))
		return WEFT_OK;

	if (packet->opcode == WEFT_OPCODE_CNP) {
		receive_cnp(qp);
	} else if (packet->opcode == WEFT_OPCODE_REPORT) {
		receive_report(visit, packet);
	} else if (distance < 0) {
		weft_host_count(qp, WEFT_COUNT_RX_DUPLICATE);
		if (!(packet->traits & WEFT_IS_ACK))
			weft_recovery_duplicated(&requester->recovery, 1);
		else if (packet->syndrome == WEFT_NAK_SEQUENCE)
			note_stray_answer(requester, packet->psn);
	} else if (psn >= requester->sent_psn) {
		weft_host_count(qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
		if (packet->traits & WEFT_IS_ACK)
			note_stray_answer(requester,
					  packet->psn + (packet->syndrome != WEFT_NAK_SEQUENCE));
	} else if (!(packet->traits & WEFT_IS_ACK)) {
		return receive_response(visit, packet, psn);
	} else if ((packet->syndrome & WEFT_AETH_CLASS_MASK) == WEFT_AETH_ACK) {
		receive_ack(visit, psn + 1);
	} else if (acknowledge_up_to(visit, psn)) {
		receive_nak(visit, packet->syndrome);
	} else {
		note_missing_response(visit, psn, false);
	}
	return WEFT_OK;
}

bool weft_requester_is_catching_up(const struct weft_qp *qp)
{
	const struct weft_requester *requester = &qp->requester;

	return weft_reorder_ready(&requester->sack.responses, requester->acked_psn) &&
	       weft_qp_can_send(qp);
}

/* Places the responses in the reorder queue that are now in sequence. */
enum weft_result weft_requester_catch_up(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	enum weft_result result = WEFT_OK;

	while (result == WEFT_OK && weft_requester_is_catching_up(qp)) {
		struct weft_early_packet *early;

		if (visit->budget <= 0) {
			visit->again = true;
			break;
		}

		early = weft_reorder_take(qp, &requester->sack.responses);
		weft_visit_spend(visit, early->packet.payload_length);
		if (!weft_psn_distance(early->packet.psn, requester->acked_psn))
			result = accept_response(visit, &early->packet, requester->acked_psn);
		if (result == WEFT_AWAITS_PAGE &&
		    weft_reorder_add(qp, &requester->sack.responses, requester->acked_psn,
				     &early->packet, early->span) != WEFT_REORDER_ADDED)
			weft_requester_rewind(qp);
		weft_reorder_free(qp, early);
	}
	return result;
}
