/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which changes to a QP's state and attributes are legal on RoCE and InfiniBand. */
#ifndef WEFT_CORE_QUEUE_ATTRIBUTES_H
#define WEFT_CORE_QUEUE_ATTRIBUTES_H

#include <weft/reasons.h>

#include "core/queue/qp.h"

#define WEFT_PORT_NUM	1

/* What the QP's device offers. */
struct weft_qp_limits {
	u16 pkeys;
	u8 max_reads;
	u32 strict_mtu;		/* the port's active MTU in bytes, for a strict QP; or else 0 */
};

/* If these two return false, they set @why, except for its QP number. */
bool weft_qp_attr_is_in_range(const struct ib_qp_attr *attr, int mask,
			      const struct weft_qp_limits *limits, struct weft_why *why);

/* While neither half is being visited, and for attributes that are in range. */
bool weft_qp_may_modify(const struct weft_qp *qp, enum ib_qp_type type,
			const struct ib_qp_attr *attr, int mask, struct weft_why *why);

#endif /* WEFT_CORE_QUEUE_ATTRIBUTES_H */
