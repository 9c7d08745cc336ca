// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queues received batches for a task, and bounds the memory that peers can make the kernel hold. */

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "port/port.h"
#include "port/receive.h"
#include "sched/inbox.h"

/* Counts skb truesize. It fits the 1 MiB that a peer may have in flight, one packet to an skb. */
#define MAX_INBOX_BYTES			SZ_8M
#define MAX_PORT_BYTES			SZ_256M
#define MAX_SHARE_OF_RAM		16
#define MAX_COALESCED_PACKET_BYTES	SZ_32K
#define MAX_COALESCED_BYTES		SZ_256K
#define PORT_BYTES_BATCH		SZ_256K

/* The share of its memory limit below which a port accepts more for each purpose. */
enum weft_eighths {
	/* Batches that wait for more from a dead peer must never crowd out others. */
	EIGHTHS_TO_COALESCE = 1,
	/* Out-of-order packets must leave room for the missing ones. */
	EIGHTHS_TO_REORDER = 2,
	EIGHTHS_WITH_BACKLOG = 4,
	/* Others' backlogs must not stop a QP that keeps up. */
	EIGHTHS_WITHOUT_BACKLOG = 8,
};

static bool port_memory_is_below(struct weft_port *port, enum weft_eighths eighths)
{
	long limit = min_t(long, totalram_pages() / MAX_SHARE_OF_RAM, MAX_PORT_BYTES / PAGE_SIZE)
		     << PAGE_SHIFT;

	return percpu_counter_read(&port->inbox_bytes) < limit / 8 * eighths;
}

void weft_inbox_init(struct weft_inbox *inbox, struct weft_port *port)
{
	inbox->port = port;
	skb_queue_head_init(&inbox->queue);
}

static void charge_port_memory(struct weft_port *port, int bytes)
{
	percpu_counter_add_batch(&port->inbox_bytes, bytes, PORT_BYTES_BATCH);
}

static void inbox_charge(struct weft_inbox *inbox, int bytes)
{
	lockdep_assert_held(&inbox->queue.lock);

	inbox->bytes += bytes;
	charge_port_memory(inbox->port, bytes);
}

static bool inbox_has_room(struct weft_inbox *inbox)
{
	return inbox->bytes < MAX_INBOX_BYTES &&
	       port_memory_is_below(inbox->port,
				    inbox->bytes ? EIGHTHS_WITH_BACKLOG : EIGHTHS_WITHOUT_BACKLOG);
}

static bool inbox_may_coalesce(struct weft_inbox *inbox)
{
	return inbox->packet_bytes < MAX_COALESCED_PACKET_BYTES &&
	       inbox->bytes < MAX_COALESCED_BYTES &&
	       port_memory_is_below(inbox->port, EIGHTHS_TO_COALESCE);
}

/* Consumes @skb. Returns whether the visit may wait for more batches, to process all at once. */
bool weft_inbox_add(struct weft_inbox *inbox, struct sk_buff *skb)
{
	bool may_wait = false, is_closed;

	spin_lock(&inbox->queue.lock);
	is_closed = inbox->closed;
	if (!is_closed && inbox_has_room(inbox)) {
		inbox_charge(inbox, skb->truesize);
		WRITE_ONCE(inbox->packet_bytes, inbox->packet_bytes + weft_rx_bytes_left(skb));
		__skb_queue_tail(&inbox->queue, skb);
		skb = NULL;
		may_wait = inbox_may_coalesce(inbox);
	}
	spin_unlock(&inbox->queue.lock);

	if (skb && is_closed)
		weft_port_count(inbox->port, WEFT_COUNT_RX_UNKNOWN_QP, weft_rx_packets_left(skb));
	else if (skb)
		weft_port_drop(inbox->port, WEFT_COUNT_RX_OVERRUN, weft_rx_packets_left(skb));
	if (skb)
		kfree_skb(skb);
	return may_wait;
}

/* Counts packet bytes, not memory. Call it during a visit. */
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
	charge_port_memory(inbox->port, -inbox->reading->truesize);
	consume_skb(inbox->reading);
	inbox->reading = NULL;
}

/* The caller holds the task's lock, as a visit would. */
void weft_inbox_purge(struct weft_inbox *inbox, bool close)
{
	struct sk_buff_head dropped;

	__skb_queue_head_init(&dropped);
	spin_lock(&inbox->queue.lock);
	skb_queue_splice_init(&inbox->queue, &dropped);
	inbox_charge(inbox, -inbox->bytes);
	WRITE_ONCE(inbox->packet_bytes, 0);
	inbox->closed = close;
	spin_unlock(&inbox->queue.lock);

	__skb_queue_purge(&dropped);
	if (inbox->reading)
		weft_inbox_pop(inbox);
}

/*
 * For an inbox that may stay unread for long. Drops all of it if the port is short of
 * memory, and returns whether it did.
 */
bool weft_inbox_shed(struct weft_inbox *inbox)
{
	u32 left;

	if (port_memory_is_below(inbox->port, EIGHTHS_TO_COALESCE) || !weft_inbox_peek(inbox))
		return false;

	/* The count is fixed, so that the loop ends even while more batches arrive. */
	for (left = skb_queue_len_lockless(&inbox->queue) + 1; left; left--) {
		const struct sk_buff *skb = weft_inbox_peek(inbox);

		weft_port_drop(inbox->port, WEFT_COUNT_RX_OVERRUN, weft_rx_packets_left(skb));
		weft_inbox_pop(inbox);
	}
	return true;
}

/* For a reorder queue or a scoreboard. The core can do without, so this uses no reserves. */
void *weft_inbox_alloc(struct weft_port *port, u32 size)
{
	void *memory;

	if (!port_memory_is_below(port, EIGHTHS_TO_REORDER))
		return NULL;

	memory = kmalloc(size, GFP_NOWAIT | __GFP_NOWARN | __GFP_NOMEMALLOC);
	if (memory)
		charge_port_memory(port, roundup_pow_of_two(size));	/* kmalloc's upper bound */
	return memory;
}

void weft_inbox_free(struct weft_port *port, void *memory, u32 size)
{
	charge_port_memory(port, -(int)roundup_pow_of_two(size));
	kfree(memory);
}
