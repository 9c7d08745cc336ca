// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps a port's injector under a lock, and tells the data path and programs when to ask it. */

#include <linux/mm.h>
#include <linux/slab.h>
#include <weft/commands.h>

#include "port/inject.h"

int weft_port_open_injector(struct weft_port *port)
{
	struct weft_port_injector *injector = kzalloc(sizeof(*injector), GFP_KERNEL);
	struct weft_device_status *status;

	if (!injector)
		return -ENOMEM;

	injector->status = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!injector->status) {
		kfree(injector);
		return -ENOMEM;
	}

	status = page_address(injector->status);
	status->ioctl_direction = IOC_IN;
	spin_lock_init(&injector->lock);
	injector->port = port;
	port->injector = injector;
	return 0;
}

/* Each mapping of the page has a reference of its own. */
void weft_port_close_injector(struct weft_port *port)
{
	put_page(port->injector->status);
	kfree(port->injector);
}

void weft_port_lock_injector(struct weft_port_injector *injector)
	__acquires(&injector->lock)
{
	spin_lock_bh(&injector->lock);
}

/* A rule may have come or been spent meanwhile. */
void weft_port_unlock_injector(struct weft_port_injector *injector)
	__releases(&injector->lock)
{
	struct weft_device_status *status = page_address(injector->status);
	struct weft_injector *core = &injector->core;
	struct weft_port *port = injector->port;

	WRITE_ONCE(port->active_injector, core->count ? core : NULL);
	WRITE_ONCE(port->is_held_down, weft_injector_has(core, WEFT_INJECT_PORT_DOWN));
	WRITE_ONCE(status->fails_verbs, weft_injector_has(core, WEFT_INJECT_VERB));
	spin_unlock_bh(&injector->lock);
}

int weft_port_inject(struct weft_port *port, const struct weft_injection *injection)
{
	int err;

	weft_port_lock_injector(port->injector);
	err = weft_injector_apply(&port->injector->core, injection);
	weft_port_unlock_injector(port->injector);
	return err;
}

/* Returns the positive errno with which a program's call must fail, or 0. */
int weft_port_inject_into_call(struct weft_port *port, unsigned long verb,
			       const struct weft_owner *owner)
{
	struct weft_why why;
	int error;

	weft_port_lock_injector(port->injector);
	error = weft_injector_next_call(&port->injector->core, verb, &why);
	weft_port_unlock_injector(port->injector);

	if (error) {
		weft_port_count(port, WEFT_COUNT_INJECTED_FAULTS, 1);
		weft_port_explain(port, &why, owner, 1);
	}
	return error;
}

bool __weft_port_cuts(const struct weft_port *port, u32 qpn, const struct in6_addr *peer,
		      u32 packets)
{
	bool is_cut;

	weft_port_lock_injector(port->injector);
	is_cut = weft_injector_cuts(&port->injector->core, qpn, peer->s6_addr);
	weft_port_unlock_injector(port->injector);

	if (is_cut)
		weft_port_drop_for(port, WEFT_COUNT_INJECTED_FAULTS, packets, qpn, 0);
	return is_cut;
}
