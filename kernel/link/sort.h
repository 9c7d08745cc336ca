/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Splits arriving batches by QP, for a link layer to admit and hand over. */
#ifndef WEFT_LINK_SORT_H
#define WEFT_LINK_SORT_H

#include <net/sock.h>

#include "link/port.h"

int weft_sort_roce(struct sock *sk, struct sk_buff *skb);
int weft_sort_infiniband(struct sock *sk, struct sk_buff *skb);

void weft_sort_hand_over(struct weft_endpoint *endpoint, struct sk_buff *skb);
bool weft_sort_copy_to_members(struct weft_port *port, struct sk_buff *skb,
			       const struct in6_addr *group);
void weft_sort_count_stray(const struct net *net, enum weft_link_layer link,
			   const struct sk_buff *skb, enum weft_counter counter, u32 packets);

#endif /* WEFT_LINK_SORT_H */
