// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Once rdma_cm has announced a device's removal, it drops every other event. NVMe ignores that
 * announcement, and would wait for ever for the result of an attempt to connect. So the attempt
 * has to fail before then.
 *
 * Only clients of the RDMA core hear of a removal early, the newest first. The module's soft
 * dependency on rdma_cm makes this client the newer one.
 */

#include "link/iwarp/handshake.h"
#include "link/iwarp/removal.h"
#include "verbs/device.h"

static int removal_watch_device(struct ib_device *ib)
{
	return ib->ops.owner == THIS_MODULE && ib->node_type == RDMA_NODE_RNIC ? 0 : -EOPNOTSUPP;
}

static void removal_begin(struct ib_device *ib, void *client_data)
{
	weft_connection_for_each(&weft_device_of(ib)->port, weft_handshake_cancel_kernel_connect);
}

static struct ib_client removal_client = {
	.name = "weft",
	.add = removal_watch_device,
	.remove = removal_begin,
};

int weft_removal_init(void)
{
	return ib_register_client(&removal_client);
}

void weft_removal_exit(void)
{
	ib_unregister_client(&removal_client);
}
