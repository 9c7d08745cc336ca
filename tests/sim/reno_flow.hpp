// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// TCP Reno at its best: it learns of each loss in one round trip, and never times out.
#pragma once

#include "sim/port.hpp"

namespace sim {

class RenoFlow : public Flow {
public:
    RenoFlow(World& world, Port& port, u32 mtu);

    u64 sent() const override { return sent_; }
    u64 delivered() const override { return delivered_; }

private:
    void fill_window();
    void learn(u64 number, Fate fate);

    World& world_;
    Port& port_;
    Uplink uplink_;
    u32 mtu_;
    double window_ = 10;
    bool slow_start_ = true;
    u64 sent_ = 0;
    u64 answered_ = 0;
    u64 delivered_ = 0;
    u64 episode_end_ = 0;
};

}  // namespace sim
