// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Slots are allocated exactly, so that the sanitizer sees any read past a ring. */

#include <assert.h>
#include <linux/atomic.h>
#include <stdlib.h>
#include <string.h>

#include "host/ring.h"

void host_ring_create(struct weft_ring *ring, u32 entries, u32 stride)
{
	*ring = (struct weft_ring) {
		.control = calloc(1, sizeof(*ring->control)),
		.slots = calloc(entries, stride),
		.entries = entries,
		.stride = stride,
	};
}

void host_ring_destroy(struct weft_ring *ring)
{
	free(ring->control);
	free(ring->slots);
}

/* As if @index requests had passed through an empty ring. */
void host_ring_skip_to(struct weft_ring *ring, u32 index)
{
	ring->control->tail = index;
	ring->next = index;
	weft_ring_release(ring, index);
}

u32 host_ring_room(const struct weft_ring *ring)
{
	/* Pairs with weft_ring_release(). */
	return ring->entries - (ring->control->tail - smp_load_acquire(&ring->control->head));
}

/* @data is what follows the request in its slot: SGEs or inline bytes. */
enum host_posted host_ring_post(struct weft_ring *ring, const void *wqe, size_t wqe_size,
				const void *data, size_t data_size)
{
	struct weft_ring_control *control = ring->control;
	u8 *slot = weft_ring_slot(ring, control->tail);

	assert(wqe_size + data_size <= ring->stride);
	if (!host_ring_room(ring))
		return HOST_RING_FULL;

	memcpy(slot, wqe, wqe_size);
	if (data_size)
		memcpy(slot + wqe_size, data, data_size);
	/* Pairs with weft_ring_pending(). */
	smp_store_release(&control->tail, control->tail + 1);
	/* Pairs with weft_ring_request_doorbell(). */
	smp_mb();
	return READ_ONCE(control->need_doorbell) ? HOST_POSTED_RING_DOORBELL : HOST_POSTED;
}
