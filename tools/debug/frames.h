// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Turns the packets of a tap's record into the frames that a wire would have carried.
#pragma once

#include <weft/tap.h>

#include <cstdint>
#include <span>
#include <vector>

namespace weft::debug {

// As pcap files number them. Wireshark 4.0 reads InfiniBand only inside records of the format ERF.
enum class LinkType : uint32_t { kEthernet = 1, kInfiniBandInErf = 197 };

constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

// Its bytes may have come from anyone.
struct Batch {
    size_t count() const;
    std::span<const uint8_t> segment(size_t index) const;
    bool is_multicast() const;

    weft_tap_record record;
    std::span<const uint8_t> payload;
};

std::vector<uint8_t> build_frame(LinkType type, const Batch& batch, size_t index);

}  // namespace weft::debug
