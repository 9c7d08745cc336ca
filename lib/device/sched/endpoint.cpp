// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/endpoint.h"

#include "base/system.h"
#include "port/port.h"
#include "sched/scheduler.h"

namespace weft::device {

Half::Half(Endpoint& owner)
    : endpoint(owner),
      timer(owner.scheduler.loop(), [this] { expire(); }),
      inbox(owner.scheduler.inbox_bytes) {}

bool Half::needs_background() const {
    return !is_requester() && endpoint.service != WEFT_SERVICE_UD &&
           (!inbox.empty() || weft_responder_backlog(&endpoint) || has_delayed_packets());
}

bool Half::has_delayed_packets() const {
    const weft_delay_line* line = endpoint.delay_lines[is_requester()];

    return line && !weft_delay_line_is_empty(line);
}

// What strict mode or a fault has held back must not wait for a peer to read, as a retransmission
// does.
void Half::expire() {
    const uint64_t due_ns = weft_strict_deadline(&endpoint, is_requester());

    if (has_delayed_packets() || (due_ns && due_ns <= now_ns())) {
        endpoint.scheduler.schedule(*this);
        endpoint.scheduler.hand_over();
    } else {
        endpoint.scheduler.expire(*this);
    }
}

Endpoint::Endpoint(Scheduler& owner) : weft_qp{}, scheduler(owner) {}

Endpoint::~Endpoint() {
    if (!qpn)
        return;
    scheduler.prepare_to_change(*this);
    weft_limiter_switch(this, nullptr);
    weft_qp_release(this);
    if (node_of(qpn) != kXrcTargets)
        scheduler.endpoints.remove(*this);
    // The limiter may have given other QPs their turn.
    scheduler.hand_over();
}

int Endpoint::publish() {
    weft_qp_reset(this);
    return scheduler.endpoints.add(*this);
}

bool Endpoint::uses_network() const {
    return path && !peer_is_on_host && scheduler.network;
}

bool Endpoint::may_use_leases() const {
    return peer_is_on_host && service == WEFT_SERVICE_RC && !is_xrc && !scheduler.avoids_leases &&
           !scheduler.injector.count;
}

void Endpoint::set_path(const std::optional<Path>& new_path) {
    path = new_path;
    peer_is_on_host = path && Port::get().is_own(path->dest);
    const NodeId node = uses_network() ? kOtherHosts : node_of(dest_qpn);

    if (node != kXrcTargets)
        peer_node = node;
    weft_limiter_switch(this, path && service == WEFT_SERVICE_RC
                                  ? &scheduler.endpoints.limiter_for(node, path->dest)
                                  : nullptr);
    hello.restart(*this);
    borrower.forget();
    if (!path) {
        handover = {};
        has_sent = false;
        requester_half.inbox.clear();
        responder_half.inbox.clear();
    }
}

}  // namespace weft::device
