/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Makes a device follow its network interface. */
#ifndef WEFT_VERBS_NETDEV_H
#define WEFT_VERBS_NETDEV_H

#include "verbs/device.h"

int weft_netdev_init(void);
void weft_netdev_exit(void);
void weft_netdev_read_state(struct weft_device *device);
void weft_netdev_catch_up(struct net_device *netdev);

#endif /* WEFT_VERBS_NETDEV_H */
