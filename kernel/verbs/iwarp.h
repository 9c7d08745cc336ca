/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operations that only an iWARP device has. */
#ifndef WEFT_VERBS_IWARP_H
#define WEFT_VERBS_IWARP_H

#include "sched/endpoint.h"

extern const struct ib_device_ops weft_iwarp_ops;

int weft_iwarp_add_stand_in(struct weft_endpoint *endpoint);

#endif /* WEFT_VERBS_IWARP_H */
