/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies a port's packets to a file, for "weft capture". */
#ifndef WEFT_PORT_TAP_H
#define WEFT_PORT_TAP_H

#include "port/port.h"
#include "port/route.h"

extern unsigned int weft_tapped_ports;

struct file *weft_tap_open(struct weft_port *port);
void weft_tap_remove(struct weft_port *port);

void weft_tap_sent(const struct weft_port *port, const struct sk_buff *skb,
		   const struct weft_headers *headers, u16 ip_id, u32 segment_size);
void weft_tap_received(const struct weft_port *port, const struct sk_buff *skb, u32 offset,
		       u32 length);

static inline bool weft_port_is_tapped(const struct weft_port *port)
{
	return unlikely(rcu_access_pointer(port->tap));
}

/* For packets whose port is not yet known. */
static inline bool weft_any_port_is_tapped(void)
{
	return unlikely(READ_ONCE(weft_tapped_ports));
}

#endif /* WEFT_PORT_TAP_H */
