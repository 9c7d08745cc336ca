/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The virtual device that an RDMA device's "device" link in sysfs leads to. */
#ifndef WEFT_VERBS_PARENT_H
#define WEFT_VERBS_PARENT_H

#include <linux/netdevice.h>

int weft_parent_init(void);
void weft_parent_exit(void);

struct device *weft_parent_create(struct net_device *netdev, bool with_link);
void weft_parent_destroy(struct device *parent);
void weft_parent_rename(struct device *parent, struct net_device *netdev);

#endif /* WEFT_VERBS_PARENT_H */
