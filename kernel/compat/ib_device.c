// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads and writes fields of struct ib_device that are private to the RDMA core. No compile
 * probe would notice a change in their meaning, so each function names the guest case that
 * would.
 */

#include <linux/if_vlan.h>

#include "compat/ib_device.h"

/*
 * Call before registration. With exclusive namespaces, a new device would otherwise appear
 * in the initial namespace, where the process that added it cannot see it.
 *
 * Guarded by "containers/exclusive-mode".
 */
void weft_compat_set_device_net(struct ib_device *ib, struct net *net)
{
	if (!rdma_dev_access_netns(ib, net))
		write_pnet(&ib->coredev.rdma_net, net);
}

/*
 * Call before registration. A driver may give only one group of attributes, for either the
 * device's folder or one inside it. The RDMA core puts its own group and that one first in this
 * list, and shows the whole list in every namespace. It needs the third place only for counters
 * of a whole device, which Weft lacks.
 *
 * Guarded by "monitoring/node-exporter" and "admin/settings".
 */
void weft_compat_add_group(struct ib_device *ib, const struct attribute_group *group)
{
	static_assert(ARRAY_SIZE(ib->groups) > 3);
	ib->groups[2] = group;
}

/*
 * The RDMA core asks a driver for its READ limits only once, and answers most queries from
 * its own copy.
 *
 * Guarded by "network/read-limit-16".
 */
void weft_compat_set_read_depth(struct ib_device *ib, u8 depth, int qps)
{
	WRITE_ONCE(ib->attrs.max_qp_rd_atom, depth);
	WRITE_ONCE(ib->attrs.max_qp_init_rd_atom, depth);
	WRITE_ONCE(ib->attrs.max_res_rd_atom, depth * qps);
}

/*
 * Returns what get_netdev() should, with a reference. The RDMA core gives a VLAN's addresses
 * only to a device on the NIC below the VLAN, and GID 0 only to a device on the VLAN itself.
 * It assigns addresses from its workqueue, so a work item is given the NIC, and every other
 * caller the VLAN.
 *
 * Guarded by "interfaces/device-per-vlan".
 */
struct net_device *weft_compat_get_netdev(struct net_device *netdev)
{
	if (is_vlan_dev(netdev) && current_work())
		netdev = vlan_dev_real_dev(netdev);
	dev_hold(netdev);
	return netdev;
}

/*
 * Weft is not told that its device is being removed until every newer client has released it.
 * The removal holds unregistration_lock throughout. The exit of any namespace takes that
 * lock too, but briefly, so the caller must see it held for a while.
 *
 * No case guards this. If it never held, such a removal would wait for a handshake's timeout.
 */
bool weft_compat_device_may_be_leaving(struct ib_device *ib)
{
	return mutex_is_locked(&ib->unregistration_lock);
}

/*
 * Whether the RDMA core is adding the device to a client such as rdma_cm, which then repeats
 * its existing wildcard listeners on the device.
 *
 * Guarded by "iwarp/port-clash".
 */
bool weft_compat_device_is_adding_clients(struct ib_device *ib)
{
	return rwsem_is_locked(&ib->client_data_rwsem);
}
