// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A pcap file, which holds each packet of a batch as a frame of its own.
#pragma once

#include "../system.h"
#include "frames.h"

namespace weft::debug {

class PcapFile {
public:
    static constexpr const char* kStandardOutput = "-";

    // Only its owner can read the file, since packets hold programs' data and keys.
    PcapFile(const std::string& path, LinkType type);

    const std::string& name() const { return name_; }
    // Of the packets that have been added.
    uint64_t count() const { return count_; }

    void add(const Batch& batch, uint64_t most_packets = UINT64_MAX);
    // If it cannot write all that was added, it takes that back off the file, and throws.
    void flush();

private:
    std::string name_;
    Descriptor file_;
    LinkType type_;
    std::vector<uint8_t> unwritten_;
    uint64_t count_ = 0;
};

}  // namespace weft::debug
