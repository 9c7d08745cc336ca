/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A device as the network sees it: an interface, its addresses and counters. */
#ifndef WEFT_LINK_PORT_H
#define WEFT_LINK_PORT_H

#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <linux/percpu_counter.h>

#include "engine/counters.h"

struct weft_endpoint;

struct weft_port_counters {
	u64 value[WEFT_COUNTERS];
};

/* One GID. IPv4 addresses are mapped into IPv6, here and in all of link/. */
struct weft_address {
	struct list_head node;
	struct in6_addr ip;
	int ifindex;		/* the port's interface, or one above it */
	u16 vlan_id;		/* over VLAN_VID_MASK if there is none */
	struct rcu_head rcu;
};

struct weft_port {
	struct net *net;
	struct net_device *netdev;
	netdevice_tracker netdev_tracker;
	struct list_head node;			/* in its namespace; RCU */
	struct weft_port_counters __percpu *counters;
	u32 mtu;				/* payload bytes; written under RTNL */

	struct weft_endpoint __rcu *gsi;
	struct percpu_counter inbox_bytes;	/* of all its QPs together */

	/* Guards changes to what follows. Readers use RCU. */
	struct mutex lock;
	struct list_head addresses;
	DECLARE_HASHTABLE(members, 6);
	unsigned int member_count;
};

int weft_port_open(struct weft_port *port, struct net *net, struct net_device *netdev);
void weft_port_close(struct weft_port *port);
struct weft_address *weft_port_add_address(struct weft_port *port, const struct in6_addr *ip,
					   const struct net_device *netdev);
void weft_port_remove_address(struct weft_port *port, struct weft_address *address);
const struct weft_address *weft_port_find_address(const struct weft_port *port,
						  const struct in6_addr *ip, int ifindex);
const struct weft_address *weft_port_find_interface(const struct weft_port *port, int ifindex);
u64 weft_port_read_counter(const struct weft_port *port, enum weft_counter counter);

static inline void weft_port_count(const struct weft_port *port, enum weft_counter counter,
				   u64 amount)
{
	this_cpu_add(port->counters->value[counter], amount);
}

#endif /* WEFT_LINK_PORT_H */
