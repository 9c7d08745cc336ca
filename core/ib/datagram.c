// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receives on UD QPs. Anyone may send to one, so a bad packet never puts it in the error state. */

#include "core/queue/explain.h"
#include "core/queue/qp.h"

static enum weft_verdict place_datagram(struct weft_visit *visit, const struct weft_packet *packet,
					const struct weft_origin *origin)
{
	const struct weft_packet grh = { .payload = origin->grh, .payload_length = WEFT_GRH_SIZE };
	enum weft_verdict verdict;

	if (weft_qp_is_special(visit->qp) && packet->payload_length != WEFT_MAD_SIZE)
		return WEFT_BAD_LENGTH;
	if (!weft_recv_take(visit))
		return WEFT_NO_RECEIVE;

	/* The payload goes first, so that a datagram that is too long writes nothing. */
	verdict = weft_recv_place(visit, WEFT_GRH_SIZE, packet);
	if (verdict != WEFT_EXECUTED || !(origin->cqe_flags & WEFT_CQE_GRH))
		return verdict;
	return weft_recv_place(visit, 0, &grh);
}

enum weft_result weft_datagram_receive(struct weft_visit *visit, const struct weft_packet *packet,
				       const struct weft_origin *origin)
{
	struct weft_qp *qp = visit->qp;
	enum weft_verdict verdict;

	if (!weft_qp_accepts(visit, packet, weft_qp_can_receive(qp)))
		return WEFT_OK;
	if (packet->qkey != qp->qkey && qp->qpn != WEFT_SMI_QPN) {
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_BAD_QKEY);
		return WEFT_OK;
	}

	verdict = place_datagram(visit, packet, origin);
	if (verdict == WEFT_NO_PAGE)
		return WEFT_AWAITS_PAGE;

	weft_responder_report(visit, packet, verdict);
	if (verdict == WEFT_RECEIVE_BROKEN) {
		weft_recv_fail_broken(visit);
	} else if (verdict == WEFT_EXECUTED) {
		struct weft_cqe cqe = {
			.byte_len = WEFT_GRH_SIZE + packet->payload_length,
			.src_qp = packet->source_qpn,
			.flags = origin->cqe_flags,
			.slid = origin->slid,
			.pkey_index = origin->pkey_index,
			.vlan_id = origin->vlan_id,
			.sl = origin->sl,
			.dlid_path_bits = origin->dlid_path_bits,
		};

		weft_recv_complete(visit, &cqe, packet);
	}
	return WEFT_OK;
}
