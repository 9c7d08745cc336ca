// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The control messages between a member and its switch. Documentation/fabric.md has the format.
#pragma once

#include <weft/fabric.h>

#include <chrono>
#include <stdexcept>
#include <string_view>
#include <variant>

#include "../ip.h"

namespace weft::fabric {

using Duration = std::chrono::milliseconds;

// The version of the packet format. A member and its switch must have the same.
constexpr uint32_t kProtocolVersion = 2;
constexpr uint16_t kDefaultPort = 4794;
constexpr size_t kMaxMessageSize = 65536;
constexpr size_t kMaxRoutesInMessage = 512;
constexpr Duration kHeartbeatInterval{250};
// Either end gives up on the other after this much silence.
constexpr Duration kSilenceLimit = std::chrono::seconds(WEFT_SILENCE_SECONDS);

// The values of PortInfo.
enum PortState : uint8_t { kDown = 1, kInit, kArmed, kActive };

struct Traffic {
    bool operator==(const Traffic&) const = default;

    uint64_t packets = 0;
    uint64_t words = 0;
    uint64_t multicast = 0;
};

// From a member, to every switch that it can reach.
struct Heartbeat {
    bool operator==(const Heartbeat&) const = default;

    uint8_t state = kDown;
    bool disabled = false;
    Traffic sent;
    Traffic received;
};

struct Join {
    bool operator==(const Join&) const = default;

    uint64_t guid = 0;
    Ip address;
    uint16_t slot = 0;
    uint32_t interface_mtu = 0;
    Heartbeat status;
    // What it had under an earlier switch of this fabric, or zero.
    uint16_t port = 0;
    uint32_t wire_mtu = 0;
    uint16_t lid = 0;
    uint8_t lmc = 0;
    uint32_t version = kProtocolVersion;
};

struct Leave {
    bool operator==(const Leave&) const = default;
};

// The member has gone back to a better switch, and the others should follow.
struct Yield {
    bool operator==(const Yield&) const = default;
};

// The rest are from the switch. This answers a heartbeat.
struct Echo {
    bool operator==(const Echo&) const = default;
};

struct Welcome {
    bool operator==(const Welcome&) const = default;

    uint16_t port = 0;
    uint32_t wire_mtu = 0;
    uint32_t version = kProtocolVersion;
};

struct Refusal {
    bool operator==(const Refusal&) const = default;

    std::string reason;
};

struct Link {
    bool operator==(const Link&) const = default;

    bool up = false;
};

// One of the devices that get the packets for a LID. All are listed under LID 0.
struct Route {
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the default
    auto operator<=>(const Route&) const = default;

    uint16_t lid = 0;
    Ip address;
    uint16_t slot = 0;
};

struct Routes {
    bool operator==(const Routes&) const = default;

    std::vector<Route> removed;
    std::vector<Route> added;
};

// The routes are now complete, so any from an earlier switch can go.
struct Settled {
    bool operator==(const Settled&) const = default;
};

// From a later version, and to be ignored.
struct Unknown {
    bool operator==(const Unknown&) const = default;
};

using Message = std::variant<Unknown, Heartbeat, Join, Leave, Yield, Echo, Welcome, Refusal, Link,
                             Routes, Settled>;

struct Malformed : std::runtime_error {
    using runtime_error::runtime_error;
};

// One line, without its end.
std::string encode(const Message& message);
// Throws Malformed.
Message decode(std::string_view line);
// The reason for a refusal, whichever end notices.
std::string version_mismatch(uint32_t of_member, uint32_t of_switch);

}  // namespace weft::fabric
