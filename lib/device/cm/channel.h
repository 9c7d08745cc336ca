// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The file /dev/infiniband/rdma_cm.
#pragma once

#include "cm/carrier.h"

namespace weft::device::cm {

// Under the lock. Returns the program's new descriptor, or a negative errno. `carrier` is the same
// in every call that one process makes, and lasts as long as that process.
int open_channel(Carrier& carrier);

// Under the lock. Tells each id that has the device that it has gone.
void announce_removal();

// In a child of fork(). Abandons the parent's state without touching it.
void forget();

}  // namespace weft::device::cm
