// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Weft writes its own IP headers, because the ICRC covers the IPv4 ID and the
 * stack's helpers choose that only after the packet has been handed over.
 */

#include <net/addrconf.h>
#include <net/inet_ecn.h>
#include <net/ip6_checksum.h>
#include <net/ip6_route.h>
#include <net/route.h>
#include <net/udp.h>
#include <rdma/ib_cache.h>

#include "link/namespace.h"
#include "link/path.h"
#include "link/port.h"

int weft_path_init(struct weft_path *path, const struct rdma_ah_attr *attr,
		   u32 local_qpn, u32 remote_qpn)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	const struct net_device *netdev;
	int ifindex;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
	ifindex = IS_ERR_OR_NULL(netdev) ? 0 : netdev->ifindex;
	rcu_read_unlock();
	if (!ifindex)
		return -ENODEV;

	*path = (struct weft_path) {
		.ifindex = ifindex,
		.flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK,
		.source_port = rdma_get_udp_sport(grh->flow_label, local_qpn, remote_qpn),
		/* Whether marks are invited depends on the peer, not on the program. */
		.traffic_class = grh->traffic_class & ~INET_ECN_MASK,
		.hop_limit = grh->hop_limit ?: IPDEFTTL,
		.local_qpn = local_qpn,
		.remote_qpn = remote_qpn,
		.next_hello = jiffies,
	};
	memcpy(&path->source, &grh->sgid_attr->gid, sizeof(path->source));
	memcpy(&path->dest, &grh->dgid, sizeof(path->dest));

	if (ipv6_addr_v4mapped(&path->source) != ipv6_addr_v4mapped(&path->dest)) {
		pr_warn_ratelimited("GID %pI6c cannot reach %pI6c: one is IPv4 and one IPv6; choose another GID index\n",
				    &path->source, &path->dest);
		return -EINVAL;
	}
	return 0;
}

bool weft_path_is_ipv4(const struct weft_path *path)
{
	return ipv6_addr_v4mapped(&path->dest);
}

void weft_path_addresses(const struct sk_buff *skb, struct in6_addr *source,
			 struct in6_addr *dest)
{
	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, dest);
	} else {
		*source = ipv6_hdr(skb)->saddr;
		*dest = ipv6_hdr(skb)->daddr;
	}
}

/* Whether @skb came from the far end of @path to the near one. */
bool weft_path_delivered(const struct weft_path *path, const struct sk_buff *skb)
{
	struct in6_addr source, dest;

	weft_path_addresses(skb, &source, &dest);
	return weft_path_is_ipv4(path) == (ip_hdr(skb)->version == 4) &&
	       ipv6_addr_equal(&source, &path->dest) && ipv6_addr_equal(&dest, &path->source);
}

/* Leaves the lengths, the checksums and the IPv4 ID at zero. */
void weft_path_headers(const struct weft_path *path, u16 udp_port, struct weft_headers *headers)
{
	u8 traffic_class = path->traffic_class;

	/* Only such a peer is known to answer a congestion mark. */
	if (READ_ONCE(path->selective) && udp_port == WEFT_ROCE_UDP_PORT)
		traffic_class |= INET_ECN_ECT_0;

	memset(headers, 0, sizeof(*headers));
	headers->udp.source = htons(path->source_port);
	headers->udp.dest = htons(udp_port);

	if (weft_path_is_ipv4(path)) {
		headers->ipv4.version = 4;
		headers->ipv4.ihl = sizeof(headers->ipv4) / 4;
		headers->ipv4.tos = traffic_class;
		headers->ipv4.frag_off = htons(IP_DF);
		headers->ipv4.ttl = path->hop_limit;
		headers->ipv4.protocol = IPPROTO_UDP;
		headers->ipv4.saddr = path->source.s6_addr32[3];
		headers->ipv4.daddr = path->dest.s6_addr32[3];
	} else {
		ip6_flow_hdr(&headers->ipv6, traffic_class, htonl(path->flow_label));
		headers->ipv6.nexthdr = IPPROTO_UDP;
		headers->ipv6.hop_limit = path->hop_limit;
		headers->ipv6.saddr = path->source;
		headers->ipv6.daddr = path->dest;
	}
}

/*
 * Packets leave by the interface of their source GID. One of the host's own
 * addresses is reached through loopback, whichever interface has it.
 */
static struct dst_entry *look_up_ipv4(struct net *net, const struct weft_path *path)
{
	struct flowi4 flow = {
		.saddr = path->source.s6_addr32[3],
		.daddr = path->dest.s6_addr32[3],
		.flowi4_proto = IPPROTO_UDP,
		.fl4_sport = htons(path->source_port),
		.fl4_dport = htons(WEFT_ROCE_UDP_PORT),
	};
	struct rtable *table;

	if (inet_addr_type(net, flow.daddr) != RTN_LOCAL)
		flow.flowi4_oif = path->ifindex;
	table = ip_route_output_key(net, &flow);
	return IS_ERR(table) ? NULL : &table->dst;
}

static struct dst_entry *look_up_ipv6(struct net *net, const struct weft_path *path, u32 *cookie)
{
	const struct socket *socket = weft_namespace_of(net)->roce.ipv6;
	struct flowi6 flow = {
		.saddr = path->source,
		.daddr = path->dest,
		.flowi6_proto = IPPROTO_UDP,
		.fl6_sport = htons(path->source_port),
		.fl6_dport = htons(WEFT_ROCE_UDP_PORT),
	};
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6) || !socket)
		return NULL;

	if (rt6_need_strict(&path->dest) || !ipv6_chk_addr(net, &path->dest, NULL, 0))
		flow.flowi6_oif = path->ifindex;
	dst = ip6_dst_lookup_flow(net, socket->sk, &flow, NULL);
	if (IS_ERR(dst))
		return NULL;

	*cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

/* The route for @path, kept in @route for as long as it stays good; or NULL. */
struct dst_entry *weft_route_get(struct weft_route *route, const struct weft_port *port,
				 const struct weft_path *path)
{
	if (route->dst && dst_check(route->dst, route->cookie))
		return route->dst;

	weft_route_forget(route);
	if (weft_path_is_ipv4(path))
		route->dst = look_up_ipv4(port->net, path);
	else
		route->dst = look_up_ipv6(port->net, path, &route->cookie);
	return route->dst;
}

void weft_route_forget(struct weft_route *route)
{
	dst_release(route->dst);
	*route = (struct weft_route) {};
}

/* An empty buffer with room before it for every header that it will get. */
struct sk_buff *weft_route_alloc_skb(const struct weft_route *route, u32 linear_size)
{
	u32 headroom = sizeof(struct weft_headers);
	struct sk_buff *skb;

	if (route->dst)
		headroom += LL_RESERVED_SPACE(READ_ONCE(route->dst->dev)) + route->dst->header_len;

	skb = alloc_skb(headroom + linear_size, GFP_ATOMIC | __GFP_NOWARN);
	if (skb)
		skb_reserve(skb, headroom);
	return skb;
}

static void push_udp(struct sk_buff *skb, const struct weft_headers *headers, bool checksum)
{
	struct udphdr *udp = skb_push(skb, sizeof(*udp));

	skb_reset_transport_header(skb);
	*udp = headers->udp;
	udp->len = htons(skb->len);
	if (!checksum)
		return;

	if (headers->ipv4.version == 4)
		udp->check = ~udp_v4_check(skb->len, headers->ipv4.saddr, headers->ipv4.daddr, 0);
	else
		udp->check = ~udp_v6_check(skb->len, &headers->ipv6.saddr, &headers->ipv6.daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

/* Consumes @skb, which holds a UDP payload. Returns as dev_queue_xmit() does. */
int weft_route_output(const struct weft_route *route, const struct weft_port *port,
		      struct sk_buff *skb, const struct weft_headers *headers, bool checksum)
{
	bool ipv4 = headers->ipv4.version == 4;
	u32 ip_size = ipv4 ? sizeof(headers->ipv4) : sizeof(headers->ipv6);

	push_udp(skb, headers, checksum);
	memcpy(skb_push(skb, ip_size), headers, ip_size);
	skb_reset_network_header(skb);
	skb_dst_set_noref(skb, route->dst);

	if (IS_ENABLED(CONFIG_IPV6) && !ipv4)
		return ip6_local_out(port->net, NULL, skb);
	return ip_local_out(port->net, NULL, skb);
}
