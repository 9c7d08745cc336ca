// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Long flows into one port, judged by their goodput and their shares in virtual time.
#pragma once

#include <string>

namespace sim {

// Runs and reports the cases whose names match `pattern`. Returns whether all passed.
bool run_bottlenecks(const std::string& pattern, bool with_long);

}  // namespace sim
