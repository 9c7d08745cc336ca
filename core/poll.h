/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The loop that feeds one half of a QP its packets, and runs it. */
#ifndef WEFT_CORE_POLL_H
#define WEFT_CORE_POLL_H

#include "core/visit.h"

/* More bytes than this are worth waking another CPU for. */
#define WEFT_BULK_BYTES		(16 * 1024)

/* When and where a half needs its next visit, besides a packet, a doorbell or its deadline. */
enum weft_resched {
	WEFT_RESCHED_NONE,
	WEFT_RESCHED_AFTER_FAULT,	/* when the page that it awaits has come */
	WEFT_RESCHED_THIS_CPU,
	WEFT_RESCHED_BACK_ON_POSTER_CPU,	/* or a sender would stay where an ACK woke it */
	/* These two come only with defers_bulk. The deadline of the last visit then stands. */
	WEFT_RESCHED_POSTER_CPU,	/* where the data to be sent is in the cache */
	WEFT_RESCHED_OTHER_CPU,		/* since this one is busy receiving packets */
};

enum weft_resched __must_check weft_poll(struct weft_visit *visit);

/* For a visit to an iWARP stream. weft_poll() calls it itself. */
void weft_visit_end(struct weft_visit *visit);

static inline bool weft_resched_keeps_deadline(enum weft_resched resched)
{
	return resched >= WEFT_RESCHED_POSTER_CPU;
}

#endif /* WEFT_CORE_POLL_H */
