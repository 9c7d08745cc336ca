// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Verifies and parses received packets. Nothing is trusted, because a local sender can still
 * change its pages after the demux has read them.
 */

#include <net/inet_ecn.h>
#include <net/ip.h>

#include "base/cpu_lock.h"
#include "port/port.h"
#include "port/receive.h"

/* For the rare packet that lies across two fragments. */
struct weft_bounce {
	u8 bytes[WEFT_MAX_FRAMED_SEGMENT];
};

static struct weft_bounce __percpu *bounce_buffers;

static DEFINE_PER_CPU(struct weft_pseudo_header, last_pseudo_header);
static DEFINE_PER_CPU(const struct sk_buff *, last_read);

u32 weft_rx_bytes_left(const struct sk_buff *skb)
{
	return weft_rx_cb(skb)->segments.end - weft_rx_cb(skb)->segments.offset;
}

u32 weft_rx_packets_left(const struct sk_buff *skb)
{
	return DIV_ROUND_UP(weft_rx_bytes_left(skb), weft_rx_cb(skb)->segments.segment_size);
}

/* Returns NULL unless the bytes lie within the linear part or within one fragment. */
static __always_inline const u8 *rx_find_in_frags(const struct sk_buff *skb, u32 offset, u32 size)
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

/* Also searches the frag_list, where GRO chains what does not fit in fragments. */
static const u8 *rx_find_in_place(const struct sk_buff *skb, u32 offset, u32 size)
{
	if (skb_has_frag_list(skb) && offset >= skb_pagelen(skb)) {
		offset -= skb_pagelen(skb);
		for (skb = skb_shinfo(skb)->frag_list; offset >= skb->len; skb = skb->next)
			offset -= skb->len;
	}
	return rx_find_in_frags(skb, offset, size);
}

/* The bytes at @offset, in place or in @buffer; or NULL if @skb is too short. */
const u8 *weft_rx_peek(const struct sk_buff *skb, u32 offset, u32 size, u8 *buffer)
{
	if (offset + size > skb->len)
		return NULL;
	return rx_find_in_place(skb, offset, size) ?: skb_header_pointer(skb, offset, size, buffer);
}

/* For explaining a drop. */
u32 weft_rx_dest_qpn(const struct sk_buff *skb)
{
	const struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	u8 buffer[WEFT_BTH_SIZE];
	const u8 *bth;

	bth = weft_rx_peek(skb, segments->offset + segments->prefix_size, sizeof(buffer), buffer);
	return bth ? weft_wire_dest_qpn(bth) : 0;
}

/* The result is valid until this CPU next reads a packet. */
static const u8 *rx_map_segment(const struct sk_buff *skb, u32 offset, u32 size)
{
	const u8 *bytes = rx_find_in_place(skb, offset, size);
	u8 *bounce;

	if (bytes)
		return bytes;

	bounce = this_cpu_ptr(bounce_buffers)->bytes;
	return skb_copy_bits(skb, offset, bounce, size) ? NULL : bounce;
}

/*
 * Cached for consecutive packets of one skb. A new skb can have a freed one's address, so
 * cb->reader is checked too.
 */
static struct weft_pseudo_header *rx_pseudo_header(const struct sk_buff *skb, const u8 *segment)
{
	struct weft_rx_cb *cb = weft_rx_cb(skb);
	struct weft_pseudo_header *pseudo = this_cpu_ptr(&last_pseudo_header);
	u32 reader = smp_processor_id() + 1;

	if (__this_cpu_read(last_read) == skb && cb->reader == reader)
		return pseudo;

	if (cb->segments.prefix_size)
		weft_pseudo_header_init_ib(pseudo, segment, cb->segments.prefix_size);
	else
		weft_pseudo_header_init_roce(pseudo, skb_network_header(skb),
					     skb_transport_header(skb));
	__this_cpu_write(last_read, skb);
	cb->reader = reader;
	return pseudo;
}

/* GRO never merges packets that have a CE mark with packets that do not. */
static bool rx_has_ce_mark(const struct sk_buff *skb)
{
	return INET_ECN_is_ce(ip_hdr(skb)->version == 4 ? ipv4_get_dsfield(ip_hdr(skb)) :
							  ipv6_get_dsfield(ipv6_hdr(skb)));
}

/*
 * Takes the next packet off @skb, during a visit. If the packet is bad, counts it and
 * returns false. @origin may be NULL.
 */
bool weft_rx_next(const struct weft_port *port, struct sk_buff *skb, struct weft_packet *packet,
		  struct weft_origin *origin)
{
	struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	u32 size = weft_segments_next_size(segments);
	const u8 *segment = rx_map_segment(skb, segments->offset, size);
	bool intact;

	lockdep_assert(weft_cpu_lock_is_held());
	intact = segment && size > segments->prefix_size &&
		 weft_segments_verify(segments, rx_pseudo_header(skb, segment), segment, size);
	if (intact && origin)
		port->link->describe_origin(port, skb, segment, size, origin);
	segments->offset += size;

	if (!intact) {
		weft_port_drop(port, WEFT_COUNT_RX_BAD_ICRC, 1);
		return false;
	}

	if (!weft_segments_parse(segments, packet, segment, size) ||
	    !!(packet->traits & WEFT_IS_RESPONSE) != weft_rx_cb(skb)->is_response) {
		weft_port_drop(port, WEFT_COUNT_RX_MALFORMED, 1);
		return false;
	}
	packet->congested = rx_has_ce_mark(skb);
	return true;
}

/* Extends the packet just taken off @skb into a train of up to @limit packets, if possible. */
void weft_rx_extend(struct sk_buff *skb, struct weft_packet *train, u32 limit,
		    struct weft_iovec *iovec)
{
	struct weft_segments *segments = &weft_rx_cb(skb)->segments;
	struct weft_pseudo_header *pseudo = this_cpu_ptr(&last_pseudo_header);
	u32 length = train->payload_length;

	while (--limit && weft_segments_may_extend(segments, length)) {
		const u8 *segment = rx_find_in_place(skb, segments->offset, segments->segment_size);

		if (!segment || !weft_segments_extend(segments, pseudo, segment, train, iovec))
			break;
	}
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
