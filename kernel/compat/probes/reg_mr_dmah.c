// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <rdma/ib_verbs.h>

struct ib_mr *reg_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
		     struct ib_dmah *dmah, struct ib_udata *udata);

const struct ib_device_ops ops = { .reg_user_mr = reg_mr };
