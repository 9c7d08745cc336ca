// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fuzz/audit.hpp"

namespace fuzz {
namespace {

// A probe, the packet that passes the budget, and a belated request for an ACK.
constexpr u32 packets_beyond_budget = 3;

u16 kind_of(u8 opcode) {
    switch (opcode) {
    case IB_WR_SEND:
    case IB_WR_SEND_WITH_IMM:
    case IB_WR_SEND_WITH_INV:
        return WEFT_IS_SEND;
    case IB_WR_RDMA_WRITE:
    case IB_WR_RDMA_WRITE_WITH_IMM:
        return WEFT_IS_WRITE;
    case IB_WR_RDMA_READ:
        return WEFT_IS_READ;
    case IB_WR_ATOMIC_CMP_AND_SWP:
    case IB_WR_ATOMIC_FETCH_AND_ADD:
        return WEFT_IS_ATOMIC;
    case WEFT_WR_ATOMIC_WRITE:
        return WEFT_IS_ATOMIC_WRITE;
    case WEFT_WR_FLUSH:
        return WEFT_IS_FLUSH;
    default:
        return 0;
    }
}

// None, if they would pass the end of the slot.
Sges sges_at(const void* at, u32 count, size_t room) {
    const auto* first = static_cast<const weft_sge*>(at);
    return {first, first + (count <= room / sizeof(weft_sge) ? count : 0)};
}

// Building it again over zeros shows any byte that was left as it was.
void check_control(const Packet& packet) {
    const Bytes& payload = packet.payload;
    Bytes built(WEFT_CNP_SIZE);
    weft_report report{};
    u16 poll = 0;

    if (packet.headers.opcode == WEFT_OPCODE_REPORT) {
        check(weft_report_parse(&report, payload.data(), payload.size()), "a report is malformed");
        built.resize(weft_report_size(&report));
        weft_report_build(&report, built.data());
    } else if (packet.headers.opcode == WEFT_OPCODE_POLL) {
        check(weft_sack_poll_parse(&poll, payload.data(), payload.size()), "a poll is malformed");
        built.resize(WEFT_POLL_SIZE);
        weft_sack_poll_build(poll, built.data());
    }
    check(built == payload, "a report, a poll or a CNP holds stale bytes");
}

}  // namespace

void check_round_trip(const weft_packet& packet, std::span<const u8> bytes, bool ours) {
    Bytes expected(bytes.data(), bytes.data() + bytes.size());
    const size_t payload_end = packet.payload - bytes.data() + packet.payload_length;
    const bool is_cnp = packet.opcode == WEFT_OPCODE_CNP;

    check(payload_end <= bytes.size() && bytes.size() - payload_end < 4, "a payload is misplaced");
    expected[1] = (expected[1] & ~0x40) | (is_cnp ? 0 : 0x40);  // migrated
    expected[4] = is_cnp ? 0x40 : 0;                            // congestion bits, and reserved
    expected[8] &= 0x80;                                        // reserved, after AckReq
    if (packet.traits & WEFT_HAS_DETH)
        expected[WEFT_BTH_SIZE + 4] = 0;
    if (packet.traits & WEFT_HAS_XRCETH)
        expected[WEFT_BTH_SIZE] = 0;
    if (packet.traits & WEFT_IS_FLUSH) {
        u8* feth = &expected[WEFT_BTH_SIZE + (packet.traits & WEFT_HAS_XRCETH ? 4 : 0)];
        put_unaligned_be32(get_unaligned_be32(feth) & 0x3f, feth);
    }
    std::fill_n(expected.data() + payload_end, bytes.size() - payload_end, 0);
    check(!ours || !std::memcmp(expected.data(), bytes.data(), bytes.size()),
          "pad or a reserved field was sent with stale bits");

    Bytes built(weft_wire_size(&packet), 0xa5);
    std::copy_n(packet.payload, packet.payload_length, weft_wire_build(&packet, built.data()));
    check(built == expected, "a packet is not built as it was parsed");
}

void Audit::start(u32 first_psn) {
    sends_.clear();
    receives_.clear();
    openings_.clear();
    early_.clear();
    next_send_ = send_ring().next;
    next_receive_ = receive_ring().next;
    next_completion_ = qp_.cq.core.tail;
    next_psn_ = first_psn;
    events_ = 0;
}

u64 Audit::offset_of(u32 psn, u32 first_psn) const {
    return u64{(psn - first_psn) & WEFT_PSN_MASK} * qp_.core.mtu;
}

Audit::Send* Audit::send_at(u32 psn) {
    for (Send& send : sends_)
        if (((psn - send.first_psn) & WEFT_PSN_MASK) < send.sent)
            return &send;
    return nullptr;
}

void Audit::before(const weft_packet* packet) {
    memory_.forget_invalid_keys();
    failed_ = qp_.core.state == IB_QPS_ERR || qp_.core.state == IB_QPS_SQE;
    cq_had_failed_ = qp_.cq.core.overflowed;
    cost_ = 0;

    const auto ahead = [this](const weft_packet& each) {
        return weft_psn_distance(each.psn, each.traits & WEFT_IS_RESPONSE
                                               ? qp_.core.requester.acked_psn
                                               : qp_.core.responder.expected_psn);
    };
    due_.clear();
    if (!packet) {
        std::erase_if(early_, [&](const weft_packet& each) { return ahead(each) < 0; });
        for (const weft_packet& each : early_)
            if (each.traits & WEFT_IS_RESPONSE || !ahead(each))
                due_.push_back(each);
    } else {
        due_.push_back(*packet);
        if (qp_.core.service == WEFT_SERVICE_RC && ahead(*packet) > 0)
            early_.push_back(*packet);
    }
    for (const weft_packet& each : due_)
        note_opening(each);
}

void Audit::note_opening(const weft_packet& packet) {
    if (packet.traits & WEFT_IS_RESPONSE || !(packet.traits & WEFT_IS_FIRST))
        return;

    Opening opening{
        packet.traits, packet.psn, {packet.address, packet.dma_length, packet.rkey}, {}};
    if (packet.traits & WEFT_IS_ATOMIC) {
        opening.target.length = sizeof(u64);
        opening.word = memory_.read({opening.target}, 0, sizeof(u64), IB_ACCESS_REMOTE_ATOMIC);
    }
    const u32 right = packet.traits & WEFT_IS_READ     ? IB_ACCESS_REMOTE_READ
                      : packet.traits & WEFT_IS_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC
                                                       : 0;
    if (!(right & ~qp_.core.access))
        openings_.push_back(opening);
}

void Audit::after(const weft_packet* packet, const std::vector<Packet>& sent, int budget) {
    // The rings stand still during a call, so they hold what the core saw.
    while (next_send_ != send_ring().next)
        copy_send();
    while (next_receive_ != receive_ring().next)
        copy_receive();
    for (const weft_packet& each : due_)
        accept_writes(each);
    memory_.verify();

    for (const Packet& each : sent) {
        const bool control = each.headers.traits & WEFT_IS_CONTROL;
        check(
            (control ? 0 : each.headers.opcode & WEFT_SERVICE_MASK) == qp_.core.service &&
                each.headers.pkey == WEFT_DEFAULT_PKEY && each.payload.size() <= qp_.core.mtu &&
                (each.headers.traits & WEFT_HAS_DETH || each.headers.dest_qpn == qp_.core.dest_qpn),
            "a packet does not fit its QP");
        if (control)
            check_control(each);
        else if (each.headers.traits & WEFT_IS_RESPONSE)
            check_response(each);
        else
            check_request(each);
        cost_ += std::max(each.headers.payload_length, WEFT_MIN_PACKET_COST);
    }

    for (; !sends_.empty() && sends_.front().index != send_ring().head; sends_.pop_front())
        end_send(sends_.front());
    for (; receives_.size() > qp_.core.responder.has_recv; receives_.pop_front())
        end_receive(receives_.front());
    check(next_completion_ == qp_.cq.core.tail, "a completion is out of order, or one too many");
    take_events();

    const u32 excess = packets_beyond_budget * std::max(qp_.core.mtu, WEFT_MIN_PACKET_COST);
    check(cost_ <= (packet ? 0 : std::max(budget, 0)) + excess, "a visit passed its budget");
}

void Audit::copy_send() {
    const auto* slot = static_cast<weft_send_wqe*>(weft_ring_slot(&send_ring(), next_send_));
    const size_t room = send_ring().stride - sizeof(*slot);
    Send& send = sends_.emplace_back();

    send.wqe = *slot;
    send.index = next_send_++;
    send.kind = kind_of(slot->opcode);
    if (slot->flags & WEFT_SEND_INLINE) {
        const auto* bytes = reinterpret_cast<const u8*>(slot + 1);
        send.inlined.assign(bytes, bytes + std::min<size_t>(slot->inline_length, room));
        send.length = slot->inline_length;
    } else {
        send.sges = sges_at(slot + 1, slot->num_sge, room);
        for (const weft_sge& sge : send.sges)
            send.length += sge.length;
    }
    send.packets = send.kind ? weft_wire_packets(send.length, qp_.core.mtu) : 0;
}

void Audit::copy_receive() {
    const auto* slot = static_cast<weft_recv_wqe*>(weft_ring_slot(&receive_ring(), next_receive_));
    const size_t room = receive_ring().stride - sizeof(*slot);

    receives_.push_back({slot->wr_id, next_receive_++, sges_at(slot + 1, slot->num_sge, room)});
}

// A packet's place follows from its PSN and from the request or first packet that it belongs to.
void Audit::accept_writes(const weft_packet& packet) {
    if (packet.traits & (WEFT_IS_READ_RESPONSE | WEFT_IS_ATOMIC_ACK)) {
        const Send* send = send_at(packet.psn);
        const bool is_read = packet.traits & WEFT_IS_READ_RESPONSE;
        if (send && send->kind == (is_read ? WEFT_IS_READ : WEFT_IS_ATOMIC))
            memory_.accept(send->sges, offset_of(packet.psn, send->first_psn),
                           is_read ? packet.payload_length : sizeof(u64), IB_ACCESS_LOCAL_WRITE);
        return;
    }

    for (const Opening& opening : openings_) {
        const u32 kind = opening.traits & packet.traits;
        const u64 offset = offset_of(packet.psn, opening.psn);
        const u32 header = packet.traits & WEFT_HAS_DETH ? WEFT_GRH_SIZE : 0;

        if (packet.traits & WEFT_IS_FIRST &&
            (qp_.core.service == WEFT_SERVICE_RC ? offset != 0 : &opening != &openings_.back()))
            continue;
        if (kind & WEFT_IS_SEND && !receives_.empty())
            memory_.accept(receives_.front().sges, offset, header + packet.payload_length,
                           IB_ACCESS_LOCAL_WRITE);
        // The GRH goes second, so its buffer may be refused with the payload in place.
        if (kind & WEFT_HAS_DETH && !receives_.empty())
            memory_.accept(receives_.front().sges, header, packet.payload_length,
                           IB_ACCESS_LOCAL_WRITE);
        if (kind & WEFT_IS_WRITE && qp_.core.access & IB_ACCESS_REMOTE_WRITE)
            memory_.accept({opening.target}, offset, packet.payload_length, IB_ACCESS_REMOTE_WRITE);
        if (kind & WEFT_IS_ATOMIC && qp_.core.access & IB_ACCESS_REMOTE_ATOMIC)
            memory_.accept({opening.target}, 0, sizeof(u64), IB_ACCESS_REMOTE_ATOMIC);
        if (kind & WEFT_IS_ATOMIC_WRITE && qp_.core.access & IB_ACCESS_REMOTE_WRITE)
            memory_.accept({opening.target}, 0, sizeof(u64), IB_ACCESS_REMOTE_WRITE);
    }
}

void Audit::check_request(const Packet& packet) {
    const weft_packet& headers = packet.headers;
    const u32 mtu = qp_.core.mtu;

    if (headers.psn == next_psn_) {
        const auto unsent = std::find_if(sends_.begin(), sends_.end(),
                                         [](const Send& send) { return send.sent < send.packets; });
        const u32 span =
            headers.traits & WEFT_IS_READ ? weft_wire_packets(headers.dma_length, mtu) : 1;
        check(unsent != sends_.end(), "a packet was sent that nobody asked for");
        if (!unsent->sent)
            unsent->first_psn = headers.psn;
        unsent->sent += span;
        next_psn_ = (next_psn_ + span) & WEFT_PSN_MASK;
    }

    const Send* send = send_at(headers.psn);
    check(!failed_, "a failed QP sent a request");
    if (!send || !(headers.traits & send->kind))
        complain("a packet belongs to no outstanding request");

    const u64 offset = offset_of(headers.psn, send->first_psn);
    check(!(headers.traits & (WEFT_HAS_RETH | WEFT_IS_ATOMIC)) ||
              (headers.address == send->wqe.rdma.remote_addr + offset &&
               headers.rkey == send->wqe.rdma.rkey &&
               (send->kind & WEFT_WANTS_EMPTY_RESPONSE ||
                offset + headers.dma_length <= send->length)),
          "a request has the wrong target");
    check(headers.opcode != WEFT_OP_FETCH_ADD || !headers.compare, "an unused field is not zero");
    if (send->kind & WEFT_WANTS_RESPONSE)
        return;

    const u64 length = std::min<u64>(send->length - offset, mtu);
    if (send->wqe.flags & WEFT_SEND_INLINE)
        check(offset + length <= send->inlined.size() &&
                  packet.payload ==
                      Bytes(send->inlined.data() + offset, send->inlined.data() + offset + length),
              "a request carries other than its inline bytes");
    else
        check(packet.payload == memory_.read(send->sges, offset, length),
              "a request carries other than its authorised bytes");
}

bool Audit::answers(const Packet& packet, const Opening& opening) const {
    const u64 offset = offset_of(packet.headers.psn, opening.psn);
    const weft_sge& source = opening.target;

    if (packet.headers.traits & WEFT_IS_ATOMIC_ACK)
        return !offset && opening.word &&
               !std::memcmp(opening.word->data(), &packet.headers.original, sizeof(u64));
    if (opening.traits & WEFT_WANTS_EMPTY_RESPONSE)
        return !offset && packet.payload.empty();
    if (!(opening.traits & WEFT_IS_READ) || offset > source.length)
        return false;
    // UCX's fence, of which Documentation/wire.md tells.
    if (source.lkey == 0xff && !source.addr && source.length == sizeof(u64))
        return packet.payload == Bytes(sizeof(u64));
    return packet.payload == memory_.read({source}, offset,
                                          std::min<u64>(source.length - offset, qp_.core.mtu),
                                          IB_ACCESS_REMOTE_READ);
}

void Audit::check_response(const Packet& packet) const {
    check(packet.headers.traits & WEFT_IS_ACK ||
              std::any_of(openings_.rbegin(), openings_.rend(),
                          [&](const Opening& opening) { return answers(packet, opening); }),
          "a response carries other than the authorised bytes that were asked for");
}

// The next completion, if it is this request's.
const weft_cqe* Audit::take_completion(bool receive, u32 index, u64 wr_id) {
    const weft_cqe& cqe = qp_.cq.core.entries[next_completion_ % qp_.cq.core.capacity];

    if (next_completion_ == qp_.cq.core.tail || cqe.wqe_index != index ||
        static_cast<bool>(cqe.opcode & WEFT_CQE_OPCODE_RECV) != receive)
        return nullptr;
    check(cqe.wr_id == wr_id && cqe.qp_num == qp_.core.qpn, "a completion is misnamed");
    check(!cqe.vendor_err == (cqe.status == IB_WC_SUCCESS), "a completion's reason is amiss");
    check(!cqe.timestamp && !cqe.qp_cookie && !cqe.slid && !cqe.pkey_index && !cqe.sl &&
              !cqe.dlid_path_bits &&
              (!cqe.immediate || cqe.flags & (WEFT_CQE_IMMEDIATE | WEFT_CQE_INVALIDATED)),
          "a completion holds stale bytes");
    if (cqe.status == IB_WC_WR_FLUSH_ERR)
        cost_ += WEFT_MIN_PACKET_COST;
    next_completion_++;
    return &cqe;
}

bool Audit::excuse_lost_completion() {
    const bool is_full = host_cq_unpolled(&qp_.cq) == qp_.cq.core.capacity;
    const bool excused = (is_full || cq_had_failed_) && qp_.core.state == IB_QPS_ERR;
    overflowed_ |= excused;
    return excused;
}

void Audit::end_send(const Send& send) {
    const weft_cqe* cqe = take_completion(false, send.index, send.wqe.wr_id);
    const bool signalled = qp_.core.signal_all || send.wqe.flags & WEFT_SEND_SIGNALED;
    const u8 status = cqe ? cqe->status : u8{IB_WC_SUCCESS};

    if (!cqe && excuse_lost_completion())
        return;
    if (status == IB_WC_SUCCESS) {
        check(!failed_, "a request succeeded after a failure");
        check(signalled == (cqe != nullptr),
              "a send's completion is missing, or was not asked for");
        check(send.sent == send.packets, "a request succeeded without being sent");
        check(!cqe || !send.kind || cqe->byte_len == send.length, "a send has the wrong length");
    } else {
        check(!failed_ || status == IB_WC_WR_FLUSH_ERR, "a second request failed");
        check(!weft_qp_can_send(&qp_.core), "a QP goes on after a failure");
        failed_ = true;
    }
    if (program)
        program->send_ended(send.wqe.wr_id, status);
}

void Audit::end_receive(const Receive& receive) {
    const weft_cqe* cqe = take_completion(true, receive.index, receive.wr_id);

    check(cqe || excuse_lost_completion(), "a receive's completion is missing");
    if (!cqe)
        return;
    if (cqe->status != IB_WC_SUCCESS)
        check(qp_.core.state == IB_QPS_ERR, "a QP goes on after a failed receive");
    else if (cqe->opcode == IB_WC_RECV)
        check(cqe->byte_len <= weft_memory_length(receive.sges.data(), receive.sges.size()),
              "a message is longer than its receive");
    if (program)
        program->receive_ended(*cqe, receive.sges);
}

void Audit::take_events() {
    if (host_qp_take_event(&qp_, IB_EVENT_SQ_DRAINED))
        check(std::none_of(sends_.begin(), sends_.end(), [](const Send& s) { return s.sent; }),
              "a QP is drained, yet has a request under way");
    check(!(events_ & qp_.events), "an event was raised twice");
    events_ |= qp_.events;
    qp_.events = 0;
}

}  // namespace fuzz
