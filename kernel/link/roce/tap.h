/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gives arriving RoCE datagrams to the taps of the ports that they are for. */
#ifndef WEFT_LINK_ROCE_TAP_H
#define WEFT_LINK_ROCE_TAP_H

#include "port/tap.h"

void weft_roce_tap_datagram(const struct net *net, struct sk_buff *skb);

#endif /* WEFT_LINK_ROCE_TAP_H */
