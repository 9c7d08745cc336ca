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

static ssize_t store_switch(bool *setting, const char *buffer, size_t size)
{
	bool value;

	if (kstrtobool(buffer, &value))
		return -EINVAL;

	WRITE_ONCE(*setting, value);
	return size;
}

static ssize_t force_batching_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", READ_ONCE(device_of(dev)->port.force_batching));
}

static ssize_t force_batching_store(struct device *dev, struct device_attribute *attr,
				    const char *buffer, size_t size)
{
	return store_switch(&device_of(dev)->port.force_batching, buffer, size);
}
static DEVICE_ATTR_RW(force_batching);

static ssize_t shortcut_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", READ_ONCE(device_of(dev)->port.shortcut));
}

static ssize_t shortcut_store(struct device *dev, struct device_attribute *attr,
			      const char *buffer, size_t size)
{
	return store_switch(&device_of(dev)->port.shortcut, buffer, size);
}
static DEVICE_ATTR_RW(shortcut);

static ssize_t dmabuf_show(struct device *dev, struct device_attribute *attr, char *buffer)
{
	return sysfs_emit(buffer, "%d\n", READ_ONCE(device_of(dev)->takes_dmabufs));
}

static ssize_t dmabuf_store(struct device *dev, struct device_attribute *attr,
			    const char *buffer, size_t size)
{
	return store_switch(&device_of(dev)->takes_dmabufs, buffer, size);
}
static DEVICE_ATTR_RW(dmabuf);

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
	&dev_attr_dmabuf.attr,
	&dev_attr_force_batching.attr,
	&dev_attr_interface.attr,
	&dev_attr_max_rd_atomic.attr,
	&dev_attr_netns.attr,
	&dev_attr_shortcut.attr,
	NULL
};

const struct attribute_group weft_sysfs_group = {
	.name = "weft",
	.attrs = attributes,
};
