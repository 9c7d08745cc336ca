// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "request.h"

namespace verbs {
namespace {

struct Target {
    uint64_t address = 0;
    uint32_t rkey = 0;
};

Target target_of(const Request& request) {
    if (request.remote.empty())
        return {};
    return {request.remote[0].address, request.remote[0].rkey};
}

ibv_send_wr to_send_wr(const Request& request, ibv_qp_type type, const Destination& peer) {
    const auto [address, rkey] = target_of(request);
    ibv_send_wr wr{};

    wr.wr_id = request.id;
    wr.opcode = request.opcode;
    wr.send_flags = request.flags;
    if (request.has_immediate())
        wr.imm_data = request.immediate;
    else if (request.opcode != IBV_WR_BIND_MW)
        wr.invalidate_rkey = request.key;

    wr.qp_type.xrc.remote_srqn = request.destination.value_or(peer).srq_number;
    if (type == IBV_QPT_UD) {
        const Destination to = request.destination.value_or(peer);
        wr.wr.ud = {to.ah, to.qp_number, to.qkey};
    } else if (request.is_atomic()) {
        wr.wr.atomic = {address, request.compare_or_add, request.swap, rkey};
    } else if (request.opcode == IBV_WR_BIND_MW) {
        wr.bind_mw = {request.window, request.key, request.binding};
    } else if (!request.is_send()) {
        wr.wr.rdma = {address, rkey};
    }
    return wr;
}

void build_operation(ibv_qp_ex* qp, const Request& request) {
    const auto [address, rkey] = target_of(request);

    switch (request.opcode) {
    case IBV_WR_SEND:
        return ibv_wr_send(qp);
    case IBV_WR_SEND_WITH_IMM:
        return ibv_wr_send_imm(qp, request.immediate);
    case IBV_WR_SEND_WITH_INV:
        return ibv_wr_send_inv(qp, request.key);
    case IBV_WR_RDMA_WRITE:
        return ibv_wr_rdma_write(qp, rkey, address);
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        return ibv_wr_rdma_write_imm(qp, rkey, address, request.immediate);
    case IBV_WR_RDMA_READ:
        return ibv_wr_rdma_read(qp, rkey, address);
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return ibv_wr_atomic_fetch_add(qp, rkey, address, request.compare_or_add);
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return ibv_wr_atomic_cmp_swp(qp, rkey, address, request.compare_or_add, request.swap);
    case IBV_WR_LOCAL_INV:
        return ibv_wr_local_inv(qp, request.key);
    case IBV_WR_BIND_MW:
        return ibv_wr_bind_mw(qp, request.window, request.key, &request.binding);
    default:
        throw std::invalid_argument("no builder for this opcode");
    }
}

void build_data(ibv_qp_ex* qp, const Request& request) {
    if (request.flags & IBV_SEND_INLINE) {
        std::vector<ibv_data_buf> buffers;
        for (const Slice& slice : request.local)
            buffers.push_back({slice.bytes.data(), slice.bytes.size()});
        if (buffers.size() == 1)
            ibv_wr_set_inline_data(qp, buffers[0].addr, buffers[0].length);
        else
            ibv_wr_set_inline_data_list(qp, buffers.size(), buffers.data());
        return;
    }

    const auto sges = to_sges(request.local);
    if (sges.size() == 1)
        ibv_wr_set_sge(qp, sges[0].lkey, sges[0].addr, sges[0].length);
    else
        ibv_wr_set_sge_list(qp, sges.size(), sges.data());
}

}  // namespace

Request Request::with_id(uint64_t value) const {
    Request changed = *this;
    changed.id = value;
    return changed;
}

Request Request::with_flags(unsigned more) const {
    Request changed = *this;
    changed.flags |= more;
    return changed;
}

Request Request::unsignalled() const {
    Request changed = *this;
    changed.flags &= ~IBV_SEND_SIGNALED;
    return changed;
}

bool Request::is_send() const {
    return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
           opcode == IBV_WR_SEND_WITH_INV;
}

bool Request::is_atomic() const {
    return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

bool Request::has_immediate() const {
    return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool Request::consumes_receive() const {
    return is_send() || has_immediate();
}

PostResult post_classic(ibv_qp* qp, const Requests& requests, const Destination& peer) {
    std::vector<std::vector<ibv_sge>> sges(requests.size());
    std::vector<ibv_send_wr> chain(requests.size());

    for (size_t i = 0; i < chain.size(); i++) {
        sges[i] = to_sges(requests[i].local);
        chain[i] = to_send_wr(requests[i], qp->qp_type, peer);
        chain[i].sg_list = sges[i].data();
        chain[i].num_sge = static_cast<int>(sges[i].size());
        chain[i].next = i + 1 < chain.size() ? &chain[i + 1] : nullptr;
    }

    ibv_send_wr* bad = nullptr;
    const int error = ibv_post_send(qp, chain.data(), &bad);
    return {error, error && bad ? static_cast<size_t>(bad - chain.data()) : chain.size()};
}

void build_extended(ibv_qp_ex* qp, const Requests& requests, const Destination& peer) {
    for (const Request& request : requests) {
        qp->wr_id = request.id;
        qp->wr_flags = request.flags & ~IBV_SEND_INLINE;
        build_operation(qp, request);
        if (qp->qp_base.qp_type == IBV_QPT_UD) {
            const Destination to = request.destination.value_or(peer);
            ibv_wr_set_ud_addr(qp, to.ah, to.qp_number, to.qkey);
        }
        if (qp->qp_base.qp_type == IBV_QPT_XRC_SEND)
            ibv_wr_set_xrc_srqn(qp, request.destination.value_or(peer).srq_number);
        if (request.opcode != IBV_WR_LOCAL_INV && request.opcode != IBV_WR_BIND_MW)
            build_data(qp, request);
    }
}

}  // namespace verbs
