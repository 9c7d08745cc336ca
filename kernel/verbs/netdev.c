// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The interface's state is copied here under RTNL, so that a query never has to
 * take that lock.
 */

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>

#include "link/namespace.h"
#include "subnet/subnet.h"
#include "verbs/netdev.h"
#include "verbs/parent.h"

/* For an interface that has no speed, as most virtual ones do not. */
#define DEFAULT_SPEED_MBPS	10000

static u32 speed_of(struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;

	if (__ethtool_get_link_ksettings(netdev, &settings) || !settings.base.speed ||
	    settings.base.speed == (u32)SPEED_UNKNOWN)
		return DEFAULT_SPEED_MBPS;
	return settings.base.speed;
}

/* A port whose interface cannot carry even the smallest MTU stays down. */
void weft_netdev_read_state(struct weft_device *device)
{
	struct net_device *netdev = device->port.netdev;
	enum ib_mtu mtu = iboe_get_mtu(netdev->mtu);

	ASSERT_RTNL();
	WRITE_ONCE(device->active, mtu && netif_running(netdev) && netif_carrier_ok(netdev));
	WRITE_ONCE(device->port.mtu, ib_mtu_enum_to_int(mtu ?: IB_MTU_256));
	if (netdev->reg_state == NETREG_REGISTERED)
		WRITE_ONCE(device->speed_mbps, speed_of(netdev));
}

static void raise_event(struct weft_device *device, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &device->ib,
		.element.port_num = WEFT_PORT_NUM,
		.event = type,
	};

	ib_dispatch_event(&event);
}

static void follow(struct weft_device *device)
{
	bool was_active = device->active;

	weft_netdev_read_state(device);
	if (device->active != was_active)
		raise_event(device, device->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

/* An InfiniBand port's state is the subnet's business, but it cannot outlast its interface. */
static void remove_infiniband_devices(const struct net_device *netdev)
{
	struct weft_port *port;

	rcu_read_lock();
	list_for_each_entry_rcu(port, weft_namespace_ports(dev_net(netdev), WEFT_INFINIBAND), node)
		if (port->netdev == netdev)
			weft_subnet_remove_device(weft_subnet_of(port));
	rcu_read_unlock();
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct ib_device *ib = weft_device_get(netdev);
	struct weft_device *device;

	if (event == NETDEV_UNREGISTER)
		remove_infiniband_devices(netdev);
	if (!ib)
		return NOTIFY_DONE;
	device = weft_device_of(ib);

	/* Also when the interface moves, since the sockets cannot follow it. */
	if (event == NETDEV_UNREGISTER)
		ib_unregister_device_queued(ib);
	else if (event == NETDEV_CHANGENAME)
		weft_parent_rename(device->parent, netdev);
	else if (event == NETDEV_CHANGEADDR && weft_port_is_iwarp(&device->port))
		raise_event(device, IB_EVENT_GID_CHANGE);
	else if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE ||
		 event == NETDEV_CHANGEMTU)
		follow(device);

	ib_device_put(ib);
	return NOTIFY_OK;
}

/* Events cannot find a device that is being registered, or moved to another namespace. */
int weft_netdev_catch_up(struct ib_device *ib)
{
	struct weft_device *device = weft_device_of(ib);
	struct net_device *netdev = device->port.netdev;

	rtnl_lock();
	if (netdev->reg_state != NETREG_REGISTERED || !net_eq(dev_net(netdev), device->port.net))
		ib_unregister_device_queued(ib);
	else if (device->port.link != WEFT_INFINIBAND)
		follow(device);
	rtnl_unlock();
	return 0;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_event };

int weft_netdev_init(void)
{
	return register_netdevice_notifier(&netdev_notifier);
}

void weft_netdev_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
}
