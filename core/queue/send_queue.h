/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Send requests, from the moment they are copied until they complete. */
#ifndef WEFT_CORE_QUEUE_SEND_QUEUE_H
#define WEFT_CORE_QUEUE_SEND_QUEUE_H

#include <rdma/ib_verbs.h>

#include "core/queue/memory.h"
#include "core/queue/ring.h"

/* The core's private copy of a send request. Its SGEs or inline bytes follow it. */
struct weft_send {
	u64 first_psn;		/* once it is started */
	u32 packets;		/* the PSNs that it takes; 0 if it sends nothing */
	u32 length;
	u32 read_chunk;		/* the most packets that one READ request asks for */
	u16 traits;		/* enum weft_trait, of the message as a whole */
	u8 status;		/* reported once all earlier requests are complete */
	bool started : 1;
	bool is_injected : 1;	/* its status is */
	struct weft_send_wqe wqe;
};

struct weft_send_queue {
	struct weft_ring ring;	/* the requests from ring.head to ring.next have copies */
	u8 *copies;		/* weft_send_queue_copies_size() bytes */
};

static inline size_t weft_send_queue_copy_stride(const struct weft_ring *ring)
{
	return offsetof(struct weft_send, wqe) + ring->stride;
}

static inline size_t weft_send_queue_copies_size(const struct weft_ring *ring)
{
	return ring->entries * weft_send_queue_copy_stride(ring);
}

static inline struct weft_send *weft_send_at(const struct weft_send_queue *sq, u32 index)
{
	return (struct weft_send *)(sq->copies + (index & (sq->ring.entries - 1)) *
						 weft_send_queue_copy_stride(&sq->ring));
}

static inline u64 weft_send_end_psn(const struct weft_send *send)
{
	return send->first_psn + send->packets;
}

static inline const struct weft_sge *weft_send_sges(const struct weft_send *send)
{
	return (const struct weft_sge *)(send + 1);
}

bool weft_send_wants_response(const struct weft_send *send);
bool weft_send_is_signalled(const struct weft_qp *qp, const struct weft_send *send);
struct weft_buffers weft_send_buffers(const struct weft_qp *qp, const struct weft_send *send);
bool weft_send_queue_fetch(struct weft_visit *visit);
void weft_send_queue_complete(struct weft_visit *visit, enum ib_wc_status status);

#endif /* WEFT_CORE_QUEUE_SEND_QUEUE_H */
