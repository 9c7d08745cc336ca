// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/weft_flow.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace sim {
namespace {

constexpr u32 message_size = 64 << 10;
constexpr int visit_budget = 64 << 10;

// The random schedules check the bytes. Here every flow shares these, and none is carried.
std::array<u8, message_size> memory;
const std::array<u8, WEFT_MAX_MTU> zeros{};

}  // namespace

WeftFlow::End::End(WeftFlow& its_flow, u32 qpn, u32 peer_qpn) : flow(its_flow) {
    host_qp_shape shape{};
    shape.qpn = qpn;
    shape.send_entries = flow.plan_.depth;
    shape.recv_entries = 1;
    shape.cq_entries = flow.plan_.depth;

    ib_qp_attr attr{};
    attr.qp_state = IB_QPS_RTS;
    attr.qp_access_flags = HOST_ALL_ACCESS;
    attr.path_mtu = flow.plan_.mtu;
    attr.dest_qp_num = peer_qpn;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = WEFT_MAX_READS;
    attr.timeout = 16;
    attr.retry_cnt = 7;

    key = host_node_register(&node, memory.data(), memory.size(), 0)->key;
    qp = host_qp_create(&node, &shape);
    host_qp_connect(qp, &attr);
    host_qp_enable_selective(qp);

    auto send = [](void* context, const host_batch* batch) {
        End& self = *static_cast<End*>(context);
        self.flow.transmit(self, *batch);
    };
    host_tx_init(&tx, false, send, this);
}

WeftFlow::End::~End() {
    host_qp_destroy(qp);
    host_node_destroy(&node);
}

WeftFlow::WeftFlow(World& world, Port& port, const FlowPlan& plan)
    : world_(world),
      port_(port),
      uplink_(world, port),
      plan_(plan),
      requester_(*this, 2, 3),
      responder_(*this, 3, 2) {
    post();
}

u64 WeftFlow::peak_held() const {
    return requester_.node.peak_allocated + responder_.node.peak_allocated;
}

bool WeftFlow::sends_data(const End& end) const {
    return &end == (plan_.opcode == IB_WR_RDMA_READ ? &responder_ : &requester_);
}

void WeftFlow::post() {
    weft_ring& ring = requester_.qp->engine.requester.sq.ring;
    const weft_sge sge{.addr = 0, .length = message_size, .lkey = requester_.key};
    weft_send_wqe wqe{};
    wqe.opcode = plan_.opcode;
    wqe.flags = WEFT_SEND_SIGNALED;
    wqe.num_sge = 1;
    wqe.rdma.rkey = responder_.key;

    host_completion completion{};
    while (host_qp_poll(requester_.qp, &completion))
        check(completion.cqe.status == IB_WC_SUCCESS, "a request ended with status {}",
              completion.cqe.status);
    while (host_ring_room(&ring))
        if (host_ring_post(&ring, &wqe, sizeof(wqe), &sge, sizeof(sge)) != HOST_POSTED)
            wake(requester_);
}

// The host that sends the data is just as fast as its link.
void WeftFlow::wake(End& end) {
    if (std::exchange(end.queued, true))
        return;
    world_.at(std::max(world_.now(), sends_data(end) ? uplink_.free_at() : 0),
              [this, &end] { visit(end); });
}

void WeftFlow::visit(End& end) {
    const bool is_requester = &end == &requester_;
    weft_visit visit{};
    visit.qp = &end.qp->engine;
    visit.tx = &end.tx;
    visit.now_ns = world_.now();
    end.queued = false;

    while (!end.inbox.empty() && !weft_responder_backlog(visit.qp) &&
           !weft_requester_is_catching_up(visit.qp)) {
        auto& [packet, payload] = end.inbox.front();
        packet.payload = payload.empty() ? zeros.data() : payload.data();
        host_qp_receive(&visit, &packet, nullptr);
        end.inbox.pop_front();
    }

    visit.budget = visit_budget;
    (is_requester ? weft_requester_run : weft_responder_run)(&visit);
    host_qp_end_visit(&visit);
    if (visit.again || !end.inbox.empty())
        wake(end);
    if (is_requester) {
        set_timer(visit.deadline_ns);
        post();
    }
}

// A timer that has been put off still fires, and the visit then sets it again.
void WeftFlow::set_timer(Time deadline) {
    if (!deadline || (timer_ && timer_ <= deadline))
        return;
    timer_ = deadline;
    world_.at(deadline, [this, deadline] {
        if (timer_ != deadline)
            return;
        timer_ = 0;
        wake(requester_);
    });
}

void WeftFlow::transmit(End& from, const host_batch& batch) {
    End& to = &from == &requester_ ? responder_ : requester_;

    for (u32 offset = 0; offset < batch.length; offset += batch.segment_size) {
        const u32 size = std::min(batch.segment_size, batch.length - offset);
        weft_packet packet{};
        check(weft_wire_parse(&packet, batch.bytes + offset, size - WEFT_ICRC_SIZE),
              "a sent packet is malformed");

        std::vector<u8> payload;
        if (packet.traits & WEFT_IS_CONTROL)
            payload.assign(packet.payload, packet.payload + packet.payload_length);
        auto arrive = [this, &to, packet, payload](Fate fate) {
            if (fate == Fate::dropped)
                return;
            to.inbox.emplace_back(packet, payload).first.congested = fate == Fate::marked;
            wake(to);
        };

        if (sends_data(from)) {
            sent_++;
            uplink_.send(size, arrive);
        } else {
            world_.after(port_.plan().round_trip / 2, [arrive] { arrive(Fate::delivered); });
        }
    }
}

}  // namespace sim
