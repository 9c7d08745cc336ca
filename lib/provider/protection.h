// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Memory regions and memory windows.
#pragma once

#include <infiniband/verbs.h>

#include "abi/provider.h"

namespace weft {

ibv_mr* reg_mr(ibv_pd* pd, void* address, size_t length, uint64_t iova, int access);
ibv_mr* reg_mr_ex(ibv_pd* pd, abi::MrAttributes* attributes);
ibv_mr* reg_dm_mr(ibv_pd* pd, ibv_dm* dm, uint64_t offset, size_t length, unsigned int access);
ibv_mr* reg_dmabuf_mr(ibv_pd* pd, uint64_t offset, size_t length, uint64_t iova, int fd,
                      int access);
int rereg_mr(ibv_mr* mr, int changes, ibv_pd* pd, void* address, size_t length, int access);
int dereg_mr(ibv_mr* mr);
ibv_mr* import_mr(ibv_pd* pd, uint32_t handle);
void unimport_mr(ibv_mr* mr);
int advise_mr(ibv_pd* pd, ibv_advise_mr_advice advice, uint32_t flags, ibv_sge* ranges,
              uint32_t count);

ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type);
int dealloc_mw(ibv_mw* mw);

}  // namespace weft
