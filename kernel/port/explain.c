// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps each port's journal. Nothing takes its lock unless something has gone wrong. */

#include <linux/slab.h>

#include "port/explain.h"
#include "port/port.h"

struct weft_port_journal {
	spinlock_t lock;	/* no other lock is taken under it */
	struct weft_journal core;
};

int weft_port_open_journal(struct weft_port *port)
{
	port->journal = kvzalloc(sizeof(*port->journal), GFP_KERNEL);
	if (!port->journal)
		return -ENOMEM;

	spin_lock_init(&port->journal->lock);
	return 0;
}

void weft_port_close_journal(struct weft_port *port)
{
	kvfree(port->journal);
}

void weft_port_explain(const struct weft_port *port, const struct weft_why *why,
		       const struct weft_owner *owner, u32 count)
{
	static const struct weft_owner kernel = { .uid = WEFT_KERNEL_UID };
	struct weft_port_journal *journal = port->journal;
	unsigned long flags;

	spin_lock_irqsave(&journal->lock, flags);
	weft_journal_add(&journal->core, why, owner ?: &kernel, count, ktime_get_real_ns());
	spin_unlock_irqrestore(&journal->lock, flags);
}

/* Counts and explains dropped packets. Anyone can see @qpn and @value. */
void weft_port_drop_for(const struct weft_port *port, enum weft_counter counter, u32 packets,
			u32 qpn, u64 value)
{
	struct weft_why why = weft_why_dropped(counter);

	why.qpn = qpn;
	why.values[0] = value;
	weft_port_count(port, counter, packets);
	weft_port_explain(port, &why, NULL, packets);
}

void weft_port_drop(const struct weft_port *port, enum weft_counter counter, u32 packets)
{
	weft_port_drop_for(port, counter, packets, 0, 0);
}

void weft_port_explain_down(const struct weft_port *port)
{
	weft_port_explain(port, &(struct weft_why) { WEFT_REASON_PORT_DOWN, WEFT_WHY_PUBLIC }, NULL,
			  1);
}

/* @index is below WEFT_JOURNAL_ENTRIES. */
struct weft_explanation weft_port_explanation(const struct weft_port *port, u32 index)
{
	struct weft_explanation explanation;

	spin_lock_irq(&port->journal->lock);
	explanation = port->journal->core.entries[index].explanation;
	spin_unlock_irq(&port->journal->lock);
	return explanation;
}
