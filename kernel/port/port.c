// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Opens and closes a port, and keeps its addresses, P_Keys and counters. */

#include <linux/if_macvlan.h>
#include <linux/if_vlan.h>
#include <net/ipv6.h>

#include "core/wire/headers.h"
#include "port/inject.h"
#include "port/namespace.h"
#include "port/port.h"
#include "port/tap.h"

/* The caller has set port->link, and called the link's prepare_port(). */
int weft_port_open(struct weft_port *port, struct net *net, struct net_device *netdev)
{
	int err;

	port->pkeys[0] = WEFT_DEFAULT_PKEY;
	port->net = net;
	port->netdev = netdev;
	port->shortcut = true;
	port->mpa_crc = true;
	port->mpa_peer_to_peer = true;
	port->mpa_revision = 2;
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->addresses);
	hash_init(port->members);

	port->counters = alloc_percpu(struct weft_port_counters);
	if (!port->counters)
		return -ENOMEM;
	err = percpu_counter_init(&port->inbox_bytes, 0, GFP_KERNEL);
	if (err)
		goto free_counters;
	err = weft_port_open_journal(port);
	if (err)
		goto free_inbox_bytes;
	err = weft_port_open_injector(port);
	if (err)
		goto close_journal;
	err = weft_namespace_add_port(port);
	if (err)
		goto close_injector;

	netdev_hold(netdev, &port->netdev_tracker, GFP_KERNEL);
	return 0;

close_injector:
	weft_port_close_injector(port);
close_journal:
	weft_port_close_journal(port);
free_inbox_bytes:
	percpu_counter_destroy(&port->inbox_bytes);
free_counters:
	free_percpu(port->counters);
	return err;
}

/* The port's QPs and addresses are gone, but RCU readers may still see them. */
void weft_port_close(struct weft_port *port)
{
	weft_namespace_remove_port(port);
	weft_tap_remove(port);

	WARN_ON(!list_empty(&port->addresses) || port->member_count);
	WARN_ON(percpu_counter_sum(&port->inbox_bytes));
	netdev_put(port->netdev, &port->netdev_tracker);
	weft_port_close_injector(port);
	weft_port_close_journal(port);
	percpu_counter_destroy(&port->inbox_bytes);
	free_percpu(port->counters);
	mutex_destroy(&port->lock);
}

struct weft_address *weft_port_add_address(struct weft_port *port, const struct in6_addr *ip,
					   const struct net_device *netdev)
{
	struct weft_address *address = kzalloc(sizeof(*address), GFP_KERNEL);

	if (!address)
		return NULL;

	address->ip = *ip;
	address->ifindex = netdev->ifindex;
	address->vlan_id = is_vlan_dev(netdev) ? vlan_dev_vlan_id(netdev) : U16_MAX;

	mutex_lock(&port->lock);
	list_add_tail_rcu(&address->node, &port->addresses);
	mutex_unlock(&port->lock);
	return address;
}

void weft_port_remove_address(struct weft_port *port, struct weft_address *address)
{
	mutex_lock(&port->lock);
	list_del_rcu(&address->node);
	mutex_unlock(&port->lock);
	kfree_rcu(address, rcu);
}

/* Interfaces can share a link-local address, so the one on @ifindex wins. */
const struct weft_address *weft_port_find_address(const struct weft_port *port,
						  const struct in6_addr *ip, int ifindex)
{
	const struct weft_address *address, *found = NULL;

	list_for_each_entry_rcu(address, &port->addresses, node) {
		if (!ipv6_addr_equal(&address->ip, ip))
			continue;
		if (address->ifindex == ifindex)
			return address;
		found = address;
	}
	return found;
}

/* Returns any of the port's addresses on @ifindex, or NULL. */
const struct weft_address *weft_port_find_interface(const struct weft_port *port, int ifindex)
{
	const struct weft_address *address;

	list_for_each_entry_rcu(address, &port->addresses, node)
		if (address->ifindex == ifindex)
			return address;
	return NULL;
}

/*
 * Whether @netdev is the port's interface, or one above it. An upper interface in another
 * namespace needs a device of its own, and a VRF is excluded because it leads to other
 * interfaces too.
 */
bool weft_port_covers(const struct weft_port *port, struct net_device *netdev)
{
	bool covers;

	rcu_read_lock();
	covers = net_eq(dev_net(netdev), port->net) &&
		 (netdev == port->netdev || (!netif_is_l3_master(netdev) &&
					     netdev_has_upper_dev_all_rcu(port->netdev, netdev)));
	rcu_read_unlock();
	return covers;
}

static const struct net_device *port_lower_netdev(const struct net_device *netdev)
{
	return netif_is_macvlan(netdev) ? macvlan_dev_real_dev(netdev) : netdev;
}

/* A macvlan and its parent are on one network, and each answers ARP for the other's addresses. */
static bool port_shares_lower_netdev(const struct net_device *netdev, int ifindex)
{
	const struct net_device *other = dev_get_by_index_rcu(dev_net(netdev), ifindex);

	return other && port_lower_netdev(other) == port_lower_netdev(netdev);
}

/*
 * Linux accepts a packet for any of its addresses on any interface. A port accepts one only
 * on @ifindex, which has the address, or from this host, which means by loopback or a VRF.
 * Under RCU. Counts the @packets that it refuses.
 */
bool weft_port_check_ingress(struct weft_port *port, const struct sk_buff *skb, int ifindex,
			     u32 packets)
{
	const struct net_device *netdev = skb->dev;

	if (likely(netdev->ifindex == ifindex) || netdev->flags & IFF_LOOPBACK ||
	    netif_is_l3_master(netdev) || READ_ONCE(port->any_interface) ||
	    port_shares_lower_netdev(netdev, ifindex))
		return true;

	weft_port_drop(port, WEFT_COUNT_RX_WRONG_INTERFACE, packets);
	if (!atomic_xchg(&port->has_warned, 1))
		pr_warn("the device on %s drops its packets that arrive by %s; if the network is meant to send them there, turn on any_interface\n",
			port->netdev->name, netdev->name);
	return false;
}

/* The index of a P_Key that matches @pkey, preferring a full member's; or -1. */
int weft_port_find_pkey(const struct weft_port *port, u16 pkey)
{
	int index, found = -1;

	for (index = 0; index < port->link->pkeys; index++) {
		u16 own = weft_port_pkey(port, index);

		if (!weft_pkeys_match(own, pkey))
			continue;
		if (own & WEFT_PKEY_FULL_MEMBER)
			return index;
		found = index;
	}
	return found;
}

u64 weft_port_read_counter(const struct weft_port *port, enum weft_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(port->counters, cpu)->value[counter]);
	return sum;
}
