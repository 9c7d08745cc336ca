// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft fabric serve": a fabric, on real sockets.
#pragma once

#include "fabric.h"
#include "key.h"

namespace weft::fabric {

// Until SIGINT or SIGTERM. With no `addresses`, it listens on all.
void serve(const Key& key, Settings settings, const std::vector<std::string>& addresses,
           uint16_t port);

}  // namespace weft::fabric
