// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The shortcut between two QPs on one device. The peer's ordinary receive function gets a
 * packet that was never built, whose payload is still in the sender's memory. So there is
 * one copy and no CRC, and every rule about keys, receives and completions stays in one
 * place.
 *
 * Only the packet that the peer expects next goes this way. It therefore overtakes nothing
 * and never enters a reorder queue, and the link can take over at any point.
 */

#include "core/ib/shortcut.h"
#include "core/queue/qp.h"

static bool peer_expects_packet(const struct weft_qp *peer, const struct weft_packet *packet)
{
	if (packet->traits & WEFT_IS_RESPONSE)
		return !weft_psn_distance(packet->psn, peer->requester.acked_psn) &&
		       !weft_requester_is_catching_up(peer);
	return packet->psn == peer->responder.expected_psn && !weft_responder_backlog(peer);
}

bool __weft_shortcut_admits(struct weft_visit *visit, struct weft_packet *packet)
{
	if (!visit->peer_visit && !visit->qp->is_strict && weft_host_may_hold_two_regions())
		visit->peer_visit = weft_host_visit_peer(visit);
	if (!visit->peer_visit) {
		visit->peer_is_local = false;
		return false;
	}

	packet->traits = weft_wire_traits(packet->opcode);
	packet->pkey = weft_qp_pkey(visit->qp);

	/* A key cannot be changed while the sender's region is held. */
	return !(packet->traits & WEFT_HAS_INVALIDATE) &&
	       peer_expects_packet(visit->peer_visit->qp, packet);
}

/* Fails if the peer lacks a page. Only the link can keep the packet until that comes. */
bool weft_shortcut_deliver(struct weft_visit *visit, const struct weft_packet *packet)
{
	struct weft_visit *peer_visit = visit->peer_visit;
	u32 packets = 1 + packet->followers;
	enum weft_result result;

	peer_visit->is_shortcut_target = true;
	if (packet->traits & WEFT_IS_RESPONSE)
		result = weft_requester_receive(peer_visit, packet);
	else
		result = weft_responder_receive(peer_visit, packet);
	peer_visit->is_shortcut_target = false;

	if (result == WEFT_AWAITS_PAGE) {
		visit->peer_is_local = false;
		return false;
	}

	weft_visit_spend(visit, max(packet->payload_length, packets * WEFT_MIN_PACKET_COST));
	visit->shortcut_packets += packets;
	visit->shortcut_bytes += packet->payload_length;
	return true;
}
