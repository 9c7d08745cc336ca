// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The part of a QP that packets, doorbells and timers reach.
#pragma once

#include <memory>
#include <optional>

#include "base/core.h"
#include "base/loop.h"
#include "base/queue.h"
#include "debug/audit.h"
#include "port/node_id.h"
#include "port/path.h"
#include "sched/borrower.h"
#include "sched/hello.h"
#include "sched/inbox.h"
#include "sched/reply_habit.h"

namespace weft::device {

class Endpoint;
class Scheduler;

// It is queued while it is due for a visit, or while it waits for room on a link.
struct Half : Queued {
    explicit Half(Endpoint& owner);

    bool is_requester() const;
    // Whether its next visit may serve a one-sided request.
    bool needs_background() const;
    bool has_delayed_packets() const;
    void expire();

    Endpoint& endpoint;
    Timer timer;
    Inbox inbox;
    bool waits_for_room = false;
    uint64_t sent_until = 0;  // the position in the peer's ring after its last packet
};

class Endpoint : public weft_qp {
public:
    explicit Endpoint(Scheduler& owner);
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;
    ~Endpoint();

    // Gives the QP its number, once its fixed fields and rings are set. Returns 0 or an errno.
    int publish();
    // With no path, also drops the packets that came by the old one.
    void set_path(const std::optional<Path>& new_path);
    bool uses_network() const;
    bool may_use_leases() const;

    Scheduler& scheduler;
    Half requester_half{*this};
    Half responder_half{*this};
    std::optional<Path> path;
    bool peer_is_on_host = false;
    NodeId peer_node = 0;  // for an XRC sender, that of the SRQ in its latest request
    Hello hello;
    Borrower borrower{*this};
    Handover handover{};
    bool has_sent = false;  // since it got its path

    ReplyHabit reply_habit;
    std::unique_ptr<Audit> audit;  // only in strict mode

    uint64_t bytes_sent = 0;
    uint64_t bytes_received = 0;
    uint64_t retransmitted = 0;
};

inline bool Half::is_requester() const {
    return this == &endpoint.requester_half;
}

}  // namespace weft::device
