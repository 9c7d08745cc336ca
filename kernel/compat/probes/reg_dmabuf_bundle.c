// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <rdma/ib_verbs.h>

struct ib_mr *reg_dmabuf(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd, int access,
			 struct uverbs_attr_bundle *attrs);

const struct ib_device_ops ops = { .reg_user_mr_dmabuf = reg_dmabuf };
