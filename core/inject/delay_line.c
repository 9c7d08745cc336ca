// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes each packet from the host's inbox, deals it its fate, and holds it until it is due. */

#include <linux/time64.h>

#include "core/inject/delay_line.h"
#include "core/inject/injector.h"
#include "core/queue/explain.h"
#include "core/queue/qp.h"

#define REORDER_DELAY_NS	NSEC_PER_MSEC
/* One line must not use up the memory that all the others need. */
#define MAX_LINE_BYTES		(8U << 20)

struct delayed_packet {
	struct delayed_packet *next;
	u64 due_ns;
	struct weft_origin origin;	/* of a datagram */
	struct weft_packet packet;
	u8 payload[];
};

struct packet_queue {
	struct delayed_packet *first;
	struct delayed_packet *last;
};

struct weft_delay_line {
	struct weft_dice dice;
	u32 bytes;
	struct packet_queue in_order;
	struct packet_queue overtaken;
};

void weft_delay_line_open(struct weft_visit *visit)
{
	struct weft_delay_line **line = &visit->qp->delay_lines[visit->is_requester];

	if (!*line) {
		*line = weft_host_alloc(visit->qp, sizeof(**line));
		if (*line)
			memset(*line, 0, sizeof(**line));
	}
	visit->delay_line = *line;
}

bool weft_delay_line_is_empty(const struct weft_delay_line *line)
{
	return !line->in_order.first && !line->overtaken.first;
}

static struct packet_queue *queue_due_first(struct weft_delay_line *line)
{
	const struct delayed_packet *in_order = line->in_order.first;
	const struct delayed_packet *overtaken = line->overtaken.first;

	if (overtaken && (!in_order || overtaken->due_ns < in_order->due_ns))
		return &line->overtaken;
	return &line->in_order;
}

static void free_first_delayed(struct weft_qp *qp, struct weft_delay_line *line)
{
	struct packet_queue *queue = queue_due_first(line);
	struct delayed_packet *delayed = queue->first;
	u32 size = sizeof(*delayed) + delayed->packet.payload_length;

	queue->first = delayed->next;
	line->bytes -= size;
	weft_host_free(qp, delayed, size);
}

void weft_delay_line_free(struct weft_qp *qp, bool is_requester)
{
	struct weft_delay_line *line = qp->delay_lines[is_requester];

	if (!line)
		return;

	while (!weft_delay_line_is_empty(line))
		free_first_delayed(qp, line);
	weft_host_free(qp, line, sizeof(*line));
	qp->delay_lines[is_requester] = NULL;
}

static const struct delayed_packet *first_delayed(struct weft_visit *visit)
{
	return queue_due_first(visit->delay_line)->first;
}

/* A packet that is due already may be waiting for a page, or for room to answer. */
void weft_delay_line_close(struct weft_visit *visit, bool awaits_page)
{
	const struct delayed_packet *first = first_delayed(visit);

	if (first && !awaits_page && !visit->stalled)
		visit->deadline_ns = min_not_zero(visit->deadline_ns, first->due_ns);
	else if (!first && !visit->injector)
		weft_delay_line_free(visit->qp, visit->is_requester);
	visit->delay_line = NULL;
}

void weft_delay_line_read(struct weft_visit *visit, struct weft_packet *packet,
			  struct weft_origin *origin)
{
	*packet = first_delayed(visit)->packet;
	if (origin)
		*origin = first_delayed(visit)->origin;
}

void weft_delay_line_pop(struct weft_visit *visit)
{
	free_first_delayed(visit->qp, visit->delay_line);
}

/* Returns the copy, or NULL if it has been dropped. */
static struct delayed_packet *delay_packet(struct weft_visit *visit, struct packet_queue *queue,
					   const struct delayed_packet *arrival)
{
	const struct weft_packet *packet = &arrival->packet;
	u32 size = sizeof(*arrival) + packet->payload_length;
	struct delayed_packet *copy = NULL;

	if (visit->delay_line->bytes + size <= MAX_LINE_BYTES)
		copy = weft_host_alloc(visit->qp, size);
	if (!copy) {
		weft_host_count(visit->qp, WEFT_COUNT_RX_OVERRUN);
		weft_explain_routine(visit, OVERRUN, 0);
		return NULL;
	}

	visit->delay_line->bytes += size;
	*copy = *arrival;
	copy->packet.payload = copy->payload;
	if (packet->payload_length)
		memcpy(copy->payload, packet->payload, packet->payload_length);

	if (queue->first)
		queue->last->next = copy;
	else
		queue->first = copy;
	queue->last = copy;
	return copy;
}

/* If that is the packet's @fate, counts and explains it. */
static bool fate_strikes(struct weft_visit *visit, const struct weft_packet *packet,
			 const struct weft_fate *fate, enum weft_injection_kind kind)
{
	struct weft_why why = {
		WEFT_REASON_INJECTED_LOSS + kind - WEFT_INJECT_LOSE,
		.values = { packet->psn, fate->seed, fate->delay_us },
	};

	if (!weft_fate_is(fate, kind))
		return false;

	weft_host_count(visit->qp, WEFT_COUNT_INJECTED_FAULTS);
	weft_explain_why(visit, &why);
	return true;
}

static struct weft_fate choose_fate(struct weft_visit *visit)
{
	struct weft_fate fate = {};

	if (visit->injector) {
		weft_host_lock_injector(visit->injector);
		fate = weft_injector_next_packet(visit->injector, &visit->delay_line->dice,
						 visit->qp->qpn, visit->is_requester);
		weft_host_unlock_injector(visit->injector);
	}
	return fate;
}

static void meet_fate(struct weft_visit *visit, struct delayed_packet *arrival)
{
	struct packet_queue *queue = &visit->delay_line->in_order;
	const struct weft_packet *packet = &arrival->packet;
	struct weft_fate fate = choose_fate(visit);
	struct delayed_packet *copy;

	if (fate_strikes(visit, packet, &fate, WEFT_INJECT_LOSE))
		return;
	/* No damage to one bit gets past a CRC. */
	if (fate_strikes(visit, packet, &fate, WEFT_INJECT_DAMAGE)) {
		weft_host_count(visit->qp, WEFT_COUNT_RX_BAD_ICRC);
		return;
	}

	if (fate_strikes(visit, packet, &fate, WEFT_INJECT_DELAY))
		arrival->due_ns += (u64)fate.delay_us * NSEC_PER_USEC;
	if (fate_strikes(visit, packet, &fate, WEFT_INJECT_REORDER)) {
		arrival->due_ns += REORDER_DELAY_NS;
		queue = &visit->delay_line->overtaken;
	}

	copy = delay_packet(visit, queue, arrival);
	if (copy && packet->traits & WEFT_HAS_PAYLOAD && packet->payload_length &&
	    !weft_qp_is_special(visit->qp) &&
	    fate_strikes(visit, packet, &fate, WEFT_INJECT_CORRUPT))
		copy->payload[fate.corrupt_bit / 8 % packet->payload_length] ^=
			1 << fate.corrupt_bit % 8;
	if (copy && fate_strikes(visit, packet, &fate, WEFT_INJECT_DUPLICATE))
		delay_packet(visit, queue, copy);
}

/* Goes on taking packets from the host until one is due, or the budget is spent. */
u32 weft_delay_line_backlog(struct weft_visit *visit)
{
	bool is_datagram = !visit->is_requester && visit->qp->service == WEFT_SERVICE_UD;

	for (;;) {
		const struct delayed_packet *first = first_delayed(visit);
		struct delayed_packet arrival = { .due_ns = weft_host_now_ns(visit->qp) };

		if (first && first->due_ns <= arrival.due_ns)
			return WEFT_BTH_SIZE + first->packet.payload_length;
		if (!weft_host_rx_backlog(visit))
			return 0;
		if (visit->budget <= 0)
			return WEFT_BTH_SIZE;

		if (weft_host_rx_next(visit, &arrival.packet, is_datagram ? &arrival.origin : NULL))
			meet_fate(visit, &arrival);
		weft_host_rx_finish(visit, true);
		weft_visit_spend(visit, 0);
	}
}
