// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The responder of a connected QP: checks the sequence of requests, executes them, and on
 * RC answers them. ACKs wait for the end of the visit, so that a whole batch gets just
 * one.
 */

#include <linux/string.h>

#include "core/ib/shortcut.h"
#include "core/ib/train.h"
#include "core/queue/explain.h"
#include "core/queue/qp.h"

void weft_responder_start(struct weft_qp *qp, u32 psn)
{
	qp->responder.expected_psn = psn;
}

/* Counts and explains a @packet that was not executed. */
void weft_responder_report(struct weft_visit *visit, const struct weft_packet *packet,
			   enum weft_verdict verdict)
{
	static const u8 counters[] = {
		[WEFT_NO_RECEIVE] = WEFT_COUNT_RX_NO_RECEIVE,
		[WEFT_NO_MEMORY] = WEFT_COUNT_RX_OVERRUN,
		[WEFT_BAD_OPCODE] = WEFT_COUNT_RX_BAD_OPCODE,
		[WEFT_CANNOT_SERVE] = WEFT_COUNT_RX_BAD_OPCODE,
		[WEFT_BAD_LENGTH] = WEFT_COUNT_RX_BAD_LENGTH,
		[WEFT_BAD_ACCESS] = WEFT_COUNT_RX_BAD_ACCESS,
		[WEFT_BAD_SRQ] = WEFT_COUNT_RX_BAD_ACCESS,
		[WEFT_RECEIVE_TOO_SHORT] = WEFT_COUNT_RX_BAD_LENGTH,
		[WEFT_RECEIVE_BROKEN] = WEFT_COUNT_RX_BAD_ACCESS,
	};

	if (verdict != WEFT_EXECUTED) {
		weft_host_count(visit->qp, counters[verdict]);
		weft_explain_verdict(visit, packet, verdict);
	}
}

static struct weft_packet make_response(const struct weft_qp *qp, u8 opcode, u32 psn, u8 syndrome)
{
	return (struct weft_packet) {
		.opcode = opcode,
		.dest_qpn = qp->dest_qpn,
		.psn = psn,
		.syndrome = syndrome,
		.msn = qp->responder.msn,
	};
}

/* A response that finds no buffer counts as lost, and the requester will retry. */
static bool send_response_header(struct weft_visit *visit, struct weft_packet *packet)
{
	if (!weft_qp_begin_packet(visit, packet))
		return false;
	weft_host_commit(visit->tx);
	return true;
}

static bool send_ack_or_nak(struct weft_visit *visit, u32 psn, u8 syndrome)
{
	struct weft_packet packet = make_response(visit->qp, WEFT_OP_ACK, psn, syndrome);

	return send_response_header(visit, &packet);
}

/* A sequence or RNR NAK: the peer resends from expected_psn, and all before it is acknowledged. */
static void send_retry_nak(struct weft_visit *visit, u8 syndrome, enum weft_counter counter)
{
	struct weft_responder *responder = &visit->qp->responder;

	weft_reorder_clear(visit->qp, &responder->requests);
	if (send_ack_or_nak(visit, responder->expected_psn, syndrome)) {
		responder->nak_sent = true;
		responder->ack_owed = false;
		responder->feedback.report_owed = false;
		weft_host_count(visit->qp, counter);
	}
}

/* A QP in error answers no retry, so this NAK is kept until it has been sent. */
static void send_pending_error_nak(struct weft_visit *visit)
{
	struct weft_responder *responder = &visit->qp->responder;

	if (responder->error_owed &&
	    send_ack_or_nak(visit, responder->error_psn, responder->error_owed)) {
		responder->error_owed = 0;
		weft_host_count(visit->qp, WEFT_COUNT_TX_ERROR_NAKS);
	}
}

static void send_error_nak(struct weft_visit *visit, u32 psn, u8 syndrome)
{
	struct weft_responder *responder = &visit->qp->responder;

	responder->ack_owed = false;
	responder->error_owed = syndrome;
	responder->error_psn = psn;
	send_pending_error_nak(visit);
}

/*
 * The error completes the receive that is at fault, or else raises an event. A bad opcode
 * raises IB_EVENT_QP_REQ_ERR, and every other invalid request IB_EVENT_QP_ACCESS_ERR.
 */
static void refuse_request(struct weft_visit *visit, u32 psn, enum weft_verdict verdict)
{
	u8 syndrome = WEFT_NAK_INVALID;

	if (verdict == WEFT_RECEIVE_TOO_SHORT) {
		weft_recv_fail(visit, IB_WC_LOC_LEN_ERR);
	} else if (verdict == WEFT_RECEIVE_BROKEN) {
		weft_recv_fail_broken(visit);
		syndrome = WEFT_NAK_OPERATIONAL;
	} else if (verdict == WEFT_BAD_OPCODE) {
		weft_qp_fail_with_event(visit, IB_EVENT_QP_REQ_ERR);
	} else {
		weft_qp_fail_with_event(visit, IB_EVENT_QP_ACCESS_ERR);
		if (verdict == WEFT_BAD_ACCESS)
			syndrome = WEFT_NAK_ACCESS;
	}
	send_error_nak(visit, psn, syndrome);
}

/* A packet that would have completed a receive fails it, in place of raising an event. */
static void refuse_packet(struct weft_visit *visit, const struct weft_packet *packet,
			  enum weft_verdict verdict)
{
	if (verdict != WEFT_BAD_ACCESS ||
	    !(packet->traits & (WEFT_HAS_IMMEDIATE | WEFT_HAS_INVALIDATE)) ||
	    !weft_recv_take(visit)) {
		refuse_request(visit, packet->psn, verdict);
		return;
	}

	weft_recv_fail(visit, packet->traits & WEFT_IS_WRITE ? IB_WC_LOC_ACCESS_ERR :
							       IB_WC_MW_BIND_ERR);
	send_error_nak(visit, packet->psn, WEFT_NAK_ACCESS);
}

static enum weft_verdict accept_read_request(struct weft_qp *qp, const struct weft_packet *packet,
					     bool repeated)
{
	if (!(qp->access & IB_ACCESS_REMOTE_READ))
		return WEFT_BAD_OPCODE;
	if (!qp->max_peer_reads)
		return WEFT_CANNOT_SERVE;
	if (packet->dma_length > WEFT_MAX_MESSAGE)
		return WEFT_BAD_LENGTH;
	/* The key of an empty READ is never checked, and so proves nothing. */
	if (!repeated && packet->dma_length && !weft_history_add_read(qp, packet->rkey))
		return WEFT_NO_MEMORY;

	qp->responder.read = (struct weft_read) {
		.source = {
			.addr = packet->address,
			.length = packet->dma_length,
			.lkey = packet->rkey,
		},
		.psn = packet->psn,
		.srq_number = packet->srq_number,
		.active = true,
		.repeated = repeated,
	};
	return WEFT_EXECUTED;
}

static struct weft_buffers read_source_buffers(struct weft_qp *qp, const struct weft_read *read)
{
	return (struct weft_buffers) {
		.sge = &read->source,
		.count = 1,
		.access = IB_ACCESS_REMOTE_READ,
		.pd = qp->is_xrc ? weft_host_srq_domain(qp, read->srq_number) : qp->pd,
	};
}

/*
 * A duplicate READ may arrive after its region is gone. It gets a NAK but must not fail
 * the QP, since only the requester knows whether it still wants the data.
 */
static void refuse_read_request(struct weft_visit *visit, struct weft_read *read)
{
	struct weft_buffers buffers = read_source_buffers(visit->qp, read);

	read->active = false;
	weft_host_count(visit->qp, WEFT_COUNT_RX_BAD_ACCESS);
	if (read->repeated) {
		send_ack_or_nak(visit, read->psn, WEFT_NAK_ACCESS);
	} else {
		weft_explain_buffers(visit, &buffers, IB_WR_RDMA_READ);
		refuse_request(visit, read->psn, WEFT_BAD_ACCESS);
	}
}

/*
 * A refused duplicate does not fail the QP, so a peer could use duplicates to guess keys.
 * Only keys that its earlier READs have used are looked up.
 */
static void repeat_read(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;

	if (accept_read_request(qp, packet, true) == WEFT_EXECUTED && packet->dma_length &&
	    !weft_history_has_read(qp, packet->rkey))
		refuse_read_request(visit, &qp->responder.read);
}

/* If a page is slow to come, an RNR NAK makes the peer retry before its ACK timeout expires. */
static enum weft_result postpone_read(struct weft_visit *visit, struct weft_read *read)
{
	if (!weft_host_page_is_late(visit) ||
	    !send_ack_or_nak(visit, read->psn, WEFT_AETH_RNR | visit->qp->min_rnr_timer))
		return WEFT_AWAITS_PAGE;

	weft_host_count(visit->qp, WEFT_COUNT_TX_RNR_NAKS);
	read->active = false;
	return WEFT_OK;
}

/*
 * Since 1.16, UCX fences by reading a word that only mlx5 maps. On other devices it sends
 * its value for an invalid key. No region has that key, and UCX discards the word, so the
 * response is zeros.
 */
static bool is_ucx_fence(const struct weft_sge *source)
{
	return source->lkey == 0xff && !source->addr && source->length == sizeof(u64);
}

/* Returns whether it sent any. */
static bool send_response_train(struct weft_visit *visit, struct weft_read *read)
{
	struct weft_buffers buffers = read_source_buffers(visit->qp, read);
	u32 mtu = visit->qp->mtu, sent;

	if (!read->offset || read->repeated)
		return false;

	sent = weft_train_send(visit, WEFT_IS_READ_RESPONSE, read->psn, &buffers, read->offset,
			       (read->source.length - read->offset - 1) / mtu);
	read->offset += sent * mtu;
	read->psn += sent;
	return sent;
}

/* WEFT_FAILED means that the visit has stalled, or that the READ has been refused. */
static enum weft_result send_read_response(struct weft_visit *visit, struct weft_read *read,
					   struct weft_packet *packet)
{
	struct weft_buffers buffers = read_source_buffers(visit->qp, read);
	enum weft_result result = WEFT_OK;
	u32 length = packet->payload_length;
	u8 *payload;

	if (weft_shortcut_admits(visit, packet) &&
	    weft_memory_lend(visit, &buffers, read->offset, packet) &&
	    weft_shortcut_deliver(visit, packet))
		return WEFT_OK;

	payload = weft_qp_begin_packet(visit, packet);
	if (!payload)
		return WEFT_FAILED;

	if (is_ucx_fence(&read->source))
		memset(payload, 0, length);
	else
		result = weft_memory_to_packet(visit, &buffers, read->offset, payload, length);

	if (result == WEFT_OK)
		weft_host_commit(visit->tx);
	else if (result == WEFT_FAILED)
		refuse_read_request(visit, read);
	return result;
}

static enum weft_result continue_read(struct weft_visit *visit, struct weft_read *read)
{
	const struct weft_qp *qp = visit->qp;
	u32 length = min(read->source.length - read->offset, qp->mtu);
	bool last = read->offset + length == read->source.length;
	u16 traits = WEFT_IS_READ_RESPONSE | (read->offset ? 0 : WEFT_IS_FIRST) |
		     (last ? WEFT_IS_LAST : 0);
	struct weft_packet packet = make_response(qp, weft_wire_opcode(WEFT_SERVICE_RC, traits),
						  read->psn & WEFT_PSN_MASK, WEFT_ACK_NO_CREDITS);
	enum weft_result result;

	packet.payload_length = length;
	result = send_read_response(visit, read, &packet);
	if (result != WEFT_OK)
		return result == WEFT_AWAITS_PAGE ? postpone_read(visit, read) : result;
	if (read->repeated)
		weft_host_count(visit->qp, WEFT_COUNT_TX_REPEATED_RESPONSES);

	read->offset += length;
	read->psn++;
	read->active = !last;
	return WEFT_OK;
}

/* Answers an atomic, an atomic write or a flush that has been executed, now or before. */
static void answer_atomic_or_flush(struct weft_visit *visit, const struct weft_packet *request)
{
	bool is_atomic = request->traits & WEFT_IS_ATOMIC;
	u8 opcode = is_atomic ? WEFT_OP_ATOMIC_ACK : WEFT_OP_READ_RESPONSE_ONLY;
	struct weft_packet packet =
		make_response(visit->qp, opcode, request->psn, WEFT_ACK_NO_CREDITS);

	if (!is_atomic || weft_history_find_atomic(visit->qp, request->psn, &packet.original))
		send_response_header(visit, &packet);
}

static u32 request_psns(const struct weft_qp *qp, const struct weft_packet *packet)
{
	if (packet->traits & WEFT_IS_READ)
		return weft_wire_packets(packet->dma_length, qp->mtu);
	return 1 + packet->followers;
}

/* A duplicate READ is executed again, provided that it stays within PSNs already used. */
static void receive_duplicate(struct weft_visit *visit, const struct weft_packet *packet, u32 age)
{
	struct weft_qp *qp = visit->qp;

	weft_host_count(qp, WEFT_COUNT_RX_DUPLICATE);
	weft_explain_sequence(visit, packet);
	weft_feedback_note_duplicate(qp, packet);
	if (packet->traits & (WEFT_IS_ATOMIC | WEFT_WANTS_EMPTY_RESPONSE))
		answer_atomic_or_flush(visit, packet);
	else if (packet->traits & WEFT_IS_READ && request_psns(qp, packet) <= age)
		repeat_read(visit, packet);
}

/* An XRC request names an SRQ, and uses that SRQ's PD. A message may not change its SRQ. */
static bool choose_xrc_srq(struct weft_qp *qp, u32 number)
{
	struct weft_responder *responder = &qp->responder;
	const void *pd = weft_host_srq_domain(qp, number);

	if (!pd || (number != responder->srq_number && (responder->message || responder->has_recv)))
		return false;

	responder->srq_number = number;
	qp->pd = pd;
	qp->recv_pd = pd;
	return true;
}

static enum weft_verdict execute_request(struct weft_visit *visit, const struct weft_packet *packet)
{
	if (packet->traits & WEFT_HAS_XRCETH && !choose_xrc_srq(visit->qp, packet->srq_number))
		return WEFT_BAD_SRQ;
	if (!(packet->traits & WEFT_WANTS_RESPONSE))
		return weft_message_receive(visit, packet);
	if (visit->qp->responder.message)
		return WEFT_BAD_OPCODE;
	if (packet->traits & WEFT_IS_READ)
		return accept_read_request(visit->qp, packet, false);
	if (packet->traits & WEFT_IS_ATOMIC)
		return weft_atomic_execute(visit, packet);
	if (packet->traits & WEFT_IS_ATOMIC_WRITE)
		return weft_atomic_write(visit, packet);
	return weft_atomic_flush(visit, packet);
}

static void advance_expected_psn(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_responder *responder = &visit->qp->responder;

	responder->nak_sent = false;
	responder->expected_psn = (packet->psn + request_psns(visit->qp, packet)) & WEFT_PSN_MASK;
	if (packet->traits & WEFT_IS_LAST)
		responder->msn++;

	/* Any response acknowledges what came before it. */
	if (packet->traits & WEFT_WANTS_RESPONSE)
		responder->ack_owed = false;
	else if (packet->ack_request)
		responder->ack_owed = true;

	if (packet->traits & (WEFT_IS_ATOMIC | WEFT_WANTS_EMPTY_RESPONSE))
		answer_atomic_or_flush(visit, packet);
}

static void send_rnr_nak(struct weft_visit *visit)
{
	send_retry_nak(visit, WEFT_AETH_RNR | visit->qp->min_rnr_timer, WEFT_COUNT_TX_RNR_NAKS);
}

static enum weft_result receive_expected(struct weft_visit *visit, const struct weft_packet *packet)
{
	enum weft_verdict verdict = execute_request(visit, packet);

	if (verdict == WEFT_NO_PAGE) {
		if (!weft_host_page_is_late(visit))
			return WEFT_AWAITS_PAGE;
		send_rnr_nak(visit);
		return WEFT_OK;
	}

	weft_responder_report(visit, packet, verdict);
	if (verdict == WEFT_NO_MEMORY)
		send_retry_nak(visit, WEFT_NAK_SEQUENCE, WEFT_COUNT_TX_SEQUENCE_NAKS);
	else if (verdict != WEFT_EXECUTED && verdict != WEFT_NO_RECEIVE)
		refuse_packet(visit, packet, verdict);
	else if (!weft_qp_can_receive(visit->qp))	/* corrupt ring, or full CQ */
		send_error_nak(visit, packet->psn, WEFT_NAK_OPERATIONAL);
	else if (verdict == WEFT_NO_RECEIVE)
		send_rnr_nak(visit);
	else
		advance_expected_psn(visit, packet);
	return WEFT_OK;
}

/* Until the peer's hello has come, a poll gets a standard answer. */
static void receive_poll(struct weft_visit *visit, const struct weft_packet *packet, s32 distance)
{
	struct weft_responder *responder = &visit->qp->responder;

	/* With SACK, a peer that began at the wrong PSN goes on to send only polls. */
	if (distance > 0 && !weft_responder_has_executed(responder))
		weft_explain_sequence(visit, responder->requests.packets ?
					     &responder->requests.ranges->first->packet : packet);

	if (!weft_sack_poll_parse(&responder->feedback.poll, packet->payload,
				  packet->payload_length))
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_MALFORMED);
	else if (weft_qp_has_sack(visit->qp))
		responder->feedback.report_owed = true;
	else if (distance > 0)
		send_retry_nak(visit, WEFT_NAK_SEQUENCE, WEFT_COUNT_TX_SEQUENCE_NAKS);
	else
		responder->ack_owed = true;
}

static enum weft_result receive_reliable(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;
	struct weft_responder *responder = &qp->responder;
	s32 distance = weft_psn_distance(packet->psn, responder->expected_psn);

	if (packet->traits & WEFT_IS_POLL) {
		receive_poll(visit, packet, distance);
		return WEFT_OK;
	}

	weft_feedback_note_mark(qp, packet);
	if (!distance)
		return receive_expected(visit, packet);

	if (distance < 0) {
		receive_duplicate(visit, packet, -distance);
	} else {
		weft_host_count(qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
		if (!responder->nak_sent &&
		    !weft_feedback_queue_early(qp, packet, request_psns(qp, packet)))
			send_retry_nak(visit, WEFT_NAK_SEQUENCE, WEFT_COUNT_TX_SEQUENCE_NAKS);
		/* One that has been queued is not lost, unless the first PSNs do not match. */
		if (!responder->requests.packets || !weft_responder_has_executed(responder))
			weft_explain_sequence(visit, packet);
	}
	return WEFT_OK;
}

/* A queued packet whose PSN lies within an earlier READ is dropped. */
static enum weft_result execute_early_request(struct weft_visit *visit)
{
	struct weft_responder *responder = &visit->qp->responder;
	struct weft_early_packet *early = weft_reorder_take(visit->qp, &responder->requests);
	enum weft_result result = WEFT_OK;

	responder->feedback.report_owed = true;
	weft_visit_spend(visit, early->packet.payload_length);
	if (early->packet.psn == responder->expected_psn)
		result = receive_expected(visit, &early->packet);
	if (result == WEFT_AWAITS_PAGE)
		weft_reorder_add(visit->qp, &responder->requests, responder->expected_psn,
				 &early->packet, early->span);
	weft_reorder_free(visit->qp, early);
	return result;
}

/* On UC a gap or a bad packet drops the rest of its message, and the next message starts afresh. */
static enum weft_result receive_unreliable(struct weft_visit *visit,
					   const struct weft_packet *packet)
{
	struct weft_responder *responder = &visit->qp->responder;
	bool first = packet->traits & WEFT_IS_FIRST;
	enum weft_verdict verdict;

	if (first || packet->psn != responder->expected_psn)
		responder->message = 0;
	if (!first && !responder->message) {
		weft_host_count(visit->qp, WEFT_COUNT_RX_OUT_OF_SEQUENCE);
		weft_explain_sequence(visit, packet);
		responder->expected_psn = (packet->psn + 1) & WEFT_PSN_MASK;
		return WEFT_OK;
	}

	verdict = weft_message_receive(visit, packet);
	if (verdict == WEFT_NO_PAGE)
		return WEFT_AWAITS_PAGE;

	responder->expected_psn = (packet->psn + 1) & WEFT_PSN_MASK;
	weft_responder_report(visit, packet, verdict);
	if (verdict != WEFT_EXECUTED)
		responder->message = 0;
	if (verdict == WEFT_RECEIVE_BROKEN)
		weft_recv_fail_broken(visit);
	return WEFT_OK;
}

enum weft_result weft_responder_receive(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_qp *qp = visit->qp;

	if (!weft_qp_accepts(visit, packet, weft_qp_can_receive(qp)))
		return WEFT_OK;

	if (!qp->responder.established) {
		qp->responder.established = true;
		if (weft_qp_state(qp) == IB_QPS_RTR)
			weft_host_event(qp, IB_EVENT_COMM_EST);
	}

	if (qp->service == WEFT_SERVICE_RC)
		return receive_reliable(visit, packet);
	return receive_unreliable(visit, packet);
}

enum weft_result weft_responder_run(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_responder *responder = &qp->responder;
	enum weft_result result = WEFT_OK;

	while (weft_responder_backlog(qp) && !visit->stalled && result != WEFT_AWAITS_PAGE) {
		if (visit->budget <= 0) {
			visit->again = true;
			return WEFT_OK;
		}
		if (!responder->read.active)
			result = execute_early_request(visit);
		else if (!send_response_train(visit, &responder->read))
			result = continue_read(visit, &responder->read);
	}

	send_pending_error_nak(visit);
	if (!visit->stalled && !weft_responder_backlog(qp) && weft_qp_can_receive(qp))
		weft_feedback_send(visit);

	/* Requests that were executed before an error are still acknowledged. */
	if (responder->ack_owed && !responder->read.active && !visit->delays_ack &&
	    send_ack_or_nak(visit, responder->expected_psn - 1, WEFT_ACK_NO_CREDITS))
		responder->ack_owed = false;

	if (weft_qp_state(qp) == IB_QPS_ERR) {
		weft_reorder_clear(qp, &responder->requests);
		weft_recv_flush(visit);
	}
	return result == WEFT_AWAITS_PAGE ? result : WEFT_OK;
}

/* Roughly the bytes of READ response left to send, or of queued requests now in sequence. */
u32 weft_responder_backlog(const struct weft_qp *qp)
{
	const struct weft_responder *responder = &qp->responder;
	const struct weft_read *read = &responder->read;

	if (!weft_qp_can_receive(qp))
		return 0;
	if (read->active)
		return max(read->source.length - read->offset, 1U);
	return weft_reorder_ready(&responder->requests, responder->expected_psn) * qp->mtu;
}
