// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Early packets are copied, so that one of them does not pin a whole batch, and
 * kept as runs, which are just what a report lists.
 */

#include <linux/string.h>

#include "engine/qp.h"

#define RUNS_SIZE	(WEFT_MAX_RANGES * sizeof(struct weft_run))

u32 weft_hold_capacity(u32 mtu)
{
	return min(WEFT_HOLD_PACKETS, WEFT_HOLD_BYTES / mtu);
}

static s32 start_of(const struct weft_run *run, u32 expected_psn)
{
	return weft_psn_distance(run->first->packet.psn, expected_psn);
}

static s32 end_of(const struct weft_run *run, u32 expected_psn)
{
	return weft_psn_distance(run->last->packet.psn + run->last->span, expected_psn);
}

static struct weft_held *copy_packet(struct weft_qp *qp, const struct weft_packet *packet, u32 span)
{
	struct weft_held *held = weft_host_alloc(qp, sizeof(*held) + packet->payload_length);

	if (!held)
		return NULL;

	held->next = NULL;
	held->span = span;
	held->packet = *packet;
	held->packet.payload = held->payload;
	if (packet->payload_length)
		memcpy(held->payload, packet->payload, packet->payload_length);
	return held;
}

void weft_held_free(struct weft_qp *qp, struct weft_held *held)
{
	weft_host_free(qp, held, sizeof(*held) + held->packet.payload_length);
}

static void remove_run(struct weft_hold *hold, u32 index)
{
	struct weft_run *run = &hold->runs[index];

	memmove(run, run + 1, (--hold->run_count - index) * sizeof(*run));
}

/* Puts @held before the run at @index, and joins it to the neighbours that it touches. */
static void insert(struct weft_hold *hold, u32 index, struct weft_held *held, bool follows,
		   bool precedes)
{
	struct weft_run *run = &hold->runs[index];

	if (precedes) {
		held->next = run->first;
		run->first = held;
	}
	if (follows) {
		run[-1].last->next = held;
		run[-1].last = precedes ? run->last : held;
	}

	if (follows && precedes) {
		remove_run(hold, index);
	} else if (!follows && !precedes) {
		memmove(run + 1, run, (hold->run_count++ - index) * sizeof(*run));
		*run = (struct weft_run) { held, held };
	}
	hold->packets++;
}

/* @packet does not lie behind @expected_psn. */
enum weft_hold_result weft_hold_add(struct weft_qp *qp, struct weft_hold *hold, u32 expected_psn,
				    const struct weft_packet *packet, u32 span)
{
	s32 start = weft_psn_distance(packet->psn, expected_psn);
	s32 end = start + span;
	u32 index = hold->run_count;
	bool follows, precedes;
	struct weft_held *held;

	if (end > WEFT_MAX_REPORT_SPAN || packet->payload_length > qp->mtu)
		return WEFT_HOLD_REFUSED;

	while (index && start_of(&hold->runs[index - 1], expected_psn) >= end)
		index--;
	if (index && end_of(&hold->runs[index - 1], expected_psn) > start)
		return WEFT_HOLD_DUPLICATE;

	follows = index && end_of(&hold->runs[index - 1], expected_psn) == start;
	precedes = index < hold->run_count && start_of(&hold->runs[index], expected_psn) == end;
	if (hold->packets >= weft_hold_capacity(qp->mtu) ||
	    (!follows && !precedes && hold->run_count == WEFT_MAX_RANGES))
		return WEFT_HOLD_REFUSED;

	held = copy_packet(qp, packet, span);
	if (!held)
		return WEFT_HOLD_REFUSED;
	if (!hold->runs)
		hold->runs = weft_host_alloc(qp, RUNS_SIZE);
	if (!hold->runs) {
		weft_held_free(qp, held);
		return WEFT_HOLD_REFUSED;
	}

	insert(hold, index, held, follows, precedes);
	weft_host_count(qp, WEFT_COUNT_RX_HELD);
	return WEFT_HOLD_ADDED;
}

/* How many PSNs the first run takes, if its turn has come or gone; otherwise 0. */
u32 weft_hold_ready(const struct weft_hold *hold, u32 expected_psn)
{
	if (!hold->packets || start_of(hold->runs, expected_psn) > 0)
		return 0;
	return end_of(hold->runs, hold->runs->first->packet.psn);
}

/* Hands over the first packet of a hold that is not empty. */
struct weft_held *weft_hold_take(struct weft_qp *qp, struct weft_hold *hold)
{
	struct weft_held *held = hold->runs->first;

	hold->runs->first = held->next;
	if (!held->next)
		remove_run(hold, 0);
	if (!--hold->packets) {
		weft_host_free(qp, hold->runs, RUNS_SIZE);
		hold->runs = NULL;
	}
	return held;
}

void weft_hold_clear(struct weft_qp *qp, struct weft_hold *hold)
{
	while (hold->packets)
		weft_held_free(qp, weft_hold_take(qp, hold));
}

/* Fills in the ranges of @report. Nothing may be ready. */
void weft_hold_describe(const struct weft_hold *hold, u32 expected_psn, struct weft_report *report)
{
	u32 i;

	report->range_count = hold->run_count;
	for (i = 0; i < hold->run_count; i++) {
		report->ranges[i].start = start_of(&hold->runs[i], expected_psn);
		report->ranges[i].end = end_of(&hold->runs[i], expected_psn);
	}
}
