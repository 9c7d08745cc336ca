/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A port's journal of explanations. */
#ifndef WEFT_PORT_EXPLAIN_H
#define WEFT_PORT_EXPLAIN_H

#include "core/journal.h"

struct weft_port;

/* These four are for any context. @owner is NULL for the kernel's own QPs. */
void weft_port_explain(const struct weft_port *port, const struct weft_why *why,
		       const struct weft_owner *owner, u32 count);
void weft_port_drop(const struct weft_port *port, enum weft_counter counter, u32 packets);
void weft_port_drop_for(const struct weft_port *port, enum weft_counter counter, u32 packets,
			u32 qpn, u64 value);
void weft_port_explain_down(const struct weft_port *port);

int weft_port_open_journal(struct weft_port *port);
void weft_port_close_journal(struct weft_port *port);
struct weft_explanation weft_port_explanation(const struct weft_port *port, u32 index);

#endif /* WEFT_PORT_EXPLAIN_H */
