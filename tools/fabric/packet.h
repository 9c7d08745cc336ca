// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The datagrams that members send to the switch. Documentation/fabric.md has the format.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mad.h"

namespace weft::fabric {

using Bytes = std::vector<uint8_t>;

constexpr uint16_t kFirstMlid = 0xc000;
constexpr uint16_t kPermissiveLid = 0xffff;

// The shim and the LRH.
struct Frame {
    // Of any sound datagram.
    static std::optional<Frame> parse(std::span<const uint8_t> datagram);

    uint32_t fabric_id = 0;
    // The device that it is for or, on the way to the switch, the port that it enters by.
    uint16_t slot = 0;
    uint16_t dlid = 0;
    uint16_t slid = 0;
    uint8_t service_level = 0;
};

// The ICRC does not cover it.
void set_slot(std::span<uint8_t> datagram, uint16_t slot);

// A packet for QP 0 or QP 1, with no GRH.
struct MadPacket {
    static std::optional<MadPacket> parse(std::span<const uint8_t> datagram);
    Bytes build() const;

    Frame frame;
    uint16_t pkey = 0xffff;
    uint32_t dest_qp = 0;
    uint32_t source_qp = 0;
    uint32_t qkey = 0;
    Mad mad;
};

}  // namespace weft::fabric
