// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "post.h"

#include "qp.h"
#include "send_wqe.h"

namespace weft {
namespace {

int write_operands(const Qp& qp, weft_send_wqe& wqe, const ibv_send_wr& request,
                   ibv_mw_type window_type) noexcept {
    const auto& operands = request.wr;

    switch (request.opcode) {
    case IBV_WR_SEND_WITH_IMM:
        wqe.immediate = request.imm_data;
        [[fallthrough]];
    case IBV_WR_SEND:
        if (qp.qp_base.qp_type != IBV_QPT_UD)
            return 0;
        return set_destination(qp, wqe, operands.ud.ah, operands.ud.remote_qpn,
                               operands.ud.remote_qkey);
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        wqe.immediate = request.imm_data;
        [[fallthrough]];
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_READ:
        wqe.rdma.remote_addr = operands.rdma.remote_addr;
        wqe.rdma.rkey = operands.rdma.rkey;
        return 0;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        wqe.rdma.swap = operands.atomic.swap;
        [[fallthrough]];
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        wqe.rdma.remote_addr = operands.atomic.remote_addr;
        wqe.rdma.rkey = operands.atomic.rkey;
        wqe.rdma.compare_add = operands.atomic.compare_add;
        return 0;
    case IBV_WR_SEND_WITH_INV:
    case IBV_WR_LOCAL_INV:
        wqe.invalidate_key = request.invalidate_rkey;
        return 0;
    case IBV_WR_BIND_MW:
        return set_binding(qp, wqe, window_type, request.bind_mw.mw, request.bind_mw.rkey,
                           request.bind_mw.bind_info);
    default:
        return refuse_as_malformed(qp);
    }
}

int write_data(const Qp& qp, weft_send_wqe& wqe, const ibv_send_wr& request) noexcept {
    if (contains(kLocal, request.opcode))
        return 0;
    if (qp.qp_base.qp_type == IBV_QPT_XRC_SEND)
        wqe.srq_number = request.qp_type.xrc.remote_srqn;
    if (request.num_sge < 0) [[unlikely]]
        return refuse_post(qp.poster(), EINVAL, WEFT_REASON_TOO_MANY_SGES, wqe.opcode,
                           request.num_sge, qp.limits.max_send_sge);

    const std::span<const ibv_sge> sges(request.sg_list, request.num_sge);
    if ((request.send_flags & IBV_SEND_INLINE) && contains(kMayBeInline, request.opcode))
        return set_inline_data(qp, wqe, sges);
    return set_sges(qp, wqe, sges);
}

// For an error that rejects the whole list.
template <typename Request>
int reject(Request* first, Request** bad_request, int error) noexcept {
    *bad_request = first;
    return error;
}

int post_sends(Qp& qp, ibv_send_wr* first, ibv_send_wr** bad_request,
               ibv_mw_type window_type) noexcept {
    const auto write = [&](weft_send_wqe& wqe, const ibv_send_wr& request) {
        if (const int error = start_wqe(qp, wqe, request.opcode, request.wr_id, request.send_flags))
            return error;
        if (const int error = write_operands(qp, wqe, request, window_type))
            return error;
        return write_data(qp, wqe, request);
    };

    if (!qp.accepts_sends()) [[unlikely]]
        return reject(first, bad_request, qp.refuse_all(IBV_WR_SEND));
    qp.send.begin();
    const int error = add_requests<weft_send_wqe>(qp, qp.send, first, bad_request, write);
    if (const int doorbell_error = qp.submit_sends()) [[unlikely]]
        return reject(first, bad_request, doorbell_error);
    return error;
}

}  // namespace

int post_send(ibv_qp* qp, ibv_send_wr* first, ibv_send_wr** bad_request) noexcept {
    if (const int error = Context::of(qp->context).injected_error(WEFT_VERB_post_send))
        return reject(first, bad_request, error);
    return post_sends(Qp::of(qp), first, bad_request, IBV_MW_TYPE_2);
}

int post_recv(ibv_qp* verbs_qp, ibv_recv_wr* first, ibv_recv_wr** bad_request) noexcept {
    Qp& qp = Qp::of(verbs_qp);

    if (const int error = Context::of(verbs_qp->context).injected_error(WEFT_VERB_post_recv))
        return reject(first, bad_request, error);
    if (!qp.accepts_receives()) [[unlikely]]
        return reject(first, bad_request, qp.refuse_all(WEFT_WHY_RECEIVE));
    qp.recv.begin();
    const int error = add_receives(qp, qp.recv, qp.limits.max_recv_sge, first, bad_request);
    if (const int doorbell_error = qp.submit_receives()) [[unlikely]]
        return reject(first, bad_request, doorbell_error);
    return error;
}

int bind_mw(ibv_qp* qp, ibv_mw* window, ibv_mw_bind* bind) noexcept {
    ibv_send_wr request = {
        .wr_id = bind->wr_id,
        .opcode = IBV_WR_BIND_MW,
        .send_flags = bind->send_flags,
        .bind_mw = {.mw = window, .rkey = ibv_inc_rkey(window->rkey), .bind_info = bind->bind_info},
    };
    ibv_send_wr* bad_request = nullptr;

    const int error = post_sends(Qp::of(qp), &request, &bad_request, IBV_MW_TYPE_1);
    if (!error)
        window->rkey = request.bind_mw.rkey;
    return error;
}

}  // namespace weft
