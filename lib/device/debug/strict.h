// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Whether the program runs under "weft run --strict", and how that ends it.
#pragma once

#include <weft/reasons.h>

namespace weft::device {

constexpr int kMistakeStatus = 70;

bool runs_strictly();

// Prints the reason and exits, with the lock still held. In the twin that ends only the twin, so
// whoever finds it gone must call exit_after_mistake().
[[noreturn]] void report_mistake(const weft_why& why);
// Returns if no mistake has been reported.
void exit_after_mistake();

}  // namespace weft::device
