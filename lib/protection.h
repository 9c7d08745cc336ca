// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Protection domains, memory regions and memory windows.
#pragma once

#include <infiniband/verbs.h>

namespace weft {

ibv_pd* alloc_pd(ibv_context* context);
int dealloc_pd(ibv_pd* pd);

ibv_mr* reg_mr(ibv_pd* pd, void* address, size_t length, uint64_t iova, int access);
int rereg_mr(ibv_mr* mr, int changes, ibv_pd* pd, void* address, size_t length, int access);
int dereg_mr(ibv_mr* mr);

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type);
int dealloc_mw(ibv_mw* mw);

}  // namespace weft
