// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A member's copy of the routes that its present switch has sent.
#pragma once

#include <map>

#include "message.h"

namespace weft::fabric {

class RouteTable {
public:
    // Returns each LID that has changed, with all of its routes. Throws Malformed if the kernel
    // would not take them from a device at `own`.
    std::map<uint16_t, std::vector<Route>> apply(const Routes& change, const Ip& own);

private:
    // Each in order.
    std::map<uint16_t, std::vector<Route>> routes_;
};

}  // namespace weft::fabric
