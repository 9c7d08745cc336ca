// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sizes the window. It grows as TCP's does, and is cut at most once a round
 * trip: by half for a loss or a CNP, and for marks by less if they are few.
 */

#include <linux/math64.h>
#include <linux/minmax.h>

#include "engine/recovery.h"

/* Fractions are in these units. */
#define WHOLE		1024U
#define HALF		(WHOLE / 2)
#define GENTLEST_CUT	(WHOLE / 8)
/* Averages give the latest sample one part in this many. */
#define SMOOTHING	16

/* So that hundreds of senders fit one port's buffer. Polls keep such a window moving. */
#define MIN_SELECTIVE_WINDOW	2U
#define MAX_SPARED_WINDOW	24U
#define MAX_LOSS_INTERVAL	256U
/* Packets acknowledged for each that a window in a hurry gains. */
#define HURRY			16U

void weft_congestion_start(struct weft_recovery *recovery, u32 mtu)
{
	recovery->window = WEFT_INITIAL_WINDOW;
	recovery->queue_limit = min(WEFT_MAX_WINDOW, WEFT_MAX_WINDOW_BYTES / mtu);
	recovery->max_window = recovery->queue_limit;
	recovery->threshold = WEFT_LONG_WINDOW;
	recovery->last_cut = HALF;
	recovery->marked_share = WHOLE;
	recovery->since_loss = WEFT_LOSS_MEMORY;
}

/*
 * The ordinary limit is on what may wait in queues, the peer's inbox among them.
 * Where a loss does not cost a whole window, twice what the path holds is added.
 */
void weft_congestion_measured(struct weft_recovery *recovery, u32 rtt_ns)
{
	u32 limit = recovery->queue_limit;

	if (!recovery->min_rtt_ns || rtt_ns < recovery->min_rtt_ns)
		recovery->min_rtt_ns = rtt_ns;
	recovery->path_is_idle = rtt_ns - recovery->min_rtt_ns < recovery->min_rtt_ns / 32;
	if (recovery->selective)
		limit += div_u64(2ULL * recovery->window * recovery->min_rtt_ns, rtt_ns);
	recovery->max_window = min(limit, WEFT_LONG_WINDOW);
	recovery->window = min(recovery->window, recovery->max_window);
}

/*
 * A flow that cuts by b gets TCP's share if it adds 3b / (2 - b) packets a round
 * trip, which is one after halving and less after a gentler cut. That would take
 * minutes to fill a long path, so a large window hurries while it meets no queue.
 */
static void grow(struct weft_recovery *recovery, u32 packets)
{
	u32 window = recovery->window, cut = recovery->last_cut;

	if (window < recovery->threshold) {
		window = min(window + packets, recovery->threshold);
	} else if (window > recovery->queue_limit && recovery->path_is_idle) {
		recovery->credit = min(recovery->credit, HURRY) + packets;
		window += recovery->credit / HURRY;
		recovery->credit %= HURRY;
	} else {
		recovery->credit += packets;
		if (recovery->credit >= window * (2 * WHOLE - cut) / (3 * cut)) {
			recovery->credit = 0;
			window++;
		}
	}
	recovery->window = min(window, recovery->max_window);
}

static u32 smooth(u32 average, u32 sample)
{
	return (average * (SMOOTHING - 1) + sample) / SMOOTHING;
}

void weft_congestion_acked(struct weft_recovery *recovery, u32 packets)
{
	recovery->since_loss = min(recovery->since_loss + packets, WEFT_LOSS_MEMORY);
	recovery->round_packets += packets;
	if (recovery->round_packets >= recovery->window) {
		u32 marks = min(recovery->round_marks, recovery->round_packets);

		recovery->marked_share = smooth(recovery->marked_share,
						marks * WHOLE / recovery->round_packets);
		recovery->round_packets = 0;
		recovery->round_marks = 0;
	}

	/* A window that was never filled has not been shown to be safe. */
	if (recovery->window_limited)
		grow(recovery, packets);
}

static void cut(struct weft_recovery *recovery, u32 fraction, u32 spared, u64 episode_end)
{
	u32 least = max(spared, recovery->selective ? MIN_SELECTIVE_WINDOW : WEFT_MIN_WINDOW);
	u32 window = recovery->window;

	recovery->window = max(window * (WHOLE - fraction) / WHOLE, min(least, window));
	recovery->threshold = recovery->window;
	recovery->last_cut = fraction;
	recovery->credit = 0;
	recovery->episode_end = episode_end;
	recovery->undo_window = 0;
}

/* For a loss that makes the requester go back. */
void weft_congestion_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	recovery->undo_window = 0;
	recovery->unproven = 0;
	if (acked_psn >= recovery->episode_end)
		cut(recovery, HALF, 0, sent_psn);
}

/*
 * For @packets that are resent by themselves, and last left when @psn did.
 *
 * At 1% of random loss, halving alone leaves a dozen packets, too few to pay for
 * their ACKs. So a quarter of the packets between losses are spared, up to a small
 * limit. At no rate of loss is that much over twice the window that TCP would have.
 */
void weft_congestion_resent(struct weft_recovery *recovery, u64 psn, u32 packets, u64 sent_psn)
{
	u32 window = recovery->window, threshold = recovery->threshold;

	recovery->loss_interval = smooth(recovery->loss_interval,
					 min(recovery->since_loss, MAX_LOSS_INTERVAL));
	recovery->since_loss = 0;

	if (psn >= recovery->episode_end) {
		cut(recovery, HALF, min(recovery->loss_interval / 4, MAX_SPARED_WINDOW), sent_psn);
		recovery->undo_window = window;
		recovery->undo_threshold = threshold;
		recovery->unproven = 0;
		/* Patience wears off unless reordering renews it. */
		recovery->reorder_ns -= recovery->reorder_ns / SMOOTHING;
	}
	recovery->unproven += packets;
}

/* All that was resent since the last cut has turned out to be needless. */
void weft_congestion_undo(struct weft_recovery *recovery)
{
	if (!recovery->undo_window)
		return;

	recovery->window = max(recovery->window, recovery->undo_window);
	recovery->threshold = recovery->undo_threshold;
	recovery->undo_window = 0;
}

/* As DCTCP: by half the share of packets that are marked. Returns whether it cut. */
bool weft_congestion_marked(struct weft_recovery *recovery, u32 marks, u64 acked_psn, u64 sent_psn)
{
	u32 fraction = max(recovery->marked_share / 2, GENTLEST_CUT);

	recovery->round_marks += min(marks, WEFT_LONG_WINDOW);
	if (acked_psn < recovery->episode_end)
		return false;

	/* Slow start has overshot by up to a half, however few marks have come yet. */
	cut(recovery, recovery->window < recovery->threshold ? HALF : fraction, 0, sent_psn + 1);
	return true;
}

/* A CNP does not say how many packets were marked. Returns whether it cut. */
bool weft_congestion_notified(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	if (acked_psn < recovery->episode_end)
		return false;

	cut(recovery, HALF, 0, sent_psn + 1);
	return true;
}
