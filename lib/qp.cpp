// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp.h"

#include <mutex>

#include "command.h"
#include "cq.h"
#include "object.h"
#include "qp_attributes.h"
#include "wr_builder.h"

namespace weft {
namespace {

int destroy_in_kernel(const ibv_qp& qp, ib_uverbs_destroy_qp_resp& events) {
    const ib_uverbs_destroy_qp request{.qp_handle = qp.handle};

    return execute(qp.context, {IB_USER_VERBS_CMD_DESTROY_QP, request, events});
}

// Pollers follow a cookie only under the queue's lock, so none touches the QP after this.
void discard_completions(Qp& qp, bool kernel_has_stopped) {
    const auto discard_from = [&](ibv_cq* verbs_cq) {
        Cq& cq = Cq::of(verbs_cq);
        const std::lock_guard guard(cq.lock);

        cq.ring.discard(qp.retired);
        if (!kernel_has_stopped)
            cq.ring.distrust_cookies();
    };

    discard_from(qp.qp_base.send_cq);
    if (qp.qp_base.recv_cq != qp.qp_base.send_cq)
        discard_from(qp.qp_base.recv_cq);
}

ib_uverbs_create_qp creation_request(const Qp& qp, const ibv_pd& pd,
                                     const ibv_qp_init_attr& attributes) {
    const bool shares = attributes.srq != nullptr;

    return {
        .user_handle = to_handle(&qp.qp_base),
        .pd_handle = pd.handle,
        .send_cq_handle = Cq::of(attributes.send_cq).handle,
        .recv_cq_handle = Cq::of(attributes.recv_cq).handle,
        .srq_handle = shares ? attributes.srq->handle : 0,
        .max_send_wr = attributes.cap.max_send_wr,
        .max_recv_wr = shares ? 0 : attributes.cap.max_recv_wr,
        .max_send_sge = attributes.cap.max_send_sge,
        .max_recv_sge = shares ? 0 : attributes.cap.max_recv_sge,
        .max_inline_data = attributes.cap.max_inline_data,
        .sq_sig_all = attributes.sq_sig_all != 0,
        .qp_type = static_cast<uint8_t>(attributes.qp_type),
        .is_srq = shares,
    };
}

}  // namespace

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
    if (!opcodes_of(attributes->qp_type))
        return fail(EOPNOTSUPP);
    if (!attributes->send_cq || !attributes->recv_cq)
        return fail(EINVAL);
    Owned<Qp> qp = make<Qp>();
    if (!qp)
        return fail(ENOMEM);

    const ib_uverbs_create_qp request = creation_request(*qp, *pd, *attributes);
    const weft_create_qp_cmd cookie{.cookie = to_handle(&qp->retired)};
    ib_uverbs_create_qp_resp response{};
    weft_create_qp_resp weft{};
    if (const int error =
            execute(pd->context, {IB_USER_VERBS_CMD_CREATE_QP, request, response, cookie, weft}))
        return fail(error);

    // The library leaves all of a QP to its provider.
    qp->qp_base = {
        .context = pd->context,
        .qp_context = attributes->qp_context,
        .pd = pd,
        .send_cq = attributes->send_cq,
        .recv_cq = attributes->recv_cq,
        .srq = attributes->srq,
        .handle = response.qp_handle,
        .qp_num = response.qpn,
        .state = IBV_QPS_RESET,
        .qp_type = attributes->qp_type,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .cond = PTHREAD_COND_INITIALIZER,
    };
    if (const int error = qp->mapping.map(pd->context, weft.mapping)) {
        ib_uverbs_destroy_qp_resp events{};
        destroy_in_kernel(qp->qp_base, events);
        return fail(error);
    }
    qp->send.attach(qp->mapping, weft.send, &qp->retired.send);
    qp->recv.attach(qp->mapping, weft.recv, &qp->retired.recv);
    qp->opcodes = opcodes_of(attributes->qp_type);
    qp->limits = attributes->cap = limits_in(response);
    return &qp.release()->qp_base;
}

ibv_qp* create_qp_ex(ibv_context* /*context*/, ibv_qp_init_attr_ex* attributes) {
    constexpr uint32_t kKnown =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const uint32_t mask = attributes->comp_mask;
    const bool has_builder = (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0;
    const uint64_t opcodes = opcodes_of(attributes->qp_type);

    if (!opcodes || (mask & ~kKnown) ||
        ((mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && attributes->create_flags) ||
        (has_builder && (attributes->send_ops_flags & ~opcodes)))
        return fail(EOPNOTSUPP);
    if (!(mask & IBV_QP_INIT_ATTR_PD) || !attributes->pd)
        return fail(EINVAL);

    ibv_qp_init_attr plain = {
        .qp_context = attributes->qp_context,
        .send_cq = attributes->send_cq,
        .recv_cq = attributes->recv_cq,
        .srq = attributes->srq,
        .cap = attributes->cap,
        .qp_type = attributes->qp_type,
        .sq_sig_all = attributes->sq_sig_all,
    };
    ibv_qp* qp = create_qp(attributes->pd, &plain);
    if (!qp)
        return nullptr;
    attributes->cap = plain.cap;
    if (has_builder) {
        install_wr_builder(Qp::of(qp));
        Qp::of(qp).mark_extended();
    }
    return qp;
}

int modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
    const ib_uverbs_modify_qp request = modification_request(*qp, *attributes, mask);

    if (const int error = execute(qp->context, {IB_USER_VERBS_CMD_MODIFY_QP, request}))
        return error;
    if ((mask & IBV_QP_STATE) && request.qp_state == IBV_QPS_RESET) {
        Qp& self = Qp::of(qp);
        discard_completions(self, true);
        self.send.reset();
        self.recv.reset();
    }
    return 0;
}

int query_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask, ibv_qp_init_attr* initial) {
    if (mask & IBV_QP_RATE_LIMIT)
        return refuse(EOPNOTSUPP);

    const ib_uverbs_query_qp request{.qp_handle = qp->handle,
                                     .attr_mask = static_cast<uint32_t>(mask)};
    ib_uverbs_query_qp_resp response{};
    if (const int error = execute(qp->context, {IB_USER_VERBS_CMD_QUERY_QP, request, response}))
        return error;

    read_attributes(response, *attributes);
    *initial = {
        .qp_context = qp->qp_context,
        .send_cq = qp->send_cq,
        .recv_cq = qp->recv_cq,
        .srq = qp->srq,
        .cap = limits_in(response),
        .qp_type = qp->qp_type,
        .sq_sig_all = response.sq_sig_all,
    };
    return 0;
}

int destroy_qp(ibv_qp* qp) {
    ib_uverbs_destroy_qp_resp events{};

    const int error = destroy_in_kernel(*qp, events);
    if (is_destroyed(error))
        discard_completions(Qp::of(qp), !error);
    if (!error)
        await_acknowledgements(*qp, qp->events_completed, events.events_reported);
    return finish_destroy(&Qp::of(qp), error);
}

}  // namespace weft
