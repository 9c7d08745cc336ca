// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Splits each arriving batch by QP, in the network softirq and under RCU. Nothing about a
 * batch is trusted, not even its segment size, which a VM or a tun user can choose.
 */

#include <net/ip.h>
#include <net/ipv6.h>

#include "link/demux.h"
#include "port/inject.h"
#include "port/multicast.h"
#include "port/namespace.h"
#include "port/receive.h"
#include "sched/endpoint.h"

#define MAX_SEGMENTS	128
/* A multicast packet is processed in the softirq for this many QPs, and in workers for the rest. */
#define SOFTIRQ_MEMBERS	4

/*
 * A VRF replaces skb->dev with itself, but IP's control block still names the ingress
 * interface. Returns false if that interface no longer exists.
 */
bool weft_demux_restore_interface(struct sk_buff *skb)
{
	struct net_device *netdev;
	int ifindex;

	if (likely(!netif_is_l3_master(skb->dev)))
		return true;

	ifindex = ip_hdr(skb)->version == 4 ? IPCB(skb)->iif : IP6CB(skb)->iif;
	netdev = dev_get_by_index_rcu(dev_net(skb->dev), ifindex);
	if (netdev)
		skb->dev = netdev;
	return netdev;
}

/* Drops packets that no QP owns: on the port with their address, or else on the first port. */
void weft_demux_count_stray(const struct net *net, const struct weft_link_ops *link,
			    const struct sk_buff *skb, enum weft_counter counter, u32 packets)
{
	const struct weft_port *port = link->find_port ? link->find_port(net, skb) : NULL;

	if (!port)
		port = list_first_or_null_rcu(weft_namespace_ports(net, link->layer),
					      struct weft_port, node);
	if (port)
		weft_port_drop_for(port, counter, packets, 0,
				   counter == WEFT_COUNT_RX_UNKNOWN_QP ? weft_rx_dest_qpn(skb) : 0);
}

static noinline bool demux_sender_is_cut(const struct weft_endpoint *endpoint,
					 const struct sk_buff *skb)
{
	struct in6_addr source, dest;

	weft_flow_addresses(skb, &source, &dest);
	return weft_port_cuts(endpoint->port, endpoint->qp.qpn, &source, weft_rx_packets_left(skb));
}

static void demux_enqueue(struct weft_endpoint *endpoint, struct sk_buff *skb,
			  enum weft_urgency urgency)
{
	struct weft_task *task = weft_rx_cb(skb)->is_response ? &endpoint->requester :
								&endpoint->responder;
	u32 packets = weft_rx_packets_left(skb);

	if (unlikely(weft_port_injector(endpoint->port)) && demux_sender_is_cut(endpoint, skb)) {
		kfree_skb(skb);
		return;
	}

	weft_port_count(endpoint->port, WEFT_COUNT_RX_PACKETS, packets);
	weft_port_count(endpoint->port, WEFT_COUNT_RX_BYTES, weft_rx_bytes_left(skb));
	if (packets > 1)
		weft_port_count(endpoint->port, WEFT_COUNT_RX_BATCHES, 1);
	weft_task_deliver(task, skb, urgency);
}

/* Consumes @skb. */
void weft_demux_enqueue(struct weft_endpoint *endpoint, struct sk_buff *skb)
{
	demux_enqueue(endpoint, skb,
		      weft_rx_cb(skb)->awaits_more ? WEFT_DELIVER_COALESCED : WEFT_DELIVER_NOW);
}

/* Returns whether any QP of the port is a member of @group. */
bool weft_demux_copy_to_members(struct weft_port *port, struct sk_buff *skb,
				const struct in6_addr *group)
{
	const struct weft_member *member;
	unsigned int members = 0;

	weft_rx_cb(skb)->is_response = false;
	hash_for_each_possible_rcu(port->members, member, node, ipv6_addr_hash(group)) {
		struct sk_buff *copy;

		if (!ipv6_addr_equal(&member->group, group))
			continue;

		copy = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (copy)
			demux_enqueue(member->endpoint, copy,
				      members < SOFTIRQ_MEMBERS ? WEFT_DELIVER_NOW :
								  WEFT_DELIVER_IN_WORKER);
		else
			weft_port_drop(port, WEFT_COUNT_RX_OVERRUN, weft_rx_packets_left(skb));
		members++;
	}
	return members;
}

/* A packet up to the end of its BTH. */
struct head {
	u8 bytes[WEFT_GLOBAL_PREFIX + WEFT_BTH_SIZE];
};

/* Copies the head of the next packet, so that what is checked cannot change. */
static bool demux_copy_head(struct sk_buff *skb, const struct weft_link_ops *link,
			    struct head *head)
{
	struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	u32 size = WEFT_BTH_SIZE;

	if (link->is_framed) {
		if (skb_copy_bits(skb, segments->offset, head->bytes, WEFT_LOCAL_PREFIX))
			return false;
		segments->prefix_size = weft_frame_prefix_size(head->bytes);
		size += segments->prefix_size;
	}

	return size <= segments->segment_size &&
	       !skb_copy_bits(skb, segments->offset, head->bytes, size) &&
	       (!link->is_framed || segments->prefix_size == weft_frame_prefix_size(head->bytes));
}

/*
 * Limits @skb to its leading packets that are for one half of one QP, and returns that QP's
 * number. Packets for QP 1 go one by one, since any of them may be a hello.
 */
static __flatten u32 demux_mark_end(struct sk_buff *skb, const struct head *first)
{
	struct weft_rx_cb *cb = weft_rx_cb(skb);
	u32 prefix_size = cb->segments.prefix_size, end = cb->segments.offset;
	const u8 *bth = first->bytes + prefix_size, *next;
	u32 qpn = weft_wire_dest_qpn(bth);
	struct head buffer;

	cb->is_response = weft_wire_is_response(bth);
	cb->awaits_more = weft_wire_awaits_more(bth);
	while ((next = weft_rx_peek(skb, end += cb->segments.segment_size,
				    prefix_size + WEFT_BTH_SIZE, buffer.bytes))) {
		bth = next + prefix_size;
		if (weft_wire_dest_qpn(bth) != qpn || qpn == WEFT_GSI_QPN ||
		    weft_wire_is_response(bth) != cb->is_response ||
		    (prefix_size && !weft_frame_equal(first->bytes, next)))
			break;
		cb->awaits_more = cb->awaits_more && weft_wire_awaits_more(bth);
	}

	/* A remainder too short for this prefix may be a whole packet with a shorter prefix. */
	cb->segments.end = next || prefix_size ? min(end, skb->len) : skb->len;
	return qpn;
}

/* GRO merges by UDP port and size alone, so one batch can hold packets for several QPs. */
static void demux_split_by_qp(const struct net *net, const struct weft_link_ops *link,
			      struct sk_buff *skb)
{
	struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	struct head head;

	for (; demux_copy_head(skb, link, &head); segments->offset = segments->end) {
		u32 qpn = demux_mark_end(skb, &head);
		struct sk_buff *clone;

		if (segments->end == skb->len) {
			link->deliver(net, skb, qpn, head.bytes);
			return;
		}

		clone = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (clone)
			link->deliver(net, clone, qpn, head.bytes);
		else
			weft_demux_count_stray(net, link, skb, WEFT_COUNT_RX_OVERRUN,
					       weft_rx_packets_left(skb));
	}

	segments->end = skb->len;
	weft_demux_count_stray(net, link, skb, WEFT_COUNT_RX_MALFORMED, weft_rx_packets_left(skb));
	kfree_skb(skb);
}

/* RoCE v2 allows neither IPv4 options nor IPv6 extension headers, and Weft sends none. */
static bool demux_prepare_skb(struct sk_buff *skb, u32 max_segment)
{
	bool ipv4 = ip_hdr(skb)->version == 4;
	u32 size;

	if (skb_network_header_len(skb) != (ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)))
		return false;

	__skb_pull(skb, sizeof(struct udphdr));
	size = skb_is_gso(skb) ? min_t(u32, skb_shinfo(skb)->gso_size, skb->len) : skb->len;
	if (size < WEFT_MIN_SEGMENT || size > max_segment || skb->len > size * MAX_SEGMENTS)
		return false;

	*weft_rx_cb(skb) = (struct weft_rx_cb) {
		.segments = {
			.end = skb->len,
			.segment_size = size,
			.first_id = ipv4 ? ntohs(ip_hdr(skb)->id) : 0,
		},
	};

	/* The skb may wait in an inbox, and must not pin a route or a socket meanwhile. */
	skb_dst_drop(skb);
	skb_orphan(skb);
	return true;
}

/* Consumes @skb, which a link's UDP socket has received. */
void weft_demux_batch(const struct net *net, const struct weft_link_ops *link, struct sk_buff *skb)
{
	u32 max_segment = link->is_framed ? WEFT_MAX_FRAMED_SEGMENT : WEFT_MAX_SEGMENT;

	if (weft_demux_restore_interface(skb) && demux_prepare_skb(skb, max_segment)) {
		demux_split_by_qp(net, link, skb);
	} else {
		weft_demux_count_stray(net, link, skb, WEFT_COUNT_RX_MALFORMED, 1);
		kfree_skb(skb);
	}
}
