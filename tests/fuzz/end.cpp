// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fuzz/end.hpp"

namespace fuzz {
namespace {

// What the link's buffer holds before the core writes to it.
constexpr u8 stale = 0xa5;

template <typename T>
std::span<const std::byte> bytes_of(const T* first, size_t count = 1) {
    return std::as_bytes(std::span(first, count));
}

}  // namespace

Connection::Connection(Input& input)
    : service(input.one_of({WEFT_SERVICE_RC, WEFT_SERVICE_RC, WEFT_SERVICE_UC, WEFT_SERVICE_UD})),
      path_mtu(input.one_of({IB_MTU_256, IB_MTU_256, IB_MTU_1024, IB_MTU_4096})),
      mtu(ib_mtu_enum_to_int(path_mtu)),
      qpns{0x11, 0x22},
      psns{input.one_of({0U, 0x7ffffeU, 0xfffffdU}), input.one_of({0U, 0x7ffffeU, 0xfffffdU})} {}

End::End(Input& input, const Connection& its_connection, int side)
    : connection(its_connection),
      memory(side, node, connection.qpns[side]),
      qp(create_qp(input, connection.qpns[side])),
      audit(*qp, memory),
      requester(qp->requester),
      responder(qp->responder) {
    attr.qp_state = input.rarely() ? IB_QPS_RTR : IB_QPS_RTS;
    attr.path_mtu = connection.path_mtu;
    attr.qkey = connection.qkey;
    attr.sq_psn = connection.psns[side];
    attr.rq_psn = connection.psns[!side];
    attr.dest_qp_num = connection.qpns[!side];
    attr.qp_access_flags = HOST_ALL_ACCESS;
    attr.max_rd_atomic = input.one_of({4, 1, 0, WEFT_MAX_READS});
    attr.max_dest_rd_atomic = WEFT_MAX_READS;
    attr.min_rnr_timer = input.up_to(31);
    attr.timeout = input.one_of({14, 1, 18, 0});
    attr.retry_cnt = input.one_of({7, 7, 1, 0});
    attr.rnr_retry = input.one_of({7, 7, 1, 0});
    core().signal_all = input.flip();
    qp->tx = &tx_;
    qp->origin.grh[0] = 0x60;
    weft_limiter_init(&limiter_);
    connect();
    if (input.flip())
        host_qp_enable_sack(qp);
    node.max_allocated = input.rarely() ? input.up_to(4000) : 0;

    auto send = [](void* self, const host_batch* batch) {
        static_cast<End*>(self)->capture(*batch);
    };
    host_tx_init(&tx_, input.flip(), send, this);
    std::memset(tx_.bytes, stale, sizeof(tx_.bytes));
}

End::~End() {
    host_qp_destroy(qp);
    host_srq_destroy(&srq);
    host_node_destroy(&node);
}

host_qp* End::create_qp(Input& input, u32 qpn) {
    host_qp_shape shape{};

    shape.qpn = qpn;
    shape.service = connection.service;
    shape.send_entries = input.rarely() ? 256 : input.one_of({16, 8, 2, 1});
    shape.recv_entries = input.one_of({8, 2, 1});
    shape.cq_entries = input.rarely() ? 2 : 512;
    shape.first_index = input.one_of({0U, -3U});
    if (input.flip()) {
        host_srq_create(&srq, shape.recv_entries);
        host_ring_skip_to(&srq.core.ring, shape.first_index);
        shape.srq = &srq;
    }
    return host_qp_create(&node, &shape);
}

weft_send_wqe End::request(u8 opcode, const weft_sge& remote) const {
    weft_send_wqe wqe{};

    wqe.opcode = opcode;
    if (connection.service == WEFT_SERVICE_UD)
        wqe.datagram = {connection.mtu, attr.dest_qp_num, connection.qkey, WEFT_DEFAULT_PKEY, {}};
    else
        wqe.rdma = {remote.addr, remote.lkey, 0, 0, 0};
    return wqe;
}

bool End::post(weft_ring& ring, host_task& half, std::span<const std::byte> wqe,
               std::span<const std::byte> data) {
    const host_posted posted =
        host_ring_post(&ring, wqe.data(), wqe.size(), data.data(), data.size());
    if (posted == HOST_POSTED_RING_DOORBELL)
        host_task_wake(&half);
    return posted != HOST_RING_FULL;
}

bool End::post_send(weft_send_wqe wqe, const Sges& sges) {
    wqe.num_sge = sges.size();
    return post(send_ring(), requester, bytes_of(&wqe), bytes_of(sges.data(), sges.size()));
}

bool End::post_inline(weft_send_wqe wqe, const Bytes& bytes) {
    wqe.flags |= WEFT_SEND_INLINE;
    wqe.inline_length = bytes.size();
    return post(send_ring(), requester, bytes_of(&wqe), bytes_of(bytes.data(), bytes.size()));
}

bool End::post_receive(const Sges& sges) {
    const weft_recv_wqe wqe{receives_++, static_cast<u32>(sges.size()), 0};
    return post(receive_ring(), responder, bytes_of(&wqe), bytes_of(sges.data(), sges.size()));
}

// Both ends have the same keys, so an end's own SGEs serve as remote ones.
void End::post_any_send(Input& input) {
    u8 opcode = input.one_of({IB_WR_SEND, IB_WR_SEND_WITH_IMM});
    if (connection.service != WEFT_SERVICE_UD || input.rarely())
        opcode = input.rarely() ? u8{IB_WR_REG_MR} : input.up_to(IB_WR_SEND_WITH_INV);

    const bool atomic = opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
    const u32 length = atomic ? sizeof(u64) : input.length(connection.mtu, 20000);
    const weft_sge ucx_fence{0, length, 0xff};
    weft_send_wqe wqe = request(opcode, input.rarely() ? ucx_fence : memory.any_sge(input, length));
    wqe.wr_id = input.any<u8>();
    wqe.flags = input.up_to(WEFT_SEND_FENCE | WEFT_SEND_SIGNALED | WEFT_SEND_SOLICITED);
    wqe.invalidate_key = memory.sge(static_cast<Region>(input.up_to(kernel_memory)), 0, 0).lkey;

    const u32 first = input.flip() ? input.up_to(length) : 0;
    if (length <= HOST_MAX_INLINE && input.up_to(7) == 7)
        post_inline(wqe, Bytes(length, 0x11));
    else if (first)
        post_send(wqe, {memory.any_sge(input, first), memory.any_sge(input, length - first)});
    else
        post_send(wqe, {memory.any_sge(input, length)});
}

void End::post_any_receive(Input& input) {
    Sges sges(input.one_of({1, 2, 0, HOST_MAX_SGE}));

    for (weft_sge& sge : sges)
        sge = memory.any_sge(input, input.flip() ? input.length(WEFT_GRH_SIZE, 1000) : 20040);
    post_receive(sges);
}

void End::poll(u32 count) {
    host_completion completion{};
    while (count && host_qp_poll(qp, &completion))
        count--;
}

void End::move(ib_qp_state state) {
    host_qp_move(qp, state);
}

void End::make_legal_move(Input& input) {
    const ib_qp_state state = core().state;

    if (input.rarely()) {
        move(IB_QPS_ERR);
    } else if (input.rarely()) {
        host_qp_enable_sack(qp);
    } else if (state == IB_QPS_SQD && connection.service == WEFT_SERVICE_RC &&
               !weft_requester_is_draining(&core()) && input.flip()) {
        attr.max_rd_atomic = input.up_to(4);
        check(host_qp_modify(qp, &attr, IB_QP_MAX_QP_RD_ATOMIC), "a drained QP cannot be changed");
    } else if (state != IB_QPS_ERR) {
        move(state == IB_QPS_RTS ? IB_QPS_SQD : IB_QPS_RTS);
    }
}

void End::connect() {
    host_qp_connect(qp, &attr);
    if (connection.service == WEFT_SERVICE_RC)
        host_qp_set_limiter(qp, &limiter_, qp->now_ns);
    audit.start(attr.sq_psn);
}

// With the attributes as they now stand, and with no packet left from before.
void End::reconnect() {
    move(IB_QPS_RESET);
    outbox.clear();

    // A CQ or an SRQ fails for good, so a program needs a new one.
    if (const u32 entries = qp->cq.core.capacity; qp->cq.core.overflowed) {
        host_cq_destroy(&qp->cq);
        host_cq_create(&qp->cq, entries);
    }
    if (const u32 entries = srq.core.ring.entries; srq.core.broken) {
        host_srq_destroy(&srq);
        host_srq_create(&srq, entries);
    }
    connect();
}

void End::arrive(const Packet& packet) {
    const weft_packet whole = packet.whole();
    host_qp_deliver(qp, &whole, HOST_COPY);
}

void End::capture(const host_batch& batch) {
    host_rx rx{};

    host_rx_init(&rx, &batch);
    for (u32 offset = 0; offset < batch.length; offset += batch.segment_size) {
        const u32 size = std::min(batch.segment_size, batch.length - offset) - WEFT_ICRC_SIZE;
        weft_packet packet{};

        check(host_rx_next(&rx, &packet) && !rx.dropped && packet.traits,
              "a packet that was sent does not parse");
        check_round_trip(packet, {batch.bytes + offset, size}, true);
        outbox.push_back(sent_.emplace_back(packet));
    }
    std::memset(tx_.bytes, stale, batch.length);
}

void End::note_lent(const std::vector<Packet>& packets) {
    host_tx_flush(&tx_);
    sent_.insert(sent_.end(), packets.begin(), packets.end());
}

weft_result End::audited(const weft_visit& visit, const weft_packet* packet,
                         const std::function<weft_result()>& call) {
    const int budget = visit.budget;

    audit.before(packet);
    const weft_result result = call();
    host_tx_flush(&tx_);
    audit.after(packet, sent_, budget);
    check(!packet || visit.budget < budget, "a packet cost nothing");
    check(!visit.stalled || !tx_.room, "a visit stalled on a link with room");
    sent_.clear();
    return result;
}

void End::visit(host_task& half, u64 now, const Terms& terms) {
    for (host_qp* each : {qp, qp->local_peer}) {
        if (each) {
            each->budget = terms.budget;
            each->tx->room = terms.room;
        }
    }
    qp->peer_is_busy = !terms.peer_visit;
    host_forbids_two_regions = !terms.two_regions;
    host_task_visit(&half, now, terms.context);
}

void End::visit_anyhow(Input& input, host_task& half, u64 now) {
    visit(half, now,
          {.budget = input.one_of({WEFT_VISIT_BUDGET, WEFT_VISIT_BUDGET, 1, 1500, 5000}),
           .room = input.up_to(3) == 3 ? input.up_to(3) : HOST_UNLIMITED,
           .peer_visit = !qp->local_peer || input.up_to(3) != 3,
           .two_regions = !qp->local_peer || !input.rarely(),
           .context = input.one_of({HOST_IN_WORKER, HOST_IN_WORKER_ON_OTHER_CPU, HOST_IN_SOFTIRQ,
                                    HOST_IN_SOFTIRQ_ON_POSTER_CPU})});
}

Pair::Pair(Input& input) : connection(input), ends{{input, connection, 0}, {input, connection, 1}} {
    if (connection.service == WEFT_SERVICE_RC && input.flip())
        for (End& end : ends)
            end.qp->local_peer = peer_of(end).qp;
}

void Pair::deliver(End& from, size_t count) {
    for (; count && !from.outbox.empty(); count--, from.outbox.pop_front())
        peer_of(from).arrive(from.outbox.front());
}

bool Pair::exchange() {
    bool busy = false;

    for (End& end : ends) {
        deliver(peer_of(end));
        for (host_task* half : {&end.responder, &end.requester}) {
            if (host_task_is_due(half, now)) {
                end.poll();
                end.visit(*half, now);
                busy = true;
            }
        }
    }
    return busy;
}

bool Pair::await_timer() {
    u64 next = 0;

    for (const End& end : ends)
        for (const u64 deadline : {end.requester.deadline_ns, end.responder.deadline_ns})
            if (deadline && (!next || deadline < next))
                next = deadline;
    now = std::max(now, next);
    return next;
}

}  // namespace fuzz
