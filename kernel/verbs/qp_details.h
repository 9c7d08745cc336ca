/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What "rdma -dd resource show qp" and "weft top" learn of a QP. */
#ifndef WEFT_VERBS_QP_DETAILS_H
#define WEFT_VERBS_QP_DETAILS_H

#include <rdma/ib_verbs.h>

int weft_qp_put_details(struct sk_buff *skb, struct ib_qp *ib);

#endif /* WEFT_VERBS_QP_DETAILS_H */
