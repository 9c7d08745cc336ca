// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The RDMA core makes this folder only for a driver that answers MADs. If one device lacks it,
 * Prometheus's node_exporter reports on none.
 */

#include <rdma/ib_sysfs.h>

#include "core/port_counters.h"
#include "verbs/device.h"
#include "verbs/port_counters.h"

static struct ib_port_attribute counter_files[WEFT_PORT_COUNTERS] __ro_after_init;
static struct attribute *counter_attrs[WEFT_PORT_COUNTERS + 1] __ro_after_init;

static const struct attribute_group counters_group = { .name = "counters", .attrs = counter_attrs };

const struct attribute_group *weft_port_counter_groups[] = { &counters_group, NULL };

static ssize_t port_counter_show(struct ib_device *ib, u32 port, struct ib_port_attribute *file,
				 char *buffer)
{
	const struct weft_port_counter *counter = &weft_port_counters[file - counter_files];
	u64 sum = 0;
	int i;

	for (i = 0; i < counter->count; i++)
		sum += weft_port_read_counter(&weft_device_of(ib)->port, counter->parts[i]);
	return sysfs_emit(buffer, "%llu\n", sum >> counter->shift);
}

int weft_port_counters_init(void)
{
	int i;

	for (i = 0; i < WEFT_PORT_COUNTERS; i++) {
		counter_files[i].attr.name = weft_port_counters[i].name;
		counter_files[i].attr.mode = 0444;
		counter_files[i].show = port_counter_show;
		counter_attrs[i] = &counter_files[i].attr;
		sysfs_attr_init(counter_attrs[i]);
	}
	return 0;
}
