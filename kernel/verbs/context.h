/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Contexts and domains, and the private data of a program's commands. */
#ifndef WEFT_VERBS_CONTEXT_H
#define WEFT_VERBS_CONTEXT_H

#include <rdma/ib_verbs.h>

/* Each serves only as an identity. */
struct weft_context {
	struct ib_ucontext ib;
};

struct weft_pd {
	struct ib_pd ib;
};

struct weft_xrcd {
	struct ib_xrcd ib;
};

int weft_udata_read(struct ib_udata *udata, void *command, size_t size);
int weft_udata_write(struct ib_udata *udata, const void *response, size_t size);
int weft_udata_exchange(struct ib_udata *udata, const void *response, size_t size);
struct ib_ucontext *weft_udata_context(struct ib_udata *udata);

int weft_context_alloc(struct ib_ucontext *ib, struct ib_udata *udata);
void weft_context_release(struct ib_ucontext *ib);
int weft_context_query(struct ib_ucontext *ib, struct uverbs_attr_bundle *attrs);
int weft_xrcd_alloc(struct ib_xrcd *ib, struct ib_udata *udata);
int weft_xrcd_dealloc(struct ib_xrcd *ib, struct ib_udata *udata);
int weft_pd_alloc(struct ib_pd *ib, struct ib_udata *udata);
int weft_pd_dealloc(struct ib_pd *ib, struct ib_udata *udata);

#endif /* WEFT_VERBS_CONTEXT_H */
