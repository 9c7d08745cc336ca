// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * RTT estimation, the reorder window, and a reliable requester's timers.
 *
 * Two timers start at the last progress. The probe timer follows the measured RTT and
 * recovers a lost tail quickly, like TCP's tail loss probe, and uses up no retries. Only
 * the QP's own ACK timeout, which may be seconds, decides that the peer is dead.
 */

#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "core/ib/recovery.h"

#define FIRST_PROBE_NS		(20ULL * NSEC_PER_MSEC)
#define MIN_PROBE_NS		(1ULL * NSEC_PER_MSEC)
#define MIN_POLL_NS		(100ULL * NSEC_PER_USEC)
#define MAX_PROBE_NS		(1000ULL * NSEC_PER_MSEC)
#define MAX_PROBE_BACKOFF	14
#define MAX_ACK_INTERVAL	64U
#define FIRST_REORDER_NS	(250ULL * NSEC_PER_USEC)
/* The most by which the reorder window may exceed the smoothed RTT. */
#define MAX_REORDER_NS		(4ULL * NSEC_PER_MSEC)
/* Random loss hardly ever drops this many retransmissions of one packet. */
#define MAX_QUICK_COPIES	6
/* With unlimited RNR retries, a delay is this fraction of the wait so far, up to a limit. */
#define RNR_BACKOFF_DIVISOR	4
#define MAX_RNR_BACKOFF_NS	(500ULL * NSEC_PER_MSEC)

/* Resets everything but the QP's attributes. */
void weft_recovery_start(struct weft_recovery *recovery, u32 mtu)
{
	*recovery = (struct weft_recovery) {
		.timeout = recovery->timeout,
		.retry_limit = recovery->retry_limit,
		.rnr_retry_limit = recovery->rnr_retry_limit,
	};
	weft_congestion_start(recovery, mtu);
}

/* A READ may ask for more than cwnd, so a QP with nothing in flight admits anything. */
bool weft_recovery_admits(struct weft_recovery *recovery, u32 in_flight, u32 packets)
{
	if (recovery->resume_at_ns)
		return false;
	if (!in_flight)
		return true;
	if (recovery->one_at_a_time)
		return false;
	if (in_flight + packets <= recovery->cwnd)
		return true;

	recovery->cwnd_limited = true;
	return false;
}

/* How many more packets may go without AckReq, after @since_ack_req have gone without it. */
u32 weft_recovery_until_ack_req(const struct weft_recovery *recovery, u32 in_flight,
				u32 since_ack_req)
{
	int interval = min(recovery->cwnd / 2, MAX_ACK_INTERVAL);
	int until_ack_req = min_t(int, recovery->cwnd - in_flight, interval - since_ack_req);

	return recovery->one_at_a_time ? 0 : max(until_ack_req - 1, 0);
}

/* A poll is harmless but a short timer costs CPU time, so only a lossy path gets one. */
static u64 min_probe_delay(const struct weft_recovery *recovery)
{
	return recovery->has_sack && recovery->since_loss < WEFT_LOSS_MEMORY ? MIN_POLL_NS :
									       MIN_PROBE_NS;
}

static void start_probe_timer(struct weft_recovery *recovery, u64 now_ns)
{
	u64 delay = FIRST_PROBE_NS;

	if (recovery->srtt_ns)
		delay = max(2 * recovery->srtt_ns + 4 * recovery->rttvar_ns,
			    min_probe_delay(recovery));
	recovery->probe_at_ns = now_ns + min(delay << recovery->probes, MAX_PROBE_NS);
}

/* The timeout is 4.096 us times a power of two; 0 means that there is none. */
static u64 ack_timeout_ns(const struct weft_recovery *recovery)
{
	return 4096ULL << max_t(u8, recovery->timeout, WEFT_MIN_TIMEOUT);
}

/* How long the peer may be silent before the QP fails. */
u64 weft_recovery_total_timeout_ns(const struct weft_recovery *recovery)
{
	return recovery->timeout ? ack_timeout_ns(recovery) * (recovery->retry_limit + 1) : U64_MAX;
}

static void start_recovery_timers(struct weft_recovery *recovery, u64 now_ns)
{
	recovery->timeout_at_ns = recovery->timeout ? now_ns + ack_timeout_ns(recovery) : 0;
	start_probe_timer(recovery, now_ns);
}

static void stop_recovery_timers(struct weft_recovery *recovery)
{
	recovery->probe_at_ns = 0;
	recovery->timeout_at_ns = 0;
}

void weft_recovery_sent(struct weft_recovery *recovery, u64 now_ns)
{
	if (!recovery->probe_at_ns)
		start_recovery_timers(recovery, now_ns);
}

/* Starts an RTT sample, unless one is running. The packet is new, and will be acknowledged. */
void weft_recovery_start_rtt_sample(struct weft_recovery *recovery, u64 psn, u64 now_ns)
{
	if (!recovery->timed_at_ns) {
		recovery->timed_psn = psn;
		recovery->timed_at_ns = now_ns;
		recovery->timed_spans_probe = false;
	}
}

/* RFC 6298, section 2. */
static void update_rtt(struct weft_recovery *recovery, u64 rtt_ns)
{
	u64 srtt = recovery->srtt_ns;

	rtt_ns = clamp(rtt_ns, 1ULL, MAX_PROBE_NS);
	weft_congestion_measured(recovery, rtt_ns);
	if (!srtt) {
		recovery->srtt_ns = rtt_ns;
		recovery->rttvar_ns = rtt_ns / 2;
		return;
	}
	recovery->rttvar_ns = (3 * recovery->rttvar_ns + max(srtt, rtt_ns) - min(srtt, rtt_ns)) / 4;
	recovery->srtt_ns = (7 * srtt + rtt_ns) / 8;
}

/*
 * Ends the RTT sample. The packet before @psn has arrived, though earlier ones may be missing.
 * Returns whether there was a sample, and it was used.
 */
bool weft_recovery_end_rtt_sample(struct weft_recovery *recovery, u64 psn, u64 now_ns)
{
	bool is_used;

	if (!recovery->timed_at_ns || psn <= recovery->timed_psn)
		return false;

	/*
	 * One sample that spans a probe suggests a loss. Two in a row mean a slower path, and
	 * so does the first of all with SACK, whose probes repeat no packet.
	 */
	is_used = !recovery->timed_spans_probe || recovery->last_spanned_probe ||
		  (recovery->has_sack && !recovery->srtt_ns);
	if (is_used)
		update_rtt(recovery, now_ns - recovery->timed_at_ns);
	recovery->last_spanned_probe = recovery->timed_spans_probe;
	recovery->timed_at_ns = 0;
	return is_used;
}

/*
 * Times the poll instead of a packet, which may be lost. A report names the poll that it
 * answers. The first sample goes on, or polls might follow each other too quickly on a long
 * path for the latest ever to be answered.
 */
void weft_recovery_polled(struct weft_recovery *recovery, u64 now_ns)
{
	if (recovery->srtt_ns)
		recovery->timed_at_ns = 0;
	recovery->polled_at_ns = now_ns;
}

/*
 * The peer has reported a later packet or a poll. On a long path a loss takes several
 * timeouts to repair, so this restores the retries, unless the repair keeps failing.
 */
void weft_recovery_heard(struct weft_recovery *recovery, u64 now_ns)
{
	/* Until the first sample ends, its age is the best guess at the round trip. */
	if (!recovery->srtt_ns && recovery->timed_at_ns)
		recovery->reorder_ns = min(now_ns - recovery->timed_at_ns, MAX_PROBE_NS) / 4;
	if (recovery->timeout_at_ns && !weft_recovery_is_stuck(recovery)) {
		recovery->retries = 0;
		recovery->timeout_at_ns = now_ns + ack_timeout_ns(recovery);
	}
}

/* The latest poll has been answered. That is no progress, but ends the backoff unless stuck. */
void weft_recovery_poll_answered(struct weft_recovery *recovery, u64 now_ns)
{
	update_rtt(recovery, now_ns - recovery->polled_at_ns);
	/* A poll follows a silence, in which any queue that dropped packets has drained. */
	recovery->recent_rtt_ns[0] = 0;
	if (weft_recovery_is_stuck(recovery))
		return;

	recovery->probes = 0;
	if (recovery->probe_at_ns)
		start_probe_timer(recovery, now_ns);
	weft_recovery_heard(recovery, now_ns);
}

/* How long a gap stays open before it counts as lost, like RACK's reorder window (RFC 8985). */
u64 weft_recovery_reorder_window(const struct weft_recovery *recovery)
{
	u64 window_ns = max_t(u64, recovery->srtt_ns / 4 ?: FIRST_REORDER_NS,
			      recovery->reorder_ns);

	/* Waiting must not use up retries. */
	return recovery->timeout ? min(window_ns, ack_timeout_ns(recovery) / 2) : window_ns;
}

/* A packet has arrived @late_ns after one that followed it. */
void weft_recovery_reordered(struct weft_recovery *recovery, u64 late_ns)
{
	u64 wanted = min(late_ns + late_ns / 4, recovery->srtt_ns + MAX_REORDER_NS);

	recovery->reorder_ns = max_t(u64, recovery->reorder_ns, wanted);
}

/* Packets have arrived twice. If every retransmission has, none was needed: a DSACK undo. */
void weft_recovery_duplicated(struct weft_recovery *recovery, u32 packets)
{
	if (!recovery->undo_retrans)
		return;

	recovery->undo_retrans -= min(packets, recovery->undo_retrans);
	if (!recovery->undo_retrans) {
		weft_recovery_reordered(recovery, 2 * weft_recovery_reorder_window(recovery));
		weft_congestion_undo(recovery);
	}
}

void weft_recovery_acked(struct weft_recovery *recovery, u64 acked_psn, u32 packets,
			 bool more_in_flight, u64 now_ns)
{
	if (weft_recovery_end_rtt_sample(recovery, acked_psn, now_ns))
		weft_congestion_measured_in_order(recovery);
	weft_congestion_acked(recovery, packets);

	recovery->retries = 0;
	recovery->rnr_retries = 0;
	recovery->probes = 0;
	recovery->copies = 0;
	recovery->rnr_since_ns = 0;
	recovery->one_at_a_time = false;
	recovery->resume_at_ns = 0;
	if (more_in_flight) {
		start_recovery_timers(recovery, now_ns);
	} else {
		stop_recovery_timers(recovery);
		recovery->cwnd_limited = false;
	}
}

/* Time spent waiting for a local page does not count towards the ACK timeout. */
void weft_recovery_unpause(struct weft_recovery *recovery, u64 now_ns)
{
	u64 pause_ns = now_ns - recovery->paused_at_ns;

	if (recovery->timeout_at_ns)
		recovery->timeout_at_ns = min(recovery->timeout_at_ns + pause_ns,
					      now_ns + ack_timeout_ns(recovery));
	recovery->timed_at_ns = 0;
	recovery->paused_at_ns = 0;
}

void weft_recovery_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	/* Karn's rule: the ACK of a packet that is sent twice could belong to either copy. */
	recovery->timed_at_ns = 0;
	weft_congestion_lost(recovery, acked_psn, sent_psn);
}

/* The oldest packet is being sent again, because the peer has said that it lacks it. */
void weft_recovery_resent_oldest(struct weft_recovery *recovery)
{
	if (!weft_recovery_is_stuck(recovery))
		recovery->copies++;
	if (weft_recovery_is_stuck(recovery))
		recovery->one_at_a_time = true;
}

/*
 * Stuck means that the peer answers, yet one packet never reaches it, as in an MTU black
 * hole. Only that packet is then sent, and only when the probe timer, which backs off,
 * expires.
 */
bool weft_recovery_is_stuck(const struct weft_recovery *recovery)
{
	return recovery->copies == MAX_QUICK_COPIES;
}

/*
 * An RNR NAK gives only a minimum delay. With a retry limit there is no backoff, since the
 * delay then decides when the QP fails.
 */
static u64 rnr_backoff_ns(struct weft_recovery *recovery, u64 now_ns)
{
	if (recovery->rnr_retry_limit != WEFT_RNR_RETRY_FOREVER)
		return 0;
	if (!recovery->rnr_since_ns)
		recovery->rnr_since_ns = now_ns;
	return min((now_ns - recovery->rnr_since_ns) / RNR_BACKOFF_DIVISOR,
		   MAX_RNR_BACKOFF_NS);
}

/* Begins an RNR delay. Returns false if the RNR retries are used up. */
bool weft_recovery_rnr(struct weft_recovery *recovery, u64 delay_ns, u64 now_ns)
{
	if (recovery->rnr_retry_limit != WEFT_RNR_RETRY_FOREVER &&
	    recovery->rnr_retries++ >= recovery->rnr_retry_limit)
		return false;

	stop_recovery_timers(recovery);
	recovery->retries = 0;
	recovery->probes = 0;
	recovery->copies = 0;
	recovery->timed_at_ns = 0;
	recovery->one_at_a_time = true;
	recovery->resume_at_ns = now_ns + max(delay_ns, rnr_backoff_ns(recovery, now_ns));
	return true;
}

static bool timer_is_due(u64 deadline_ns, u64 now_ns)
{
	return deadline_ns && deadline_ns <= now_ns;
}

/*
 * Whether the QP's timeout is shorter than its round trip, so that no answer can be due
 * yet. The wait is bounded, since losses and pauses of either host inflate the estimate.
 */
static bool timeout_is_early(const struct weft_recovery *recovery, u64 now_ns)
{
	u64 waited_ns = min(recovery->retries * ack_timeout_ns(recovery),
			    now_ns - recovery->polled_at_ns);

	return recovery->has_sack && waited_ns < recovery->srtt_ns + 4 * recovery->rttvar_ns &&
	       waited_ns < 2ULL * recovery->min_rtt_ns &&
	       3 * waited_ns < weft_recovery_total_timeout_ns(recovery);
}

/*
 * The packets may just be in a long queue, which retransmissions would lengthen until every
 * QP in it failed. So with SACK the first half of the retries only poll. The answer shows
 * any loss, and cwnd is reduced then.
 */
static enum weft_alarm take_retry(struct weft_recovery *recovery, u64 now_ns)
{
	if (recovery->retries++ >= recovery->retry_limit)
		return WEFT_ALARM_EXHAUSTED;
	if (timeout_is_early(recovery, now_ns)) {
		recovery->timeout_at_ns = now_ns + ack_timeout_ns(recovery);
		return WEFT_ALARM_NONE;
	}

	start_recovery_timers(recovery, now_ns);
	if (recovery->has_sack && recovery->retries <= recovery->retry_limit / 2)
		return WEFT_ALARM_POLL;

	recovery->cwnd = min(recovery->cwnd, WEFT_MIN_CWND);
	recovery->undo_cwnd = 0;
	recovery->timed_at_ns = 0;
	return WEFT_ALARM_TIMEOUT;
}

/* However late it is called, a timeout takes just one retry. */
enum weft_alarm weft_recovery_alarm(struct weft_recovery *recovery, u64 now_ns)
{
	if (timer_is_due(recovery->resume_at_ns, now_ns)) {
		recovery->resume_at_ns = 0;
		start_recovery_timers(recovery, now_ns);
		return WEFT_ALARM_RESUME;
	}

	if (timer_is_due(recovery->timeout_at_ns, now_ns))
		return take_retry(recovery, now_ns);

	if (timer_is_due(recovery->probe_at_ns, now_ns)) {
		bool is_last_backoff = recovery->probes == MAX_PROBE_BACKOFF - 1;

		if (recovery->probes < MAX_PROBE_BACKOFF)
			recovery->probes++;
		recovery->timed_spans_probe = true;
		start_probe_timer(recovery, now_ns);
		if (is_last_backoff && !recovery->timeout && weft_recovery_is_stuck(recovery))
			return WEFT_ALARM_STUCK;
		return WEFT_ALARM_PROBE;
	}
	return WEFT_ALARM_NONE;
}

u64 weft_recovery_deadline(const struct weft_recovery *recovery)
{
	if (recovery->resume_at_ns)
		return recovery->resume_at_ns;
	if (recovery->timeout_at_ns)
		return min(recovery->timeout_at_ns, recovery->probe_at_ns);
	return recovery->probe_at_ns;
}
