// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The core makes GID 0 from the MAC address, whether or not the interface has
 * that IPv6 address. If it has not, no neighbour answers for it and a program
 * that picks it times out with no explanation. So it is left out, and such a
 * program fails at once.
 */

#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "verbs/gid.h"

struct weft_rescan {
	struct work_struct work;
	struct ib_device *ib;
};

static struct workqueue_struct *rescan_queue;

static bool has_or_will_have(struct net_device *netdev, const struct in6_addr *ip)
{
	const struct inet6_dev *ipv6;
	bool found = false;

	if (!IS_ENABLED(CONFIG_IPV6))
		return false;

	rcu_read_lock();
	ipv6 = __in6_dev_get(netdev);
	if (ipv6 && !READ_ONCE(ipv6->cnf.disable_ipv6))
		found = (netdev->type == ARPHRD_ETHER &&
			 READ_ONCE(ipv6->cnf.addr_gen_mode) == IN6_ADDR_GEN_MODE_EUI64) ||
			ipv6_chk_addr_and_flags(dev_net(netdev), ip, netdev, false, true, 0);
	rcu_read_unlock();
	return found;
}

void weft_gid_explain_zero(const struct weft_device *device)
{
	if (READ_ONCE(device->lacks_gid_zero))
		pr_warn_ratelimited("%s: GID index 0 is empty, because %s has no IPv6 link-local address made from its MAC address; use an index that \"ibv_devinfo -v\" lists\n",
				    dev_name(&device->ib.dev), device->port.netdev->name);
}

/*
 * The core gives a VLAN's addresses only to a device on the card below it, and
 * GID 0 only to a device on the VLAN itself. It does the first from its
 * workqueue, so there a device on a VLAN claims to be on the card.
 * Registration, and whoever else asks, gets the truth.
 */
struct net_device *weft_gid_netdev(struct ib_device *ib, u32 port)
{
	struct net_device *netdev = weft_device_of(ib)->port.netdev;

	if (is_vlan_dev(netdev) && current_work())
		netdev = vlan_dev_real_dev(netdev);
	dev_hold(netdev);
	return netdev;
}

/* An interface above the port's, but in another namespace, needs a device of its own. */
static bool belongs_to_port(struct net_device *netdev, const struct weft_port *port)
{
	bool belongs;

	rcu_read_lock();
	belongs = net_eq(dev_net(netdev), port->net) &&
		  (netdev == port->netdev || netdev_has_upper_dev_all_rcu(port->netdev, netdev));
	rcu_read_unlock();
	return belongs;
}

/* The port mirrors the table, for packets to be checked against without a lock. */
int weft_gid_add(const struct ib_gid_attr *attr, void **context)
{
	struct weft_device *device = weft_device_of(attr->device);
	/* The entry is not yet published, and holds its interface. */
	struct net_device *netdev = rcu_dereference_protected(attr->ndev, true);
	struct in6_addr ip;

	if (!belongs_to_port(netdev, &device->port))
		return -EXDEV;

	memcpy(&ip, &attr->gid, sizeof(ip));
	if (!attr->index) {
		WRITE_ONCE(device->lacks_gid_zero, !has_or_will_have(netdev, &ip));
		weft_gid_explain_zero(device);
		if (device->lacks_gid_zero)
			return -EADDRNOTAVAIL;
	}

	*context = weft_port_add_address(&device->port, &ip, netdev);
	return *context ? 0 : -ENOMEM;
}

int weft_gid_remove(const struct ib_gid_attr *attr, void **context)
{
	weft_port_remove_address(&weft_device_of(attr->device)->port, *context);
	return 0;
}

static void rescan(struct work_struct *work)
{
	struct weft_rescan *request = container_of(work, struct weft_rescan, work);

	rdma_roce_rescan_device(request->ib);
	ib_device_put(request->ib);
	kfree(request);
}

/* A rescan takes RTNL, which the caller may hold. It consumes a reference to @ib. */
static void request_rescan(struct ib_device *ib)
{
	struct weft_rescan *request = kmalloc(sizeof(*request), GFP_ATOMIC);

	if (!request) {
		ib_device_put(ib);
		return;
	}

	request->ib = ib;
	INIT_WORK(&request->work, rescan);
	queue_work(rescan_queue, &request->work);
}

/* Completes the table of a device that has just been added on @netdev. */
void weft_gid_fill(struct net_device *netdev)
{
	struct ib_device *ib = is_vlan_dev(netdev) ? weft_device_get(netdev) : NULL;

	if (ib) {
		request_rescan(ib);
		flush_workqueue(rescan_queue);
	}
}

static bool is_gid_zero(struct net_device *netdev, const struct in6_addr *ip)
{
	struct in6_addr zero = { .s6_addr = { 0xfe, 0x80 } };

	return ip && !addrconf_ifid_eui48(zero.s6_addr + 8, netdev) && ipv6_addr_equal(ip, &zero);
}

/*
 * The core follows the addresses of Ethernet interfaces only, and does not
 * offer GID 0 again when its address turns up. A rescan does both.
 */
static void address_added(struct net_device *netdev, const struct in6_addr *ipv6)
{
	struct ib_device *ib = weft_device_get(netdev);

	if (!ib)
		return;

	if (netdev->type != ARPHRD_ETHER ||
	    (READ_ONCE(weft_device_of(ib)->lacks_gid_zero) && is_gid_zero(netdev, ipv6)))
		request_rescan(ib);
	else
		ib_device_put(ib);
}

static int ipv4_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct in_ifaddr *address = data;

	if (event == NETDEV_UP)
		address_added(address->ifa_dev->dev, NULL);
	return NOTIFY_DONE;
}

static int ipv6_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct inet6_ifaddr *address = data;

	if (event == NETDEV_UP)
		address_added(address->idev->dev, &address->addr);
	return NOTIFY_DONE;
}

static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_event };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_event };

/* Adding a notifier fails only if it is there already. */
int weft_gid_init(void)
{
	rescan_queue = alloc_ordered_workqueue("weft_gids", 0);
	if (!rescan_queue)
		return -ENOMEM;

	register_inetaddr_notifier(&ipv4_notifier);
	if (IS_ENABLED(CONFIG_IPV6))
		register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void weft_gid_exit(void)
{
	if (IS_ENABLED(CONFIG_IPV6))
		unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	destroy_workqueue(rescan_queue);
}
