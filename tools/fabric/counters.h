// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The performance management agent of a switch (IBA volume 1, 16.1).
#pragma once

#include "switch.h"

namespace weft::fabric {

// Turns a request that came to QP 1 into its response.
void answer_general_request(Switch& node, Mad& mad);

}  // namespace weft::fabric
