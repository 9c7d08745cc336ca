/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Access to the parts of struct ib_device for which the RDMA core offers drivers no interface. */
#ifndef WEFT_COMPAT_IB_DEVICE_H
#define WEFT_COMPAT_IB_DEVICE_H

#include <rdma/ib_verbs.h>

void weft_compat_set_device_net(struct ib_device *ib, struct net *net);
void weft_compat_add_group(struct ib_device *ib, const struct attribute_group *group);
void weft_compat_set_read_depth(struct ib_device *ib, u8 depth, int qps);
struct net_device *weft_compat_get_netdev(struct net_device *netdev);
bool weft_compat_device_may_be_leaving(struct ib_device *ib);
bool weft_compat_device_is_adding_clients(struct ib_device *ib);

#endif /* WEFT_COMPAT_IB_DEVICE_H */
