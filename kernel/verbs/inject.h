/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Faults on demand, for "weft fault". */
#ifndef WEFT_VERBS_INJECT_H
#define WEFT_VERBS_INJECT_H

#include <weft/inject.h>

#include "verbs/device.h"

/* The caller has a reference to the device, and may sleep. */
int weft_device_inject(struct weft_device *device, const struct weft_injection *injection);

/* For the end of each link's query_port(). */
static inline void weft_device_hold_port_down(struct ib_device *ib, struct ib_port_attr *attr)
{
	if (READ_ONCE(weft_device_of(ib)->port.is_held_down)) {
		attr->state = IB_PORT_DOWN;
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	}
}

#endif /* WEFT_VERBS_INJECT_H */
