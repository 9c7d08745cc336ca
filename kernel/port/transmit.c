// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Builds batches and sends them, during a visit, with bottom halves off and under RCU. A
 * packet that cannot be sent is counted and dropped, and the core treats it as lost in the
 * network.
 */

#include <linux/sizes.h>
#include <net/dst.h>
#include <net/sock.h>

#include "crc/section.h"
#include "port/inject.h"
#include "port/namespace.h"
#include "port/pages.h"
#include "port/port.h"
#include "port/tap.h"
#include "port/trace.h"
#include "port/transmit.h"

/* A packet up to this size goes in the skb's linear part. */
#define LINEAR_LIMIT	256
/* More than the queue of one unresolved neighbour holds, and less than a qdisc does. */
#define WMEM_LIMIT	SZ_512K

/*
 * With no ACKs to pace it, a sender would overrun its own interface, so it gets a socket
 * whose only use is to count its queued bytes. The socket is in the initial namespace,
 * because queued packets can keep it alive after any other namespace has gone.
 */
int weft_sender_init(struct weft_sender *sender, bool limits_wmem)
{
	sender->next_ip_id = get_random_u16();
	return limits_wmem ? weft_unbound_socket(&init_net, AF_INET, &sender->wmem_socket) : 0;
}

void weft_sender_destroy(struct weft_sender *sender)
{
	weft_route_forget(&sender->route);
	if (sender->wmem_socket)
		sock_release(sender->wmem_socket);
}

/*
 * An InfiniBand port's MTU is 4096 on any network, so its long datagrams go in fragments.
 * A RoCE port's MTU is that of its interface, which a later hop may not have.
 */
static bool tx_may_fragment(const struct weft_tx *tx, const struct dst_entry *dst, u32 ip_size)
{
	if (tx->port->link->is_framed)
		return tx->sender->sends_datagrams;
	return tx->may_fragment && ip_size <= READ_ONCE(READ_ONCE(dst->dev)->mtu);
}

static u32 tx_ip_size(const struct weft_flow *flow, u32 segment_size)
{
	return (weft_flow_is_ipv4(flow) ? WEFT_IPV4_HEADER_SIZE : WEFT_IPV6_HEADER_SIZE) +
	       WEFT_UDP_HEADER_SIZE + segment_size;
}

static void tx_drop_batch(const struct weft_tx *tx, enum weft_counter counter)
{
	weft_port_drop_for(tx->port, counter, tx->batch.packets, tx->sender->qpn, 0);
}

static bool tx_fits_route(const struct weft_tx *tx, struct sk_buff *skb,
			  const struct dst_entry *dst, const struct weft_flow *flow)
{
	u32 size = tx_ip_size(flow, tx->batch.segment_size), mtu;

	if (!dst) {
		tx_drop_batch(tx, WEFT_COUNT_TX_NO_ROUTE);
		return false;
	}

	mtu = dst_mtu(dst);
	if (size <= mtu)
		return true;
	if (tx_may_fragment(tx, dst, size) && tx->batch.packets == 1) {
		weft_port_count(tx->port, WEFT_COUNT_TX_FRAGMENTED, 1);
		skb->ignore_df = true;
		return true;
	}

	tx_drop_batch(tx, WEFT_COUNT_TX_TOO_BIG);
	net_warn_ratelimited("a packet of %u bytes exceeds the MTU of %u towards %pI6c; lower the QP's path MTU, or with rdma_cm give both hosts' interfaces an MTU of %u\n",
			     size, mtu, &flow->dest, mtu);
	return false;
}

/*
 * Other RoCE devices expect no UDP checksum. But GSO always writes one, and a single packet
 * without one would overtake those that GRO is holding. So a peer that gets batches gets a
 * checksum on every packet, and so does one that gets fragments.
 */
static void tx_output(struct weft_tx *tx, struct sk_buff *skb, const struct weft_route *route,
		      struct weft_headers *headers)
{
	if (headers->ipv4.version == 4)
		headers->ipv4.id = htons(tx->batch.first_id);
	if (tx->sender->wmem_socket)
		skb_set_owner_w(skb, tx->sender->wmem_socket->sk);
#ifdef CONFIG_XPS
	/* Otherwise the queue would follow whichever CPU sends, and packets would overtake. */
	skb->sender_cpu = tx->sender->xps_cpu + 1;
#endif

	if (weft_route_output(route, tx->port, skb, headers,
			      tx->batching || tx->may_fragment || tx->port->link->is_framed)) {
		tx_drop_batch(tx, WEFT_COUNT_TX_DROPPED);
		tx->congested = true;
	}
}

/* Sends a copy of the open batch, which is one packet, on another flow. */
void weft_tx_send_copy(struct weft_tx *tx, struct sk_buff *skb, const struct weft_flow *flow)
{
	struct weft_route route = {};
	struct weft_headers headers;
	struct sk_buff *copy;

	if (weft_port_cuts(tx->port, tx->sender->qpn, &flow->dest, 1))
		return;

	weft_route_get(&route, tx->port, flow);
	copy = __pskb_copy(skb, weft_route_headroom(&route), GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_MEMORY, 1);
	} else if (tx_fits_route(tx, copy, route.dst, flow)) {
		weft_flow_headers(flow, false, &headers);
		tx_output(tx, copy, &route, &headers);
	} else {
		kfree_skb(copy);
	}
	weft_route_forget(&route);
}

/* Sends the open batch on its flow. Returns whether it has consumed @skb. */
bool weft_tx_send_batch(struct weft_tx *tx, struct sk_buff *skb)
{
	const struct weft_route *route = &tx->sender->route;
	const struct weft_batch *batch = &tx->batch;

	if (weft_port_is_tapped(tx->port))
		weft_tap_sent(tx->port, skb, &tx->headers, batch->first_id, batch->segment_size);
	if (weft_port_cuts(tx->port, tx->sender->qpn, &tx->flow->dest, batch->packets) ||
	    !tx_fits_route(tx, skb, route->dst, tx->flow))
		return false;

	if (batch->packets > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->segment_size;
		skb_shinfo(skb)->gso_segs = batch->packets;
		weft_port_count(tx->port, WEFT_COUNT_TX_BATCHES, 1);
	}
	weft_port_count(tx->port, WEFT_COUNT_TX_PACKETS, batch->packets);
	weft_port_count(tx->port, WEFT_COUNT_TX_BYTES, batch->bytes);
	tx->sender->bytes_sent += batch->bytes;

	tx_output(tx, skb, route, &tx->headers);
	return true;
}

static void tx_flush(struct weft_tx *tx)
{
	struct sk_buff *skb = tx->skb;

	/* IPsec, netfilter and drivers use the FPU too. */
	weft_crc_section_end();
	if (!skb)
		return;

	tx->skb = NULL;
	if (!tx->batch.packets || !tx->port->link->send_batch(tx, skb))
		kfree_skb(skb);
	weft_batch_restart(&tx->batch);
}

/* For a link's address_batch(), once it has chosen a flow. */
void weft_tx_build_headers(struct weft_tx *tx)
{
	/* Only a peer that does SACK is known to answer a congestion mark. */
	weft_flow_headers(tx->flow, READ_ONCE(tx->path->has_sack), &tx->headers);
}

/* IPsec cannot segment UDP, and segments cannot be fragmented. */
static bool tx_route_takes_batches(const struct weft_tx *tx, const struct dst_entry *dst, u32 size)
{
	size = tx_ip_size(tx->flow, size);
	return !dst_xfrm(dst) && !(tx_may_fragment(tx, dst, size) && size > dst_mtu(dst));
}

static bool tx_open_batch(struct weft_tx *tx, u32 size)
{
	struct weft_sender *sender = tx->sender;
	const struct dst_entry *dst;

	if (tx->congested ||
	    (sender->wmem_socket && sk_wmem_alloc_get(sender->wmem_socket->sk) > WMEM_LIMIT))
		return false;

	/* address_batch() may send a hello. */
	weft_crc_section_end();
	tx->port->link->address_batch(tx);
	tx->batch.overhead = weft_frame_overhead(tx->prefix_size);
	dst = tx->flow ? weft_route_get(&sender->route, tx->port, tx->flow) : NULL;
	size += tx->batch.overhead;
	if (!dst || !tx_route_takes_batches(tx, dst, size))
		tx->batching = false;
	/* A Weft receiver also tries this ID, so the packet survives a path that rewrites it. */
	if (!tx->batching)
		tx->batch.first_id = 0;

	tx->skb = weft_route_alloc_skb(&sender->route, size <= LINEAR_LIMIT ? size : 0);
	if (!tx->skb)
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_MEMORY, 1);
	return tx->skb;
}

static bool tx_can_append(const struct weft_tx *tx, u32 size)
{
	return tx->batching && weft_batch_fits(&tx->batch, size) &&
	       skb_shinfo(tx->skb)->nr_frags < MAX_SKB_FRAGS;
}

u8 *weft_tx_reserve(struct weft_tx *tx, u32 length)
{
	u32 size = length + WEFT_ICRC_SIZE, room;
	u8 *segment;

	if (tx->skb && !tx_can_append(tx, size))
		tx_flush(tx);
	if (!tx->skb && !tx_open_batch(tx, size))
		return NULL;

	room = size + tx->batch.overhead;
	tx->reserved_linear = room <= skb_tailroom(tx->skb);
	segment = tx->reserved_linear ? skb_tail_pointer(tx->skb) : weft_pages_reserve(room);
	if (!segment) {
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_MEMORY, 1);
		return NULL;
	}

	if (tx->prefix_size)
		weft_frame_wrap(segment, tx->prefix, size);
	weft_batch_begin(&tx->batch, segment + tx->prefix_size, size);
	return tx->batch.segment;
}

void weft_tx_commit(struct weft_tx *tx)
{
	u32 size = tx->batch.size + tx->batch.overhead;

	if (tx->sender->sends_smps)
		tx->port->link->note_smp(tx);
	trace_weft_send(tx->batch.segment, tx->batch.size);
	weft_batch_add(&tx->batch, &tx->pseudo);
	if (tx->reserved_linear)
		skb_put(tx->skb, size);
	else
		weft_pages_commit(tx->skb, size);
}

/*
 * @tx is zeroed, or was used by an earlier visit. @path is a connected QP's, or NULL.
 * Whoever changes a QP's path must call weft_route_forget().
 */
void weft_tx_begin(struct weft_tx *tx, struct weft_sender *sender, struct weft_port *port,
		   struct weft_path *path)
{
	tx->sender = sender;
	tx->port = port;
	tx->path = path;
	tx->congested = false;
	tx->may_fragment = false;
	tx->batch.has_fixed_id = false;
	tx->copies_made = 0;
	tx->batch.first_id = sender->next_ip_id;
}

/* For datagrams. A route is kept for one visit only, since the address handle may then be freed. */
void weft_tx_set_path(struct weft_tx *tx, struct weft_path *path)
{
	if (tx->path == path)
		return;

	tx_flush(tx);
	weft_route_forget(&tx->sender->route);
	tx->path = path;
}

/* Every visit ends here, even one that only received, because its FPU section must end. */
void weft_tx_end(struct weft_tx *tx)
{
	tx_flush(tx);
	tx->sender->next_ip_id = tx->batch.first_id;
}
