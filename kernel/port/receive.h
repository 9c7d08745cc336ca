/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads one QP's part of an arriving batch, a packet at a time. */
#ifndef WEFT_PORT_RECEIVE_H
#define WEFT_PORT_RECEIVE_H

#include <linux/skbuff.h>

#include "core/ib/responder.h"
#include "core/wire/batch.h"

struct weft_port;

/* Which part of a batch an skb stands for. skb->data points at the UDP payload. */
struct weft_rx_cb {
	struct weft_segments segments;
	u16 vlan_id;
	bool is_response;
	bool awaits_more;	/* no packet in it ends a message or asks for an ACK */
	u32 reader;		/* one more than the CPU that last read from it */
};

static inline struct weft_rx_cb *weft_rx_cb(const struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct weft_rx_cb) > sizeof(skb->cb));
	return (struct weft_rx_cb *)skb->cb;
}

int weft_rx_init(void);
void weft_rx_exit(void);

u32 weft_rx_bytes_left(const struct sk_buff *skb);
u32 weft_rx_packets_left(const struct sk_buff *skb);
const u8 *weft_rx_peek(const struct sk_buff *skb, u32 offset, u32 size, u8 *buffer);
u32 weft_rx_dest_qpn(const struct sk_buff *skb);
bool weft_rx_next(const struct weft_port *port, struct sk_buff *skb, struct weft_packet *packet,
		  struct weft_origin *origin);
void weft_rx_extend(struct sk_buff *skb, struct weft_packet *train, u32 limit,
		    struct weft_iovec *iovec);

#endif /* WEFT_PORT_RECEIVE_H */
