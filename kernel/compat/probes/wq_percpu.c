// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/workqueue.h>

const unsigned int flag = WQ_PERCPU;
struct workqueue_struct **queue = &system_dfl_wq;
