/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a runner does in one visit. */
#ifndef WEFT_SCHED_WORK_H
#define WEFT_SCHED_WORK_H

#include <linux/sizes.h>

#include "engine/visit.h"
#include "link/transmit.h"

#define WEFT_VISIT_BUDGET	SZ_64K
/* More than this is worth waking another CPU for. */
#define WEFT_BULK_BYTES		SZ_16K

struct weft_runner;

/* Where a runner's remaining work belongs. */
enum weft_sequel {
	WEFT_SEQUEL_NONE,
	WEFT_SEQUEL_HERE,
	WEFT_SEQUEL_HOME,	/* with the program that posted it */
	WEFT_SEQUEL_AWAY,	/* off this CPU, which is busy bringing more */
};

/* Belongs to a CPU and not to a QP, so that an idle QP is small. */
struct weft_work {
	struct weft_runner *runner;
	struct weft_visit visit;
	struct weft_tx tx;
};

static inline struct weft_work *weft_work_of(struct weft_visit *visit)
{
	return container_of(visit, struct weft_work, visit);
}

void weft_work_set_timer(struct weft_runner *runner, struct weft_visit *visit);
void weft_work_begin(struct weft_work *work, struct weft_runner *runner);
enum weft_sequel weft_work_finish(struct weft_work *work, bool light_only);

#endif /* WEFT_SCHED_WORK_H */
