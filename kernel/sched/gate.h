/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Limits what all of a port's QPs together have in flight towards one host. */
#ifndef WEFT_SCHED_GATE_H
#define WEFT_SCHED_GATE_H

#include <linux/in6.h>
#include <linux/list.h>

struct weft_gate;
struct weft_port;
struct weft_visit;

/* One requester's place at a gate. Its functions run under the requester's lock. */
struct weft_ticket {
	struct weft_gate *gate;		/* NULL unless the QP is reliable and connected */
	void (*wake)(struct weft_ticket *ticket);

	u64 acked_psn;
	u64 progress_ns;
	u32 flight;
	u32 charge;			/* its part of the gate's count */
	bool admitted;			/* in this visit */

	/* These change under the gate's lock. */
	bool called;			/* its turn has come, and it has yet to take it */
	u32 patience_ns;
	struct list_head node;
};

void weft_gate_init(void);
struct weft_gate *weft_gate_get(const struct weft_port *port, const struct in6_addr *peer);
void weft_gate_put(struct weft_gate *gate);

void weft_ticket_init(struct weft_ticket *ticket, void (*wake)(struct weft_ticket *ticket));
void weft_ticket_move(struct weft_ticket *ticket, struct weft_gate *gate);
bool weft_ticket_enter(struct weft_ticket *ticket);
void weft_ticket_leave(struct weft_ticket *ticket, const struct weft_visit *visit);

#endif /* WEFT_SCHED_GATE_H */
