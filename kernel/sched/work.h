/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a runner does in one visit. */
#ifndef WEFT_SCHED_WORK_H
#define WEFT_SCHED_WORK_H

#include "engine/visit.h"

struct weft_runner;

/* Where a runner's remaining work belongs. */
enum weft_sequel {
	WEFT_SEQUEL_NONE,
	WEFT_SEQUEL_HERE,
	WEFT_SEQUEL_HOME,	/* with the program that posted it */
	WEFT_SEQUEL_AWAY,	/* off this CPU, which is busy bringing more */
};

void weft_work_begin(struct weft_runner *runner, struct weft_visit *visit);
enum weft_sequel weft_work_finish(struct weft_runner *runner, struct weft_visit *visit,
				  bool light_only);

#endif /* WEFT_SCHED_WORK_H */
