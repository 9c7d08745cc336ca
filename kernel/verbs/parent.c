// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes the parent device. With the NIC's own PCI device as parent, libibverbs would choose
 * that vendor's provider, and some programs fail on a device with no parent. This one has
 * the files that they look for: net/INTERFACE, numa_node, local_cpus and local_cpulist.
 *
 * Programs know a software device by a path under /sys/devices/virtual. A device of a class would
 * be there, but its children would lose their folder infiniband_verbs. So the parents have no
 * class, and are moved below one device that has.
 */

#include <linux/device.h>
#include <linux/idr.h>
#include <linux/rtnetlink.h>
#include <linux/topology.h>

#include "verbs/parent.h"

struct weft_parent {
	int id;
	struct kobject *net;
	char link_name[IFNAMSIZ];	/* under RTNL; empty if there is no link */
};

static DEFINE_IDA(parent_ids);
static struct class weft_class = { .name = "weft" };
static struct device *virtual_root;

static ssize_t parent_show_cpus(struct device *parent, bool as_list, char *text)
{
	int node = dev_to_node(parent);
	const struct cpumask *cpus = node == NUMA_NO_NODE ? cpu_online_mask : cpumask_of_node(node);

	return sysfs_emit(text, as_list ? "%*pbl\n" : "%*pb\n", cpumask_pr_args(cpus));
}

static ssize_t local_cpus_show(struct device *parent, struct device_attribute *attr, char *text)
{
	return parent_show_cpus(parent, false, text);
}
static DEVICE_ATTR_RO(local_cpus);

static ssize_t local_cpulist_show(struct device *parent, struct device_attribute *attr, char *text)
{
	return parent_show_cpus(parent, true, text);
}
static DEVICE_ATTR_RO(local_cpulist);

static ssize_t numa_node_show(struct device *parent, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "%d\n", dev_to_node(parent));
}
static DEVICE_ATTR_RO(numa_node);

static struct attribute *parent_attrs[] = {
	&dev_attr_local_cpus.attr,
	&dev_attr_local_cpulist.attr,
	&dev_attr_numa_node.attr,
	NULL
};
ATTRIBUTE_GROUPS(parent);

static int parent_link_netdev(struct weft_parent *state, struct net_device *netdev)
{
	int err;

	ASSERT_RTNL();
	if (state->link_name[0])
		sysfs_remove_link(state->net, state->link_name);

	err = sysfs_create_link(state->net, &netdev->dev.kobj, netdev->name);
	strscpy(state->link_name, err ? "" : netdev->name, sizeof(state->link_name));
	return err;
}

void weft_parent_rename(struct device *parent, struct net_device *netdev)
{
	if (parent_link_netdev(dev_get_drvdata(parent), netdev))
		dev_warn(parent, "cannot link to %s\n", netdev->name);
}

static int parent_add_net_directory(struct device *parent, struct weft_parent *state,
				    struct net_device *netdev)
{
	int err;

	state->net = kobject_create_and_add("net", &parent->kobj);
	if (!state->net)
		return -ENOMEM;

	rtnl_lock();
	err = parent_link_netdev(state, netdev);
	rtnl_unlock();
	return err;
}

static void parent_free_state(struct weft_parent *state)
{
	if (state->id >= 0)
		ida_free(&parent_ids, state->id);
	kfree(state);
}

struct device *weft_parent_create(struct net_device *netdev, bool with_link)
{
	struct weft_parent *state = kzalloc(sizeof(*state), GFP_KERNEL);
	struct device *parent;
	char name[16];
	int err;

	if (!state)
		return ERR_PTR(-ENOMEM);

	state->id = ida_alloc(&parent_ids, GFP_KERNEL);
	snprintf(name, sizeof(name), "weft.%d", state->id);
	parent = state->id < 0 ? ERR_PTR(state->id) : root_device_register(name);
	if (IS_ERR(parent)) {
		parent_free_state(state);
		return parent;
	}

	dev_set_drvdata(parent, state);
	err = device_move(parent, virtual_root, DPM_ORDER_NONE);
	/* The move has given it the root's node. */
	set_dev_node(parent, dev_to_node(&netdev->dev));
	if (!err)
		err = device_add_groups(parent, parent_groups);
	if (!err && with_link)
		err = parent_add_net_directory(parent, state, netdev);
	if (err) {
		weft_parent_destroy(parent);
		return ERR_PTR(err);
	}
	return parent;
}

/* Removing a sysfs directory also removes its files and links. */
void weft_parent_destroy(struct device *parent)
{
	struct weft_parent *state = dev_get_drvdata(parent);

	kobject_put(state->net);
	root_device_unregister(parent);
	parent_free_state(state);
}

int weft_parent_init(void)
{
	int err = class_register(&weft_class);

	if (err)
		return err;

	virtual_root = device_create(&weft_class, NULL, 0, NULL, "devices");
	if (IS_ERR(virtual_root))
		class_unregister(&weft_class);
	return PTR_ERR_OR_ZERO(virtual_root);
}

void weft_parent_exit(void)
{
	device_unregister(virtual_root);
	class_unregister(&weft_class);
}
