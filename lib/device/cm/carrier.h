// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the connection manager needs from the node that it runs in. All of it is under the lock.
#pragma once

#include <cstddef>
#include <span>

#include "base/loop.h"
#include "daemon/binding.h"
#include "port/gid.h"
#include "port/roster.h"

namespace weft::device::cm {

// The ends of a MAD's way. `node` is the other end's, or kOtherHosts.
struct Route {
    NodeId node;
    Gid local;
    Gid remote;
};

class Receiver {
public:
    virtual ~Receiver() = default;

    // The 256 bytes of a MAD for QP 1, in the order that they were sent. They are untrusted.
    virtual void receive(const Route& route, std::span<const std::byte> mad) = 0;
    // A node with which this one has exchanged anything has ended. All that it sent has arrived.
    virtual void node_lost(NodeId node) = 0;
};

class Carrier {
public:
    virtual ~Carrier() = default;

    virtual NodeId id() const = 0;
    virtual Loop& loop() = 0;
    virtual PortRegister& daemon() = 0;
    // One at a time, or null. It is never called from within send().
    virtual void set_receiver(Receiver* receiver) = 0;
    // Returns false if there is no such node. Otherwise the MAD arrives unless that node ends,
    // however slow it is. It may be this node. A MAD for another host can be lost, and so
    // can any by an injected fault.
    virtual bool send(const Route& route, std::span<const std::byte> mad) = 0;
    // For a peer on another host, which cannot see this node end. The MAD is sent if it does. It
    // replaces any with that `id`, and an empty one only does that.
    virtual void leave_last_words(uint32_t id, const Route& route,
                                  std::span<const std::byte> mad) = 0;
};

}  // namespace weft::device::cm
