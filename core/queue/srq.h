/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A shared receive queue. */
#ifndef WEFT_CORE_QUEUE_SRQ_H
#define WEFT_CORE_QUEUE_SRQ_H

#include <rdma/ib_verbs.h>

#include "core/queue/ring.h"

struct weft_qp;

/* Guarded by the lock that weft_host_lock_srq() takes. */
struct weft_srq {
	struct weft_ring ring;
	u32 withheld;		/* entries of the ring that strict mode does not grant */
	u32 limit;		/* 0 once it has been reached */
	bool is_strict;
	bool broken;
};

void weft_srq_make_strict(struct weft_srq *srq, u32 requested);
int weft_srq_modify(struct weft_srq *srq, const struct ib_srq_attr *attr, int mask,
		    struct weft_ring *fresh);
void weft_srq_query(const struct weft_srq *srq, struct ib_srq_attr *attr);

/* During a visit. It takes the lock itself. */
bool weft_srq_take(struct weft_qp *qp, struct weft_recv *recv);

#endif /* WEFT_CORE_QUEUE_SRQ_H */
