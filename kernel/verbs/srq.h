/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shared receive queues. */
#ifndef WEFT_VERBS_SRQ_H
#define WEFT_VERBS_SRQ_H

#include "table.h"
#include "verbs/events.h"
#include "verbs/shared.h"

struct weft_srq {
	struct ib_srq ib;
	struct weft_shared *memory;
	struct weft_table_entry entry;	/* of an XRC queue */
	bool is_listed;
	u64 cookie;
	u32 max_sge;
	spinlock_t post_lock;	/* between a kernel user's posts */

	spinlock_t lock;	/* guards the rest; bottom halves off */
	struct weft_ring ring;
	u32 limit;
	bool broken;

	struct weft_events events;
};

static inline struct weft_srq *weft_srq_of(struct ib_srq *ib)
{
	return container_of(ib, struct weft_srq, ib);
}

int weft_srq_init(void);
void weft_srq_exit(void);

struct weft_srq *weft_srq_find(const struct ib_xrcd *xrcd, u32 number);
int weft_srq_create(struct ib_srq *ib, struct ib_srq_init_attr *init, struct ib_udata *udata);
int weft_srq_modify(struct ib_srq *ib, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		    struct ib_udata *udata);
int weft_srq_query(struct ib_srq *ib, struct ib_srq_attr *attr);
int weft_srq_destroy(struct ib_srq *ib, struct ib_udata *udata);

#endif /* WEFT_VERBS_SRQ_H */
