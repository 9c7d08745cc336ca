// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// One switch port that many senders share, and the wires to it and back.
#pragma once

#include "sim/world.hpp"

namespace sim {

struct PortPlan {
    u32 megabits = 100000;
    Time round_trip = 0;
    u64 buffer = 0;      // bytes, past which it drops
    u64 mark_above = 0;  // bytes, past which it marks; 0 for never
    double loss = 0;
    double reordering = 0;  // by up to two round trips
    double duplication = 0;
    bool loses_replies = false;
    Time jitter = 0;         // each way, a packet is up to this much early or late
    Time slow_spell = 0;     // from this time until twice it, a stalled host adds a tenth of it
    u32 uplink_speedup = 1;  // how many times as fast as the port each sender's link is
};

enum class Fate { delivered, marked, dropped };

class Port {
public:
    using Arrival = std::function<void(Fate)>;

    Port(World& world, const PortPlan& plan) : world_(world), plan_(plan) {}

    // `arrival` runs at the far end; for a dropped packet, when it would have got there.
    void enter(u32 bytes, Arrival arrival);

    const PortPlan& plan() const { return plan_; }
    Time time_for(u32 bytes) const;
    Time one_way_delay();

    // Packets, so far.
    u64 entered = 0;
    u64 dropped = 0;

private:
    World& world_;
    PortPlan plan_;
    Time busy_until_ = 0;
};

// A sender's own link to the port.
class Uplink {
public:
    Uplink(World& world, Port& port) : world_(world), port_(port) {}

    void send(u32 bytes, Port::Arrival arrival);
    Time free_at() const { return free_at_; }

private:
    World& world_;
    Port& port_;
    Time free_at_ = 0;
    Time last_entry_ = 0;
};

// Whatever sends through the port for as long as the world runs.
class Flow {
public:
    Flow() = default;
    Flow(const Flow&) = delete;
    virtual ~Flow() = default;

    // Both in full packets of payload.
    virtual u64 sent() const = 0;
    virtual u64 delivered() const = 0;
};

}  // namespace sim
