/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requester's side of selective recovery. */
#ifndef WEFT_ENGINE_REPAIR_H
#define WEFT_ENGINE_REPAIR_H

#include "engine/gaps.h"
#include "engine/hold.h"
#include "engine/visit.h"

/*
 * What is known beyond the oldest unacknowledged PSN. It exists only while
 * something is out of order. Always acked_psn <= answered_psn <= heard_psn <=
 * next_psn.
 */
struct weft_scoreboard {
	u64 answered_psn;	/* the peer has executed all before: gaps there are responses */
	u64 heard_psn;		/* all before has arrived or is in a gap */
	struct weft_gaps gaps;
};

struct weft_repair {
	struct weft_scoreboard *board;
	struct weft_hold responses;	/* empty while there is no board */
	u64 polled_psn;			/* next_psn at an unanswered poll; 0 for none */
	u16 polls;

	/* The peer's counts, as last reported. */
	u16 duplicates;
	u32 marks;
};

/* What the peer has shown. On false, the caller must go back instead. */
bool weft_repair_answered(struct weft_visit *visit, u64 psn);
bool weft_repair_response(struct weft_visit *visit, const struct weft_packet *packet, u64 psn);
bool weft_repair_report(struct weft_visit *visit, const struct weft_report *report, u64 psn);
void weft_repair_acked(struct weft_visit *visit);
void weft_repair_forget(struct weft_qp *qp);

/* What to send, and when. */
u32 weft_repair_in_flight(const struct weft_qp *qp);
bool weft_repair_admits(const struct weft_qp *qp);
void weft_repair_resend(struct weft_visit *visit);
void weft_repair_poll(struct weft_visit *visit);
u64 weft_repair_deadline(const struct weft_qp *qp);

#endif /* WEFT_ENGINE_REPAIR_H */
