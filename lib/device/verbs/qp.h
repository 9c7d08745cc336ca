// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Queue pairs: what they complete into, and their lifetimes.
#pragma once

#include "verbs/srq.h"

namespace weft::device {

struct QpHandle;

// What a QP holds on to. It is a base class so that it outlasts the endpoint.
struct QpParts {
    std::shared_ptr<Pd> protection_domain;
    std::shared_ptr<Cq> send_cq;
    std::shared_ptr<Cq> recv_cq;
    std::shared_ptr<Srq> srq;

    Chunk memory;
    // An XRC target has no requests, and can outlive the context that made it.
    std::unique_ptr<std::array<weft_ring_control, 2>> idle_rings;
    // The core's private copies of every send request, and of the current receive's SGEs.
    std::unique_ptr<uint8_t[]> send_copies;
    std::vector<weft_sge> receive_copy;
};

class Qp : public QpParts, public Endpoint {
public:
    Qp(Device& its_device, ib_qp_type its_type);

    static std::shared_ptr<Qp> make_xrc_target(Device& device, uint32_t number);
    static Qp& of(weft_qp* core) { return *static_cast<Qp*>(core); }

    void restart_audit();
    bool complete(weft_cqe& cqe, bool solicited);
    void raise(ib_event_type event);
    Srq* find_xrc_queue(uint32_t number) const;
    // Whether another thread, which reads a channel, has yet to poll that send request's
    // completion.
    bool will_report(uint32_t index) const;

    Device& device;
    const ib_qp_type type;
    uint64_t cookie = 0;
    XrcDomainId xrc_domain{};
    ib_uverbs_qp_dest address{};
    std::vector<QpHandle*> handles;

private:
    void revoke_leases_if_failed() const;
};

// One opening of a QP. Only an XRC target can have several.
struct QpHandle : Object {
    explicit QpHandle(std::shared_ptr<Qp> its_qp);
    ~QpHandle() override;

    bool is_busy() const override { return qp->scheduler.endpoints.is_member(*qp); }

    const std::shared_ptr<Qp> qp;
    std::shared_ptr<Xrcd> xrcd;
    EventSource events;
};

// Null unless `handle` names a QP.
Qp* find_qp(const Context& context, uint64_t handle);

int create_qp(Context& context, const Call& call);
int open_qp(Context& context, const Call& call);
int destroy_qp(Context& context, const Call& call);
int attach_multicast(Context& context, const Call& call);
int detach_multicast(Context& context, const Call& call);

// These two are in qp_state.cpp.
int modify_qp(Context& context, const Call& call);
int query_qp(Context& context, const Call& call);

}  // namespace weft::device
