/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Regions in dma-bufs that the CPU can reach. */
#ifndef WEFT_VERBS_DMABUF_H
#define WEFT_VERBS_DMABUF_H

#include <rdma/ib_verbs.h>

struct ib_dmah;
struct weft_dmabuf;

struct ib_mr *weft_dmabuf_register(struct ib_pd *pd, u64 offset, u64 length, u64 iova, int fd,
				   int access, struct ib_dmah *dmah,
				   struct uverbs_attr_bundle *attrs);
void weft_dmabuf_release(struct weft_dmabuf *dmabuf);

#endif /* WEFT_VERBS_DMABUF_H */
