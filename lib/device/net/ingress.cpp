// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/ingress.h"

#include "port/port.h"

namespace weft::device {

bool Ingress::find_node(const Roster& roster, NodeId& node, weft_counter& reason) const {
    reason = WEFT_COUNT_RX_MALFORMED;
    if (!datagram_.segment_could_be_packet())
        return false;

    reason = WEFT_COUNT_RX_WRONG_ADDRESS;
    const uint32_t qpn = weft_wire_dest_qpn(datagram_.segment().data());
    const bool is_for_group = datagram_.path().dest.is_multicast();
    if (!has_good_addresses_ || is_for_group != (qpn == WEFT_MULTICAST_QPN))
        return false;

    // Every node's socket gets its own copy of a group's packet.
    reason = WEFT_COUNT_RX_UNKNOWN_QP;
    node = is_for_group ? links_.id() : node_of(qpn);
    const Attachment attachment = node < kEndNode ? roster.attachments[node].load() : Attachment{};
    if (attachment.udp_port != Port::get().attachment().udp_port)
        return false;

    reason = WEFT_COUNT_RX_WRONG_INTERFACE;
    return attachment.ifindex == datagram_.ifindex();
}

// Returns false if the packet must wait for room.
bool Ingress::place_packet(const Roster& roster) {
    weft_counter reason{};
    NodeId node = 0;

    if (!find_node(roster, node, reason)) {
        count_(reason, 1);
        return true;
    }
    if (!link_ || link_->peer() != node) {
        notify();
        link_ = links_.connect(node) ? nullptr : links_.find(node);
    }

    const uint32_t length = datagram_.segment().size() - WEFT_ICRC_SIZE;
    Record* record = link_ ? link_->out.reserve(length) : nullptr;
    if (!record && link_ && node == links_.id())
        return false;

    if (!record) {
        count_(WEFT_COUNT_RX_OVERRUN, 1);
    } else if (!datagram_.copy_packet(record->packet())) {
        count_(WEFT_COUNT_RX_BAD_ICRC, 1);
    } else {
        record->path = datagram_.path();
        record->handover = {};
        urgency_ = std::max(urgency_, link_->commit_packet(*record, length));
    }
    return true;
}

void Ingress::notify() {
    const Urgency urgency = std::exchange(urgency_, Urgency::kNone);

    if (urgency != Urgency::kNone)
        link_->notify(urgency);
    greatest_urgency_ = std::max(greatest_urgency_, urgency);
    link_ = nullptr;
}

Urgency Ingress::receive(const PrivateFd& socket, const Roster& roster, size_t most_bytes) {
    const Port& port = Port::get();
    const Path& path = datagram_.path();

    // A runner that died here may have left these.
    link_ = nullptr;
    urgency_ = Urgency::kNone;

    for (size_t bytes = 0; bytes < most_bytes || datagram_.has_segment(); datagram_.pop_segment()) {
        if (!datagram_.has_segment()) {
            if (!datagram_.receive(socket, port.udp_port))
                break;
            if (datagram_.overruns() > overruns_)
                count_(WEFT_COUNT_RX_OVERRUN, datagram_.overruns() - overruns_);
            overruns_ = datagram_.overruns();
            has_good_addresses_ = port.may_hear(path);
        }
        if (!place_packet(roster))
            break;
        if (Tap* tap = Tap::own()) [[unlikely]]
            tap->received(datagram_.envelope(), datagram_.segment());
        bytes += weft_visit_cost(datagram_.segment().size());
    }
    notify();
    return std::exchange(greatest_urgency_, Urgency::kNone);
}

}  // namespace weft::device
