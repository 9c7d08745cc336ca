/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A run is consecutive packets from the middle of one RC message. They differ
 * only in PSN and payload, so all that is decided about them is decided once.
 * A received run is one struct weft_packet, with followers and pieces.
 */
#ifndef WEFT_ENGINE_RUN_H
#define WEFT_ENGINE_RUN_H

#include "engine/memory.h"

u32 weft_run_send(struct weft_visit *visit, u16 kind, u32 psn, const struct weft_buffers *buffers,
		  u32 offset, u32 count);
u32 weft_run_limit(const struct weft_qp *qp, const struct weft_packet *first);
void weft_run_extend(struct weft_packet *run, struct weft_pieces *pieces, const u8 *payload,
		     bool ack_request);

#endif /* WEFT_ENGINE_RUN_H */
