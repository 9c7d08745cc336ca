/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Packets that came before their turn. Dropping any of them is always safe. */
#ifndef WEFT_ENGINE_HOLD_H
#define WEFT_ENGINE_HOLD_H

#include "engine/report.h"

/* The most that one half of a QP holds: packets, and bytes were they all full. */
#define WEFT_HOLD_PACKETS	16384U
#define WEFT_HOLD_BYTES		(16U << 20)

struct weft_qp;

struct weft_held {
	struct weft_held *next;
	u32 span;		/* the PSNs that it takes */
	struct weft_packet packet;
	u8 payload[];
};

/* Packets with no gap between them. */
struct weft_run {
	struct weft_held *first;
	struct weft_held *last;
};

/* Empty when zeroed, and then it owns no memory. */
struct weft_hold {
	struct weft_run *runs;	/* in order; room for WEFT_MAX_RANGES */
	u32 run_count;
	u32 packets;
};

enum weft_hold_result {
	WEFT_HOLD_ADDED,
	WEFT_HOLD_DUPLICATE,
	WEFT_HOLD_REFUSED,
};

/* @expected_psn is always that of the packet whose turn it is. */
u32 weft_hold_capacity(u32 mtu);
enum weft_hold_result weft_hold_add(struct weft_qp *qp, struct weft_hold *hold, u32 expected_psn,
				    const struct weft_packet *packet, u32 span);
u32 weft_hold_ready(const struct weft_hold *hold, u32 expected_psn);
struct weft_held *weft_hold_take(struct weft_qp *qp, struct weft_hold *hold);
void weft_held_free(struct weft_qp *qp, struct weft_held *held);
void weft_hold_clear(struct weft_qp *qp, struct weft_hold *hold);
void weft_hold_describe(const struct weft_hold *hold, u32 expected_psn, struct weft_report *report);

#endif /* WEFT_ENGINE_HOLD_H */
