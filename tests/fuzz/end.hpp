// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A QP of any shape with its node, visited as the module would, and audited at every call.
#pragma once

#include <functional>

#include "fuzz/audit.hpp"

namespace fuzz {

// What both ends of a connection agree on.
struct Connection {
    explicit Connection(Input& input);

    weft_service service;
    ib_mtu path_mtu;
    u32 mtu;
    std::array<u32, 2> qpns;
    std::array<u32, 2> psns;
    u32 qkey = 0x1234;
};

// One half of a QP, as its scheduler sees it.
struct Half {
    std::deque<Packet> inbox;
    bool woken = false;
    u64 deadline = 0;

    bool has_work(u64 now) const {
        return woken || !inbox.empty() || (deadline && deadline <= now);
    }
};

// What the host allows one visit.
struct Terms {
    int budget = 64 * 1024;
    u32 room = HOST_UNLIMITED;
    bool guest = true;
    bool two_regions = true;
};

class End {
public:
    End(Input& input, const Connection& its_connection, int side);
    End(const End&) = delete;
    ~End();

    weft_qp& engine() const { return qp->engine; }
    weft_ring& send_ring() const { return engine().requester.sq.ring; }
    weft_ring& receive_ring() const { return qp->srq ? *qp->srq : engine().responder.rq; }

    // For the program. A post fails if its ring is full.
    weft_send_wqe request(u8 opcode, const weft_sge& remote) const;
    bool post_send(weft_send_wqe wqe, const Sges& sges);
    bool post_inline(weft_send_wqe wqe, const Bytes& bytes);
    bool post_receive(const Sges& sges);
    void post_any_send(Input& input);
    void post_any_receive(Input& input);
    void poll(u32 count = ~0U);
    void move(ib_qp_state state);
    void make_legal_move(Input& input);
    void reconnect();

    void arrive(const Packet& packet);
    void visit(Half& half, u64 now, const Terms& terms = {});
    void visit_anyhow(Input& input, Half& half, u64 now);

    // Makes a @call into the engine, which is given @packet if there is one.
    void audited(const weft_visit& visit, const weft_packet* packet,
                 const std::function<void()>& call);
    // During such a call, for what leaves by the short cut.
    void note_lent(const std::vector<Packet>& packets);

    const Connection& connection;
    ib_qp_attr attr{};
    host_node node{};
    weft_ring srq{};
    Memory memory;
    host_qp* qp;
    Audit audit;
    Half requester;
    Half responder;
    std::deque<Packet> outbox;
    End* near = nullptr;  // the peer, if the short cut leads there

private:
    host_qp* create_qp(Input& input, u32 qpn);
    bool post(weft_ring& ring, Half& half, std::span<const std::byte> wqe,
              std::span<const std::byte> data);
    weft_visit begin_visit(const Half& half, u64 now, const Terms& terms);
    void finish_visit(weft_visit& visit, Half& half);
    void call(weft_visit& visit, const Half& half, const weft_packet* packet);
    void take_run(weft_visit& visit, Half& half);
    void work_off_backlog(weft_visit& visit);
    void capture(const host_batch& batch);

    weft_tx tx_;
    weft_pieces pieces_{};
    std::vector<Packet> sent_;
    u64 receives_ = 0;
};

// Two ends, and the time. What one has sent stays in its outbox until it is delivered.
class Pair {
public:
    explicit Pair(Input& input);

    End& peer_of(const End& end) { return ends[&end == &ends[0]]; }
    void deliver(End& from, size_t count = ~0U);
    // On a clean network, makes the visits that are due. False if there were none.
    bool exchange();
    // Moves the clock to the next deadline. False if there is none.
    bool await_timer();

    const Connection connection;
    End ends[2];
    u64 now = 1;
};

}  // namespace fuzz
