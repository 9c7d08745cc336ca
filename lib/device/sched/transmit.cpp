// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// weft_train_send() inlines all that it calls, so what it seldom needs is marked noinline.
#include "sched/transmit.h"

#include <netinet/ip.h>

#include "base/system.h"
#include "port/port.h"
#include "sched/scheduler.h"

namespace weft::device {
namespace {

constexpr size_t kAckRequestByte = 8;

}  // namespace

Transmitter::Transmitter(Half& half)
    : half_(half),
      scheduler_(half.endpoint.scheduler),
      path_(half.endpoint.path ? &*half.endpoint.path : nullptr),
      is_on_host_(half.endpoint.peer_is_on_host),
      dest_qpn_(half.endpoint.dest_qpn) {}

void Transmitter::address(const Path& path, bool is_on_host, uint32_t dest_qpn) {
    if (&path == path_ && dest_qpn == dest_qpn_ && (way_ == Way::kLink || way_ == Way::kNetwork))
        return;

    notify();
    path_ = &path;
    is_on_host_ = is_on_host;
    dest_qpn_ = dest_qpn;
    way_ = Way::kUnknown;
}

// Returns false if the next request is for another process than those in flight.
[[gnu::noinline]] bool Transmitter::follow_srq() {
    Endpoint& endpoint = half_.endpoint;
    const weft_requester& requester = endpoint.requester;

    if (!endpoint.is_xrc || requester.cursor == requester.sq.ring.next)
        return true;

    const NodeId node =
        node_of(weft_send_at(&requester.sq, requester.cursor)->wqe.srq_number & WEFT_QPN_MASK);
    if (node == endpoint.peer_node)
        return true;
    if (requester.acked_psn != requester.sent_psn)
        return false;

    // The first request must have the PSN that the target was given.
    if (endpoint.has_sent)
        endpoint.handover = {endpoint.handover.count + 1,
                             static_cast<uint32_t>(requester.sent_psn) & WEFT_PSN_MASK};
    notify();
    endpoint.peer_node = node;
    way_ = Way::kUnknown;
    return true;
}

// Returns false if the host lacks the resources just now.
[[gnu::noinline]] bool Transmitter::find_way() {
    if (path_ && scheduler_.injector.cuts(half_.endpoint.qpn, path_->dest)) [[unlikely]] {
        way_ = Way::kNowhere;
        drop_reason_ = WEFT_COUNT_INJECTED_FAULTS;
        return true;
    }
    if (path_ && path_->dest.is_multicast() && dest_qpn_ == WEFT_MULTICAST_QPN)
        return find_members();

    way_ = Way::kNowhere;
    if (!is_on_host_ && scheduler_.network) {
        way_ = Way::kNetwork;
        return true;
    }
    if (!is_on_host_) {
        warn_once("a QP sends to an address that is not this host's. %s", kHowToReachOtherHosts);
        drop_reason_ = WEFT_COUNT_TX_NO_ROUTE;
        return true;
    }

    NodeId node = sends_to_xrc_target() ? half_.endpoint.peer_node : node_of(dest_qpn_);
    int error = scheduler_.links().connect(node);
    // No process has that SRQ, and any can say so for the target.
    if (error == ECONNREFUSED && sends_to_xrc_target())
        error = scheduler_.links().connect(node = scheduler_.links().id());

    if (error == ECONNREFUSED) {
        drop_reason_ = WEFT_COUNT_RX_UNKNOWN_QP;
    } else if (error) {
        warn_once("cannot reach another process: %s", std::strerror(error));
        scheduler_.count(WEFT_COUNT_TX_NO_MEMORY);
        way_ = Way::kUnknown;
    } else {
        link_ = scheduler_.links().find(node);
        way_ = Way::kLink;
    }
    return way_ != Way::kUnknown;
}

bool Transmitter::find_members() {
    const uint64_t bit = group_bit(path_->dest);

    members_.clear();
    for (NodeId node = kFirstNode; node < kEndNode; node++) {
        if (!(scheduler_.roster().groups[node].load(std::memory_order_relaxed) & bit) ||
            scheduler_.links().connect(node))
            continue;

        Link& link = *scheduler_.links().find(node);
        if (!link.out.reserve(WEFT_MAX_SEGMENT) && must_wait_for(link))
            return false;
        members_.push_back(&link);
    }
    way_ = Way::kGroup;
    return true;
}

// One frozen program must not hold up a UD QP's traffic to all the others.
bool Transmitter::must_wait_for(Link& link) {
    if (half_.endpoint.service != WEFT_SERVICE_RC && link.is_stuck())
        return false;
    full_link_ = &link;
    return true;
}

bool Transmitter::is_for_network() const {
    return way_ == Way::kNetwork || (way_ == Way::kGroup && scheduler_.network);
}

// Only a peer with SACK slows down for ECN marks.
uint8_t* Transmitter::reserve_on_network() {
    Network& network = *scheduler_.network;
    Path path = *path_;

    if (weft_qp_has_sack(&half_.endpoint))
        path.traffic_class |= IPTOS_ECN_ECT0;
    // Until the hello, only a packet that goes alone survives a path that changes IPv4 IDs.
    if (half_.endpoint.hello.is_awaited())
        network.sender.flush();
    return network.sender.reserve(network.attachment, path, length_,
                                  half_.endpoint.hello.peer_has_fixed_id());
}

// Shared memory damages nothing, so its packets have no ICRC.
void Transmitter::fill(uint8_t* to, const uint8_t* from, uint32_t length) {
    if (is_for_network())
        scheduler_.network->sender.fill(to, from, length);
    else
        std::memcpy(to, from, length);
}

uint8_t* Transmitter::reserve(uint32_t length) {
    if ((sends_to_xrc_target() && !follow_srq()) || (way_ == Way::kUnknown && !find_way()))
        return nullptr;

    length_ = length;
    if (is_for_network()) {
        record_ = nullptr;
        return unlinked_packet_ = reserve_on_network();
    }

    record_ = way_ == Way::kLink ? link_->out.reserve(length) : nullptr;
    if (record_) [[likely]]
        return record_->packet();
    if (way_ == Way::kLink && must_wait_for(*link_))
        return nullptr;
    return unlinked_packet_ = scheduler_.scratch.data();
}

void Transmitter::commit() {
    scheduler_.count(WEFT_COUNT_TX_PACKETS);
    scheduler_.count(WEFT_COUNT_TX_BYTES, length_ + WEFT_ICRC_SIZE);
    half_.endpoint.bytes_sent += length_ + WEFT_ICRC_SIZE;

    if (!record_) [[unlikely]] {
        if (is_for_network()) {
            scheduler_.network->sender.commit();
            has_used_network_ = true;
        } else if (Tap::own() && path_) {
            copy_to_tap(unlinked_packet_);
        }
        if (way_ == Way::kGroup)
            copy_to_members();
        else if (way_ != Way::kNetwork)
            scheduler_.drop(way_ == Way::kLink ? WEFT_COUNT_TX_DROPPED : drop_reason_, 1,
                            dest_qpn_);
        return;
    }

    record_->path = *path_;
    if (sends_to_xrc_target()) [[unlikely]] {
        // The next request may have to wait for this one's ACK.
        if (weft_wire_traits(*record_->packet()) & WEFT_IS_LAST)
            record_->packet()[kAckRequestByte] |= WEFT_BTH_ACK_REQUEST >> 24;
        record_->handover = half_.endpoint.handover;
        half_.endpoint.has_sent = true;
    }
    if (Tap::own()) [[unlikely]]
        copy_to_tap(record_->packet());
    const bool wants_lease =
        half_.is_requester() && half_.endpoint.borrower.take_request_for_lease();
    urgency_ = std::max(
        urgency_, link_->commit_packet(*record_, length_, wants_lease ? kWantsLease : uint32_t{0}));
}

[[gnu::noinline]] void Transmitter::copy_to_tap(const uint8_t* packet) const {
    Tap::own()->packet_on_link(*path_, {packet, length_}, scheduler_.links().id());
}

[[gnu::noinline]] void Transmitter::copy_to_members() {
    for (Link* link : members_) {
        Record* record = link->out.reserve(length_);

        if (!record) {
            scheduler_.drop(WEFT_COUNT_TX_DROPPED);
            continue;
        }
        record->path = *path_;
        std::memcpy(record->packet(), unlinked_packet_, length_);
        link->out.commit(length_, 0);
        link->notify(Urgency::kAnyThread);
    }
}

void Transmitter::notify() {
    if (std::exchange(has_used_network_, false)) {
        if (!scheduler_.is_corked)
            scheduler_.network->sender.flush();
        half_.endpoint.hello.offer(half_.endpoint);
    }
    if (urgency_ == Urgency::kNone)
        return;
    half_.sent_until = link_->out.position();
    link_->notify(std::exchange(urgency_, Urgency::kNone));
    scheduler_.count(WEFT_COUNT_TX_BATCHES);
}

Link* Transmitter::finish() {
    notify();
    return full_link_;
}

}  // namespace weft::device
