// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A device's folder in sysfs, whose names and formats are user ABI. The RDMA core
 * removes these files before the port closes.
 */

#include <linux/rtnetlink.h>
#include <weft/identity.h>
#include <weft/settings.h>

#include "compat/ib_device.h"
#include "core/ib/responder.h"
#include "verbs/device.h"
#include "verbs/sysfs.h"

/* Each network namespace may have a struct device of its own for one RDMA device. */
static struct weft_device *device_of(struct device *dev)
{
	return rdma_device_to_drv_device(dev, struct weft_device, ib);
}

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%s\n", device_of(dev)->port.link->board_id);
}
static DEVICE_ATTR_RO(board_id);

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, WEFT_HCA_TYPE "\n");
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%x\n", WEFT_HARDWARE_REVISION);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t interface_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	ssize_t size;

	/* A rename rewrites the name in place. */
	rtnl_lock();
	size = sysfs_emit(buffer, "%s\n", device_of(dev)->port.netdev->name);
	rtnl_unlock();
	return size;
}
static DEVICE_ATTR_RO(interface);

/* rxe's name for the same. Scripts such as those of blktests and SPDK read it. */
static struct device_attribute dev_attr_parent = __ATTR(parent, 0444, interface_show, NULL);

static struct attribute *card_attributes[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_parent.attr,
	NULL
};

/* An InfiniBand device's addresses are those of IPoIB, and not of its interface. */
static umode_t card_attribute_permissions(struct kobject *kobj, struct attribute *attr, int index)
{
	const struct weft_link_ops *link = device_of(kobj_to_dev(kobj))->port.link;

	return attr == &dev_attr_parent.attr && !link->follows_netdev ? 0 : attr->mode;
}

const struct attribute_group weft_sysfs_card_group = {
	.attrs = card_attributes,
	.is_visible = card_attribute_permissions,
};

static ssize_t netns_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", device_of(dev)->port.net->ns.inum);
}
static DEVICE_ATTR_RO(netns);

static ssize_t gid_end_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", READ_ONCE(device_of(dev)->gid_end));
}
static DEVICE_ATTR_RO(gid_end);

/* A setting that is a bool in the device. */
struct switch_attribute {
	struct device_attribute file;
	size_t offset;
};

static bool *switch_of(struct device *dev, struct device_attribute *attr)
{
	return (void *)device_of(dev) + container_of(attr, struct switch_attribute, file)->offset;
}

static ssize_t switch_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", READ_ONCE(*switch_of(dev, attr)));
}

static ssize_t switch_store(struct device *dev, struct device_attribute *attr, const char *buffer,
			    size_t size)
{
	bool value;

	if (kstrtobool(buffer, &value))
		return -EINVAL;

	WRITE_ONCE(*switch_of(dev, attr), value);
	return size;
}

#define SWITCH(name, field) \
	{ __ATTR(name, 0644, switch_show, switch_store), offsetof(struct weft_device, field) }

static struct switch_attribute any_interface = SWITCH(any_interface, port.any_interface);
static struct switch_attribute any_namespace = SWITCH(any_namespace, any_namespace);
static struct switch_attribute dmabuf = SWITCH(dmabuf, takes_dmabufs);
static struct switch_attribute force_batching = SWITCH(force_batching, port.force_batching);
static struct switch_attribute mpa_crc = SWITCH(mpa_crc, port.mpa_crc);
static struct switch_attribute mpa_peer_to_peer = SWITCH(mpa_peer_to_peer, port.mpa_peer_to_peer);
static struct switch_attribute shortcut = SWITCH(shortcut, port.shortcut);
static struct switch_attribute strict = SWITCH(strict, is_strict);

static ssize_t mpa_revision_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", READ_ONCE(device_of(dev)->port.mpa_revision));
}

static ssize_t mpa_revision_store(struct device *dev, struct device_attribute *attr,
				  const char *buffer, size_t size)
{
	u8 revision;

	if (kstrtou8(buffer, 10, &revision) || revision < 1 || revision > WEFT_MAX_MPA_REVISION)
		return -EINVAL;

	WRITE_ONCE(device_of(dev)->port.mpa_revision, revision);
	return size;
}
static DEVICE_ATTR_RW(mpa_revision);

static ssize_t max_rd_atomic_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", READ_ONCE(device_of(dev)->max_reads));
}

static ssize_t max_rd_atomic_store(struct device *dev, struct device_attribute *attr,
				   const char *buffer, size_t size)
{
	static DEFINE_MUTEX(lock);	/* keeps the copies alike */
	struct weft_device *device = device_of(dev);
	u8 depth;

	if (kstrtou8(buffer, 10, &depth) || !depth || depth > WEFT_MAX_READS)
		return -EINVAL;

	mutex_lock(&lock);
	WRITE_ONCE(device->max_reads, depth);
	weft_compat_set_read_depth(&device->ib, depth, WEFT_MAX_OBJECTS);
	mutex_unlock(&lock);
	return size;
}
static DEVICE_ATTR_RW(max_rd_atomic);

static_assert(WEFT_MAX_RD_ATOMIC == WEFT_MAX_READS);

#define ATTR_SWITCH(name, ...)	(&(name).file.attr)
#define ATTR_NUMBER(name, ...)	(&dev_attr_##name.attr)

static struct attribute *attributes[] = WEFT_SETTINGS(ATTR, &dev_attr_gid_end.attr,
						      &dev_attr_interface.attr,
						      &dev_attr_netns.attr, NULL);

#define MODES_SWITCH(name, modes)	{ ATTR_SWITCH(name), modes }
#define MODES_NUMBER(name, modes, ...)	{ ATTR_NUMBER(name), modes }

static const struct {
	const struct attribute *attr;
	u8 modes;
} settings[] = WEFT_SETTINGS(MODES);

static umode_t attribute_permissions(struct kobject *kobj, struct attribute *attr, int index)
{
	u8 mode = device_of(kobj_to_dev(kobj))->port.link->mode;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(settings); i++)
		if (settings[i].attr == attr && !(settings[i].modes & mode))
			return 0;
	return attr->mode;
}

const struct attribute_group weft_sysfs_group = {
	.name = "weft",
	.attrs = attributes,
	.is_visible = attribute_permissions,
};
