/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The counters that every card shows in ports/1/counters, made from Weft's own. */
#ifndef WEFT_CORE_PORT_COUNTERS_H
#define WEFT_CORE_PORT_COUNTERS_H

#include <linux/types.h>

#include "core/counters.h"

#define WEFT_PORT_COUNTERS	8

struct weft_port_counter {
	const char *name;
	u8 shift;		/* the sum is shifted right by this */
	u8 count;
	u8 parts[4];		/* each an enum weft_counter; they are summed */
};

/* For RoCE and iWARP. On InfiniBand, the RDMA core asks the PMA. */
extern const struct weft_port_counter weft_port_counters[WEFT_PORT_COUNTERS];

#endif /* WEFT_CORE_PORT_COUNTERS_H */
