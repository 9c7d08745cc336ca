/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Strict mode, in which a QP is as awkward as the specification lets a card be. */
#ifndef WEFT_CORE_QUEUE_STRICT_H
#define WEFT_CORE_QUEUE_STRICT_H

#include <rdma/ib_verbs.h>
#include <weft/rings.h>

#include "core/visit.h"

/* The most completions that one half holds back. */
#define WEFT_STRICT_BUNCH	16

struct weft_bunch;

struct weft_strict_half {
	struct weft_bunch *bunch;	/* the completions that are held back, or NULL */
	u32 draws;			/* how many random numbers have been chosen */
};

struct weft_strict {
	struct ib_qp_cap asked;
	bool holds_receives;	/* their completions, as well as those of sends */

	/* A reset clears all from here on. The requester owns all but the responder's half. */
	u32 admitted;		/* the send requests before this index may start */
	u32 noticed;		/* and those before this one may after the next tick */
	u16 ticks;		/* counted only while they still grow shorter */
	u16 idle_ticks;		/* that are yet to pass before the next that admits any */
	u64 tick_ns;		/* the next; 0 if no request waits for one */
	struct weft_strict_half requester;
	struct weft_strict_half responder;
};

/*
 * For the host, as it creates a program's QP on RoCE or InfiniBand. A disconnection must never
 * overtake a receive's completion, so @holds_receives is for a host that hurries them before each.
 */
void weft_strict_enable(struct weft_qp *qp, const struct ib_qp_cap *asked, bool holds_receives);
/* When that half next has something to let go; 0 for never. */
u64 weft_strict_deadline(const struct weft_qp *qp, bool is_requester);
/* Makes that half's next visit publish the completions that it holds, or returns false. */
bool weft_strict_hurry(struct weft_qp *qp, bool is_requester);

/* For the core, and only for a strict QP. */
void weft_strict_reset(struct weft_qp *qp);
void weft_strict_limit_capacities(const struct weft_qp *qp, struct ib_qp_cap *cap);
void weft_strict_begin_visit(struct weft_visit *visit);
void weft_strict_end_visit(struct weft_visit *visit);
bool weft_strict_hold_completion(struct weft_visit *visit, const struct weft_cqe *cqe,
				 bool solicited);
void weft_strict_release_completions(struct weft_visit *visit);
bool weft_strict_repeats_read(const struct weft_qp *qp, u64 psn);

#endif /* WEFT_CORE_QUEUE_STRICT_H */
