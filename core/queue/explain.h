/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Says why something has failed. The checks themselves give only a verdict, so that they stay
 * quick. After a failure, these functions look again to find the cause and its values.
 */
#ifndef WEFT_CORE_QUEUE_EXPLAIN_H
#define WEFT_CORE_QUEUE_EXPLAIN_H

#include <weft/reasons.h>

#include "core/counters.h"
#include "core/ib/responder.h"

struct weft_send;

/* Gives the host a reason and its values. The visit's next failed completion has that code. */
#define weft_explain(visit, name, ...) \
	weft_explain_why(visit, &(struct weft_why) { WEFT_REASON_##name, \
						     .values = { __VA_ARGS__ } })
/* The same, for what also happens to correct programs. */
#define weft_explain_routine(visit, name, ...) \
	weft_explain_why(visit, &(struct weft_why) { WEFT_REASON_##name, WEFT_WHY_ROUTINE, \
						     .values = { __VA_ARGS__ } })

void weft_explain_why(struct weft_visit *visit, struct weft_why *why);

/* In queue/explain.c, for both transports. */
void weft_explain_buffers(struct weft_visit *visit, const struct weft_buffers *buffers,
			  u32 opcode);
void weft_explain_remote_access(struct weft_visit *visit, const struct weft_buffers *buffers);
void weft_explain_send(struct weft_visit *visit, const struct weft_send *send,
		       enum ib_wc_status status);
void weft_explain_broken_receive(struct weft_visit *visit);
void weft_explain_short_receive(struct weft_visit *visit, u64 length);

/* In ib/explain.c. */
void weft_explain_verdict(struct weft_visit *visit, const struct weft_packet *packet,
			  enum weft_verdict verdict);
void weft_explain_unaccepted(struct weft_visit *visit, const struct weft_packet *packet,
			     enum weft_counter counter);
void weft_explain_sequence(struct weft_visit *visit, const struct weft_packet *packet);
struct weft_why weft_why_stranger(const struct weft_qp *qp, const u8 *sender, const u8 *peer);

#endif /* WEFT_CORE_QUEUE_EXPLAIN_H */
