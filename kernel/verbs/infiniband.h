/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The operations that only an InfiniBand device has, or has in its own way. */
#ifndef WEFT_VERBS_INFINIBAND_H
#define WEFT_VERBS_INFINIBAND_H

#include <rdma/ib_verbs.h>

extern const struct ib_device_ops weft_infiniband_ops;

#endif /* WEFT_VERBS_INFINIBAND_H */
