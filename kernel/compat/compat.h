/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Weft is written for its newest kernel. This makes older ones look the same. */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "probed.h"

int weft_cq_create(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs);

#ifdef WEFT_HAVE_CREATE_CQ_BUNDLE
#define weft_compat_create_cq weft_cq_create
#else
static inline int weft_compat_create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
					struct ib_udata *udata)
{
	if (!udata)
		return weft_cq_create(ib, attr, NULL);
	return weft_cq_create(ib, attr,
			      container_of(udata, struct uverbs_attr_bundle, driver_udata));
}
#endif

#endif /* WEFT_COMPAT_H */
