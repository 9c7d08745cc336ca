// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a requester makes of ACKs, NAKs, READ responses and atomic results. */

#include "engine/qp.h"

/* Goes back once for each place at which the stream has stopped. */
static void go_back(struct weft_requester *requester)
{
	if (requester->rewound)
		return;

	weft_recovery_lost(&requester->recovery, requester->acked_psn, requester->sent_psn);
	weft_requester_rewind(requester);
	requester->rewound = true;
}

static void make_progress(struct weft_visit *visit, u64 psn)
{
	struct weft_requester *requester = &visit->qp->requester;
	u32 packets = psn - requester->acked_psn;
	u64 probe_end = requester->probe_end;

	requester->acked_psn = psn;
	requester->rewound = false;
	weft_recovery_acked(&requester->recovery, psn, packets, psn != requester->sent_psn,
			    visit->now_ns);
	weft_requester_retire(visit);

	if (!probe_end || psn < probe_end)
		return;

	/* If the probe alone got through, the responder dropped what followed. */
	requester->probe_end = 0;
	if (psn == probe_end && psn < requester->probe_flight_end)
		go_back(requester);
}

/*
 * Any response acknowledges all that came before it, but a READ or an atomic
 * needs its own. If one of those is in the way, its response was lost, unless
 * this is @maybe_early and has merely run ahead of it.
 */
static bool acknowledge_before(struct weft_visit *visit, u64 psn, bool maybe_early)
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
		make_progress(visit, reached);
	if (!weft_qp_can_send(visit->qp))
		return false;
	if (reached < psn && !maybe_early) {
		weft_host_count(visit->qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
		go_back(requester);
	}
	return reached == psn;
}

static void receive_rnr(struct weft_visit *visit, u8 timer)
{
	struct weft_qp *qp = visit->qp;
	struct weft_recovery *recovery = &qp->requester.recovery;

	weft_host_count(qp, WEFT_COUNT_RX_RNR_NAKS);

	/* Nothing is sent during a delay, so this repeats the NAK that began it. */
	if (recovery->resume_at_ns)
		return;

	if (weft_recovery_not_ready(recovery, weft_wire_rnr_delay_ns(timer), visit->now_ns)) {
		weft_requester_rewind(&qp->requester);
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
		receive_rnr(visit, syndrome & WEFT_AETH_VALUE_MASK);
	} else if (syndrome == WEFT_NAK_SEQUENCE) {
		weft_host_count(qp, WEFT_COUNT_RX_SEQUENCE_NAKS);
		go_back(&qp->requester);
	} else {
		weft_host_count(qp, WEFT_COUNT_RX_ERROR_NAKS);
		weft_requester_fail(visit, nak_status(syndrome));
	}
}

/*
 * A repeated READ starts anew in mid-message, so FIRST and LAST say nothing
 * that can be relied on. The PSN and the length do.
 */
static enum ib_wc_status place_response(struct weft_visit *visit, const struct weft_send *send,
					const struct weft_packet *packet, u64 psn)
{
	struct weft_qp *qp = visit->qp;
	struct weft_buffers buffers = weft_send_buffers(qp, send);
	u32 offset = (psn - send->first_psn) * qp->mtu;
	u32 length = min(send->length - offset, qp->mtu);
	bool is_read = packet->traits & WEFT_IS_READ_RESPONSE;
	const void *data = is_read ? (const void *)packet->payload : &packet->original;

	if (!(send->traits & (is_read ? WEFT_IS_READ : WEFT_IS_ATOMIC))) {
		weft_host_count(qp, WEFT_COUNT_RX_BAD_OPCODE);
		return IB_WC_BAD_RESP_ERR;
	}
	if (is_read && packet->payload_length != length) {
		weft_host_count(qp, WEFT_COUNT_RX_BAD_LENGTH);
		return IB_WC_BAD_RESP_ERR;
	}
	return weft_memory_write(visit, &buffers, offset, data, length) ? IB_WC_SUCCESS :
									  IB_WC_LOC_PROT_ERR;
}

static void receive_data(struct weft_visit *visit, const struct weft_packet *packet, u64 psn)
{
	struct weft_requester *requester = &visit->qp->requester;
	const struct weft_send *send = weft_send_at(&requester->sq, requester->sq.ring.head);
	enum ib_wc_status status = place_response(visit, send, packet, psn);

	if (status != IB_WC_SUCCESS) {
		weft_requester_fail(visit, status);
		return;
	}

	if (weft_request_span(send, psn) == 1 && psn < requester->next_psn)
		requester->responses_awaited--;
	make_progress(visit, psn + 1);
}

void weft_requester_receive(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;
	struct weft_requester *requester = &qp->requester;
	s32 distance = weft_psn_distance(packet->psn, requester->acked_psn);
	u64 psn = requester->acked_psn + distance;

	if (!weft_qp_accepts(visit, packet, weft_qp_can_send(qp)))
		return;
	if (distance < 0) {
		weft_host_count(qp, WEFT_COUNT_RX_DUPLICATE);
		return;
	}
	if (psn >= requester->sent_psn) {
		weft_host_count(qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
		return;
	}

	if (!(packet->traits & WEFT_IS_ACK)) {
		if (acknowledge_before(visit, psn, false))
			receive_data(visit, packet, psn);
	} else if ((packet->syndrome & WEFT_AETH_CLASS_MASK) == WEFT_AETH_ACK) {
		/* The ACK of one repeated packet covers READs yet to be repeated. */
		acknowledge_before(visit, psn + 1, psn < requester->rewind_end);
	} else if (acknowledge_before(visit, psn, false)) {
		receive_nak(visit, packet->syndrome);
	}
}
