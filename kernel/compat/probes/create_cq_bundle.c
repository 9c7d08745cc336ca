// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <rdma/ib_verbs.h>

int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
	      struct uverbs_attr_bundle *attrs);

const struct ib_device_ops ops = { .create_cq = create_cq };
