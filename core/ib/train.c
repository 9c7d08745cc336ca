// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends and receives packet trains. They only save time, so anything unusual is left to
 * the code for single packets.
 */

#include "core/ib/shortcut.h"
#include "core/ib/train.h"
#include "core/queue/qp.h"

/* A train is read twice, for its ICRCs and to be placed, so it must fit the L1 cache. */
#define MAX_TRAIN_BYTES	16384U

/* The last response to a request is left out, since it lets another READ be sent. */
static u32 responses_fit_for_train(const struct weft_qp *qp, u32 psn)
{
	const struct weft_requester *requester = &qp->requester;
	const struct weft_send *send = weft_send_at(&requester->sq, requester->sq.ring.head);

	if (!weft_qp_can_send(qp) || requester->sack.scoreboard ||
	    requester->acked_psn == requester->next_psn ||
	    weft_psn_distance(psn, requester->acked_psn))
		return 0;
	return weft_request_span(send, requester->acked_psn) - 1;
}

static u32 requests_fit_for_train(const struct weft_qp *qp, u32 psn, u16 kind)
{
	const struct weft_responder *responder = &qp->responder;
	u64 length = responder->target.length;

	if (psn != responder->expected_psn || responder->message != kind ||
	    responder->requests.packets || responder->feedback.cnp_pause)
		return 0;

	if (kind == WEFT_IS_SEND)
		length = weft_memory_length(responder->recv.sge, responder->recv.wqe.num_sge);
	length = min_t(u64, length, WEFT_MAX_MESSAGE);
	return length > responder->received ? (u32)(length - responder->received - 1) / qp->mtu : 0;
}

/* The most packets that @qp can receive as a train that begins with @first. */
u32 weft_train_limit(const struct weft_qp *qp, const struct weft_packet *first)
{
	u32 awaited;

	if (first->traits & WEFT_IS_ONLY || first->payload_length != qp->mtu || first->congested ||
	    qp->service != WEFT_SERVICE_RC || qp->is_xrc || first->opcode & WEFT_SERVICE_MASK ||
	    !(first->traits & WEFT_HAS_PAYLOAD) ||
	    qp->delay_lines[!!(first->traits & WEFT_IS_RESPONSE)])
		return 1;

	if (first->traits & WEFT_IS_RESPONSE)
		awaited = responses_fit_for_train(qp, first->psn);
	else
		awaited = requests_fit_for_train(qp, first->psn, first->traits);
	return clamp(awaited, 1U, min(MAX_TRAIN_BYTES / qp->mtu, WEFT_MAX_IOVS));
}

/* Not inlined, or its caller would take in the whole responder. */
static noinline u32 send_train_by_shortcut(struct weft_visit *visit, struct weft_packet *packet,
					   const struct weft_buffers *buffers, u32 offset,
					   u32 count)
{
	count = min(count, weft_train_limit(visit->peer_visit->qp, packet));
	packet->followers = count - 1;
	packet->payload_length *= count;
	if (!weft_memory_lend(visit, buffers, offset, packet))
		return 0;
	return weft_shortcut_deliver(visit, packet) ? count : 0;
}

/*
 * Sends up to @count middle packets of a @kind of message, none of which asks for
 * an ACK, and leaves budget for one more. Returns how many it sent.
 */
u32 __flatten weft_train_send(struct weft_visit *visit, u16 kind, u32 psn,
			      const struct weft_buffers *buffers, u32 offset, u32 count)
{
	const struct weft_qp *qp = visit->qp;
	u32 cost = weft_visit_cost(qp->mtu), sent;
	struct weft_packet packet = {
		.opcode = weft_wire_opcode(WEFT_SERVICE_RC, kind),
		.pkey = weft_qp_pkey(qp),
		.dest_qpn = qp->dest_qpn,
		.psn = psn & WEFT_PSN_MASK,
		.payload_length = qp->mtu,
	};
	u8 bth[WEFT_MAX_HEADERS];

	count = min(count, visit->budget > 0 ? (visit->budget - 1) / cost : 0);
	if (!count || qp->is_xrc)
		return 0;
	if (weft_shortcut_admits(visit, &packet))
		return send_train_by_shortcut(visit, &packet, buffers, offset, count);

	packet.payload_length = 0;	/* a full packet has no pad either */
	weft_wire_build(&packet, bth);
	for (sent = 0; sent < count; sent++) {
		u8 *buffer = weft_host_reserve(visit->tx, WEFT_BTH_SIZE + qp->mtu);

		if (!buffer)
			break;
		weft_wire_copy_bth(buffer, bth, psn + sent);
		/* The code for single packets meets the same failure, and handles it. */
		if (weft_memory_to_packet(visit, buffers, offset + sent * qp->mtu,
					  buffer + WEFT_BTH_SIZE, qp->mtu) != WEFT_OK)
			break;
		weft_host_commit(visit->tx);
	}
	visit->budget -= sent * cost;
	return sent;
}
