// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Runs during a visit, with bottom halves off and under RCU. A packet that
 * cannot be sent is counted and dropped: to the engine it is lost on the way.
 */

#include <linux/module.h>
#include <linux/sizes.h>
#include <net/dst.h>
#include <net/sock.h>

#include "crc/section.h"
#include "engine/host.h"
#include "link/greeting.h"
#include "link/namespace.h"
#include "link/pages.h"
#include "link/port.h"
#include "link/transmit.h"

/* A packet up to this size lies beside its headers. */
#define LINEAR_LIMIT	256
/* More than one unanswered neighbour holds, and less than a queue discipline. */
#define METER_LIMIT	SZ_512K

static bool force_batching;
module_param(force_batching, bool, 0644);
MODULE_PARM_DESC(force_batching, "Send batches, which have UDP checksums, to peers other than Weft");

/*
 * With no ACKs to pace it, a sender would overrun its own interface, so it gets
 * a socket just to charge its packets to. That lives in the first namespace,
 * because queued packets can keep it for longer than any other exists.
 */
int weft_sender_init(struct weft_sender *sender, bool metered)
{
	sender->next_ip_id = get_random_u16();
	return metered ? weft_unbound_socket(&init_net, AF_INET, &sender->meter) : 0;
}

void weft_sender_destroy(struct weft_sender *sender)
{
	weft_route_forget(&sender->route);
	if (sender->meter)
		sock_release(sender->meter);
}

static bool fits_route(const struct weft_tx *tx)
{
	u32 size = tx->envelope.ip_size + WEFT_UDP_HEADER_SIZE + tx->batch.segment_size;
	const struct dst_entry *dst = tx->sender->route.dst;
	u32 mtu;

	if (!dst) {
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_ROUTE, tx->batch.packets);
		return false;
	}

	mtu = dst_mtu(dst);
	if (size <= mtu)
		return true;

	weft_port_count(tx->port, WEFT_COUNT_TX_TOO_BIG, tx->batch.packets);
	net_warn_ratelimited("a packet of %u bytes exceeds the MTU of %u towards %pI6c; lower the QP's path MTU\n",
			     size, mtu, &tx->path->dest);
	return false;
}

/*
 * Other RoCE devices expect no UDP checksum. Segmentation always writes one,
 * and a lone packet without one would overtake those that GRO is holding, so a
 * peer that gets batches gets checksums throughout.
 */
static void send_batch(struct weft_tx *tx, struct sk_buff *skb)
{
	const struct weft_sender *sender = tx->sender;
	const struct weft_batch *batch = &tx->batch;

	if (weft_path_is_ipv4(tx->path))
		tx->headers.ipv4.id = htons(batch->first_id);
	if (batch->packets > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = batch->segment_size;
		skb_shinfo(skb)->gso_segs = batch->packets;
		weft_port_count(tx->port, WEFT_COUNT_TX_BATCHES, 1);
	}
	if (sender->meter)
		skb_set_owner_w(skb, sender->meter->sk);

	weft_port_count(tx->port, WEFT_COUNT_TX_PACKETS, batch->packets);
	weft_port_count(tx->port, WEFT_COUNT_TX_BYTES, batch->bytes);
	if (weft_route_output(&sender->route, tx->port, skb, &tx->headers, tx->batching)) {
		weft_port_count(tx->port, WEFT_COUNT_TX_DROPPED, batch->packets);
		tx->congested = true;
	}
}

static void flush(struct weft_tx *tx)
{
	struct sk_buff *skb = tx->skb;

	/* IPsec, netfilter and drivers use the FPU too. */
	weft_crc_section_end();
	if (!skb)
		return;

	tx->skb = NULL;
	if (tx->batch.packets && fits_route(tx))
		send_batch(tx, skb);
	else
		kfree_skb(skb);
	weft_batch_restart(&tx->batch);
}

static bool open_batch(struct weft_tx *tx, u32 size)
{
	struct weft_sender *sender = tx->sender;
	const struct dst_entry *dst;

	if (tx->congested || (sender->meter && sk_wmem_alloc_get(sender->meter->sk) > METER_LIMIT))
		return false;

	/* This may send a hello. */
	weft_crc_section_end();
	weft_greeting_offer(tx->port, tx->path);
	dst = weft_route_get(&sender->route, tx->port, tx->path);
	tx->skb = weft_route_alloc_skb(&sender->route, size <= LINEAR_LIMIT ? size : 0);
	if (!tx->skb) {
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_MEMORY, 1);
		return false;
	}

	/* IPsec cannot segment UDP. */
	tx->batching = (READ_ONCE(tx->path->peer_is_weft) || READ_ONCE(force_batching)) &&
		       dst && !dst_xfrm(dst);
	weft_path_headers(tx->path, WEFT_ROCE_UDP_PORT, &tx->headers);
	weft_envelope_init(&tx->envelope, &tx->headers, &tx->headers.udp);
	return true;
}

static bool can_append(const struct weft_tx *tx, u32 size)
{
	return tx->batching && weft_batch_fits(&tx->batch, size) &&
	       skb_shinfo(tx->skb)->nr_frags < MAX_SKB_FRAGS;
}

u8 *weft_host_reserve(struct weft_tx *tx, u32 length)
{
	u32 size = length + WEFT_ICRC_SIZE;
	u8 *segment;

	if (tx->skb && !can_append(tx, size))
		flush(tx);
	if (!tx->skb && !open_batch(tx, size))
		return NULL;

	tx->reserved_linear = size <= skb_tailroom(tx->skb);
	segment = tx->reserved_linear ? skb_tail_pointer(tx->skb) : weft_pages_reserve(size);
	if (!segment)
		weft_port_count(tx->port, WEFT_COUNT_TX_NO_MEMORY, 1);
	weft_batch_begin(&tx->batch, segment, size);
	return segment;
}

void weft_host_fill(struct weft_tx *tx, u8 *to, const u8 *from, u32 length)
{
	weft_batch_fill(&tx->batch, &tx->envelope, to, from, length);
}

void weft_host_commit(struct weft_tx *tx)
{
	weft_batch_add(&tx->batch, &tx->envelope);
	if (tx->reserved_linear)
		skb_put(tx->skb, tx->batch.size);
	else
		weft_pages_commit(tx->skb, tx->batch.size);
}

/*
 * @tx is zeroed, or has served another visit. @path is a connected QP's, or
 * NULL; whoever changes it forgets the route.
 */
void weft_tx_begin(struct weft_tx *tx, struct weft_sender *sender, struct weft_port *port,
		   struct weft_path *path)
{
	tx->sender = sender;
	tx->port = port;
	tx->path = path;
	tx->congested = false;
	tx->batch.first_id = sender->next_ip_id;
}

/* For datagrams. A route lasts one visit, as the address handle may not outlive it. */
void weft_tx_aim(struct weft_tx *tx, struct weft_path *path)
{
	if (tx->path == path)
		return;

	flush(tx);
	weft_route_forget(&tx->sender->route);
	tx->path = path;
}

/* Every visit ends here, and so does its FPU section, even if it only received. */
void weft_tx_end(struct weft_tx *tx)
{
	flush(tx);
	tx->sender->next_ip_id = tx->batch.first_id;
}
