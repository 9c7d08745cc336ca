// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the QP for arriving RoCE packets, and checks their addresses and interface. */

#include <linux/if_vlan.h>

#include "link/demux.h"
#include "link/links.h"
#include "link/roce/hello.h"
#include "link/roce/receive.h"
#include "port/namespace.h"
#include "port/receive.h"
#include "sched/endpoint.h"

/* The port that has @skb's destination address, preferring one on the ingress interface. */
struct weft_port *weft_roce_find_port(const struct net *net, const struct sk_buff *skb)
{
	struct weft_port *port, *found = NULL;
	const struct weft_address *address;
	struct in6_addr source, dest;

	weft_flow_addresses(skb, &source, &dest);
	list_for_each_entry_rcu(port, weft_namespace_ports(net, WEFT_ROCE), node) {
		address = weft_port_find_address(port, &dest, skb->dev->ifindex);
		if (!address)
			continue;
		if (port->netdev == skb->dev)
			return port;
		if (!found || address->ifindex == skb->dev->ifindex)
			found = port;
	}
	return found;
}

struct weft_endpoint *weft_roce_find_endpoint(const struct net *net, u32 qpn)
{
	struct weft_endpoint *endpoint = weft_endpoint_find(net, qpn);

	return endpoint && endpoint->port->link == &weft_roce_link ? endpoint : NULL;
}

static void roce_count_unknown_qp(const struct net *net, const struct sk_buff *skb)
{
	weft_demux_count_stray(net, &weft_roce_link, skb, WEFT_COUNT_RX_UNKNOWN_QP,
			       weft_rx_packets_left(skb));
}

/*
 * A device takes only the copy that came by its own interface, even with any_interface on.
 * Otherwise it would get two.
 */
static void roce_deliver_multicast(const struct net *net, struct sk_buff *skb)
{
	const struct weft_address *address;
	struct in6_addr source, group;
	struct weft_port *port;
	bool wanted = false;

	weft_flow_addresses(skb, &source, &group);
	list_for_each_entry_rcu(port, weft_namespace_ports(net, WEFT_ROCE), node) {
		address = weft_port_find_interface(port, skb->dev->ifindex);
		if (address) {
			weft_rx_cb(skb)->vlan_id = address->vlan_id;
			wanted |= weft_demux_copy_to_members(port, skb, &group);
		}
	}
	if (!wanted)
		roce_count_unknown_qp(net, skb);
	consume_skb(skb);
}

static struct weft_endpoint *roce_find_destination(const struct net *net, const struct sk_buff *skb,
						   u32 qpn)
{
	const struct weft_port *port;

	if (qpn != WEFT_GSI_QPN)
		return weft_roce_find_endpoint(net, qpn);

	port = weft_roce_find_port(net, skb);
	return port ? rcu_dereference(port->special[qpn]) : NULL;
}

/* A UD QP accepts packets for any address of its port, a connected QP only those from its peer. */
static bool roce_qp_accepts(const struct weft_endpoint *endpoint, struct sk_buff *skb)
{
	u32 packets = weft_rx_packets_left(skb);
	struct in6_addr source, dest;

	if (endpoint->qp.service == WEFT_SERVICE_UD) {
		const struct weft_address *address;

		weft_flow_addresses(skb, &source, &dest);
		address = weft_port_find_address(endpoint->port, &dest, skb->dev->ifindex);
		if (address) {
			weft_rx_cb(skb)->vlan_id = address->vlan_id;
			return weft_port_check_ingress(endpoint->port, skb, address->ifindex,
						       packets);
		}
		weft_port_drop_for(endpoint->port, WEFT_COUNT_RX_WRONG_ADDRESS, packets,
				   endpoint->qp.qpn, 0);
	} else {
		const struct weft_path *path = rcu_dereference(endpoint->path);

		if (path && weft_flow_is_reverse(&path->flow, skb))
			return weft_port_check_ingress(endpoint->port, skb, path->flow.ifindex,
						       packets);
		weft_flow_addresses(skb, &source, &dest);
		weft_endpoint_drop_stranger(endpoint, &source, path ? &path->flow.dest : NULL,
					    packets);
	}
	return false;
}

/* Consumes @skb. */
void weft_roce_deliver(const struct net *net, struct sk_buff *skb, u32 qpn, const u8 *head)
{
	struct weft_endpoint *endpoint;

	if (qpn == WEFT_MULTICAST_QPN) {
		roce_deliver_multicast(net, skb);
		return;
	}
	if (qpn == WEFT_GSI_QPN && weft_hello_receive_mad(net, skb))
		return;

	endpoint = roce_find_destination(net, skb, qpn);
	if (endpoint && roce_qp_accepts(endpoint, skb)) {
		weft_demux_enqueue(endpoint, skb);
		return;
	}

	if (!endpoint)
		roce_count_unknown_qp(net, skb);
	kfree_skb(skb);
}

/* In place of a GRH, the receive buffer gets the IP header that this packet had before GRO. */
void weft_roce_describe_origin(const struct weft_port *port, const struct sk_buff *skb,
			       const u8 *segment, u32 size, struct weft_origin *origin)
{
	u16 udp_length = sizeof(struct udphdr) + size;

	*origin = (struct weft_origin) { .cqe_flags = WEFT_CQE_GRH };
	if (ip_hdr(skb)->version == 4) {
		struct iphdr ip = *ip_hdr(skb);

		ip.tot_len = htons(sizeof(ip) + udp_length);
		ip.id = htons(weft_segments_next_id(&weft_rx_cb(skb)->segments));
		ip_send_check(&ip);
		memcpy(origin->grh + WEFT_GRH_SIZE - sizeof(ip), &ip, sizeof(ip));
		origin->cqe_flags |= WEFT_CQE_IPV4;
	} else {
		struct ipv6hdr ip = *ipv6_hdr(skb);

		ip.payload_len = htons(udp_length);
		memcpy(origin->grh, &ip, sizeof(ip));
	}

	if (weft_rx_cb(skb)->vlan_id <= VLAN_VID_MASK) {
		origin->cqe_flags |= WEFT_CQE_VLAN;
		origin->vlan_id = weft_rx_cb(skb)->vlan_id;
	}
}
