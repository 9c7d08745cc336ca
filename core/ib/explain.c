// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out why a packet was refused or dropped. */

#include "core/queue/explain.h"
#include "core/queue/qp.h"

static u32 access_of_packet(const struct weft_packet *packet)
{
	if (packet->traits & WEFT_IS_READ)
		return IB_ACCESS_REMOTE_READ;
	if (packet->traits & WEFT_IS_ATOMIC)
		return IB_ACCESS_REMOTE_ATOMIC;
	if (packet->traits & WEFT_IS_FLUSH)
		return WEFT_ACCESS_FLUSH;
	return packet->traits & (WEFT_IS_WRITE | WEFT_IS_ATOMIC_WRITE) ? IB_ACCESS_REMOTE_WRITE : 0;
}

static void explain_target(struct weft_visit *visit, const struct weft_packet *packet)
{
	const struct weft_qp *qp = visit->qp;
	struct weft_sge target = { packet->address, sizeof(u64), packet->rkey };
	struct weft_buffers buffers = { &target, 1, access_of_packet(packet), qp->pd };

	if (packet->traits & WEFT_HAS_RETH)
		target.length = packet->dma_length;
	else if (packet->traits & WEFT_IS_WRITE)
		target = qp->responder.target;
	weft_explain_remote_access(visit, &buffers);
}

static void explain_cannot_serve(struct weft_visit *visit, const struct weft_packet *packet)
{
	if (!visit->qp->max_peer_reads)
		weft_explain(visit, NO_RESPONDER_DEPTH, 0);
	else if (packet->traits & WEFT_IS_FLUSH)
		weft_explain(visit, BAD_OPCODE, packet->opcode);
	else
		weft_explain(visit, MISALIGNED,
			     packet->traits & WEFT_IS_ATOMIC ? WEFT_WHY_ATOMIC :
							       WEFT_WR_ATOMIC_WRITE,
			     packet->address);
}

static u64 received_so_far(const struct weft_qp *qp, const struct weft_packet *packet)
{
	if (qp->service == WEFT_SERVICE_UD)
		return WEFT_GRH_SIZE;
	return packet->traits & WEFT_IS_FIRST ? 0 : qp->responder.received;
}

/* A broken receive is explained as it completes. */
void weft_explain_verdict(struct weft_visit *visit, const struct weft_packet *packet,
			  enum weft_verdict verdict)
{
	const struct weft_qp *qp = visit->qp;

	switch (verdict) {
	case WEFT_NO_RECEIVE:
		if (qp->service == WEFT_SERVICE_RC)
			weft_explain_routine(visit, NOT_READY, packet->psn);
		else if (weft_qp_is_special(qp))
			weft_explain_routine(visit, NO_RECEIVE, 0);
		else
			weft_explain(visit, NO_RECEIVE, 0);
		break;
	case WEFT_NO_MEMORY:
		weft_explain_routine(visit, OVERRUN, 0);
		break;
	case WEFT_BAD_OPCODE:
		if (access_of_packet(packet) & ~qp->access)
			explain_target(visit, packet);
		else
			weft_explain(visit, BAD_OPCODE, packet->opcode);
		break;
	case WEFT_CANNOT_SERVE:
		explain_cannot_serve(visit, packet);
		break;
	case WEFT_BAD_LENGTH:
		weft_explain(visit, BAD_PACKET_LENGTH,
			     packet->payload_length / (1 + packet->followers),
			     qp->service == WEFT_SERVICE_UD ? WEFT_MAD_SIZE : qp->mtu);
		break;
	case WEFT_BAD_ACCESS:
		if (packet->traits & WEFT_IS_SEND)
			weft_explain(visit, CANNOT_INVALIDATE, packet->rkey);
		else
			explain_target(visit, packet);
		break;
	case WEFT_BAD_SRQ:
		weft_explain(visit, BAD_SRQ, packet->srq_number);
		break;
	case WEFT_RECEIVE_TOO_SHORT:
		weft_explain_short_receive(visit,
					   received_so_far(qp, packet) + packet->payload_length);
		break;
	case WEFT_EXECUTED:
	case WEFT_NO_PAGE:
	case WEFT_RECEIVE_BROKEN:
		break;
	}
}

/* For a packet that has failed a check which comes before its PSN is looked at. Counts it too. */
void weft_explain_unaccepted(struct weft_visit *visit, const struct weft_packet *packet,
			     enum weft_counter counter)
{
	struct weft_qp *qp = visit->qp;

	weft_host_count(qp, counter);
	if (counter == WEFT_COUNT_RX_WRONG_STATE)
		weft_explain_routine(visit, WRONG_STATE, weft_qp_state(qp));
	else if (counter == WEFT_COUNT_RX_BAD_OPCODE)
		weft_explain(visit, WRONG_SERVICE, packet->opcode & WEFT_SERVICE_MASK,
			     qp->is_xrc ? WEFT_SERVICE_XRC : qp->service);
	else if (counter == WEFT_COUNT_RX_BAD_PKEY)
		weft_explain(visit, WRONG_PKEY, packet->pkey, weft_qp_pkey(qp));
	else if (counter == WEFT_COUNT_RX_BAD_QKEY)
		weft_explain(visit, WRONG_QKEY, packet->qkey, qp->qkey);
	else
		weft_explain(visit, MALFORMED, 0);
}

/* For a request with another PSN than the responder expects. */
void weft_explain_sequence(struct weft_visit *visit, const struct weft_packet *packet)
{
	const struct weft_responder *responder = &visit->qp->responder;
	bool is_early = weft_psn_distance(packet->psn, responder->expected_psn) > 0;

	/* A packet cannot be a duplicate if none has come before it. */
	if (is_early || visit->qp->service != WEFT_SERVICE_RC)
		weft_explain_routine(visit, WRONG_PSN, responder->expected_psn, packet->psn);
	else if (weft_responder_has_executed(responder))
		weft_explain_routine(visit, DUPLICATE, packet->psn);
	else
		weft_explain(visit, WRONG_PSN, responder->expected_psn, packet->psn);
}

/* For a host, which drops what is not from a QP's @peer. That GID is NULL if the QP has none. */
struct weft_why weft_why_stranger(const struct weft_qp *qp, const u8 *sender, const u8 *peer)
{
	if (!peer)
		return (struct weft_why) {
			WEFT_REASON_WRONG_STATE, WEFT_WHY_ROUTINE, qp->qpn, { weft_qp_state(qp) }
		};

	return (struct weft_why) {
		WEFT_REASON_WRONG_SENDER, 0, qp->qpn,
		{ get_unaligned_be64(sender), get_unaligned_be64(sender + sizeof(u64)),
		  get_unaligned_be64(peer), get_unaligned_be64(peer + sizeof(u64)) }
	};
}
