// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the device's one port takes from the host's network. None of this needs the lock.
#pragma once

#include <linux/types.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "port/attachment.h"
#include "port/path.h"

namespace weft::device {

constexpr const char* kDeviceName = "weft0";
constexpr const char* kHowToReachOtherHosts =
    "To reach other hosts, add --interface NAME to \"weft run\"";
constexpr unsigned kGidTableLength = 32;
constexpr uint8_t kLargestMtu = 5;  // as verbs number them: 4096 bytes

// Read once in each process, when it is first needed.
struct Port {
    // Only an injected fault changes it.
    enum class Condition { kUp, kDown, kRemoved };
    static constinit inline std::atomic<Condition> condition = Condition::kUp;

    static const Port& get();

    // Whether `address` is one of this host's, on any interface. All of 127.0.0.0/8 is.
    bool is_own(const Gid& address) const;
    // The index of the GID that stands for one of the host's addresses: the address itself if the
    // table has it, or else the best entry there is, preferably of the same family.
    unsigned gid_index_for(const Gid& address) const;
    // The address from which the host would send to that one, or nothing if it has no route.
    std::optional<Gid> route_source(const Gid& address) const;

    // For a packet from the network.
    bool may_hear(const Path& path) const {
        return !is_own(path.source) &&
               (path.dest.is_multicast() || std::ranges::count(gids, path.dest));
    }
    Attachment attachment() const { return {ifindex, udp_port}; }
    uint32_t mtu_bytes() const { return 128U << mtu; }

    std::string interface;
    unsigned ifindex;
    __be64 guid;
    std::vector<Gid> gids;  // the used entries at the start of the table; never empty
    std::vector<Gid> host_addresses;
    uint16_t udp_port = 0;  // 0 if it reaches no other host
    uint8_t mtu = kLargestMtu;
};

}  // namespace weft::device
