/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sorts arriving batches by QP, and later reads them a packet at a time. */
#ifndef WEFT_LINK_RECEIVE_H
#define WEFT_LINK_RECEIVE_H

#include <net/sock.h>

#include "engine/counters.h"
#include "engine/responder.h"

struct weft_port;

int weft_rx_init(void);
void weft_rx_exit(void);
int weft_rx_from_udp(struct sock *sk, struct sk_buff *skb);
void weft_rx_extend(struct sk_buff *skb, struct weft_packet *run, u32 limit,
		    struct weft_pieces *pieces);
void weft_rx_count_stray(const struct net *net, const struct sk_buff *skb,
			 enum weft_counter counter, u32 packets);

/* For whoever was given a batch. */
u32 weft_rx_bytes_left(const struct sk_buff *skb);
u32 weft_rx_packets_left(const struct sk_buff *skb);
bool weft_rx_next(const struct weft_port *port, struct sk_buff *skb, struct weft_packet *packet,
		  struct weft_origin *origin);

#endif /* WEFT_LINK_RECEIVE_H */
