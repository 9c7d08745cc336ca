// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/dma-buf.h>

const void *function = dma_buf_vmap_unlocked;
