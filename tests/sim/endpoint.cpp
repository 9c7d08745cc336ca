// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/endpoint.hpp"

#include <algorithm>
#include <bit>

namespace sim {
namespace {

constexpr Time stall_pause = 20 * microsecond;
constexpr Time page_patience = millisecond;
constexpr weft_origin origin{{}, WEFT_CQE_GRH, 0, 0, 0, 0, 0};

std::string_view name_of(const weft_packet& packet) {
    static constexpr std::array<std::string_view, 7> names{
        "SEND", "WRITE", "READ", "atomic", "READ response", "ACK", "atomic ACK"};

    if (packet.traits & WEFT_IS_POLL)
        return "poll";
    if (packet.traits & WEFT_WANTS_EMPTY_RESPONSE)
        return packet.traits & WEFT_IS_FLUSH ? "flush" : "atomic write";
    if (packet.traits & WEFT_IS_FEEDBACK)
        return packet.opcode == WEFT_OPCODE_CNP ? "CNP" : "report";
    if (!(packet.traits & WEFT_IS_ACK) || packet.syndrome == WEFT_ACK_NO_CREDITS)
        return names.at(std::countr_zero(packet.traits));
    return (packet.syndrome & WEFT_AETH_CLASS_MASK) == WEFT_AETH_RNR ? "RNR NAK" : "NAK";
}

}  // namespace

Endpoint::Endpoint(World& world, const Scenario& scenario, const EndPlan& plan, host_node& node,
                   weft_ring* srq, Link& link)
    : world_(world),
      scenario_(scenario),
      plan_(plan),
      link_(link),
      acked_psn_(plan.attr.sq_psn),
      sent_psn_(plan.attr.sq_psn) {
    host_qp_shape shape = plan.shape;
    shape.srq = srq;
    qp_ = host_qp_create(&node, &shape);
    qp_->engine.signal_all = plan.signal_all;
    host_qp_connect(qp_, &plan.attr);
    if (plan.hello_at == 0U)
        host_qp_enable_selective(qp_);
    else if (plan.hello_at)
        world.after(*plan.hello_at, [this] { host_qp_enable_selective(qp_); });

    auto send = [](void* self, const host_batch* batch) {
        static_cast<Endpoint*>(self)->transmit(*batch);
    };
    host_tx_init(&tx_, scenario.network.ipv6, send, this);
    tx_.batch_packets = scenario.network.batch_packets;
}

void Endpoint::arrive(const host_batch& batch, bool for_requester) {
    Half& half = for_requester ? requester_ : responder_;
    Arrival& arrival = half.inbox.emplace_back();

    arrival.bytes.assign(batch.bytes, batch.bytes + batch.length);
    host_rx_init(&arrival.rx, &batch);
    arrival.rx.bytes = arrival.bytes.data();
    wake(half);
}

void Endpoint::post_send(const weft_send_wqe& wqe, const void* data, size_t size) {
    const host_posted posted = host_ring_post(&send_ring(), &wqe, sizeof(wqe), data, size);
    world_.trace("qp{} posts request {}: opcode {} flags {:#x}{}", qp_->engine.qpn, wqe.wr_id,
                 wqe.opcode, wqe.flags, posted == HOST_POSTED_RING_DOORBELL ? ", and rings" : "");
    if (posted == HOST_POSTED_RING_DOORBELL)
        wake(requester_);
}

void Endpoint::move(ib_qp_state state) {
    world_.trace("qp{} moves to state {}", qp_->engine.qpn, static_cast<int>(state));
    host_qp_move(qp_, state);
    wake(requester_);
    wake(responder_);
}

void Endpoint::wake(Half& half) {
    if (half.queued)
        return;
    half.queued = true;
    world_.after(world_.random.between(0, scenario_.max_visit_delay),
                 [this, &half] { visit(half); });
}

void Endpoint::take_run(host_rx& rx, weft_visit& visit) {
    const Faults& faults = scenario_.network.faults;
    const u32 offset = rx.segments.offset;
    weft_packet run{};
    const bool found = host_rx_next(&rx, &run);

    check(!rx.dropped || faults.corruption > 0, "a sound packet was refused");
    if (!found)
        return;

    run.congested = world_.random.chance(faults.marking);
    host_rx_extend(&rx, &run, &visit);
    world_.trace("qp{} <- {} psn {}{}", qp_->engine.qpn, name_of(run), run.psn,
                 run.followers ? fmt::format(" and {} more", run.followers) : "");
    host_qp_receive(&visit, &run, &origin);
    if (visit.awaits_page)
        rx.segments.offset = offset;
}

void Endpoint::take_arrivals(Half& half, weft_visit& visit) {
    while (!half.inbox.empty() && visit.budget > 0 && !visit.awaits_page &&
           (&half == &requester_ ? !weft_requester_is_catching_up(visit.qp)
                                 : !weft_responder_backlog(visit.qp))) {
        host_rx& rx = half.inbox.front().rx;
        take_run(rx, visit);
        if (!weft_segments_next_size(&rx.segments))
            half.inbox.pop_front();
        observe_progress();
        poll();
    }
}

void Endpoint::visit(Half& half) {
    const bool is_requester = &half == &requester_;
    weft_visit visit{};
    visit.qp = &qp_->engine;
    visit.tx = &tx_;
    visit.pieces = &pieces_;
    visit.now_ns = world_.now();
    visit.budget = static_cast<int>(world_.random.between(1, plan_.max_budget));
    visit.page_is_late = half.faulted_at && world_.now() >= half.faulted_at + page_patience;
    tx_.room = link_.room_for_visit();
    half.queued = false;

    take_arrivals(half, visit);
    if (is_requester) {
        weft_requester_run(&visit);
        observe_progress();
    } else {
        // A prompt program gets to post a receive between any two held packets, too.
        if (qp_->engine.responder.requests.packets && !scenario_.max_receive_delay)
            visit.budget = std::min(visit.budget, 1);
        weft_responder_run(&visit);
    }
    host_qp_end_visit(&visit);

    if (visit.stalled)
        world_.after(stall_pause, [this, &half] { wake(half); });
    if (visit.awaits_page)
        fetch_page(half);
    else if (visit.again || (!half.inbox.empty() && !visit.stalled))
        wake(half);
    if (visit.wake_other)
        wake(is_requester ? responder_ : requester_);
    if (is_requester)
        set_timer(visit.deadline_ns);
    poll();
}

void Endpoint::fetch_page(Half& half) {
    if (half.faulted_at)
        return;

    world_.trace("qp{} awaits a page", qp_->engine.qpn);
    half.faulted_at = world_.now();
    world_.after(page_patience, [this, &half] { wake(half); });
    world_.after(world_.random.between(0, scenario_.max_page_delay),
                 [this, &half, fault = qp_->node->fault] {
                     host_fault_resolve(fault);
                     half.faulted_at = 0;
                     wake(half);
                 });
}

void Endpoint::set_timer(Time deadline) {
    const u32 qpn = qp_->engine.qpn;
    check(!deadline || weft_requester_is_draining(&qp_->engine), "idle qp{} wants a timer", qpn);
    check(!deadline || deadline > world_.now(), "qp{} wants a timer in the past", qpn);

    if (deadline && deadline != deadline_) {
        world_.at(deadline, [this, deadline] {
            if (deadline_ != deadline)
                return;
            world_.trace("qp{}'s timer fires", qp_->engine.qpn);
            deadline_ = 0;
            wake(requester_);
        });
    }
    deadline_ = deadline;
}

void Endpoint::observe_progress() {
    const u64 acked_psn = qp_->engine.requester.acked_psn;
    if (acked_psn == acked_psn_)
        return;

    acked_psn_ = acked_psn;
    seen_.waiting_since = world_.now();
    while (!reads_.empty() && reads_.front() <= acked_psn)
        reads_.pop_front();
}

void Endpoint::observe_packet(const weft_packet& packet) {
    world_.trace("qp{} -> {} psn {}, {} bytes{}", qp_->engine.qpn, name_of(packet), packet.psn,
                 packet.traits & WEFT_IS_READ ? packet.dma_length : packet.payload_length,
                 packet.ack_request ? ", AckReq" : "");
    check(weft_qp_is_selective(&qp_->engine) ||
              (packet.opcode != WEFT_OPCODE_REPORT && packet.opcode != WEFT_OPCODE_POLL),
          "qp{} sent a standard peer a {}", qp_->engine.qpn, name_of(packet));
    observe_progress();
    seen_.packets += !(packet.traits & (WEFT_IS_ACK | WEFT_IS_CONTROL));
    if (packet.traits & (WEFT_IS_RESPONSE | WEFT_IS_POLL) || plan_.shape.service != WEFT_SERVICE_RC)
        return;

    const s32 distance = weft_psn_distance(packet.psn, sent_psn_);
    check(distance <= 0, "qp{} skipped PSNs before {}", qp_->engine.qpn, packet.psn);
    if (distance < 0)
        return;

    if (sent_psn_ == acked_psn_)
        seen_.waiting_since = world_.now();
    sent_psn_ +=
        packet.traits & WEFT_IS_READ ? weft_wire_packets(packet.dma_length, qp_->engine.mtu) : 1;
    seen_.peak_flight = std::max(seen_.peak_flight, sent_psn_ - acked_psn_);
    if (packet.traits & WEFT_WANTS_RESPONSE)
        reads_.push_back(sent_psn_);
    check(reads_.size() <= plan_.attr.max_rd_atomic, "qp{} has {} READs and atomics outstanding",
          qp_->engine.qpn, reads_.size());
}

void Endpoint::transmit(const host_batch& batch) {
    for (u32 offset = 0; offset < batch.length; offset += batch.segment_size) {
        const u32 size = std::min(batch.segment_size, batch.length - offset) - WEFT_ICRC_SIZE;
        weft_packet packet{};
        check(weft_wire_parse(&packet, batch.bytes + offset, size), "a sent packet is malformed");
        observe_packet(packet);
    }
    link_.send(batch);
}

}  // namespace sim
