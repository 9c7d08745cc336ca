// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks arriving InfiniBand packets: their sender, the state of the port, and then the QP. */

#include "link/demux.h"
#include "link/ib/receive.h"
#include "link/ib/transmit.h"
#include "link/links.h"
#include "port/namespace.h"
#include "port/receive.h"
#include "port/tap.h"
#include "sched/endpoint.h"
#include "subnet/fabric.h"

/*
 * The part of a batch that is for one QP, with the fields that all of its packets have in
 * common.
 */
struct arrival {
	struct sk_buff *skb;
	struct weft_frame frame;
	struct ipv6hdr grh;
	struct in6_addr source;
	struct in6_addr dest;
	u32 qpn;
};

static bool infiniband_count_drop(const struct weft_port *port, const struct arrival *arrival,
				  enum weft_counter reason)
{
	weft_port_drop_for(port, reason, weft_rx_packets_left(arrival->skb), 0, arrival->qpn);
	return false;
}

static bool has_reserved_source_port(const struct sk_buff *skb)
{
	u16 port = ntohs(udp_hdr(skb)->source);

	return port >= WEFT_IB_FIRST_SOURCE_PORT && port <= WEFT_IB_LAST_SOURCE_PORT;
}

/*
 * Both the token and a reserved source port are needed, because every user of a member host
 * sends from that host's address. NAT or ip_unprivileged_port_start can give a user a
 * reserved port, but not the token. A user who binds the UDP port of a dead switch can read
 * the token, but has no reserved port.
 */
static bool infiniband_is_from_member(struct weft_fabric *fabric, const struct arrival *arrival)
{
	const struct weft_attachment *attachment = rcu_dereference(fabric->attachment);
	const struct in6_addr *source = &arrival->source;

	if (!attachment || attachment->token != arrival->frame.token ||
	    !has_reserved_source_port(arrival->skb) ||
	    ipv6_addr_v4mapped(source) != (ip_hdr(arrival->skb)->version == 4))
		return false;
	if (ipv6_addr_equal(source, weft_neighbour_ip(&attachment->uplink)))
		return true;

	return arrival->frame.dlid != WEFT_PERMISSIVE_LID &&
	       (weft_fabric_may_use_slid(fabric, source, arrival->frame.slid) ||
		ipv6_addr_equal(source, &attachment->address));
}

/* What a port sends to itself was tapped as it left. */
static void infiniband_tap(const struct weft_port *port, const struct arrival *arrival)
{
	if (arrival->frame.dlid == WEFT_PERMISSIVE_LID ||
	    !weft_fabric_owns_lid(port->fabric, arrival->frame.slid))
		weft_tap_received(port, arrival->skb, weft_rx_cb(arrival->skb)->segments.offset,
				  weft_rx_bytes_left(arrival->skb));
}

/* The checks that apply to unicast and multicast alike. Counts the packets either way. */
static bool infiniband_port_accepts(struct weft_port *port, const struct arrival *arrival)
{
	const struct weft_frame *frame = &arrival->frame;
	bool is_management_vl = frame->vl == WEFT_MANAGEMENT_VL;
	u32 packets = weft_rx_packets_left(arrival->skb);
	bool is_smp = arrival->qpn == WEFT_SMI_QPN;

	if (weft_port_is_tapped(port))
		infiniband_tap(port, arrival);
	if (!weft_port_check_ingress(port, arrival->skb, port->netdev->ifindex, packets))
		return false;
	if (!infiniband_is_from_member(port->fabric, arrival))
		return infiniband_count_drop(port, arrival, WEFT_COUNT_RX_NON_MEMBER);
	if (is_smp != is_management_vl)
		return infiniband_count_drop(port, arrival, WEFT_COUNT_RX_MALFORMED);
	if (weft_fabric_state(port->fabric) < (is_smp ? IB_PORT_INIT : IB_PORT_ARMED))
		return infiniband_count_drop(port, arrival, WEFT_COUNT_RX_PORT_INACTIVE);

	if (frame->dlid == WEFT_PERMISSIVE_LID)
		WRITE_ONCE(port->fabric->awaits_switch, false);
	else if (weft_fabric_owns_lid(port->fabric, frame->slid))
		return true;	/* what a port sends to itself crosses no link */

	weft_port_count(port, WEFT_COUNT_LINK_RX_PACKETS, packets);
	weft_port_count(port, WEFT_COUNT_LINK_RX_WORDS,
			weft_ib_words(weft_rx_bytes_left(arrival->skb), packets));
	if (weft_lid_is_multicast(frame->dlid))
		weft_port_count(port, WEFT_COUNT_LINK_RX_MULTICAST, packets);
	return true;
}

static bool infiniband_is_for_port(const struct weft_fabric *fabric, const struct arrival *arrival)
{
	if (arrival->frame.dlid == WEFT_PERMISSIVE_LID)
		return arrival->qpn == WEFT_SMI_QPN;

	return weft_fabric_owns_lid(fabric, arrival->frame.dlid) &&
	       (!arrival->frame.has_grh || weft_fabric_owns_gid(fabric, &arrival->grh.daddr));
}

/* A connected QP accepts packets only from its peer. */
static bool infiniband_qp_accepts(const struct weft_endpoint *endpoint,
				  const struct arrival *arrival)
{
	const struct weft_path *path = rcu_dereference(endpoint->path);
	u32 packets = weft_rx_packets_left(arrival->skb);

	if (endpoint->qp.service == WEFT_SERVICE_UD)
		return true;

	if (!path) {
		weft_endpoint_drop_stranger(endpoint, NULL, NULL, packets);
	} else if (path->dlid != arrival->frame.slid) {
		struct weft_why why = {
			WEFT_REASON_WRONG_LID, .values = { arrival->frame.slid, path->dlid }
		};

		weft_endpoint_drop(endpoint, WEFT_COUNT_RX_WRONG_ADDRESS, &why, packets);
	} else if (path->has_grh && arrival->frame.has_grh &&
		   !ipv6_addr_equal(&path->flow.dest, &arrival->grh.saddr)) {
		weft_endpoint_drop_stranger(endpoint, &arrival->grh.saddr, &path->flow.dest,
					    packets);
	} else {
		return true;
	}
	return false;
}

/* Returns whether it has consumed the skb. */
static bool infiniband_deliver_unicast(struct weft_port *port, const struct arrival *arrival)
{
	struct weft_endpoint *endpoint;

	if (!infiniband_port_accepts(port, arrival))
		return false;
	if (!infiniband_is_for_port(port->fabric, arrival))
		return infiniband_count_drop(port, arrival, WEFT_COUNT_RX_WRONG_ADDRESS);

	endpoint = arrival->qpn <= WEFT_GSI_QPN ? rcu_dereference(port->special[arrival->qpn]) :
						  weft_endpoint_find(port->net, arrival->qpn);
	if (!endpoint || endpoint->port != port)
		return infiniband_count_drop(port, arrival, WEFT_COUNT_RX_UNKNOWN_QP);
	if (!infiniband_qp_accepts(endpoint, arrival))
		return false;

	weft_demux_enqueue(endpoint, arrival->skb);
	return true;
}

/*
 * One copy serves every device of the fabric at the destination address, whatever slot the
 * packet names. Returns whether @port is such a device.
 */
static bool infiniband_deliver_multicast(struct weft_port *port, const struct arrival *arrival)
{
	const struct weft_attachment *attachment = rcu_dereference(port->fabric->attachment);

	if (!attachment || attachment->token != arrival->frame.token ||
	    !ipv6_addr_equal(&attachment->address, &arrival->dest))
		return false;

	if (!arrival->frame.has_grh || arrival->qpn != WEFT_MULTICAST_QPN)
		infiniband_count_drop(port, arrival, WEFT_COUNT_RX_MALFORMED);
	else if (infiniband_port_accepts(port, arrival))
		weft_demux_copy_to_members(port, arrival->skb, &arrival->grh.daddr);
	return true;
}

/* Consumes @skb, whose packets all have this @prefix. */
void weft_ib_deliver(const struct net *net, struct sk_buff *skb, u32 qpn, const u8 *prefix)
{
	enum weft_counter stray = WEFT_COUNT_RX_MALFORMED;
	struct arrival arrival = { .skb = skb, .qpn = qpn };
	struct weft_port *port;
	bool found = false;

	if (!weft_frame_is_valid(prefix, weft_segments_next_size(&weft_rx_cb(skb)->segments)))
		goto out;

	weft_frame_read(&arrival.frame, prefix);
	weft_flow_addresses(skb, &arrival.source, &arrival.dest);
	if (arrival.frame.has_grh)
		memcpy(&arrival.grh, prefix + WEFT_LOCAL_PREFIX, sizeof(arrival.grh));

	stray = WEFT_COUNT_RX_NON_MEMBER;
	list_for_each_entry_rcu(port, weft_namespace_ports(net, WEFT_INFINIBAND), node) {
		if (weft_lid_is_multicast(arrival.frame.dlid)) {
			found |= infiniband_deliver_multicast(port, &arrival);
		} else if (port->fabric->slot == arrival.frame.slot) {
			if (infiniband_deliver_unicast(port, &arrival))
				return;
			found = true;
		}
	}
out:
	if (!found)
		weft_demux_count_stray(net, &weft_ib_link, skb, stray, weft_rx_packets_left(skb));
	consume_skb(skb);
}

void weft_ib_describe_origin(const struct weft_port *port, const struct sk_buff *skb,
			     const u8 *prefix, u32 size, struct weft_origin *origin)
{
	struct weft_frame frame;

	weft_frame_read(&frame, prefix);
	*origin = (struct weft_origin) {
		.cqe_flags = WEFT_CQE_LRH,
		.slid = frame.slid,
		.sl = frame.sl,
	};
	if (frame.dlid < WEFT_FIRST_MLID)
		origin->dlid_path_bits = frame.dlid & READ_ONCE(port->fabric->path_mask);
	if (weft_rx_cb(skb)->segments.prefix_size == WEFT_GLOBAL_PREFIX) {
		memcpy(origin->grh, prefix + WEFT_LOCAL_PREFIX, WEFT_GRH_SIZE);
		origin->cqe_flags |= WEFT_CQE_GRH;
	}
}
