// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The window grows as TCP's does, and halves once for each episode of loss.
 *
 * Two timers run from the last progress. The probe timer follows the measured
 * round trip and repairs a lost tail quickly, at no cost in retries. The QP's
 * own timeout, which may be seconds, alone decides that the peer is dead.
 */

#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "engine/recovery.h"

#define FIRST_PROBE_NS		(20ULL * NSEC_PER_MSEC)
#define MIN_PROBE_NS		(1ULL * NSEC_PER_MSEC)
#define MAX_PROBE_NS		(1000ULL * NSEC_PER_MSEC)
#define MAX_PROBE_BACKOFF	10
#define MAX_ACK_INTERVAL	64U

/* Keeps the attributes, and forgets all else. */
void weft_recovery_start(struct weft_recovery *recovery, u32 mtu)
{
	u32 max_window = min(WEFT_MAX_WINDOW, WEFT_MAX_WINDOW_BYTES / mtu);

	*recovery = (struct weft_recovery) {
		.timeout = recovery->timeout,
		.retry_limit = recovery->retry_limit,
		.rnr_retry_limit = recovery->rnr_retry_limit,
		.window = WEFT_INITIAL_WINDOW,
		.max_window = max_window,
		.threshold = max_window,
	};
}

/* A READ may ask for more than a window, so an idle QP admits anything. */
bool weft_recovery_admits(struct weft_recovery *recovery, u32 in_flight, u32 packets)
{
	if (recovery->resume_at_ns)
		return false;
	if (!in_flight)
		return true;
	if (recovery->one_at_a_time)
		return false;
	if (in_flight + packets <= recovery->window)
		return true;

	recovery->window_limited = true;
	return false;
}

/* Both counts include the packet being sent; @unasked is since the last AckReq. */
bool weft_recovery_wants_ack(const struct weft_recovery *recovery, u32 in_flight, u32 unasked)
{
	return recovery->one_at_a_time || in_flight >= recovery->window ||
	       unasked >= min(recovery->window / 2, MAX_ACK_INTERVAL);
}

static void start_probe_timer(struct weft_recovery *recovery, u64 now_ns)
{
	u64 delay = FIRST_PROBE_NS;

	if (recovery->srtt_ns)
		delay = max(2 * recovery->srtt_ns + 4 * recovery->rttvar_ns, MIN_PROBE_NS);
	recovery->probe_at_ns = now_ns + min(delay << recovery->probes, MAX_PROBE_NS);
}

/* The timeout is 4.096 us times a power of two; 0 means that there is none. */
static void start_timers(struct weft_recovery *recovery, u64 now_ns)
{
	u8 exponent = max_t(u8, recovery->timeout, WEFT_MIN_TIMEOUT);

	recovery->timeout_at_ns = recovery->timeout ? now_ns + (4096ULL << exponent) : 0;
	start_probe_timer(recovery, now_ns);
}

static void stop_timers(struct weft_recovery *recovery)
{
	recovery->probe_at_ns = 0;
	recovery->timeout_at_ns = 0;
}

void weft_recovery_sent(struct weft_recovery *recovery, u64 now_ns)
{
	if (!recovery->probe_at_ns)
		start_timers(recovery, now_ns);
}

/* Offers a packet that is sent for the first time, and will be answered. */
void weft_recovery_time(struct weft_recovery *recovery, u64 psn, u64 now_ns)
{
	if (!recovery->timed_at_ns) {
		recovery->timed_psn = psn;
		recovery->timed_at_ns = now_ns;
		recovery->timed_over_probe = false;
	}
}

/* RFC 6298, section 2. */
static void measure(struct weft_recovery *recovery, u64 rtt_ns)
{
	u64 srtt = recovery->srtt_ns;

	rtt_ns = clamp(rtt_ns, 1ULL, MAX_PROBE_NS);
	if (!srtt) {
		recovery->srtt_ns = rtt_ns;
		recovery->rttvar_ns = rtt_ns / 2;
		return;
	}
	recovery->rttvar_ns = (3 * recovery->rttvar_ns + max(srtt, rtt_ns) - min(srtt, rtt_ns)) / 4;
	recovery->srtt_ns = (7 * srtt + rtt_ns) / 8;
}

static void grow(struct weft_recovery *recovery, u32 packets)
{
	if (recovery->window < recovery->threshold) {
		recovery->window = min(recovery->window + packets, recovery->threshold);
		return;
	}

	recovery->credit += packets;
	if (recovery->credit >= recovery->window) {
		recovery->credit = 0;
		recovery->window = min(recovery->window + 1, recovery->max_window);
	}
}

void weft_recovery_acked(struct weft_recovery *recovery, u64 acked_psn, u32 packets,
			 bool more_in_flight, u64 now_ns)
{
	if (recovery->timed_at_ns && acked_psn > recovery->timed_psn) {
		/* One answer after a probe is a loss. Two running are a slower path. */
		if (!recovery->timed_over_probe || recovery->last_over_probe)
			measure(recovery, now_ns - recovery->timed_at_ns);
		recovery->last_over_probe = recovery->timed_over_probe;
		recovery->timed_at_ns = 0;
	}

	/* A window that was never filled has not been shown to be safe. */
	if (recovery->window_limited)
		grow(recovery, packets);

	recovery->retries = 0;
	recovery->rnr_retries = 0;
	recovery->probes = 0;
	recovery->one_at_a_time = false;
	recovery->resume_at_ns = 0;
	if (more_in_flight) {
		start_timers(recovery, now_ns);
	} else {
		stop_timers(recovery);
		recovery->window_limited = false;
	}
}

void weft_recovery_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn)
{
	/* The answer to a packet that is sent twice could belong to either. */
	recovery->timed_at_ns = 0;
	if (acked_psn < recovery->episode_end)
		return;

	recovery->episode_end = sent_psn;
	recovery->window = max(recovery->window / 2, WEFT_MIN_WINDOW);
	recovery->threshold = recovery->window;
	recovery->credit = 0;
}

/* Begins an RNR delay. Returns false if the RNR retries are used up. */
bool weft_recovery_not_ready(struct weft_recovery *recovery, u64 delay_ns, u64 now_ns)
{
	if (recovery->rnr_retry_limit != WEFT_RNR_RETRY_FOREVER &&
	    recovery->rnr_retries++ >= recovery->rnr_retry_limit)
		return false;

	stop_timers(recovery);
	recovery->retries = 0;
	recovery->probes = 0;
	recovery->timed_at_ns = 0;
	recovery->one_at_a_time = true;
	recovery->resume_at_ns = now_ns + delay_ns;
	return true;
}

static bool is_due(u64 deadline_ns, u64 now_ns)
{
	return deadline_ns && deadline_ns <= now_ns;
}

/* However late it is called, a timeout takes just one retry. */
enum weft_alarm weft_recovery_alarm(struct weft_recovery *recovery, u64 now_ns)
{
	if (is_due(recovery->resume_at_ns, now_ns)) {
		recovery->resume_at_ns = 0;
		start_timers(recovery, now_ns);
		return WEFT_ALARM_RESUME;
	}

	if (is_due(recovery->timeout_at_ns, now_ns)) {
		if (recovery->retries++ >= recovery->retry_limit)
			return WEFT_ALARM_EXHAUSTED;
		recovery->window = WEFT_MIN_WINDOW;
		recovery->timed_at_ns = 0;
		start_timers(recovery, now_ns);
		return WEFT_ALARM_TIMEOUT;
	}

	if (is_due(recovery->probe_at_ns, now_ns)) {
		if (recovery->probes < MAX_PROBE_BACKOFF)
			recovery->probes++;
		recovery->timed_over_probe = true;
		start_probe_timer(recovery, now_ns);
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
