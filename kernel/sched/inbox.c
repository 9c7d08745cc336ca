// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bounds the memory that peers can make the kernel hold. */

#include <linux/sizes.h>

#include "link/port.h"
#include "link/receive.h"
#include "sched/inbox.h"

/* In buffer memory. One inbox takes a full window that arrives a packet at a time. */
#define MAX_INBOX_BYTES		SZ_8M
#define MAX_PORT_BYTES		SZ_128M
#define PORT_BYTES_BATCH	SZ_256K

void weft_inbox_init(struct weft_inbox *inbox, struct weft_port *port)
{
	inbox->port = port;
	skb_queue_head_init(&inbox->queue);
}

static void charge(struct weft_inbox *inbox, int bytes)
{
	lockdep_assert_held(&inbox->queue.lock);

	inbox->bytes += bytes;
	percpu_counter_add_batch(&inbox->port->inbox_bytes, bytes, PORT_BYTES_BATCH);
}

/* However busy the port is, a QP that keeps up can always take one batch. */
static bool has_room(struct weft_inbox *inbox)
{
	return !inbox->bytes || (inbox->bytes < MAX_INBOX_BYTES &&
				 percpu_counter_read(&inbox->port->inbox_bytes) < MAX_PORT_BYTES);
}

/* Consumes @skb. Returns false if it was dropped. */
bool weft_inbox_add(struct weft_inbox *inbox, struct sk_buff *skb)
{
	enum weft_counter reason = WEFT_COUNT_RX_OVERRUN;

	spin_lock(&inbox->queue.lock);
	if (inbox->closed) {
		reason = WEFT_COUNT_RX_UNKNOWN_QP;
	} else if (has_room(inbox)) {
		charge(inbox, skb->truesize);
		__skb_queue_tail(&inbox->queue, skb);
		skb = NULL;
	}
	spin_unlock(&inbox->queue.lock);

	if (!skb)
		return true;
	weft_port_count(inbox->port, reason, weft_rx_packets_left(skb));
	kfree_skb(skb);
	return false;
}

/* The oldest batch, which stays the oldest until it is popped. */
struct sk_buff *weft_inbox_peek(struct weft_inbox *inbox)
{
	if (inbox->reading || skb_queue_empty_lockless(&inbox->queue))
		return inbox->reading;

	spin_lock(&inbox->queue.lock);
	inbox->reading = __skb_dequeue(&inbox->queue);
	charge(inbox, -inbox->reading->truesize);
	spin_unlock(&inbox->queue.lock);
	return inbox->reading;
}

void weft_inbox_pop(struct weft_inbox *inbox)
{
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
	inbox->closed = close;
	spin_unlock(&inbox->queue.lock);

	__skb_queue_purge(&dropped);
	weft_inbox_pop(inbox);
}
