/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting for kernel users, from any context. */
#ifndef WEFT_VERBS_POST_H
#define WEFT_VERBS_POST_H

#include <rdma/ib_verbs.h>

int weft_post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr);
int weft_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr);
int weft_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

#endif /* WEFT_VERBS_POST_H */
