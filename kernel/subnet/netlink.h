/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The generic netlink family that include/weft/fabric.h describes. */
#ifndef WEFT_SUBNET_NETLINK_H
#define WEFT_SUBNET_NETLINK_H

int weft_netlink_init(void);
void weft_netlink_exit(void);

#endif /* WEFT_SUBNET_NETLINK_H */
