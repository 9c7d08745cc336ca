// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A program's side of a receive queue, shared or not. It posts each buffer again once it is used.
#pragma once

#include <deque>

#include "sim/workload.hpp"

namespace sim {

class ReceiveQueue {
public:
    ReceiveQueue(World& world, const Scenario& scenario, host_node& node, weft_ring& ring,
                 std::function<void()> doorbell);

    // The buffer that a completion reports, which must have been posted.
    Buffer& take(const weft_cqe& cqe);
    void give_back(u64 slot);
    // For a queue of one QP's own, where nothing can overtake.
    void check_order(const weft_cqe& cqe);
    size_t outstanding() const { return posted_.size(); }

private:
    void post(u64 slot);

    World& world_;
    const Scenario& scenario_;
    weft_ring& ring_;
    std::function<void()> doorbell_;
    std::deque<Buffer> buffers_;
    std::deque<std::pair<u64, u32>> posted_;  // the wr_id and the ring index
};

}  // namespace sim
