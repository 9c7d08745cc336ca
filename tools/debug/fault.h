// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft fault", and the option --fault of "weft run".
#pragma once

#include "fault_spec.h"

namespace weft::debug {

// Under "weft run", it reaches the user's programs that have the device open, or only `pid`.
void inject_faults(const std::string& device, const FaultOptions& options, int pid);

// The text in which the environment passes them to the user-space device.
std::string encode_faults(const FaultOptions& options);

}  // namespace weft::debug
