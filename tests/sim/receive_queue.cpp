// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/receive_queue.hpp"

#include <algorithm>

namespace sim {

ReceiveQueue::ReceiveQueue(World& world, const Scenario& scenario, host_node& node, weft_ring& ring,
                           std::function<void()> doorbell)
    : world_(world), scenario_(scenario), ring_(ring), doorbell_(std::move(doorbell)) {
    for (u64 slot = 0; slot < ring.entries; slot++) {
        buffers_.emplace_back(world.random, node, max_send_length, HOST_MAX_SGE);
        give_back(slot);
    }
}

void ReceiveQueue::post(u64 slot) {
    const std::vector<weft_sge>& sges = buffers_[slot].sges();
    const weft_recv_wqe wqe{.wr_id = slot, .num_sge = static_cast<u32>(sges.size()), .reserved = 0};

    posted_.emplace_back(slot, ring_.control->tail);
    const host_posted posted =
        host_ring_post(&ring_, &wqe, sizeof(wqe), sges.data(), sges.size() * sizeof(weft_sge));
    check(posted != HOST_RING_FULL, "a completed receive still holds its slot");
    if (posted == HOST_POSTED_RING_DOORBELL)
        doorbell_();
}

void ReceiveQueue::check_order(const weft_cqe& cqe) {
    check(!posted_.empty() && posted_.front().first == cqe.wr_id,
          "qp{} completed receive {} out of turn", cqe.qp_num, cqe.wr_id);
}

Buffer& ReceiveQueue::take(const weft_cqe& cqe) {
    const auto entry =
        std::find(posted_.begin(), posted_.end(), std::pair(cqe.wr_id, cqe.wqe_index));
    check(entry != posted_.end(), "qp{} completed a receive that was not posted", cqe.qp_num);
    posted_.erase(entry);
    return buffers_[cqe.wr_id];
}

void ReceiveQueue::give_back(u64 slot) {
    if (scenario_.max_receive_delay)
        world_.after(world_.random.between(0, scenario_.max_receive_delay),
                     [this, slot] { post(slot); });
    else
        post(slot);
}

}  // namespace sim
