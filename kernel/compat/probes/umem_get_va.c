// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <rdma/ib_umem.h>

const void *function = ib_umem_get_va;
