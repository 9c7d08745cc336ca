// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Weft: RDMA over any Ethernet interface. See Documentation/architecture.md. */

#include <linux/module.h>
#include <rdma/rdma_netlink.h>
#include <weft/commands.h>

#include "crc/choice.h"
#include "iwarp/connection.h"
#include "link/counters.h"
#include "link/namespace.h"
#include "link/pages.h"
#include "link/receive.h"
#include "paging/fault.h"
#include "sched/endpoint.h"
#include "sched/worker.h"
#include "subnet/netlink.h"
#include "verbs/ah.h"
#include "verbs/device.h"
#include "verbs/events.h"
#include "verbs/gid.h"
#include "verbs/key.h"
#include "verbs/netdev.h"
#include "verbs/srq.h"

static struct rdma_link_ops roce_link = {
	.type = "weft",
	.newlink = weft_device_add_roce,
};

static struct rdma_link_ops infiniband_link = {
	.type = "weft_ib",
	.newlink = weft_device_add_infiniband,
};

static struct rdma_link_ops iwarp_link = {
	.type = "weft_iw",
	.newlink = weft_device_add_iwarp,
};

static int links_init(void)
{
	rdma_link_register(&roce_link);
	rdma_link_register(&infiniband_link);
	rdma_link_register(&iwarp_link);
	return 0;
}

static void links_exit(void)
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
	{ weft_counters_init, NULL },
	{ NULL, weft_pages_exit },
	{ weft_rx_init, weft_rx_exit },
	{ weft_endpoint_init, weft_endpoint_exit },
	{ weft_key_init, weft_key_exit },
	{ weft_ah_init, weft_ah_exit },
	{ weft_srq_init, weft_srq_exit },
	{ weft_events_init, weft_events_exit },
	{ weft_worker_init, weft_worker_exit },
	{ weft_fault_init, weft_fault_exit },
	{ weft_connection_init, weft_connection_exit },
	{ weft_namespace_init, weft_namespace_exit },
	{ weft_netdev_init, weft_netdev_exit },
	{ weft_gid_init, weft_gid_exit },
	{ weft_netlink_init, weft_netlink_exit },
	{ links_init, links_exit },
};

static void stop_parts(size_t started)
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
			stop_parts(i);
			return err;
		}
	}
	return 0;
}

static void __exit weft_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}

module_init(weft_init);
module_exit(weft_exit);

MODULE_DESCRIPTION("RDMA over any Ethernet interface");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_RDMA_LINK("weft");
MODULE_ALIAS_RDMA_LINK("weft_ib");
MODULE_ALIAS_RDMA_LINK("weft_iw");
MODULE_SOFTDEP("post: rdma_ucm ib_umad");
