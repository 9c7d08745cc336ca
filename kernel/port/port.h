/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A device as the network sees it: an interface, its addresses and counters. */
#ifndef WEFT_PORT_PORT_H
#define WEFT_PORT_PORT_H

#include <linux/hashtable.h>
#include <linux/netdevice.h>
#include <linux/percpu_counter.h>
#include <linux/ratelimit.h>

#include "core/counters.h"
#include "port/explain.h"
#include "port/link_ops.h"

#define WEFT_MAX_PKEYS	128

struct weft_endpoint;
struct weft_fabric;
struct weft_injector;
struct weft_port_injector;
struct weft_port_journal;
struct weft_tap;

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
	const struct weft_link_ops *link;
	struct weft_fabric *fabric;		/* only for InfiniBand */
	struct net *net;
	struct net_device *netdev;
	netdevice_tracker netdev_tracker;
	struct list_head node;			/* in its namespace; RCU */
	struct weft_port_counters __percpu *counters;
	struct weft_port_journal *journal;
	struct weft_tap __rcu *tap;		/* while its packets are captured */
	struct weft_port_injector *injector;
	/* These two follow the injector, and change under its lock. */
	struct weft_injector *active_injector;
	bool is_held_down;
	bool refuses_mads;			/* on QP 1, once its interface has gone */
	u32 mtu;				/* the active one, in payload bytes */
	u16 pkeys[WEFT_MAX_PKEYS];		/* RoCE has only the first */

	/* The administrator may change these at any time. */
	bool any_interface;
	bool force_batching;
	bool shortcut;
	bool mpa_crc;
	bool mpa_peer_to_peer;
	u8 mpa_revision;

	struct weft_endpoint __rcu *special[2];	/* QP 0 and QP 1 */
	struct percpu_counter inbox_bytes;	/* of all its QPs together */
	struct ratelimit_state offer_rate;	/* of hellos that are MADs */
	struct ratelimit_state query_rate;
	atomic_t has_warned;			/* of a wrong ingress interface */
	pid_t registering_pid;			/* the thread that last registered its device */
	atomic_t connections;			/* iWARP's, until each is destroyed */
	unsigned long connect_failed_at;	/* in jiffies; see link/iwarp/removal.c */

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
bool weft_port_covers(const struct weft_port *port, struct net_device *netdev);
bool weft_port_check_ingress(struct weft_port *port, const struct sk_buff *skb, int ifindex,
			     u32 packets);
int weft_port_find_pkey(const struct weft_port *port, u16 pkey);
u64 weft_port_read_counter(const struct weft_port *port, enum weft_counter counter);

static inline u16 weft_port_pkey(const struct weft_port *port, u16 index)
{
	return READ_ONCE(port->pkeys[index]);
}

static inline void weft_port_count(const struct weft_port *port, enum weft_counter counter,
				   u64 amount)
{
	this_cpu_add(port->counters->value[counter], amount);
}

#endif /* WEFT_PORT_PORT_H */
