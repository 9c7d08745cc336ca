/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One thread for each CPU, for work too long to do where it arose. */
#ifndef WEFT_SCHED_WORKER_H
#define WEFT_SCHED_WORKER_H

#include <linux/list.h>

struct weft_job {
	struct list_head node;
	void (*run)(struct weft_job *job);
	bool may_sleep;		/* though only briefly, since others wait behind it */
	const void *context;	/* whose programs may then run it, besides the threads */
};

int weft_worker_init(void);
void weft_worker_exit(void);
void weft_worker_queue(struct weft_job *job, unsigned int cpu);
void weft_worker_help(const void *context);

#endif /* WEFT_SCHED_WORKER_H */
