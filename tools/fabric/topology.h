// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The switches of a fabric, and the cables between them.
//
// Members have port numbers from 1 that run through the whole fabric. If one switch cannot have
// that many ports, they are on leaves under one spine.
#pragma once

#include "switch.h"

namespace weft::fabric {

// One port of one switch.
struct Socket {
    bool operator==(const Socket&) const = default;

    size_t node;
    uint8_t port;
};

class Topology {
public:
    Topology(uint32_t fabric_id, size_t member_ports);

    Port& at(Socket socket) { return switches[socket.node].ports[socket.port]; }
    const Port& at(Socket socket) const { return switches[socket.node].ports[socket.port]; }

    Socket socket_of(uint16_t member_port) const;
    // These two take any socket, even one that does not exist.
    std::optional<uint16_t> member_port_at(Socket socket) const;
    std::optional<Socket> far_end_of(Socket socket) const;

    // The port by which a packet that has entered at `from` would reach a switch.
    uint8_t arrival_port(Socket from, size_t node) const;
    std::optional<size_t> switch_with(uint16_t lid) const;
    // By the table of the leaf that leads to it, if its link is up.
    std::optional<uint16_t> member_port_with(uint16_t lid) const;
    std::vector<uint16_t> member_ports_in(uint16_t multicast_lid) const;

    std::vector<Switch> switches;

private:
    size_t member_ports_;
    size_t ports_per_leaf_;
    size_t leaves_;
};

}  // namespace weft::fabric
