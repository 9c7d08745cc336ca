// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Chooses where InfiniBand packets go. Data goes straight to the host that has its LID. The
 * switch gets only directed-route SMPs, and packets for a LID that has no route.
 */

#include <net/inet_ecn.h>

#include "link/ib/transmit.h"
#include "subnet/fabric.h"

/* After this many multicast copies, a visit stops sending as if the interface were congested. */
#define COPIES_PER_VISIT	256

/* In an SMP, counted from its BTH. */
#define METHOD_OFFSET		23
#define METHOD_IS_RESPONSE	0x80

#define SOURCE_PORTS		(WEFT_IB_LAST_SOURCE_PORT - WEFT_IB_FIRST_SOURCE_PORT + 1)

static void infiniband_write_grh(u8 *prefix, const struct weft_flow *flow)
{
	struct ipv6hdr grh = {
		.nexthdr = WEFT_GRH_NEXT_IS_BTH,
		.hop_limit = flow->hop_limit,
		.saddr = flow->source,
		.daddr = flow->dest,
	};

	ip6_flow_hdr(&grh, flow->traffic_class, htonl(flow->flow_label));
	memcpy(prefix + WEFT_LOCAL_PREFIX, &grh, sizeof(grh));
}

/* Fills in tx->hop, and returns the slot of the destination device at that address. */
static u16 infiniband_choose_hop(struct weft_tx *tx, const struct weft_attachment *attachment)
{
	struct weft_fabric *fabric = tx->port->fabric;
	const struct weft_neighbours *route = NULL;
	const struct weft_path *path = tx->path;
	const struct weft_neighbour *hop;

	tx->hop = (struct weft_flow) {
		.source = attachment->address,
		.dest = attachment->address,
		.ifindex = tx->port->netdev->ifindex,
		.source_port = WEFT_IB_FIRST_SOURCE_PORT + path->flow.source_port % SOURCE_PORTS,
		.dest_port = WEFT_IB_UDP_PORT,
		.traffic_class = path->flow.traffic_class & ~INET_ECN_MASK,
		.hop_limit = IPDEFTTL,
	};
	tx->flow = &tx->hop;
	if (weft_fabric_owns_lid(fabric, path->dlid))
		return fabric->slot;

	if (path->dlid != WEFT_ALL_MEMBERS_LID)
		route = xa_load(&fabric->routes, path->dlid);

	/* This host gets the original, and every other host a copy. */
	if (weft_lid_is_multicast(path->dlid)) {
		tx->copies = route ? route->list : &attachment->uplink;
		tx->copy_count = route ? route->count : 1;
		tx->copy_port = route ? WEFT_IB_UDP_PORT : attachment->uplink_port;
		return attachment->uplink.slot;
	}

	hop = route ? route->list : &attachment->uplink;
	tx->hop.dest = *weft_neighbour_ip(hop);
	if (!route)
		tx->hop.dest_port = attachment->uplink_port;
	return hop->slot;
}

/* SMPs are sent in any port state, so that the SMP that disables a port is answered. */
static bool infiniband_may_send(const struct weft_tx *tx)
{
	return tx->sender->sends_smps || weft_fabric_state(tx->port->fabric) == IB_PORT_ACTIVE;
}

/* Prepares @tx for a batch. If tx->flow is left NULL, the batch is dropped. */
void weft_ib_address_batch(struct weft_tx *tx)
{
	const struct weft_fabric *fabric = tx->port->fabric;
	const struct weft_path *path = tx->path;
	const struct weft_attachment *attachment;
	struct weft_route *route = &tx->sender->route;
	struct weft_frame frame = {
		.dlid = path->dlid,
		.slid = weft_fabric_slid(fabric, path->path_bits) ?: WEFT_PERMISSIVE_LID,
		.sl = path->sl,
		.vl = tx->sender->sends_smps ? WEFT_MANAGEMENT_VL : 0,
		.has_grh = path->has_grh,
	};
	/* Pairs with weft_fabric_note_change(). */
	u32 generation = atomic_read_acquire(&fabric->generation);

	if (route->generation != generation) {
		weft_route_forget(route);
		route->generation = generation;
	}

	tx->flow = NULL;
	tx->copy_count = 0;
	tx->batching = false;
	attachment = rcu_dereference(fabric->attachment);
	if (attachment && infiniband_may_send(tx)) {
		frame.token = attachment->token;
		frame.slot = infiniband_choose_hop(tx, attachment);
		/* The route of a multicast copy might not support GSO. */
		tx->batching = !tx->copy_count;
		weft_tx_build_headers(tx);
	}

	tx->prefix_size = weft_frame_build(&frame, tx->prefix);
	if (path->has_grh)
		infiniband_write_grh(tx->prefix, &path->flow);
	weft_pseudo_header_init_ib(&tx->pseudo, tx->prefix, tx->prefix_size);
}

/* Called for each SMP once it is built. */
void weft_ib_note_smp(const struct weft_tx *tx)
{
	if (tx->path->dlid == WEFT_PERMISSIVE_LID &&
	    !(tx->batch.segment[METHOD_OFFSET] & METHOD_IS_RESPONSE))
		WRITE_ONCE(tx->port->fabric->awaits_switch, true);
}

static void infiniband_count_tx(const struct weft_tx *tx)
{
	const struct weft_batch *batch = &tx->batch;
	const struct weft_port *port = tx->port;

	if (weft_fabric_owns_lid(port->fabric, tx->path->dlid))
		return;

	weft_port_count(port, WEFT_COUNT_LINK_TX_PACKETS, batch->packets);
	weft_port_count(port, WEFT_COUNT_LINK_TX_WORDS,
			weft_ib_words(batch->bytes, batch->packets));
	if (tx->copy_count)
		weft_port_count(port, WEFT_COUNT_LINK_TX_MULTICAST, batch->packets);
	if (tx->flow->dest_port != WEFT_IB_UDP_PORT && !tx->sender->sends_smps)
		weft_port_count(port, WEFT_COUNT_TX_RELAYED, batch->packets);
}

/* The IP network may lack multicast, so each address gets one copy for all of its devices. */
static void infiniband_send_copies(struct weft_tx *tx, struct sk_buff *skb)
{
	struct weft_flow flow = *tx->flow;
	u32 i;

	for (i = 0; i < tx->copy_count; i++) {
		const struct in6_addr *ip = weft_neighbour_ip(&tx->copies[i]);

		if (tx->copy_port == flow.dest_port &&
		    (ipv6_addr_equal(ip, &flow.dest) || ipv6_addr_equal(ip, &tx->flow->dest)))
			continue;
		flow.dest = *ip;
		flow.dest_port = tx->copy_port;
		weft_tx_send_copy(tx, skb, &flow);
	}

	tx->copies_made += tx->copy_count;
	if (tx->copies_made >= COPIES_PER_VISIT)
		tx->congested = true;
}

bool weft_ib_send_batch(struct weft_tx *tx, struct sk_buff *skb)
{
	if (!tx->flow) {
		weft_port_drop(tx->port, WEFT_COUNT_TX_PORT_INACTIVE, tx->batch.packets);
		return false;
	}

	if (tx->copy_count)
		infiniband_send_copies(tx, skb);
	if (!weft_tx_send_batch(tx, skb))
		return false;

	infiniband_count_tx(tx);
	return true;
}
