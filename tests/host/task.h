/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One half of a QP as a host schedules it. Its owner chooses when each visit happens. */
#ifndef HOST_TASK_H
#define HOST_TASK_H

#include "core/poll.h"
#include "host/inbox.h"

struct host_qp;

/* Where the module would be making the visit. */
enum host_context {
	HOST_IN_WORKER,			/* or in a doorbell: nothing is deferred */
	HOST_IN_WORKER_ON_OTHER_CPU,
	HOST_IN_SOFTIRQ,
	HOST_IN_SOFTIRQ_ON_POSTER_CPU,
};

struct host_task {
	struct weft_visit visit;	/* the latest */
	enum weft_resched resched;	/* its result */
	struct host_qp *qp;
	struct host_inbox inbox;
	bool is_woken;			/* it needs a visit at once */
	u64 deadline_ns;		/* its timer; 0 for none */
	bool page_is_late;		/* for its owner to set */
};

static inline struct host_task *host_task_of(struct weft_visit *visit)
{
	return (struct host_task *)visit;
}

static inline bool host_task_is_due(const struct host_task *task, u64 now_ns)
{
	return task->is_woken || (task->deadline_ns && task->deadline_ns <= now_ns);
}

void host_task_wake(struct host_task *task);
enum weft_resched host_task_visit(struct host_task *task, u64 now_ns, enum host_context context);

/* For host.c. */
struct weft_visit *host_task_visit_peer(struct host_task *task);
bool host_task_next_packet(struct host_task *task, struct weft_packet *packet);
void host_task_finish_packet(struct host_task *task, bool was_taken);

#endif /* HOST_TASK_H */
