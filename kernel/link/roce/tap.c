// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* This goes by IP addresses alone, so that a capture also shows what is then dropped. */

#include "link/demux.h"
#include "link/roce/tap.h"
#include "port/namespace.h"

static bool roce_port_is_addressed(const struct weft_port *port, const struct in6_addr *dest,
				   int ifindex)
{
	if (ipv6_addr_v4mapped(dest) ? ipv4_is_multicast(dest->s6_addr32[3]) :
				       ipv6_addr_is_multicast(dest))
		return weft_port_find_interface(port, ifindex);
	return weft_port_find_address(port, dest, ifindex);
}

/* Under RCU. @skb begins with its UDP header. A port's own packets were tapped as they left. */
void weft_roce_tap_datagram(const struct net *net, struct sk_buff *skb)
{
	const struct weft_port *port;
	struct in6_addr source, dest;

	weft_demux_restore_interface(skb);
	weft_flow_addresses(skb, &source, &dest);
	list_for_each_entry_rcu(port, weft_namespace_ports(net, WEFT_ROCE), node)
		if (weft_port_is_tapped(port) && !weft_port_find_address(port, &source, 0) &&
		    roce_port_is_addressed(port, &dest, skb->dev->ifindex))
			weft_tap_received(port, skb, sizeof(struct udphdr),
					  skb->len - sizeof(struct udphdr));
}
