// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fuzz/end.hpp"

namespace fuzz {
namespace {

// What the link's buffer holds before the engine writes to it.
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
      audit(*qp, memory) {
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
    engine().signal_all = input.flip();
    host_qp_connect(qp, &attr);
    audit.start();
    if (input.flip())
        host_qp_enable_selective(qp);
    node.max_allocated = input.rarely() ? input.up_to(4000) : 0;

    auto send = [](void* self, const host_batch* batch) {
        static_cast<End*>(self)->capture(*batch);
    };
    host_tx_init(&tx_, input.flip(), send, this);
    std::memset(tx_.bytes, stale, sizeof(tx_.bytes));
}

End::~End() {
    host_qp_destroy(qp);
    host_ring_destroy(&srq);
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
        host_ring_create(&srq, shape.recv_entries, HOST_RECV_STRIDE);
        host_ring_skip_to(&srq, shape.first_index);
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

bool End::post(weft_ring& ring, Half& half, std::span<const std::byte> wqe,
               std::span<const std::byte> data) {
    const host_posted posted =
        host_ring_post(&ring, wqe.data(), wqe.size(), data.data(), data.size());
    half.woken |= posted == HOST_POSTED_RING_DOORBELL;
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
    wqe.invalidate_key = memory.sge(static_cast<Region>(input.up_to(unpaged)), 0, 0).lkey;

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
    requester.woken = responder.woken = true;
}

void End::make_legal_move(Input& input) {
    const ib_qp_state state = engine().state;

    if (input.rarely()) {
        move(IB_QPS_ERR);
    } else if (input.rarely()) {
        host_qp_enable_selective(qp);
    } else if (state == IB_QPS_SQD && !weft_requester_is_draining(&engine()) && input.flip()) {
        attr.max_rd_atomic = input.up_to(4);
        weft_qp_modify(&engine(), &attr, IB_QP_MAX_QP_RD_ATOMIC);
        move(IB_QPS_SQD);
    } else if (state != IB_QPS_ERR) {
        move(state == IB_QPS_RTS ? IB_QPS_SQD : IB_QPS_RTS);
    }
}

// With the attributes as they now stand, and with no packet left from before.
void End::reconnect() {
    move(IB_QPS_RESET);
    move(IB_QPS_INIT);
    host_qp_connect(qp, &attr);
    audit.start();
    requester.inbox.clear();
    responder.inbox.clear();
    outbox.clear();
}

void End::arrive(const Packet& packet) {
    (packet.headers.traits & WEFT_IS_RESPONSE ? requester : responder).inbox.push_back(packet);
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

void End::audited(const weft_visit& visit, const weft_packet* packet,
                  const std::function<void()>& call) {
    const int budget = visit.budget;

    audit.before(packet);
    call();
    host_tx_flush(&tx_);
    audit.after(packet, sent_, budget);
    check(!packet || visit.budget < budget, "a packet cost nothing");
    sent_.clear();
}

// Passes in @packet, or runs the half if there is none.
void End::call(weft_visit& visit, const Half& half, const weft_packet* packet) {
    static constexpr weft_origin origin{{0x60}, WEFT_CQE_GRH, 0, 0, 0, 0, 0};

    audited(visit, packet, [&] {
        if (packet)
            host_qp_receive(&visit, packet, &origin);
        else if (&half == &requester)
            weft_requester_run(&visit);
        else
            weft_responder_run(&visit);
    });
}

void End::take_run(weft_visit& visit, Half& half) {
    weft_packet run = half.inbox.front().whole();
    const size_t limit = std::min<size_t>(weft_run_limit(visit.qp, &run), half.inbox.size());

    for (size_t index = 1; index < limit; index++) {
        const weft_packet next = half.inbox[index].whole();
        if (!host_run_extend(&run, &pieces_, &next))
            break;
    }
    call(visit, half, &run);
    half.inbox.erase(half.inbox.begin(), half.inbox.begin() + 1 + run.followers);
}

// Held requests go one to a call, so that the audit sees the memory that each of them finds.
void End::work_off_backlog(weft_visit& visit) {
    while (node.allocated && weft_responder_backlog(visit.qp) && visit.budget > 0 &&
           !visit.stalled) {
        const int rest = visit.budget - 1;
        visit.budget = 1;
        call(visit, responder, nullptr);
        visit.budget += rest;
        visit.again = false;
    }
    call(visit, responder, nullptr);
}

weft_visit End::begin_visit(const Half& half, u64 now, const Terms& terms) {
    weft_visit visit{};

    visit.qp = &engine();
    visit.tx = &tx_;
    visit.pieces = &pieces_;
    visit.now_ns = &half == &requester ? now : 0;
    visit.budget = terms.budget;
    tx_.room = terms.room;
    return visit;
}

void End::finish_visit(weft_visit& visit, Half& half) {
    const bool is_requester = &half == &requester;

    for (;;) {
        if (!is_requester && weft_responder_backlog(visit.qp))
            work_off_backlog(visit);
        if (half.inbox.empty() || visit.budget <= 0 ||
            (is_requester ? weft_requester_is_catching_up(visit.qp)
                          : weft_responder_backlog(visit.qp)))
            break;
        take_run(visit, half);
    }
    if (is_requester || (!visit.again && !visit.stalled))
        call(visit, half, nullptr);
    host_qp_end_visit(&visit);

    check(!visit.stalled || !tx_.room, "a visit stalled on a link with room");
    half.woken = visit.again || visit.stalled;
    half.deadline = visit.deadline_ns;
    (is_requester ? responder : requester).woken |= visit.wake_other;
}

void End::visit(Half& half, u64 now, const Terms& terms) {
    weft_visit own = begin_visit(half, now, terms);

    own.peer_is_near = near != nullptr;
    host_forbids_two_regions = !terms.two_regions;
    if (!near || !terms.guest)
        return finish_visit(own, half);

    Half& opposite = &half == &requester ? near->responder : near->requester;
    weft_visit guest = near->begin_visit(opposite, now, terms);
    qp->guest = &guest;
    finish_visit(own, half);
    if (own.guest)
        near->finish_visit(guest, opposite);
}

void End::visit_anyhow(Input& input, Half& half, u64 now) {
    visit(half, now,
          {.budget = input.one_of({64 * 1024, 64 * 1024, 1, 1500, 5000}),
           .room = input.up_to(3) == 3 ? input.up_to(3) : HOST_UNLIMITED,
           .guest = !near || input.up_to(3) != 3,
           .two_regions = !near || !input.rarely()});
}

Pair::Pair(Input& input) : connection(input), ends{{input, connection, 0}, {input, connection, 1}} {
    if (connection.service == WEFT_SERVICE_RC && input.flip())
        for (End& end : ends)
            end.near = &peer_of(end);
}

void Pair::deliver(End& from, size_t count) {
    for (; count && !from.outbox.empty(); count--, from.outbox.pop_front())
        peer_of(from).arrive(from.outbox.front());
}

bool Pair::exchange() {
    bool busy = false;

    for (End& end : ends) {
        deliver(peer_of(end));
        for (Half* half : {&end.responder, &end.requester}) {
            if (half->has_work(now)) {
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
        for (const u64 deadline : {end.requester.deadline, end.responder.deadline})
            if (deadline && (!next || deadline < next))
                next = deadline;
    now = std::max(now, next);
    return next;
}

}  // namespace fuzz
