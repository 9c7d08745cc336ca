// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Once rdma_cm has announced a device's removal, it drops every other event. NVMe ignores that
 * announcement, and would wait for ever for the result of an attempt to connect. So the attempt
 * has to fail before then.
 *
 * Only clients of the RDMA core hear of a removal early, the newest first. The module's soft
 * dependency on rdma_cm makes this client the newer one.
 */

#include <linux/delay.h>

#include "link/iwarp/handshake.h"
#include "link/iwarp/removal.h"
#include "verbs/device.h"

#define RELEASE_TIMEOUT		(2 * HZ)
#define RELEASE_POLL_MS		20

static int removal_watch_device(struct ib_device *ib)
{
	return ib->ops.owner == THIS_MODULE && ib->node_type == RDMA_NODE_RNIC ? 0 : -EOPNOTSUPP;
}

void weft_removal_note_failed_connect(struct weft_port *port)
{
	WRITE_ONCE(port->connect_failed_at, jiffies);
}

static bool removal_follows_failure(const struct weft_port *port)
{
	unsigned long failed_at = READ_ONCE(port->connect_failed_at);

	return time_in_range(jiffies, failed_at, failed_at + RELEASE_TIMEOUT);
}

/*
 * After a failed first attempt, NVMe destroys its cm_id, which is all that the RDMA core waits
 * for, and only then its QP, its share of a CQ and, last, its PD. The wait for that has a limit,
 * since other kernel users keep their PDs until their turn comes.
 */
static void removal_begin(struct ib_device *ib, void *client_data)
{
	unsigned long deadline = jiffies + RELEASE_TIMEOUT;
	struct weft_device *device = weft_device_of(ib);
	bool has_kernel_pds;

	do {
		weft_connection_for_each(&device->port, weft_handshake_cancel_kernel_connect);
		if (!removal_follows_failure(&device->port))
			return;

		/* Sleeps even after the last PD, which the RDMA core has yet to untrack. */
		has_kernel_pds = atomic_read(&device->kernel_pds);
		msleep(RELEASE_POLL_MS);
	} while (has_kernel_pds && time_before(jiffies, deadline));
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
