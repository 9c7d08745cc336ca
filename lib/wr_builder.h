// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The ibv_wr_*() API, which builds requests in place. A batch is posted whole or not at all.
#pragma once

#include <infiniband/verbs.h>

namespace weft {

void install_wr_builder(ibv_qp_ex& qp);

}  // namespace weft
