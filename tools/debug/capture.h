// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft capture": writes the packets of one of the module's devices to a pcap file.
#pragma once

#include <cstdint>
#include <string>

namespace weft::debug {

struct CaptureOptions {
    std::string device;
    std::string file;
    uint64_t count = UINT64_MAX;
};

// Returns when it has that many packets, on SIGINT or SIGTERM, or when the device is removed.
void capture(const CaptureOptions& options);

}  // namespace weft::debug
