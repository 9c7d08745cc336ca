// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "debug/strict.h"

#include <atomic>

#include "../../reasons/reasons.h"
#include "base/system.h"
#include "preload/command.h"

namespace weft::device {
namespace {

constinit std::atomic<bool> has_found_mistake = false;

}  // namespace

bool runs_strictly() {
    static const bool is_set = std::getenv(kStrictVariable) != nullptr;

    return is_set;
}

void report_mistake(const weft_why& why) {
    warn("%s: %s (reason %u)", program_invocation_short_name, reasons::sentence(why).c_str(),
         why.reason);
    warn("strict mode ends the program here. \"weft explain %u\" says more", why.reason);
    has_found_mistake = true;
    for (;;)
        exit_after_mistake();
}

// The program's own exit handlers might call verbs, and would then wait for the lock.
void exit_after_mistake() {
    if (has_found_mistake)
        sys(SYS_exit_group, kMistakeStatus);
}

}  // namespace weft::device
