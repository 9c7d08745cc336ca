// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Congestion control. cwnd grows as TCP's does, by slow start and then additive increase.
 * It is reduced at most once a round trip: by half for a loss or a CNP, and for ECN marks
 * in proportion to their number, as in DCTCP.
 */

#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "core/ib/recovery.h"

/* Fractions are fixed-point numbers. */
#define FRACTION_ONE	1024U
#define FRACTION_HALF	(FRACTION_ONE / 2)
#define MIN_DECREASE	(FRACTION_ONE / 8)
/* A moving average gives the latest sample one part in this many. */
#define EWMA_WEIGHT	16

/* Small, so that hundreds of senders fit one switch port's buffer. Polls recover its losses. */
#define MIN_SACK_CWND		2U
#define MAX_LOSS_FLOOR		24U
#define MAX_LOSS_INTERVAL	256U
#define MAX_RANDOM_LOSS_FLOOR	128U
/* Losses that are fewer than this many packets apart are congestion, whatever the delay. */
#define MIN_RANDOM_LOSS_INTERVAL 48U
#define MISJUDGED_LOSS_INTERVAL	40U
/* A shorter delay may be a host's jitter. */
#define MIN_QUEUE_NS		(200U * NSEC_PER_USEC)
/* On a shorter path slow growth is unfair, and on a longer one growth is slow already. */
#define CROWD_MIN_RTT_NS	(2U * NSEC_PER_MSEC)
#define CROWD_MAX_RTT_NS	(64U * NSEC_PER_MSEC)
/* In a crowd, cwnd grows by one only after this many packets, or after this long. */
#define CROWD_GROWTH_ACKS	20U
#define CROWD_GROWTH_NS		(125U * NSEC_PER_MSEC)
/* In a crowd, cwnd has no floor if losses are fewer than this many packets apart. */
#define CROWD_LOSS_INTERVAL	48U
/* On a long path with no queue, cwnd grows by one for this many packets acknowledged. */
#define FAST_GROWTH_ACKS	16U

void weft_congestion_start(struct weft_recovery *recovery, u32 mtu)
{
	recovery->cwnd = WEFT_INITIAL_CWND;
	recovery->queue_limit = min(WEFT_MAX_CWND, WEFT_MAX_CWND_BYTES / mtu);
	recovery->max_cwnd = recovery->queue_limit;
	recovery->ssthresh = WEFT_LONG_CWND;
	recovery->last_decrease = FRACTION_HALF;
	recovery->ecn_alpha = FRACTION_ONE;
	recovery->since_loss = WEFT_LOSS_MEMORY;
}

/*
 * Sets the limit on cwnd from an RTT sample. queue_limit bounds the packets that may wait
 * in queues, the peer's inbox among them. With SACK a loss does not cost a whole cwnd of
 * retransmissions, so twice the bandwidth-delay product is added.
 */
void weft_congestion_measured(struct weft_recovery *recovery, u32 rtt_ns)
{
	u32 limit = recovery->queue_limit;

	if (!recovery->min_rtt_ns || rtt_ns < recovery->min_rtt_ns)
		recovery->min_rtt_ns = rtt_ns;
	recovery->recent_rtt_ns[1] = recovery->recent_rtt_ns[0];
	recovery->recent_rtt_ns[0] = rtt_ns;
	recovery->path_is_idle = rtt_ns - recovery->min_rtt_ns < recovery->min_rtt_ns / 32;
	if (recovery->has_sack)
		limit += div_u64(2ULL * recovery->cwnd * recovery->min_rtt_ns, rtt_ns);
	recovery->max_cwnd = min(limit, WEFT_LONG_CWND);
	recovery->cwnd = min(recovery->cwnd, recovery->max_cwnd);
}

/* A host that pauses delays one sample, whereas a queue delays the one before it too. */
static u32 standing_rtt_ns(const struct weft_recovery *recovery)
{
	return min(recovery->recent_rtt_ns[0], recovery->recent_rtt_ns[1]);
}

/* The latest sample ended with no packet missing, so none of its time went on a repair. */
void weft_congestion_measured_in_order(struct weft_recovery *recovery)
{
	recovery->peak_rtt_ns = max(recovery->peak_rtt_ns, standing_rtt_ns(recovery));
}

/* The path is congested, so any longer delay that it has shown was no room in its queue. */
static void forget_peak_rtt(struct weft_recovery *recovery)
{
	recovery->peak_rtt_ns = 0;
	recovery->has_seen_random_loss = false;
}

/*
 * Whether losses may come from so many senders that the queue holds only a packet or two of
 * each. Every increase then costs a packet, and TCP's pace would lose a quarter of them.
 */
static bool may_be_in_crowd(const struct weft_recovery *recovery)
{
	return recovery->has_sack && recovery->srtt_ns > CROWD_MIN_RTT_NS &&
	       recovery->srtt_ns < CROWD_MAX_RTT_NS;
}

/*
 * A flow that reduces cwnd by a fraction b gets TCP's share if it adds 3b / (2 - b)
 * packets a round trip: one after halving, and less after a smaller decrease.
 */
static u32 acks_for_increase(const struct weft_recovery *recovery)
{
	u32 cwnd = recovery->cwnd, decrease = recovery->last_decrease;
	u32 acks = cwnd * (2 * FRACTION_ONE - decrease) / (3 * decrease);

	if (acks >= CROWD_GROWTH_ACKS || !may_be_in_crowd(recovery))
		return acks;
	return clamp_t(u64, div_u64((u64)cwnd * CROWD_GROWTH_NS, recovery->srtt_ns), acks,
		       CROWD_GROWTH_ACKS);
}

/* TCP's pace takes minutes to fill a long path, so a large cwnd grows faster if it is idle. */
static void grow_cwnd(struct weft_recovery *recovery, u32 packets)
{
	u32 cwnd = recovery->cwnd;

	if (cwnd < recovery->ssthresh) {
		cwnd = min(cwnd + packets, recovery->ssthresh);
	} else if (cwnd > recovery->queue_limit && recovery->path_is_idle) {
		recovery->cwnd_count = min(recovery->cwnd_count, FAST_GROWTH_ACKS) + packets;
		cwnd += recovery->cwnd_count / FAST_GROWTH_ACKS;
		recovery->cwnd_count %= FAST_GROWTH_ACKS;
	} else {
		recovery->cwnd_count += packets;
		if (recovery->cwnd_count >= acks_for_increase(recovery)) {
			recovery->cwnd_count = 0;
			cwnd++;
		}
	}
	recovery->cwnd = min(cwnd, recovery->max_cwnd);
}

static u32 ewma_update(u32 average, u32 sample)
{
	return (average * (EWMA_WEIGHT - 1) + sample) / EWMA_WEIGHT;
}

void weft_congestion_acked(struct weft_recovery *recovery, u32 packets)
{
	recovery->since_loss = min(recovery->since_loss + packets, WEFT_LOSS_MEMORY);
	recovery->round_packets += packets;
	if (recovery->round_packets >= recovery->cwnd) {
		u32 marks = min(recovery->round_marks, recovery->round_packets);

		recovery->ecn_alpha = ewma_update(recovery->ecn_alpha,
						  marks * FRACTION_ONE / recovery->round_packets);
		recovery->round_packets = 0;
		recovery->round_marks = 0;
	}

	/* A cwnd that was never filled has not been shown to be safe, and does not grow. */
	if (recovery->cwnd_limited)
		grow_cwnd(recovery, packets);
}

static u32 least_cwnd(const struct weft_recovery *recovery)
{
	if (may_be_in_crowd(recovery))
		return 1;
	return recovery->has_sack ? MIN_SACK_CWND : WEFT_MIN_CWND;
}

static void reduce_cwnd(struct weft_recovery *recovery, u32 fraction, u32 floor, u64 recovery_point)
{
	u32 min_cwnd = max(floor, least_cwnd(recovery));
	u32 cwnd = recovery->cwnd;

	recovery->cwnd = max(cwnd * (FRACTION_ONE - fraction) / FRACTION_ONE, min(min_cwnd, cwnd));
	recovery->ssthresh = recovery->cwnd;
	recovery->last_decrease = fraction;
	recovery->cwnd_count = 0;
	recovery->recovery_point = recovery_point;
	recovery->undo_cwnd = 0;
}

/* For a loss that is recovered by go-back-N. */
void weft_congestion_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	recovery->undo_cwnd = 0;
	recovery->undo_retrans = 0;
	if (acked_psn >= recovery->recovery_point)
		reduce_cwnd(recovery, FRACTION_HALF, 0, sent_psn);
}

/*
 * A queue drops packets only when it is full. So a loss had another cause if the path is
 * queueing for less than two thirds as long as it has before.
 */
static bool loss_looks_random(const struct weft_recovery *recovery)
{
	u64 rtt_ns = standing_rtt_ns(recovery), min_ns = recovery->min_rtt_ns;

	return rtt_ns && recovery->loss_interval >= MIN_RANDOM_LOSS_INTERVAL &&
	       recovery->peak_rtt_ns > min_ns + max_t(u64, min_ns / 8, MIN_QUEUE_NS) &&
	       3 * rtt_ns < 2ULL * recovery->peak_rtt_ns + min_ns;
}

/* Sparing cwnd has led to frequent losses behind a queue, so they were not random after all. */
static bool losses_were_misjudged(const struct weft_recovery *recovery)
{
	return recovery->has_seen_random_loss &&
	       recovery->loss_interval < MISJUDGED_LOSS_INTERVAL &&
	       standing_rtt_ns(recovery) > recovery->min_rtt_ns + recovery->min_rtt_ns / 8;
}

/*
 * At 1% of loss, halving alone leaves a cwnd of a dozen packets, at which ACKs cost too much.
 * So cwnd has a floor: a quarter of the average number of packets between losses, up to a
 * small limit. That is never much over twice TCP's cwnd. A random loss has a higher floor,
 * which is still limited because a slow peer can be mistaken for a deep queue.
 */
static u32 loss_floor(const struct weft_recovery *recovery)
{
	u32 interval = recovery->loss_interval, floor = interval / 4;

	if (loss_looks_random(recovery))
		return min(interval * 3 / 2, MAX_RANDOM_LOSS_FLOOR);
	if (may_be_in_crowd(recovery))
		floor = min(floor, (interval - min(interval, CROWD_LOSS_INTERVAL)) * 3 / 5);
	return min(floor, MAX_LOSS_FLOOR);
}

/* For @packets that SACK retransmits, and that were last sent at the same time as @psn. */
void weft_congestion_resent(struct weft_recovery *recovery, u64 psn, u32 packets, u64 sent_psn)
{
	u32 cwnd = recovery->cwnd, ssthresh = recovery->ssthresh;
	u32 loss_interval = recovery->loss_interval;

	recovery->loss_interval = ewma_update(loss_interval,
					      min(recovery->since_loss, MAX_LOSS_INTERVAL));
	recovery->since_loss = 0;
	if (losses_were_misjudged(recovery))
		forget_peak_rtt(recovery);
	recovery->has_seen_random_loss |= loss_looks_random(recovery);

	if (psn >= recovery->recovery_point) {
		reduce_cwnd(recovery, FRACTION_HALF, loss_floor(recovery), sent_psn);
		recovery->undo_cwnd = cwnd;
		recovery->undo_ssthresh = ssthresh;
		recovery->undo_loss_interval = loss_interval;
		recovery->undo_retrans = 0;
		/* Each loss episode shrinks the reorder window. Only reordering widens it. */
		recovery->reorder_ns -= recovery->reorder_ns / EWMA_WEIGHT;
	}
	recovery->undo_retrans += packets;
}

/* Undoes the last reduction, since every retransmission after it was spurious. */
void weft_congestion_undo(struct weft_recovery *recovery)
{
	if (!recovery->undo_cwnd)
		return;

	recovery->cwnd = max(recovery->cwnd, recovery->undo_cwnd);
	recovery->ssthresh = recovery->undo_ssthresh;
	recovery->loss_interval = max(recovery->loss_interval, recovery->undo_loss_interval);
	recovery->undo_cwnd = 0;
}

/* As DCTCP: reduces cwnd by half the fraction of packets marked. Returns whether it did. */
bool weft_congestion_marked(struct weft_recovery *recovery, u32 marks, u64 acked_psn, u64 sent_psn)
{
	u32 fraction = max(recovery->ecn_alpha / 2, MIN_DECREASE);

	forget_peak_rtt(recovery);
	recovery->round_marks += min(marks, WEFT_LONG_CWND);
	if (acked_psn < recovery->recovery_point)
		return false;

	/* Slow start may have reached twice the path's capacity, however few the marks. */
	reduce_cwnd(recovery, recovery->cwnd < recovery->ssthresh ? FRACTION_HALF : fraction, 0,
		    sent_psn + 1);
	return true;
}

/* A CNP does not say how many packets were marked. Returns whether it reduced cwnd. */
bool weft_congestion_cnp(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	forget_peak_rtt(recovery);
	if (acked_psn < recovery->recovery_point)
		return false;

	reduce_cwnd(recovery, FRACTION_HALF, 0, sent_psn + 1);
	return true;
}
