/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A reliable requester's congestion window, round-trip estimate and timers. */
#ifndef WEFT_CORE_IB_RECOVERY_H
#define WEFT_CORE_IB_RECOVERY_H

#include <linux/types.h>

/* cwnd is in packets. Its maximum is also capped in bytes. */
#define WEFT_MIN_CWND		4U
#define WEFT_INITIAL_CWND	64U
#define WEFT_MAX_CWND		1024U
#define WEFT_MAX_CWND_BYTES	(1024U * 1024)
/* With SACK, a long path raises the maximum as far as this. */
#define WEFT_LONG_CWND		32768U
/* A path counts as lossy until this many packets have followed its last loss. */
#define WEFT_LOSS_MEMORY	4096U

/* Shorter ACK timeouts count as this one, 17 ms, since a machine can pause that long. */
#define WEFT_MIN_TIMEOUT	12
#define WEFT_RNR_RETRY_FOREVER	7

enum weft_alarm {
	WEFT_ALARM_NONE,
	WEFT_ALARM_RESUME,	/* an RNR delay is over */
	WEFT_ALARM_PROBE,	/* the peer has been silent for longer than usual */
	WEFT_ALARM_STUCK,	/* the same, once, for a QP that is stuck and has no timeout */
	WEFT_ALARM_TIMEOUT,	/* the QP's own timeout, which takes one retry */
	WEFT_ALARM_POLL,	/* the same, but a poll is enough */
	WEFT_ALARM_EXHAUSTED,	/* the same, with no retry left */
};

struct weft_recovery {
	/* The QP's attributes. */
	u8 timeout;
	u8 retry_limit;
	u8 rnr_retry_limit;

	bool has_sack;		/* the QP does SACK, as of this visit */
	u8 retries;
	u8 rnr_retries;
	u8 probes;
	u8 copies;		/* retransmissions of the oldest packet since progress */
	bool cwnd_limited;
	bool path_is_idle;	/* the latest RTT sample showed no queueing */
	bool has_seen_random_loss;	/* since peak_rtt_ns was last cleared */
	bool one_at_a_time;	/* until progress: after an RNR NAK, or while stuck */

	u32 cwnd;
	u32 queue_limit;	/* max_cwnd on a path with no delay */
	u32 max_cwnd;
	u32 ssthresh;		/* where slow start ends */
	u32 cwnd_count;		/* packets acknowledged towards the next increase */
	u64 recovery_point;	/* losses before this PSN cause no further reduction */
	u32 last_decrease;	/* the fraction of cwnd that the last reduction took */

	u32 since_loss;		/* packets acknowledged since the last SACK retransmission */
	u32 loss_interval;	/* the moving average of since_loss at a loss */
	u32 undo_retrans;	/* resent since the last reduction, and not yet seen twice */
	u32 undo_cwnd;		/* cwnd before the last reduction; 0 if there is no undo */
	u32 undo_ssthresh;
	u32 undo_loss_interval;
	u32 reorder_ns;		/* how late a packet has been without being lost */

	u32 ecn_alpha;		/* DCTCP's alpha: the average fraction of packets marked */
	u32 round_packets;
	u32 round_marks;

	u64 timed_psn;
	u64 timed_at_ns;	/* 0 if no packet is being timed */
	bool timed_spans_probe;	/* the probe timer has expired since it was sent */
	bool last_spanned_probe;	/* the same, of the packet timed before */
	u64 polled_at_ns;
	u32 min_rtt_ns;
	u32 recent_rtt_ns[2];	/* samples, the latest first; 0 for none */
	u32 peak_rtt_ns;	/* the longest that two samples in a row have reached */
	u64 srtt_ns;
	u64 rttvar_ns;

	/* Each is 0 while it is not running. */
	u64 resume_at_ns;
	u64 rnr_since_ns;	/* the first of an unbroken series of RNR NAKs */
	u64 probe_at_ns;
	u64 timeout_at_ns;
	u64 paused_at_ns;	/* when this end began to wait for a page */
};

void weft_recovery_start(struct weft_recovery *recovery, u32 mtu);
bool weft_recovery_admits(struct weft_recovery *recovery, u32 in_flight, u32 packets);
u32 weft_recovery_until_ack_req(const struct weft_recovery *recovery, u32 in_flight,
				u32 since_ack_req);
void weft_recovery_sent(struct weft_recovery *recovery, u64 now_ns);
void weft_recovery_start_rtt_sample(struct weft_recovery *recovery, u64 psn, u64 now_ns);
void weft_recovery_acked(struct weft_recovery *recovery, u64 acked_psn, u32 packets,
			 bool more_in_flight, u64 now_ns);
bool weft_recovery_end_rtt_sample(struct weft_recovery *recovery, u64 psn, u64 now_ns);
void weft_recovery_polled(struct weft_recovery *recovery, u64 now_ns);
void weft_recovery_heard(struct weft_recovery *recovery, u64 now_ns);
void weft_recovery_poll_answered(struct weft_recovery *recovery, u64 now_ns);
u64 weft_recovery_reorder_window(const struct weft_recovery *recovery);
void weft_recovery_reordered(struct weft_recovery *recovery, u64 late_ns);
void weft_recovery_duplicated(struct weft_recovery *recovery, u32 packets);
void weft_recovery_unpause(struct weft_recovery *recovery, u64 now_ns);
void weft_recovery_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn);
void weft_recovery_resent_oldest(struct weft_recovery *recovery);
bool weft_recovery_is_stuck(const struct weft_recovery *recovery);
bool weft_recovery_rnr(struct weft_recovery *recovery, u64 delay_ns, u64 now_ns);
enum weft_alarm weft_recovery_alarm(struct weft_recovery *recovery, u64 now_ns);
u64 weft_recovery_total_timeout_ns(const struct weft_recovery *recovery);
u64 weft_recovery_deadline(const struct weft_recovery *recovery);

/* Congestion control, in congestion.c. */
void weft_congestion_start(struct weft_recovery *recovery, u32 mtu);
void weft_congestion_measured(struct weft_recovery *recovery, u32 rtt_ns);
void weft_congestion_measured_in_order(struct weft_recovery *recovery);
void weft_congestion_acked(struct weft_recovery *recovery, u32 packets);
void weft_congestion_lost(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn);
void weft_congestion_resent(struct weft_recovery *recovery, u64 psn, u32 packets, u64 sent_psn);
void weft_congestion_undo(struct weft_recovery *recovery);
bool weft_congestion_marked(struct weft_recovery *recovery, u32 marks, u64 acked_psn, u64 sent_psn);
bool weft_congestion_cnp(struct weft_recovery *recovery, u64 acked_psn, u64 sent_psn);

#endif /* WEFT_CORE_IB_RECOVERY_H */
