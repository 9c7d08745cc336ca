// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/reno_flow.hpp"

#include <algorithm>

namespace sim {

RenoFlow::RenoFlow(World& world, Port& port, u32 mtu)
    : world_(world), port_(port), uplink_(world, port), mtu_(mtu) {
    fill_window();
}

void RenoFlow::fill_window() {
    while (static_cast<double>(sent_ - answered_ + 1) <= window_) {
        uplink_.send(mtu_, [this, number = sent_++](Fate fate) {
            world_.after(port_.plan().round_trip / 2, [=, this] { learn(number, fate); });
        });
    }
}

void RenoFlow::learn(u64 number, Fate fate) {
    answered_++;
    delivered_ += fate != Fate::dropped;
    if (number >= episode_end_ && fate != Fate::delivered) {
        window_ = std::max(window_ / 2, 2.0);
        slow_start_ = false;
        episode_end_ = sent_;
    } else if (number >= episode_end_) {
        window_ += slow_start_ ? 1 : 1 / window_;
    }
    fill_window();
}

}  // namespace sim
