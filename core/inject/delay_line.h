/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* While faults are injected, each half gets its packets through a delay line. */
#ifndef WEFT_CORE_INJECT_DELAY_LINE_H
#define WEFT_CORE_INJECT_DELAY_LINE_H

#include "core/ib/responder.h"

struct weft_delay_line;

/* These two begin and end a visit. The first sets the visit's line, unless memory is short. */
void weft_delay_line_open(struct weft_visit *visit);
void weft_delay_line_close(struct weft_visit *visit, bool awaits_page);

/* In place of the host's inbox. Call the last two only with a backlog, and budget to spend. */
u32 weft_delay_line_backlog(struct weft_visit *visit);
void weft_delay_line_read(struct weft_visit *visit, struct weft_packet *packet,
			  struct weft_origin *origin);
void weft_delay_line_pop(struct weft_visit *visit);

bool weft_delay_line_is_empty(const struct weft_delay_line *line);
void weft_delay_line_free(struct weft_qp *qp, bool is_requester);

#endif /* WEFT_CORE_INJECT_DELAY_LINE_H */
