// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Copies the interface's state under RTNL, so that a query never has to take that lock.
 * Events can also come with the interface's own lock held, so the notifier never calls the
 * interface's driver or ethtool.
 */

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>

#include "compat/compat.h"
#include "port/namespace.h"
#include "verbs/gid.h"
#include "verbs/netdev.h"
#include "verbs/parent.h"

/* For an interface that has no speed, as most virtual ones do not. */
#define DEFAULT_SPEED_MBPS	10000

static u32 netdev_speed_mbps(struct net_device *netdev)
{
	struct ethtool_link_ksettings settings;

	if (__ethtool_get_link_ksettings(netdev, &settings) || !settings.base.speed ||
	    settings.base.speed == (u32)SPEED_UNKNOWN)
		return DEFAULT_SPEED_MBPS;
	return settings.base.speed;
}

static void netdev_copy_speed(struct weft_device *device)
{
	struct net_device *netdev = device->port.netdev;

	ASSERT_RTNL();
	if (netdev->reg_state == NETREG_REGISTERED)
		WRITE_ONCE(device->speed_mbps, netdev_speed_mbps(netdev));
}

static void netdev_speed_work(struct work_struct *work)
{
	rtnl_lock();
	netdev_copy_speed(container_of(work, struct weft_device, speed_work));
	rtnl_unlock();
}

/* A port whose interface cannot carry even the smallest MTU stays down. */
static void netdev_copy_state(struct weft_device *device)
{
	struct net_device *netdev = device->port.netdev;
	enum ib_mtu mtu = iboe_get_mtu(netdev->mtu);

	ASSERT_RTNL();
	WRITE_ONCE(device->active, mtu && netif_running(netdev) && netif_carrier_ok(netdev));
	WRITE_ONCE(device->port.mtu, ib_mtu_enum_to_int(mtu ?: IB_MTU_256));
}

/* For a device that has its port, and is not yet registered. */
void weft_netdev_start(struct weft_device *device)
{
	INIT_WORK(&device->speed_work, netdev_speed_work);
	if (!device->port.link->follows_netdev)
		return;

	rtnl_lock();
	netdev_copy_state(device);
	netdev_copy_speed(device);
	rtnl_unlock();
}

/* Call it once events can no longer find the device. The caller must not hold RTNL. */
void weft_netdev_stop(struct weft_device *device)
{
	cancel_work_sync(&device->speed_work);
}

static void raise_port_event(struct weft_device *device, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &device->ib,
		.element.port_num = WEFT_PORT_NUM,
		.event = type,
	};

	ib_dispatch_event(&event);
}

static void netdev_follow_state(struct weft_device *device)
{
	bool was_active = device->active;

	netdev_copy_state(device);
	queue_work(system_dfl_wq, &device->speed_work);
	if (was_active && !device->active)
		weft_port_explain_down(&device->port);
	if (device->active != was_active && !READ_ONCE(device->port.is_held_down))
		raise_port_event(device, device->active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

/* The RDMA core does not know the interface of a port that does not follow it. */
static void tell_ports_netdev_gone(const struct net_device *netdev)
{
	enum weft_link_layer layer;
	struct weft_port *port;

	rcu_read_lock();
	for (layer = 0; layer < WEFT_LINK_LAYERS; layer++)
		list_for_each_entry_rcu(port, weft_namespace_ports(dev_net(netdev), layer), node)
			if (port->netdev == netdev && port->link->netdev_gone)
				port->link->netdev_gone(port);
	rcu_read_unlock();
}

static int netdev_handle_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct ib_device *ib = weft_device_get(netdev);
	struct weft_device *device;

	if (event == NETDEV_UNREGISTER)
		tell_ports_netdev_gone(netdev);
	if (!ib)
		return NOTIFY_DONE;
	device = weft_device_of(ib);

	/* This also comes when the interface changes namespace, which the sockets cannot do. */
	if (event == NETDEV_UNREGISTER)
		ib_unregister_device_queued(ib);
	else if (event == NETDEV_CHANGENAME)
		weft_parent_rename(device->parent, netdev);
	else if (event == NETDEV_CHANGEADDR && device->port.link->gid_is_mac)
		raise_port_event(device, IB_EVENT_GID_CHANGE);
	else if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE ||
		 event == NETDEV_CHANGEMTU)
		netdev_follow_state(device);

	ib_device_put(ib);
	return NOTIFY_OK;
}

/*
 * Makes up for the events that a device misses while it is being registered, or moved to
 * another namespace.
 */
int weft_netdev_catch_up(struct ib_device *ib)
{
	struct weft_device *device = weft_device_of(ib);
	struct net_device *netdev = device->port.netdev;

	weft_gid_note_registered(device);
	rtnl_lock();
	if (netdev->reg_state != NETREG_REGISTERED || !net_eq(dev_net(netdev), device->port.net))
		ib_unregister_device_queued(ib);
	else if (device->port.link->follows_netdev)
		netdev_follow_state(device);
	rtnl_unlock();
	return 0;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_handle_event };

int weft_netdev_init(void)
{
	return register_netdevice_notifier(&netdev_notifier);
}

void weft_netdev_exit(void)
{
	unregister_netdevice_notifier(&netdev_notifier);
}
