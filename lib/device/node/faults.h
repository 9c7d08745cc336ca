// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Carries out the faults of "weft run --fault" and "weft fault" in one process, under the lock.
#pragma once

#include <list>

#include "verbs/device.h"

namespace weft::device {

class Faults {
public:
    explicit Faults(Device& device) : device_(device) {}

    // Begins those that the environment names, or sets their timers.
    void start();
    // Returns 0 or an errno, which is ENOENT for an event that no object could have.
    int inject(const weft_injection& injection);

private:
    int add_rule(const weft_injection& injection);
    int raise_event(ib_event_type event, uint32_t qpn);
    void tell_contexts(uint32_t event);
    void report(weft_reason reason);
    void remove_device();

    Device& device_;
    std::list<Timer> timers_;
};

}  // namespace weft::device
