// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/notices.h"

#include "sched/scheduler.h"

namespace weft::device {
namespace {

// A lease is good only on the link that its borrower sends on.
Borrower* find_borrower(Scheduler& scheduler, const Link& link, const Lease& lease) {
    Endpoint* endpoint = scheduler.endpoints.find(lease.qpn);

    return endpoint && endpoint->dest_qpn == lease.lender_qpn &&
                   scheduler.links().find(link.peer()) == &link
               ? &endpoint->borrower
               : nullptr;
}

Endpoint* find_receiver(Scheduler& scheduler, const Path& path, const Announcement& send) {
    Endpoint* endpoint = scheduler.endpoints.find(send.qpn);

    return endpoint && endpoint->peer_is_on_host && endpoint->path->is_reverse_of(path) &&
                   endpoint->dest_qpn == send.sender_qpn
               ? endpoint
               : nullptr;
}

void answer_announcement(Endpoint& endpoint, Link& link, const Announcement& send, Runner runner) {
    Visit visit(endpoint.responder_half, runner, nullptr);

    endpoint.scheduler.lender.grant_receive(&visit, send, link);
    // The receive queue was corrupt.
    if (visit.wake_other) {
        endpoint.scheduler.schedule(endpoint.requester_half);
        endpoint.scheduler.schedule(endpoint.responder_half);
    }
}

}  // namespace

size_t heed_notice(Scheduler& scheduler, Link& link, const Packet& packet, Runner runner) {
    Notice notice{};

    std::memcpy(&notice, packet.bytes, std::min<size_t>(packet.length, sizeof(notice)));
    switch (notice.kind) {
    case Notice::Kind::kLease:
        if (Borrower* borrower = find_borrower(scheduler, link, notice.lease))
            borrower->add(notice.lease);
        break;
    case Notice::Kind::kReceiveLease:
        if (Borrower* borrower = find_borrower(scheduler, link, notice.lease))
            borrower->add_receive(notice.lease);
        break;
    case Notice::Kind::kAssist:
        Lender::assist(notice.assist, link);
        return notice.assist.buffer.length;
    case Notice::Kind::kSendIsComing:
        if (Endpoint* endpoint = find_receiver(scheduler, *packet.path, notice.send);
            endpoint && endpoint->may_use_leases())
            answer_announcement(*endpoint, link, notice.send, runner);
        else
            scheduler.lender.grant_receive(nullptr, notice.send, link);
        // The background loop should stay awake for what follows.
        return Scheduler::kTurnBytes;
    case Notice::Kind::kSendIsPlaced:
        if (Endpoint* endpoint = find_receiver(scheduler, *packet.path, notice.send))
            weft_bypass_expect_last(endpoint, notice.send.psn, notice.send.length);
        break;
    }
    return 0;
}

}  // namespace weft::device
