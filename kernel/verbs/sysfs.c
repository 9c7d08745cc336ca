// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names and formats are user ABI. The core removes these files before the port closes. */

#include "engine/responder.h"
#include "verbs/device.h"
#include "verbs/sysfs.h"

/* Each network namespace may have a struct device of its own for one RDMA device. */
static struct weft_device *device_of(struct device *dev)
{
	return rdma_device_to_drv_device(dev, struct weft_device, ib);
}

static ssize_t interface_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%.*s\n", IFNAMSIZ, device_of(dev)->port.netdev->name);
}
static DEVICE_ATTR_RO(interface);

static ssize_t netns_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", device_of(dev)->port.net->ns.inum);
}
static DEVICE_ATTR_RO(netns);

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

static struct switch_attribute dmabuf = SWITCH(dmabuf, takes_dmabufs);
static struct switch_attribute force_batching = SWITCH(force_batching, port.force_batching);
static struct switch_attribute mpa_crc = SWITCH(mpa_crc, port.mpa_crc);
static struct switch_attribute mpa_peer_to_peer = SWITCH(mpa_peer_to_peer, port.mpa_peer_to_peer);
static struct switch_attribute shortcut = SWITCH(shortcut, port.shortcut);

static ssize_t mpa_revision_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%u\n", READ_ONCE(device_of(dev)->port.mpa_revision));
}

static ssize_t mpa_revision_store(struct device *dev, struct device_attribute *attr,
				  const char *buffer, size_t size)
{
	u8 revision;

	if (kstrtou8(buffer, 10, &revision) || revision < 1 || revision > 2)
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
	struct ib_device_attr *cached = &device->ib.attrs;
	u8 depth;

	if (kstrtou8(buffer, 10, &depth) || !depth || depth > WEFT_MAX_READS)
		return -EINVAL;

	/* The core asks a driver for these only once, and answers most queries itself. */
	mutex_lock(&lock);
	WRITE_ONCE(device->max_reads, depth);
	WRITE_ONCE(cached->max_qp_rd_atom, depth);
	WRITE_ONCE(cached->max_qp_init_rd_atom, depth);
	WRITE_ONCE(cached->max_res_rd_atom, depth * WEFT_MAX_OBJECTS);
	mutex_unlock(&lock);
	return size;
}
static DEVICE_ATTR_RW(max_rd_atomic);

static struct attribute *attributes[] = {
	&dev_attr_interface.attr,
	&dev_attr_max_rd_atomic.attr,
	&dev_attr_mpa_revision.attr,
	&dev_attr_netns.attr,
	&dmabuf.file.attr,
	&force_batching.file.attr,
	&mpa_crc.file.attr,
	&mpa_peer_to_peer.file.attr,
	&shortcut.file.attr,
	NULL
};

static umode_t mode_of(struct kobject *kobj, struct attribute *attr, int index)
{
	bool is_iwarp = weft_port_is_iwarp(&device_of(kobj_to_dev(kobj))->port);

	if (attr == &force_batching.file.attr || attr == &shortcut.file.attr)
		return is_iwarp ? 0 : attr->mode;
	return is_iwarp || !strstarts(attr->name, "mpa_") ? attr->mode : 0;
}

const struct attribute_group weft_sysfs_group = {
	.name = "weft",
	.attrs = attributes,
	.is_visible = mode_of,
};
