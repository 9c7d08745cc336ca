// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The requests of one QP, each with the result that it must have.
#pragma once

#include <memory>

#include "sim/memory.hpp"
#include "sim/scenario.hpp"

namespace sim {

// Keeps receive buffers small.
constexpr u32 max_send_length = 20'000;

struct Message {
    bool is(ib_wr_opcode opcode) const { return wqe.opcode == opcode; }
    bool is_write() const { return is(IB_WR_RDMA_WRITE) || is(IB_WR_RDMA_WRITE_WITH_IMM); }
    bool is_atomic() const {
        return is(IB_WR_ATOMIC_CMP_AND_SWP) || is(IB_WR_ATOMIC_FETCH_AND_ADD);
    }
    bool is_send() const {
        return is(IB_WR_SEND) || is(IB_WR_SEND_WITH_IMM) || invalidates_remote();
    }
    bool invalidates_remote() const { return is(IB_WR_SEND_WITH_INV); }
    bool has_immediate() const { return is(IB_WR_SEND_WITH_IMM) || is(IB_WR_RDMA_WRITE_WITH_IMM); }
    bool takes_receive() const { return is_send() || has_immediate(); }

    weft_send_wqe wqe{};
    Bytes content;
    u64 original = 0;  // what an atomic must find

    // The next message may share one of these, and then it is the one to wipe it.
    std::shared_ptr<Buffer> local;
    std::shared_ptr<Buffer> remote;
    bool passes_on_local = false;
    bool passes_on_remote = false;
};

class Workload {
public:
    Workload(Random& random, const EndPlan& plan, host_node& local, host_node& remote);

    std::vector<Message> messages;
    Buffer word;  // the target of every atomic
    u64 final_word;

private:
    u32 draw_length(ib_wr_opcode opcode);
    Message begin(ib_wr_opcode opcode);
    void add_atomic(ib_wr_opcode opcode);
    void add_without_buffer(ib_wr_opcode opcode);
    void add_transfer(ib_wr_opcode opcode);
    void add_dependent();

    Random& random_;
    const EndPlan& plan_;
    host_node& local_;
    host_node& remote_;
};

}  // namespace sim
