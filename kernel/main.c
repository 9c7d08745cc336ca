// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starts and stops the module, and registers its link types. See Documentation/architecture.md. */

#include <linux/module.h>
#include <rdma/rdma_netlink.h>
#include <weft/commands.h>

#include "crc/choice.h"
#include "link/iwarp/connection.h"
#include "link/iwarp/counters.h"
#include "link/iwarp/removal.h"
#include "link/links.h"
#include "port/namespace.h"
#include "port/pages.h"
#include "port/receive.h"
#include "sched/cpus.h"
#include "sched/endpoint.h"
#include "sched/fault.h"
#include "sched/pool.h"
#include "subnet/netlink.h"
#include "verbs/ah.h"
#include "verbs/debug.h"
#include "verbs/device.h"
#include "verbs/events.h"
#include "verbs/gid.h"
#include "verbs/key.h"
#include "verbs/netdev.h"
#include "verbs/parent.h"
#include "verbs/port_counters.h"
#include "verbs/srq.h"

static int add_roce_device(const char *name, struct net_device *netdev)
{
	return weft_device_add(name, netdev, &weft_roce_link);
}

static int add_infiniband_device(const char *name, struct net_device *netdev)
{
	return weft_device_add(name, netdev, &weft_ib_link);
}

static int add_iwarp_device(const char *name, struct net_device *netdev)
{
	return weft_device_add(name, netdev, &weft_iwarp_link);
}

static struct rdma_link_ops roce_link = {
	.type = "weft",
	.newlink = add_roce_device,
};

static struct rdma_link_ops infiniband_link = {
	.type = "weft_ib",
	.newlink = add_infiniband_device,
};

static struct rdma_link_ops iwarp_link = {
	.type = "weft_iw",
	.newlink = add_iwarp_device,
};

static int register_link_types(void)
{
	rdma_link_register(&roce_link);
	rdma_link_register(&infiniband_link);
	rdma_link_register(&iwarp_link);
	return 0;
}

static void unregister_link_types(void)
{
	rdma_link_unregister(&iwarp_link);
	rdma_link_unregister(&infiniband_link);
	rdma_link_unregister(&roce_link);
	ib_unregister_driver((enum rdma_driver_id)WEFT_DRIVER_ID);
}

/* Started in this order, and stopped in the opposite one. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ weft_crc_choose, NULL },
	{ weft_iwarp_counters_init, NULL },
	{ weft_port_counters_init, NULL },
	{ NULL, weft_pages_exit },
	{ weft_rx_init, weft_rx_exit },
	{ weft_endpoint_init, weft_endpoint_exit },
	{ weft_verbs_key_init, weft_verbs_key_exit },
	{ weft_ah_init, weft_ah_exit },
	{ weft_verbs_srq_init, weft_verbs_srq_exit },
	{ weft_events_init, weft_events_exit },
	{ weft_cpus_init, weft_cpus_exit },
	{ weft_pool_init, weft_pool_exit },
	{ weft_fault_init, weft_fault_exit },
	{ weft_connection_init, weft_connection_exit },
	{ weft_removal_init, weft_removal_exit },
	{ weft_namespace_init, weft_namespace_exit },
	{ weft_parent_init, weft_parent_exit },
	{ weft_netdev_init, weft_netdev_exit },
	{ weft_gid_init, weft_gid_exit },
	{ weft_netlink_init, weft_netlink_exit },
	{ weft_debug_init, weft_debug_exit },
	{ register_link_types, unregister_link_types },
};

static void stop_module_parts(size_t started)
{
	while (started--)
		if (parts[started].exit)
			parts[started].exit();
}

static int __init weft_init(void)
{
	size_t i;
	int err;

	for (i = 0; i < ARRAY_SIZE(parts); i++) {
		err = parts[i].init ? parts[i].init() : 0;
		if (err) {
			stop_module_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit weft_exit(void)
{
	stop_module_parts(ARRAY_SIZE(parts));
}

module_init(weft_init);
module_exit(weft_exit);

MODULE_DESCRIPTION("RDMA over any Ethernet interface");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("weft");
MODULE_ALIAS_RDMA_LINK("weft_ib");
MODULE_ALIAS_RDMA_LINK("weft_iw");
MODULE_SOFTDEP("pre: rdma_cm post: rdma_ucm ib_umad");
