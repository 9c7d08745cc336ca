// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sorting runs in the network softirq, under RCU. Nothing about a batch is
 * trusted, not even its segment size, which a guest or a tun user can choose.
 */

#include <linux/if_vlan.h>
#include <net/inet_ecn.h>
#include <net/ip.h>

#include "engine/batch.h"
#include "link/multicast.h"
#include "link/namespace.h"
#include "link/path.h"
#include "link/port.h"
#include "link/receive.h"
#include "sched/endpoint.h"

#define MAX_SEGMENTS	128
/* The rest of a large group is left to the workers. */
#define MEMBERS_AT_ONCE	4

/* A buffer's share of a batch. Its data pointer is at the UDP payload. */
struct weft_rx_cb {
	struct weft_segments segments;
	u16 vlan_id;
	bool is_response;
	bool awaits_more;	/* no packet in it ends a message or asks for an ACK */
	u32 reader;		/* one more than the CPU that last read from it */
};

/* For the rare packet that lies across two fragments. */
struct weft_bounce {
	u8 bytes[WEFT_MAX_SEGMENT];
};

static struct weft_bounce __percpu *bounce_buffers;

static DEFINE_PER_CPU(struct weft_envelope, last_envelope);
static DEFINE_PER_CPU(const struct sk_buff *, last_read);

static struct weft_rx_cb *cb(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct weft_rx_cb) > sizeof(skb->cb));
	return (struct weft_rx_cb *)skb->cb;
}

u32 weft_rx_bytes_left(const struct sk_buff *skb)
{
	return cb(skb)->segments.end - cb(skb)->segments.offset;
}

u32 weft_rx_packets_left(const struct sk_buff *skb)
{
	return DIV_ROUND_UP(weft_rx_bytes_left(skb), cb(skb)->segments.segment_size);
}

/* NULL unless the bytes lie within one piece of @skb. */
static __always_inline const u8 *contiguous(const struct sk_buff *skb, u32 offset, u32 size)
{
	int i;

	if (offset < skb_headlen(skb))
		return offset + size <= skb_headlen(skb) ? skb->data + offset : NULL;
	offset -= skb_headlen(skb);

	for (i = 0; i < skb_shinfo(skb)->nr_frags; i++) {
		const skb_frag_t *fragment = &skb_shinfo(skb)->frags[i];
		const u8 *bytes = skb_frag_address_safe(fragment);
		u32 length = skb_frag_size(fragment);

		if (offset < length)
			return bytes && offset + size <= length ? bytes + offset : NULL;
		offset -= length;
	}
	return NULL;
}

/* The same, but also on the list where GRO chains what does not fit in fragments. */
static const u8 *in_place(const struct sk_buff *skb, u32 offset, u32 size)
{
	if (skb_has_frag_list(skb) && offset >= skb_pagelen(skb)) {
		offset -= skb_pagelen(skb);
		for (skb = skb_shinfo(skb)->frag_list; offset >= skb->len; skb = skb->next)
			offset -= skb->len;
	}
	return contiguous(skb, offset, size);
}

/* Good until this CPU next reads a packet. */
static const u8 *map_segment(const struct sk_buff *skb, u32 offset, u32 size)
{
	const u8 *bytes = in_place(skb, offset, size);
	u8 *bounce;

	if (bytes)
		return bytes;

	bounce = this_cpu_ptr(bounce_buffers)->bytes;
	return skb_copy_bits(skb, offset, bounce, size) ? NULL : bounce;
}

/* Built once for a run of packets. The address alone could be a freed buffer's. */
static struct weft_envelope *envelope_of(const struct sk_buff *skb)
{
	struct weft_envelope *envelope = this_cpu_ptr(&last_envelope);
	u32 reader = smp_processor_id() + 1;

	if (__this_cpu_read(last_read) != skb || cb(skb)->reader != reader) {
		weft_envelope_init(envelope, skb_network_header(skb), skb_transport_header(skb));
		__this_cpu_write(last_read, skb);
		cb(skb)->reader = reader;
	}
	return envelope;
}

/* In place of a GRH stands the IP header that this one packet had. */
static void describe_origin(const struct sk_buff *skb, u32 size, struct weft_origin *origin)
{
	u16 udp_length = sizeof(struct udphdr) + size;

	memset(origin, 0, sizeof(*origin));
	if (ip_hdr(skb)->version == 4) {
		struct iphdr ip = *ip_hdr(skb);

		ip.tot_len = htons(sizeof(ip) + udp_length);
		ip.id = htons(weft_segments_next_id(&cb(skb)->segments));
		ip_send_check(&ip);
		memcpy(origin->grh + WEFT_GRH_SIZE - sizeof(ip), &ip, sizeof(ip));
		origin->cqe_flags = WEFT_CQE_IPV4;
	} else {
		struct ipv6hdr ip = *ipv6_hdr(skb);

		ip.payload_len = htons(udp_length);
		memcpy(origin->grh, &ip, sizeof(ip));
	}

	if (cb(skb)->vlan_id <= VLAN_VID_MASK) {
		origin->cqe_flags |= WEFT_CQE_VLAN;
		origin->vlan_id = cb(skb)->vlan_id;
	}
}

/* GRO never merges marked packets with unmarked ones. */
static bool is_marked(const struct sk_buff *skb)
{
	return INET_ECN_is_ce(ip_hdr(skb)->version == 4 ? ipv4_get_dsfield(ip_hdr(skb)) :
							  ipv6_get_dsfield(ipv6_hdr(skb)));
}

/*
 * Takes the next packet off @skb, during a visit. Returns false, having counted
 * it, if that one is bad. @origin may be NULL.
 */
bool weft_rx_next(const struct weft_port *port, struct sk_buff *skb, struct weft_packet *packet,
		  struct weft_origin *origin)
{
	struct weft_segments *segments = &cb(skb)->segments;
	u32 size = weft_segments_next_size(segments);
	const u8 *segment = map_segment(skb, segments->offset, size);
	bool intact;

	intact = segment && weft_segments_verify(segments, envelope_of(skb), segment, size);
	if (origin)
		describe_origin(skb, size, origin);
	segments->offset += size;

	if (!intact) {
		weft_port_count(port, WEFT_COUNT_RX_BAD_ICRC, 1);
		return false;
	}

	/* A local sender can still change its pages after the packet was sorted. */
	if (!weft_wire_parse(packet, segment, size - WEFT_ICRC_SIZE) ||
	    !!(packet->traits & WEFT_IS_RESPONSE) != cb(skb)->is_response) {
		weft_port_count(port, WEFT_COUNT_RX_MALFORMED, 1);
		return false;
	}
	packet->congested = is_marked(skb);
	return true;
}

/* Makes the packet just taken off @skb a run of up to @limit, if what follows allows. */
void weft_rx_extend(struct sk_buff *skb, struct weft_packet *run, u32 limit,
		    struct weft_pieces *pieces)
{
	struct weft_segments *segments = &cb(skb)->segments;
	struct weft_envelope *envelope = envelope_of(skb);
	u32 size = WEFT_BTH_SIZE + run->payload_length + WEFT_ICRC_SIZE;

	while (--limit && size == segments->segment_size && size <= weft_rx_bytes_left(skb)) {
		const u8 *segment = in_place(skb, segments->offset, size);

		if (!segment || !weft_segments_extend(segments, envelope, segment, run, pieces))
			break;
	}
}

/* The port with the address that @skb was sent to, preferring its interface's. */
static struct weft_port *addressed_port(const struct net *net, const struct sk_buff *skb)
{
	struct weft_port *port, *found = NULL;
	struct in6_addr source, dest;

	weft_path_addresses(skb, &source, &dest);
	list_for_each_entry_rcu(port, &weft_namespace_of(net)->ports, node) {
		if (!weft_port_find_address(port, &dest, 0))
			continue;
		if (port->netdev == skb->dev)
			return port;
		found = found ?: port;
	}
	return found;
}

/* For packets that no QP owns. Any port will do if none has their address. */
void weft_rx_count_stray(const struct net *net, const struct sk_buff *skb,
			 enum weft_counter counter, u32 packets)
{
	const struct weft_port *port = addressed_port(net, skb);

	if (!port)
		port = list_first_or_null_rcu(&weft_namespace_of(net)->ports,
					      struct weft_port, node);
	if (port)
		weft_port_count(port, counter, packets);
}

static void hand_over(struct weft_endpoint *endpoint, struct sk_buff *skb,
		      enum weft_urgency urgency)
{
	struct weft_runner *runner = cb(skb)->is_response ? &endpoint->requester :
							    &endpoint->responder;
	u32 packets = weft_rx_packets_left(skb);

	weft_port_count(endpoint->port, WEFT_COUNT_RX_PACKETS, packets);
	weft_port_count(endpoint->port, WEFT_COUNT_RX_BYTES, weft_rx_bytes_left(skb));
	if (packets > 1)
		weft_port_count(endpoint->port, WEFT_COUNT_RX_BATCHES, 1);
	weft_runner_deliver(runner, skb, urgency);
}

static bool copy_to_members(struct weft_port *port, struct sk_buff *skb,
			    const struct in6_addr *group)
{
	const struct weft_address *address = weft_port_find_interface(port, skb->dev->ifindex);
	const struct weft_member *member;
	unsigned int members = 0;

	if (!address)
		return false;

	cb(skb)->vlan_id = address->vlan_id;
	hash_for_each_possible_rcu(port->members, member, node, ipv6_addr_hash(group)) {
		struct sk_buff *copy;

		if (!ipv6_addr_equal(&member->group, group))
			continue;

		copy = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (copy)
			hand_over(member->endpoint, copy,
				  members < MEMBERS_AT_ONCE ? WEFT_AT_ONCE : WEFT_IN_A_WORKER);
		else
			weft_port_count(port, WEFT_COUNT_RX_OVERRUN, weft_rx_packets_left(skb));
		members++;
	}
	return members;
}

static void deliver_multicast(const struct net *net, struct sk_buff *skb)
{
	struct in6_addr source, group;
	struct weft_port *port;
	bool wanted = false;

	cb(skb)->is_response = false;
	weft_path_addresses(skb, &source, &group);
	list_for_each_entry_rcu(port, &weft_namespace_of(net)->ports, node)
		wanted |= copy_to_members(port, skb, &group);
	if (!wanted)
		weft_rx_count_stray(net, skb, WEFT_COUNT_RX_UNKNOWN_QP, weft_rx_packets_left(skb));
	consume_skb(skb);
}

static struct weft_endpoint *find_endpoint(const struct net *net, const struct sk_buff *skb,
					   u32 qpn)
{
	const struct weft_port *port;

	if (qpn != 1)
		return weft_endpoint_find(net, qpn);

	port = addressed_port(net, skb);
	return port ? rcu_dereference(port->gsi) : NULL;
}

/* A datagram QP hears any of its port's addresses, a connected one its peer alone. */
static bool admit(const struct weft_endpoint *endpoint, struct sk_buff *skb)
{
	enum weft_counter reason = WEFT_COUNT_RX_WRONG_ADDRESS;

	if (endpoint->qp.service == WEFT_SERVICE_UD) {
		const struct weft_address *address;
		struct in6_addr source, dest;

		weft_path_addresses(skb, &source, &dest);
		address = weft_port_find_address(endpoint->port, &dest, skb->dev->ifindex);
		if (address) {
			cb(skb)->vlan_id = address->vlan_id;
			return true;
		}
	} else {
		const struct weft_path *path = rcu_dereference(endpoint->path);

		if (!path)
			reason = WEFT_COUNT_RX_WRONG_STATE;
		else if (weft_path_delivered(path, skb))
			return true;
	}

	weft_port_count(endpoint->port, reason, weft_rx_packets_left(skb));
	return false;
}

static void deliver(const struct net *net, struct sk_buff *skb, u32 qpn)
{
	struct weft_endpoint *endpoint;

	if (qpn == WEFT_MULTICAST_QPN) {
		deliver_multicast(net, skb);
		return;
	}

	endpoint = find_endpoint(net, skb, qpn);
	if (endpoint && admit(endpoint, skb)) {
		hand_over(endpoint, skb, cb(skb)->awaits_more ? WEFT_WITH_THE_NEXT : WEFT_AT_ONCE);
		return;
	}

	if (!endpoint)
		weft_rx_count_stray(net, skb, WEFT_COUNT_RX_UNKNOWN_QP, weft_rx_packets_left(skb));
	kfree_skb(skb);
}

/* The BTH at @offset, in place or in @buffer; or NULL. */
static const u8 *peek(const struct sk_buff *skb, u32 offset, u8 *buffer)
{
	if (offset + WEFT_BTH_SIZE > skb->len)
		return NULL;
	return in_place(skb, offset, WEFT_BTH_SIZE) ?:
	       skb_header_pointer(skb, offset, WEFT_BTH_SIZE, buffer);
}

/* Ends @skb's share after the packets for one half of a QP. Returns that QP's number. */
static u32 mark_share(struct sk_buff *skb, const u8 *bth, u8 *buffer)
{
	struct weft_segments *segments = &cb(skb)->segments;
	bool is_response = weft_wire_is_response(bth), awaits_more = weft_wire_awaits_more(bth);
	u32 qpn = weft_wire_dest_qpn(bth), end = segments->offset;

	while ((bth = peek(skb, end += segments->segment_size, buffer))) {
		if (weft_wire_dest_qpn(bth) != qpn || weft_wire_is_response(bth) != is_response)
			break;
		awaits_more = awaits_more && weft_wire_awaits_more(bth);
	}

	segments->end = bth ? end : skb->len;
	cb(skb)->is_response = is_response;
	cb(skb)->awaits_more = awaits_more;
	return qpn;
}

/* GRO merges by port and size alone, so one batch can hold shares for several QPs. */
static void split_by_qp(const struct net *net, struct sk_buff *skb)
{
	struct weft_segments *segments = &cb(skb)->segments;
	u8 buffer[WEFT_BTH_SIZE];
	const u8 *bth;

	for (; (bth = peek(skb, segments->offset, buffer)); segments->offset = segments->end) {
		u32 qpn = mark_share(skb, bth, buffer);
		struct sk_buff *share;

		if (segments->end == skb->len) {
			deliver(net, skb, qpn);
			return;
		}

		share = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (share)
			deliver(net, share, qpn);
		else
			weft_rx_count_stray(net, skb, WEFT_COUNT_RX_OVERRUN,
					    weft_rx_packets_left(skb));
	}

	weft_rx_count_stray(net, skb, WEFT_COUNT_RX_MALFORMED, 1);
	kfree_skb(skb);
}

/* RoCE v2 allows neither IPv4 options nor IPv6 extension headers. */
static bool prepare(struct sk_buff *skb)
{
	bool ipv4 = ip_hdr(skb)->version == 4;
	u32 size;

	if (skb_network_header_len(skb) != (ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)))
		return false;

	__skb_pull(skb, sizeof(struct udphdr));
	size = skb_is_gso(skb) ? min_t(u32, skb_shinfo(skb)->gso_size, skb->len) : skb->len;
	if (size < WEFT_MIN_SEGMENT || size > WEFT_MAX_SEGMENT || skb->len > size * MAX_SEGMENTS)
		return false;

	*cb(skb) = (struct weft_rx_cb) {
		.segments = {
			.end = skb->len,
			.segment_size = size,
			.first_id = ipv4 ? ntohs(ip_hdr(skb)->id) : 0,
		},
	};

	/* It may wait in an inbox, where it must hold nothing but memory. */
	skb_dst_drop(skb);
	skb_orphan(skb);
	return true;
}

int weft_rx_from_udp(struct sock *sk, struct sk_buff *skb)
{
	if (prepare(skb)) {
		split_by_qp(sock_net(sk), skb);
	} else {
		weft_rx_count_stray(sock_net(sk), skb, WEFT_COUNT_RX_MALFORMED, 1);
		kfree_skb(skb);
	}
	return 0;
}

int weft_rx_init(void)
{
	bounce_buffers = alloc_percpu(struct weft_bounce);
	return bounce_buffers ? 0 : -ENOMEM;
}

void weft_rx_exit(void)
{
	free_percpu(bounce_buffers);
}
