/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What users call each counter. */
#ifndef WEFT_LINK_COUNTERS_H
#define WEFT_LINK_COUNTERS_H

#include <rdma/ib_verbs.h>

#include "engine/counters.h"

extern const struct rdma_stat_desc weft_counter_names[WEFT_COUNTERS];

#endif /* WEFT_LINK_COUNTERS_H */
