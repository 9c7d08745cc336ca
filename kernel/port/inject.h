/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The faults that are injected into a port. */
#ifndef WEFT_PORT_INJECT_H
#define WEFT_PORT_INJECT_H

#include "core/inject/injector.h"
#include "port/port.h"

struct weft_port_injector {
	spinlock_t lock;	/* guards @core; bottom halves off; no lock is taken under it */
	struct weft_injector core;
	struct page *status;	/* a struct weft_device_status, which programs map */
	struct weft_port *port;
};

int weft_port_open_injector(struct weft_port *port);
void weft_port_close_injector(struct weft_port *port);
void weft_port_lock_injector(struct weft_port_injector *injector);
void weft_port_unlock_injector(struct weft_port_injector *injector);

int weft_port_inject(struct weft_port *port, const struct weft_injection *injection);
int weft_port_inject_into_call(struct weft_port *port, unsigned long verb,
			       const struct weft_owner *owner);
bool __weft_port_cuts(const struct weft_port *port, u32 qpn, const struct in6_addr *peer,
		      u32 packets);

/* For a visit. NULL while no fault is in force. */
static inline struct weft_injector *weft_port_injector(const struct weft_port *port)
{
	return READ_ONCE(port->active_injector);
}

/* Whether packets between QP @qpn and @peer must be dropped. If so, it has counted them. */
static inline bool weft_port_cuts(const struct weft_port *port, u32 qpn,
				  const struct in6_addr *peer, u32 packets)
{
	return unlikely(weft_port_injector(port)) && __weft_port_cuts(port, qpn, peer, packets);
}

#endif /* WEFT_PORT_INJECT_H */
