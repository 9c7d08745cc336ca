// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The injected faults that are in force in this process. It is used under the lock.
#pragma once

#include "base/core.h"
#include "base/descriptors.h"
#include "port/gid.h"

namespace weft::device {

class Injector : public weft_injector {
public:
    Injector() : weft_injector{} {}

    // For a visit.
    weft_injector* if_active() { return count ? this : nullptr; }
    bool cuts(uint32_t qpn, const Gid& peer) const {
        return count && weft_injector_cuts(this, qpn, peer.data());
    }

    // Returns 0 or an errno.
    int apply(const weft_injection& injection);
    // The errno with which this call must fail, or 0. With an errno, it sets `why`.
    int next_call(unsigned long verb, weft_why& why);
    // Returns a new descriptor of a file that holds a weft_device_status, or a negative errno.
    long open_status();

private:
    void publish_status() const;

    PrivateFd status_;
};

}  // namespace weft::device
