// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Lays out the rings of a QP or an SRQ in shared memory. A ring holds a power of two of
 * work requests, so a program may get more than it asked for.
 */

#include <linux/kernel.h>
#include <linux/log2.h>

#include "core/queue/layout.h"

bool weft_layout_allows_qp(const struct ib_qp_cap *cap, bool has_rq)
{
	return cap->max_send_wr <= WEFT_MAX_WR && cap->max_send_sge <= WEFT_MAX_SGE &&
	       cap->max_inline_data <= WEFT_MAX_INLINE &&
	       (!has_rq || (cap->max_recv_wr <= WEFT_MAX_WR && cap->max_recv_sge <= WEFT_MAX_SGE));
}

bool weft_layout_allows_srq(const struct ib_srq_attr *attr)
{
	return attr->max_wr && attr->max_wr <= WEFT_MAX_WR && attr->max_sge <= WEFT_MAX_SGE;
}

/* Puts a ring after the first @size bytes of the memory, and returns the new size. */
static size_t append_ring(size_t size, u32 requests, u32 stride, struct weft_ring_layout *layout)
{
	*layout = (struct weft_ring_layout) {
		.control_offset = ALIGN(size, WEFT_LINE_SIZE),
		.slots_offset = ALIGN(size, WEFT_LINE_SIZE) + sizeof(struct weft_ring_control),
		.entries = requests ? roundup_pow_of_two(requests) : 0,
		.stride = stride,
	};
	return layout->slots_offset + (size_t)layout->entries * stride;
}

static u32 sge_bytes(u32 requested)
{
	return max(requested, 1U) * sizeof(struct weft_sge);
}

size_t weft_layout_plan_qp(const struct ib_qp_cap *cap, bool has_rq, struct weft_ring_layout *send,
			   struct weft_ring_layout *recv)
{
	u32 room = ALIGN(max(sge_bytes(cap->max_send_sge), cap->max_inline_data), WEFT_LINE_SIZE);
	u32 recv_room = has_rq ? sge_bytes(cap->max_recv_sge) : 0;
	size_t size = append_ring(0, cap->max_send_wr, sizeof(struct weft_send_wqe) + room, send);

	return append_ring(size, has_rq ? cap->max_recv_wr : 0,
			   sizeof(struct weft_recv_wqe) + recv_room, recv);
}

size_t weft_layout_plan_srq(const struct ib_srq_attr *attr, struct weft_ring_layout *recv)
{
	return append_ring(0, attr->max_wr, sizeof(struct weft_recv_wqe) + sge_bytes(attr->max_sge),
			   recv);
}

void weft_layout_place(void *memory, const struct weft_ring_layout *layout, struct weft_ring *ring)
{
	*ring = (struct weft_ring) {
		.control = memory + layout->control_offset,
		.slots = memory + layout->slots_offset,
		.entries = layout->entries,
		.stride = layout->stride,
	};
}

/* What the program is granted. The other fields of @cap stay as they are. */
void weft_layout_capacities(const struct weft_qp *qp, struct ib_qp_cap *cap)
{
	const struct weft_ring *send = &qp->requester.sq.ring, *recv = &qp->responder.rq;
	u32 room = send->stride - sizeof(struct weft_send_wqe);

	cap->max_send_wr = send->entries;
	cap->max_send_sge = room / sizeof(struct weft_sge);
	cap->max_inline_data = room;
	cap->max_recv_wr = recv->entries;
	cap->max_recv_sge = weft_ring_recv_sges(recv);
	if (unlikely(qp->is_strict))
		weft_strict_limit_capacities(qp, cap);
}
