// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// One end of a conversation: a QP with its CQs and some memory.
#pragma once

#include "cm.h"
#include "cq.h"
#include "request.h"

namespace verbs {

constexpr size_t grh_size = sizeof(ibv_grh);

struct EndSpec {
    ibv_qp_type type = IBV_QPT_RC;
    Api api = Api::classic;
    uint32_t send_depth = 16;
    uint32_t receive_depth = 16;
    uint32_t sges = 4;
    uint32_t inline_size = 0;
    size_t memory = 16 * KiB;
    unsigned access = full_access;
    bool signal_all = false;
    // Lets the extended API bind and invalidate.
    bool windows = false;
    // More builders for that API, as enum ibv_qp_create_send_ops_flags.
    uint64_t builders = 0;
    // For the QP, in place of the host's.
    ibv_pd* pd = nullptr;
    // An XRC receiver needs both. The SRQ's CQ must be the receive CQ.
    ibv_xrcd* xrcd = nullptr;
    ibv_srq* srq = nullptr;
    // By default each queue gets a CQ of its own.
    std::shared_ptr<Cq> send_cq{};
    std::shared_ptr<Cq> receive_cq{};
};

struct Path {
    // By default the smaller of the two ports' MTUs.
    std::optional<ibv_mtu> mtu{};
    uint16_t pkey_index = 0;
    uint32_t psn = 0x123456;
    unsigned access = remote_access;
    uint8_t reads = 16;
    // 268 ms: a busy host can keep a guest's CPU waiting for a long time.
    uint8_t timeout = 16;
    uint8_t retries = 7;
    uint8_t rnr_retries = 7;
    uint8_t rnr_timer = 12;
};

// The arguments of one ibv_modify_qp.
struct Transition {
    ibv_qp_attr attr;
    int mask;
};

struct End {
    explicit End(const Host& owner, const EndSpec& spec = {});

    uint32_t number() const { return qp->qp_num; }
    Slice at(size_t offset, size_t length) const;

    // The step to INIT, RTR or RTS, with just the attributes that it requires.
    Transition step_to(ibv_qp_state next, const End& other, const Path& path = {}) const;
    int try_modify(Transition transition) const;
    // Takes each step from RESET up to `last`.
    void bring_up(const End& other, const Path& path = {}, ibv_qp_state last = IBV_QPS_RTS);
    // For the transitions that need no attribute.
    void move_to(ibv_qp_state next) const;
    ibv_qp_attr query() const;
    ibv_qp_state state() const;
    void await_state(ibv_qp_state expected) const;

    int try_post(const Requests& requests) const;
    void post(const Requests& requests) const;
    // These post to the SRQ if there is one, and add room for a datagram's GRH.
    int try_receive(uint64_t id, Slices buffers = {}) const;
    void receive(uint64_t id, const Slices& buffers = {}) const;

    const Host& host;
    const Api api;
    const Region memory;
    // Where every datagram's GRH goes.
    std::optional<Region> grh;
    const std::shared_ptr<Cq> sent;
    const std::shared_ptr<Cq> received;
    ibv_srq* const srq;
    Owned<ibv_ah> ah;
    Destination peer;
    ibv_qp_cap cap{};
    Owned<ibv_qp> qp;
    // On iWARP.
    std::optional<CmId> connection;

    End(const End&) = delete;
    End& operator=(const End&) = delete;
    ~End();
};

void connect(End& one, End& other, const Path& path = {});

// The least that ibv_create_qp accepts.
ibv_qp_init_attr minimal_qp(const Cq& cq, ibv_qp_type type = IBV_QPT_RC);
Owned<ibv_srq> new_srq(const Host& host, uint32_t depth, uint32_t sges = 1);
Owned<ibv_srq> new_xrc_srq(const Host& host, ibv_xrcd* xrcd, const Cq& cq);
uint32_t number_of(ibv_srq* srq);
int post_receive(ibv_qp* qp, ibv_srq* srq, uint64_t id, const Slices& buffers);

}  // namespace verbs
