// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "topology.h"

#include <weft/identity.h>

#include <fmt/core.h>

namespace weft::fabric {
namespace {

constexpr size_t kPortsPerLeaf = 128;
constexpr uint64_t kGuidPrefix = uint64_t{WEFT_VENDOR_ID} << 40;

}  // namespace

// A backup must look like the switch that it replaces, so GUIDs follow from the fabric's ID.
Topology::Topology(uint32_t fabric_id, size_t member_ports)
    : member_ports_(member_ports),
      ports_per_leaf_(member_ports <= kMaxPorts ? member_ports : kPortsPerLeaf),
      leaves_((member_ports + ports_per_leaf_ - 1) / ports_per_leaf_) {
    const auto add = [&](const std::string& name, size_t ports) {
        switches.emplace_back(kGuidPrefix | uint64_t{fabric_id} << 8 | switches.size(), name,
                              ports);
    };

    if (leaves_ == 1) {
        add("Weft switch", member_ports);
        return;
    }

    for (size_t leaf = 0; leaf < leaves_; leaf++)
        add(fmt::format("Weft leaf {}", leaf + 1), ports_per_leaf_ + 1);
    add("Weft spine", leaves_);
    for (size_t leaf = 0; leaf < leaves_; leaf++) {
        switches[leaf].ports.back().set_link(true);
        switches.back().ports[leaf + 1].set_link(true);
    }
}

SwitchPort Topology::switch_port_of(uint16_t member_port) const {
    const size_t index = member_port - 1;

    return {index / ports_per_leaf_, static_cast<uint8_t>(index % ports_per_leaf_ + 1)};
}

std::optional<uint16_t> Topology::member_port_at(SwitchPort place) const {
    const size_t number = place.node * ports_per_leaf_ + place.port;

    if (place.node >= leaves_ || !place.port || place.port > ports_per_leaf_ ||
        number > member_ports_)
        return std::nullopt;
    return number;
}

std::optional<SwitchPort> Topology::far_end_of(SwitchPort place) const {
    if (leaves_ == 1)
        return std::nullopt;
    if (place.node < leaves_ && place.port == ports_per_leaf_ + 1)
        return SwitchPort{leaves_, static_cast<uint8_t>(place.node + 1)};
    if (place.node == leaves_ && place.port && place.port <= leaves_)
        return SwitchPort{place.port - size_t{1}, static_cast<uint8_t>(ports_per_leaf_ + 1)};
    return std::nullopt;
}

uint8_t Topology::arrival_port(SwitchPort from, size_t node) const {
    if (from.node == node)
        return from.port;
    return node == leaves_ ? from.node + 1 : ports_per_leaf_ + 1;
}

std::optional<size_t> Topology::switch_with(uint16_t lid) const {
    for (size_t node = 0; lid && node < switches.size(); node++)
        if (switches[node].lid() == lid)
            return node;
    return std::nullopt;
}

std::optional<uint16_t> Topology::member_port_with(uint16_t lid) const {
    for (size_t leaf = 0; lid && leaf < leaves_; leaf++) {
        const SwitchPort place{leaf, switches[leaf].port_for(lid)};

        if (member_port_at(place) && at(place).is_up())
            return member_port_at(place);
    }
    return std::nullopt;
}

std::vector<uint16_t> Topology::member_ports_in(uint16_t multicast_lid) const {
    std::vector<uint16_t> ports;

    for (size_t leaf = 0; leaf < leaves_; leaf++) {
        const auto group = switches[leaf].groups.find(multicast_lid);
        if (group == switches[leaf].groups.end())
            continue;

        for (size_t port = 1; port <= ports_per_leaf_; port++) {
            const SwitchPort place{leaf, static_cast<uint8_t>(port)};

            if (group->second[port] && member_port_at(place) && at(place).is_up())
                ports.push_back(*member_port_at(place));
        }
    }
    return ports;
}

}  // namespace weft::fabric
