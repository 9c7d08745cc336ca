/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Injected faults that strike a QP, a CQ or an SRQ. */
#ifndef WEFT_CORE_INJECT_QUEUES_H
#define WEFT_CORE_INJECT_QUEUES_H

#include "core/queue/cq.h"
#include "core/queue/qp.h"

void weft_inject_into_request(struct weft_visit *visit, struct weft_send *send);

/* For the host, while neither half is being visited. Visit both afterwards. */
bool weft_inject_qp_event(struct weft_qp *qp, enum ib_event_type event);
bool weft_inject_cq_error(struct weft_qp *qp, struct weft_cq *cq);

#endif /* WEFT_CORE_INJECT_QUEUES_H */
