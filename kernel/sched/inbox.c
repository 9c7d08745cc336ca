// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bounds the memory that peers can make the kernel hold. */

#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "link/port.h"
#include "link/receive.h"
#include "sched/endpoint.h"
#include "sched/inbox.h"

/* In buffer memory. One inbox takes the 1 MiB that a peer may queue, a packet at a time. */
#define MAX_INBOX_BYTES		SZ_8M
#define MAX_PORT_BYTES		SZ_128M
#define PORT_BYTES_CEILING	SZ_256M
/* Early packets share the port's limit, but leave room for those that they wait for. */
#define MAX_PORT_BYTES_TO_HOLD	SZ_64M
/* What a dead peer leaves gathered must never crowd out others. */
#define MAX_GATHERED_PACKET_BYTES SZ_32K
#define MAX_GATHERED_BYTES	SZ_256K
#define MAX_PORT_BYTES_TO_GATHER SZ_32M
#define PORT_BYTES_BATCH	SZ_256K

void weft_inbox_init(struct weft_inbox *inbox, struct weft_port *port)
{
	inbox->port = port;
	skb_queue_head_init(&inbox->queue);
}

static void charge_port(struct weft_port *port, int bytes)
{
	percpu_counter_add_batch(&port->inbox_bytes, bytes, PORT_BYTES_BATCH);
}

static void charge(struct weft_inbox *inbox, int bytes)
{
	lockdep_assert_held(&inbox->queue.lock);

	inbox->bytes += bytes;
	charge_port(inbox->port, bytes);
}

/* Others' backlogs must not stop a QP that keeps up, so that has a higher limit. */
static bool has_room(struct weft_inbox *inbox)
{
	s64 limit = inbox->bytes ? MAX_PORT_BYTES : PORT_BYTES_CEILING;

	return inbox->bytes < MAX_INBOX_BYTES &&
	       percpu_counter_read(&inbox->port->inbox_bytes) < limit;
}

static bool may_gather(struct weft_inbox *inbox)
{
	return inbox->packet_bytes < MAX_GATHERED_PACKET_BYTES &&
	       inbox->bytes < MAX_GATHERED_BYTES &&
	       percpu_counter_read(&inbox->port->inbox_bytes) < MAX_PORT_BYTES_TO_GATHER;
}

/* Consumes @skb. Returns whether the inbox may wait for more, so that one visit takes in all. */
bool weft_inbox_add(struct weft_inbox *inbox, struct sk_buff *skb)
{
	enum weft_counter reason = WEFT_COUNT_RX_OVERRUN;
	bool may_wait = false;

	spin_lock(&inbox->queue.lock);
	if (inbox->closed) {
		reason = WEFT_COUNT_RX_UNKNOWN_QP;
	} else if (has_room(inbox)) {
		charge(inbox, skb->truesize);
		WRITE_ONCE(inbox->packet_bytes, inbox->packet_bytes + weft_rx_bytes_left(skb));
		__skb_queue_tail(&inbox->queue, skb);
		skb = NULL;
		may_wait = may_gather(inbox);
	}
	spin_unlock(&inbox->queue.lock);

	if (skb) {
		weft_port_count(inbox->port, reason, weft_rx_packets_left(skb));
		kfree_skb(skb);
	}
	return may_wait;
}

/* In packet bytes, for the visitor. */
u32 weft_inbox_backlog(const struct weft_inbox *inbox)
{
	return READ_ONCE(inbox->packet_bytes) +
	       (inbox->reading ? weft_rx_bytes_left(inbox->reading) : 0);
}

/* The oldest batch. Until it is popped, it stays the oldest and counts against the port. */
struct sk_buff *weft_inbox_peek(struct weft_inbox *inbox)
{
	if (inbox->reading || skb_queue_empty_lockless(&inbox->queue))
		return inbox->reading;

	spin_lock(&inbox->queue.lock);
	inbox->reading = __skb_dequeue(&inbox->queue);
	inbox->bytes -= inbox->reading->truesize;
	WRITE_ONCE(inbox->packet_bytes, inbox->packet_bytes - weft_rx_bytes_left(inbox->reading));
	spin_unlock(&inbox->queue.lock);
	inbox->bytes_taken += weft_rx_bytes_left(inbox->reading);
	return inbox->reading;
}

void weft_inbox_pop(struct weft_inbox *inbox)
{
	charge_port(inbox->port, -inbox->reading->truesize);
	consume_skb(inbox->reading);
	inbox->reading = NULL;
}

/* In place of a visit. */
void weft_inbox_purge(struct weft_inbox *inbox, bool close)
{
	struct sk_buff_head dropped;

	__skb_queue_head_init(&dropped);
	spin_lock(&inbox->queue.lock);
	skb_queue_splice_init(&inbox->queue, &dropped);
	charge(inbox, -inbox->bytes);
	WRITE_ONCE(inbox->packet_bytes, 0);
	inbox->closed = close;
	spin_unlock(&inbox->queue.lock);

	__skb_queue_purge(&dropped);
	if (inbox->reading)
		weft_inbox_pop(inbox);
}

/* For one that may not be read for long. Drops it all if the port needs the room, and says so. */
bool weft_inbox_shed(struct weft_inbox *inbox)
{
	u32 left;

	if (percpu_counter_read(&inbox->port->inbox_bytes) < MAX_PORT_BYTES_TO_GATHER ||
	    !weft_inbox_peek(inbox))
		return false;

	/* Ends even while more arrives. */
	for (left = skb_queue_len_lockless(&inbox->queue) + 1; left; left--) {
		const struct sk_buff *skb = weft_inbox_peek(inbox);

		weft_port_count(inbox->port, WEFT_COUNT_RX_OVERRUN, weft_rx_packets_left(skb));
		weft_inbox_pop(inbox);
	}
	return true;
}

/* The engine can do without, so this leaves the emergency reserves alone. */
void *weft_host_alloc(struct weft_qp *qp, u32 size)
{
	struct weft_port *port = weft_endpoint_of(qp)->port;
	void *memory;

	if (percpu_counter_read(&port->inbox_bytes) >= MAX_PORT_BYTES_TO_HOLD)
		return NULL;

	memory = kmalloc(size, GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC);
	if (memory)
		charge_port(port, roundup_pow_of_two(size));	/* the most that it takes */
	return memory;
}

void weft_host_free(struct weft_qp *qp, void *memory, u32 size)
{
	charge_port(weft_endpoint_of(qp)->port, -(int)roundup_pow_of_two(size));
	kfree(memory);
}
