/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive queues. */
#ifndef WEFT_VERBS_SRQ_H
#define WEFT_VERBS_SRQ_H

#include "base/table.h"
#include "core/queue/srq.h"
#include "verbs/arena.h"
#include "verbs/events.h"

struct weft_verbs_srq {
	struct ib_srq ib;
	struct weft_table_entry entry;	/* of an XRC queue */
	bool is_listed;
	u64 cookie;
	spinlock_t post_lock;	/* serializes a kernel user's posts */

	spinlock_t lock;	/* guards these two; bottom halves off */
	struct weft_srq core;
	struct weft_queue_memory *memory;

	struct weft_events events;
};

static inline struct weft_verbs_srq *weft_verbs_srq_of(struct ib_srq *ib)
{
	return container_of(ib, struct weft_verbs_srq, ib);
}

int weft_verbs_srq_init(void);
void weft_verbs_srq_exit(void);

struct weft_verbs_srq *weft_verbs_srq_find(const struct ib_xrcd *xrcd, u32 number);
int weft_verbs_srq_create(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata);
int weft_verbs_srq_modify(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
			  struct ib_udata *udata);
int weft_verbs_srq_query(struct ib_srq *ib, struct ib_srq_attr *attr);
int weft_verbs_srq_destroy(struct ib_srq *ib, struct ib_udata *udata);

#endif /* WEFT_VERBS_SRQ_H */
