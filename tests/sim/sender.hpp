// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The program that posts one QP's requests and checks how each of them ends.
#pragma once

#include "sim/endpoint.hpp"
#include "sim/workload.hpp"

namespace sim {

class Sender {
public:
    Sender(World& world, const Scenario& scenario, const EndPlan& plan, Endpoint& endpoint,
           Workload& workload);

    void complete(const weft_cqe& cqe) { completions_.push_back(cqe); }
    // Deals with all that has left the ring, and posts more.
    void poll();
    void check_finished() const;

    size_t posted() const { return posted_; }
    size_t retired() const { return retired_; }
    bool failed() const { return failed_; }
    Time finished_at() const { return finished_at_; }

private:
    void plan_posting();
    void post_some();
    void post(Message& message);
    void follow_drain();
    void retire(Message& message);
    void check_failure(const weft_cqe& cqe);
    void check_result(Message& message);

    World& world_;
    const Scenario& scenario_;
    const EndPlan& plan_;
    Endpoint& endpoint_;
    Workload& workload_;
    std::deque<weft_cqe> completions_;
    size_t posted_ = 0;
    size_t retired_ = 0;
    bool will_post_ = false;
    bool drained_ = false;
    bool failed_ = false;
    Time finished_at_ = 0;
};

}  // namespace sim
