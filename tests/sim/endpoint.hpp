// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Runs one QP, and only when a packet or a doorbell comes or the engine has asked for it.
#pragma once

#include <deque>
#include <vector>

#include "sim/link.hpp"

namespace sim {

// What the wire and the clock saw of one requester.
struct Observations {
    u64 packets = 0;         // all that the QP sent but ACKs, polls and feedback
    u64 peak_flight = 0;     // in PSNs
    Time waiting_since = 0;  // the last progress, or the first packet after a pause
};

class Endpoint {
public:
    Endpoint(World& world, const Scenario& scenario, const EndPlan& plan, host_node& node,
             weft_ring* srq, Link& link);
    Endpoint(const Endpoint&) = delete;
    ~Endpoint() { host_qp_destroy(qp_); }

    void arrive(const host_batch& batch, bool for_requester);
    void post_send(const weft_send_wqe& wqe, const void* data, size_t size);
    void ring_receive_doorbell() { wake(responder_); }
    void move(ib_qp_state state);

    host_qp& qp() const { return *qp_; }
    weft_ring& send_ring() const { return qp_->engine.requester.sq.ring; }
    const Observations& seen() const { return seen_; }

    // The program, which may look at its queues between any two packets.
    std::function<void()> poll;

private:
    struct Arrival {
        std::vector<u8> bytes;
        host_rx rx;
    };
    struct Half {
        std::deque<Arrival> inbox;
        bool queued = false;
        Time faulted_at = 0;  // while a page is on its way
    };

    void wake(Half& half);
    void visit(Half& half);
    void take_run(host_rx& rx, weft_visit& visit);
    void take_arrivals(Half& half, weft_visit& visit);
    void fetch_page(Half& half);
    void set_timer(Time deadline);
    void observe_progress();
    void observe_packet(const weft_packet& packet);
    void transmit(const host_batch& batch);

    World& world_;
    const Scenario& scenario_;
    const EndPlan& plan_;
    Link& link_;
    host_qp* qp_;
    weft_tx tx_;
    weft_pieces pieces_{};
    Half requester_;
    Half responder_;
    Time deadline_ = 0;

    Observations seen_;
    u64 acked_psn_;
    u64 sent_psn_;
    std::deque<u64> reads_;  // where each outstanding READ or atomic ends
};

}  // namespace sim
