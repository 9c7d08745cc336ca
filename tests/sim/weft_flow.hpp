// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A connection that keeps its queue full of 64 KiB WRITEs or READs. The data crosses the port.
#pragma once

#include <deque>
#include <vector>

#include "sim/port.hpp"

namespace sim {

struct FlowPlan {
    ib_wr_opcode opcode = IB_WR_RDMA_WRITE;
    ib_mtu mtu = IB_MTU_4096;
    u32 depth = 128;
};

class WeftFlow : public Flow {
public:
    WeftFlow(World& world, Port& port, const FlowPlan& plan);

    u64 sent() const override { return sent_; }
    u64 delivered() const override { return requester_.qp->engine.requester.acked_psn; }
    u64 peak_held() const;

private:
    // A host with one QP, of which only one half has work.
    struct End {
        End(WeftFlow& its_flow, u32 qpn, u32 peer_qpn);
        End(const End&) = delete;
        ~End();

        WeftFlow& flow;
        host_node node{};
        host_qp* qp;
        u32 key;
        weft_tx tx;
        std::deque<std::pair<weft_packet, std::vector<u8>>> inbox;
        bool queued = false;
    };

    bool sends_data(const End& end) const;
    void wake(End& end);
    void visit(End& end);
    void post();
    void set_timer(Time deadline);
    void transmit(End& from, const host_batch& batch);

    World& world_;
    Port& port_;
    Uplink uplink_;
    FlowPlan plan_;
    End requester_;
    End responder_;
    Time timer_ = 0;
    u64 sent_ = 0;
};

}  // namespace sim
