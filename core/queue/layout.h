/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How large a QP's or an SRQ's rings may be, and where they lie in its shared memory. */
#ifndef WEFT_CORE_QUEUE_LAYOUT_H
#define WEFT_CORE_QUEUE_LAYOUT_H

#include <weft/commands.h>

#include "core/queue/qp.h"

/* The ABI's cache line, whatever this machine's is. */
#define WEFT_LINE_SIZE	64

bool weft_layout_allows_qp(const struct ib_qp_cap *cap, bool has_rq);
bool weft_layout_allows_srq(const struct ib_srq_attr *attr);

/* These return the size of the memory. */
size_t weft_layout_plan_qp(const struct ib_qp_cap *cap, bool has_rq, struct weft_ring_layout *send,
			   struct weft_ring_layout *recv);
size_t weft_layout_plan_srq(const struct ib_srq_attr *attr, struct weft_ring_layout *recv);

void weft_layout_place(void *memory, const struct weft_ring_layout *layout, struct weft_ring *ring);
void weft_layout_capacities(const struct weft_qp *qp, struct ib_qp_cap *cap);

#endif /* WEFT_CORE_QUEUE_LAYOUT_H */
