// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The module's netlink family for debugging.
#pragma once

#include <weft/inject.h>
#include <weft/reasons.h>

#include <vector>

#include "../libnl.h"

namespace weft::debug {

class Channel {
public:
    // Throws if the module is not loaded, or is too old.
    Channel();

    // Those that this user may see, in no order. A device that has gone has none.
    std::vector<weft_explanation> explanations(const std::string& device);
    // Returns 0 or an errno.
    int inject(const std::string& device, const weft_injection& fault);
    // Returns a descriptor, as <weft/tap.h> describes it.
    int open_tap(const std::string& device);

private:
    NetlinkMessage make_request(uint8_t command, const std::string& device) const;

    NetlinkSocket socket_;
    int family_ = 0;
    std::vector<weft_explanation> received_;
};

}  // namespace weft::debug
