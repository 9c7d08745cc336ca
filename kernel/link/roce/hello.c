// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sends and receives hellos. Each end offers one when its QP gets a path, and a few more
 * while it sends and has had no answer. A peer that never answers loses only speed.
 */

#include <net/addrconf.h>

#include "crc/section.h"
#include "link/demux.h"
#include "link/links.h"
#include "link/roce/hello.h"
#include "link/roce/path.h"
#include "link/roce/receive.h"
#include "link/roce/tap.h"
#include "port/namespace.h"
#include "port/path.h"
#include "port/port.h"
#include "port/receive.h"
#include "sched/endpoint.h"

#define MAD_SEGMENT_SIZE	(WEFT_MAD_PACKET_SIZE + WEFT_ICRC_SIZE)

enum hello_form {
	HELLO_BARE,
	HELLO_MAD,
};

static void hello_put_mad(struct sk_buff *skb, const struct weft_hello *hello,
			  const struct weft_headers *headers)
{
	u8 *packet = skb_put(skb, MAD_SEGMENT_SIZE);
	struct weft_pseudo_header pseudo;

	weft_hello_build_mad(hello, packet);
	weft_pseudo_header_init_roce(&pseudo, headers, &headers->udp);
	put_unaligned_le32(weft_icrc(&pseudo, 0, packet, WEFT_MAD_PACKET_SIZE),
			   packet + WEFT_MAD_PACKET_SIZE);
	weft_crc_section_end();
}

static void hello_send(struct weft_port *port, const struct weft_flow *flow,
		       const struct weft_hello *hello, enum hello_form form)
{
	struct weft_route route = {};
	struct weft_headers headers;
	struct sk_buff *skb;

	if (!weft_route_get(&route, port, flow))
		return;

	skb = weft_route_alloc_skb(&route, MAD_SEGMENT_SIZE);
	if (skb) {
		weft_flow_headers(flow, false, &headers);
		if (form == HELLO_MAD)
			hello_put_mad(skb, hello, &headers);
		else
			weft_hello_build(hello, skb_put(skb, WEFT_HELLO_SIZE));
		if (weft_port_is_tapped(port))
			weft_tap_sent(port, skb, &headers, 0, 0);
		weft_route_output(&route, port, skb, &headers, true);
	}
	weft_route_forget(&route);
}

static void hello_send_on_path(struct weft_port *port, const struct weft_path *path,
			       const struct weft_hello *hello, enum hello_form form)
{
	struct weft_flow flow = path->flow;

	/* From another port than the data, so that the peer's GRO never merges the two. */
	flow.source_port ^= 1;
	flow.dest_port = form == HELLO_MAD ? WEFT_ROCE_UDP_PORT : WEFT_HELLO_UDP_PORT;
	hello_send(port, &flow, hello, form);
}

/*
 * A card's QP 1 must have room for the connection manager's MADs. So an offer is a MAD only
 * once the bare form has gone unanswered, and only at a limited rate.
 */
static bool hello_offer_needs_mad(const struct weft_port *port, const struct weft_path *path,
				  u32 sent)
{
	return sent || path->remote_qpn == WEFT_GSI_QPN ||
	       !weft_namespace_of(port->net)->hello.ipv4;
}

static void hello_init_rate(struct ratelimit_state *rate)
{
	ratelimit_state_init(rate, msecs_to_jiffies(WEFT_HELLO_MAD_MS), WEFT_HELLO_MAD_BURST);
	/* Otherwise it would log what it has suppressed. */
	ratelimit_set_flags(rate, RATELIMIT_MSG_ON_RELEASE);
}

void weft_hello_init(struct weft_port *port)
{
	hello_init_rate(&port->offer_rate);
	hello_init_rate(&port->query_rate);
}

/* Sends an offer if one is due. Both halves of a QP may call this at once. */
void weft_hello_offer(struct weft_port *port, struct weft_path *path)
{
	u32 sent = READ_ONCE(path->hellos_sent);
	struct weft_hello offer;
	bool needs_mad;

	lockdep_assert_in_softirq();

	if (READ_ONCE(path->peer_is_weft) || !path->remote_qpn || sent >= WEFT_MAX_OFFERS ||
	    time_before(jiffies, READ_ONCE(path->next_hello)))
		return;

	needs_mad = hello_offer_needs_mad(port, path, sent);
	if ((needs_mad && !__ratelimit(&port->offer_rate)) ||
	    cmpxchg(&path->hellos_sent, sent, sent + 1) != sent)
		return;

	WRITE_ONCE(path->next_hello, jiffies + msecs_to_jiffies(WEFT_FIRST_OFFER_MS << (2 * sent)));
	offer = weft_hello_offer_to(path->local_qpn, path->remote_qpn);
	if (needs_mad)
		hello_send_on_path(port, path, &offer, HELLO_MAD);
	if (weft_namespace_of(port->net)->hello.ipv4)
		hello_send_on_path(port, path, &offer, HELLO_BARE);
}

static void hello_handle(const struct net *net, const struct sk_buff *skb,
			 const struct weft_hello *hello, enum hello_form form)
{
	struct weft_endpoint *endpoint = weft_roce_find_endpoint(net, hello->dest_qpn);
	struct weft_path *path = endpoint ? rcu_dereference(endpoint->path) : NULL;

	/*
	 * The first end's offer usually arrives before this QP has a path. This end offers
	 * later.
	 */
	if (!path)
		return;

	if (!weft_flow_is_reverse(&path->flow, skb) || path->remote_qpn != hello->source_qpn) {
		weft_port_drop(endpoint->port, WEFT_COUNT_RX_BAD_HELLO, 1);
		return;
	}
	if (!weft_port_check_ingress(endpoint->port, skb, path->flow.ifindex, 1))
		return;

	if (endpoint->qp.service == WEFT_SERVICE_RC)
		WRITE_ONCE(path->has_sack, !!(hello->features & WEFT_FEATURE_SACK));
	WRITE_ONCE(path->has_fixed_id, !!(hello->features & WEFT_FEATURE_FIXED_ID));
	if (!xchg(&path->peer_is_weft, true))
		weft_port_count(endpoint->port, WEFT_COUNT_HELLO_PEERS, 1);
	if (hello->type == WEFT_HELLO_OFFER) {
		struct weft_hello answer = weft_hello_answer(hello);

		hello_send_on_path(endpoint->port, path, &answer, form);
	}
}

/* Unlike IPv4, IPv6 lets in a packet that claims to come from this host, or from IPv4. */
static bool hello_source_is_forged(const struct sk_buff *skb)
{
	const struct in6_addr *source = &ipv6_hdr(skb)->saddr;

	if (!IS_ENABLED(CONFIG_IPV6) || ip_hdr(skb)->version == 4)
		return false;
	return ipv6_addr_v4mapped(source) ||
	       (!(skb->dev->flags & IFF_LOOPBACK) &&
		ipv6_chk_addr(dev_net(skb->dev), source, NULL, 0));
}

/*
 * A query that names no QP comes from a plain socket, perhaps behind a NAT. Its answer
 * swaps the ports, which lets it back through.
 */
static void hello_answer_query(const struct net *net, const struct sk_buff *skb,
			       const struct weft_hello *query)
{
	struct weft_port *port = weft_roce_find_port(net, skb);
	struct weft_hello answer = weft_hello_answer(query);
	u16 source_port = ntohs(udp_hdr(skb)->source);
	struct weft_flow flow = {
		.source_port = WEFT_ROCE_UDP_PORT,
		.dest_port = query->source_qpn ? WEFT_ROCE_UDP_PORT : source_port,
		.hop_limit = IPDEFTTL,
	};
	const struct weft_address *address;

	weft_flow_addresses(skb, &flow.dest, &flow.source);
	address = port ? weft_port_find_address(port, &flow.source, skb->dev->ifindex) : NULL;
	if (!address || hello_source_is_forged(skb)) {
		weft_demux_count_stray(net, &weft_roce_link, skb, WEFT_COUNT_RX_WRONG_ADDRESS, 1);
		return;
	}
	if (!weft_port_check_ingress(port, skb, address->ifindex, 1))
		return;
	if (!__ratelimit(&port->query_rate)) {
		weft_port_drop(port, WEFT_COUNT_RX_OVERRUN, 1);
		return;
	}

	flow.ifindex = address->ifindex;
	memcpy(answer.echo.source, &flow.dest, sizeof(answer.echo.source));
	memcpy(answer.echo.dest, &flow.source, sizeof(answer.echo.dest));
	answer.echo.source_port = source_port;
	hello_send(port, &flow, &answer, HELLO_MAD);
}

/* @skb stands for one packet to QP 1. If that is a hello, consumes it and returns true. */
bool weft_hello_receive_mad(const struct net *net, struct sk_buff *skb)
{
	u8 buffer[WEFT_MAD_PACKET_SIZE];
	struct weft_hello hello;

	if (weft_rx_bytes_left(skb) != MAD_SEGMENT_SIZE ||
	    skb_copy_bits(skb, weft_rx_cb(skb)->segments.offset, buffer, sizeof(buffer)) ||
	    !weft_hello_parse_mad(&hello, buffer, sizeof(buffer)))
		return false;

	if (weft_hello_is_query(&hello))
		hello_answer_query(net, skb, &hello);
	else
		hello_handle(net, skb, &hello, HELLO_MAD);
	consume_skb(skb);
	return true;
}

int weft_hello_receive_bare(struct sock *sk, struct sk_buff *skb)
{
	u8 bytes[WEFT_HELLO_SIZE];
	struct weft_hello hello;

	if (weft_any_port_is_tapped())
		weft_roce_tap_datagram(sock_net(sk), skb);
	if (weft_demux_restore_interface(skb) &&
	    !skb_copy_bits(skb, sizeof(struct udphdr), bytes, sizeof(bytes)) &&
	    weft_hello_parse(&hello, bytes, sizeof(bytes)))
		hello_handle(sock_net(sk), skb, &hello, HELLO_BARE);
	else
		weft_demux_count_stray(sock_net(sk), &weft_roce_link, skb,
				       WEFT_COUNT_RX_BAD_HELLO, 1);

	consume_skb(skb);
	return 0;
}
