// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The program that checks what one QP receives against what its peer sent.
#pragma once

#include "sim/receive_queue.hpp"
#include "sim/sender.hpp"

namespace sim {

class Receiver {
public:
    Receiver(const Scenario& scenario, const EndPlan& plan, host_qp& qp, ReceiveQueue& queue,
             const Sender& peer, const Workload& incoming)
        : scenario_(scenario),
          plan_(plan),
          qp_(qp),
          queue_(queue),
          peer_(peer),
          messages_(incoming.messages) {}

    void complete(const host_completion& completion);
    void check_finished() const;

private:
    bool matches(const Message& message, const host_completion& completion,
                 const Buffer& buffer) const;
    void accept_reliable(const host_completion& completion, const Buffer& buffer);
    void accept_unreliable(const host_completion& completion, const Buffer& buffer);
    void check_unreliable_write(const Message& message) const;

    const Scenario& scenario_;
    const EndPlan& plan_;
    host_qp& qp_;
    ReceiveQueue& queue_;
    const Sender& peer_;
    const std::vector<Message>& messages_;
    size_t next_ = 0;  // the first message that may still come
    size_t received_ = 0;
};

}  // namespace sim
