// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp.h"

#include "command.h"
#include "cq.h"
#include "object.h"
#include "qp_attributes.h"
#include "wr_builder.h"

namespace weft {
namespace {

bool is_iwarp(const ibv_context* context) {
    return context->device->transport_type == IBV_TRANSPORT_IWARP;
}

int destroy_in_kernel(const ibv_qp& qp, ib_uverbs_destroy_qp_resp& events) {
    const ib_uverbs_destroy_qp request{.qp_handle = qp.handle};

    return execute(qp.context, {IB_USER_VERBS_CMD_DESTROY_QP, request, events});
}

void discard_completions(Qp& qp, bool kernel_has_stopped) {
    const ibv_qp& verbs = qp.qp_base;

    if (verbs.send_cq)
        Cq::of(verbs.send_cq).discard(qp.retired, kernel_has_stopped);
    if (verbs.recv_cq && verbs.recv_cq != verbs.send_cq)
        Cq::of(verbs.recv_cq).discard(qp.retired, kernel_has_stopped);
}

// libibverbs initialises no field of a QP, so the provider does.
Owned<Qp> make_qp(ibv_context* context, void* user_context, ibv_qp_type type) {
    Owned<Qp> qp = make<Qp>();

    if (qp)
        qp->qp_base = {
            .context = context,
            .qp_context = user_context,
            .state = IBV_QPS_RESET,
            .qp_type = type,
            .mutex = PTHREAD_MUTEX_INITIALIZER,
            .cond = PTHREAD_COND_INITIALIZER,
        };
    return qp;
}

// Adds what every type of QP has to `method`, and calls it.
int create_in_kernel(Qp& qp, Method& method, const ibv_qp_cap& wanted) {
    ibv_qp& verbs = qp.qp_base;
    const auto& handle = method.add_new_object(UVERBS_ATTR_CREATE_QP_HANDLE);

    method.add_constant(UVERBS_ATTR_CREATE_QP_USER_HANDLE, to_handle(&verbs));
    method.add_constant(UVERBS_ATTR_CREATE_QP_TYPE, verbs.qp_type);
    method.add_input(UVERBS_ATTR_CREATE_QP_CAP, wanted);
    method.add_event_file(UVERBS_ATTR_CREATE_QP_EVENT_FD, verbs.context);
    method.add_output(UVERBS_ATTR_CREATE_QP_RESP_CAP, qp.limits);
    method.add_output(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, verbs.qp_num);

    const int error = method.call(verbs.context);
    verbs.handle = static_cast<uint32_t>(handle);
    return error;
}

int create_with_queues(Qp& qp, const ibv_qp_init_attr& attributes, weft_offer offer,
                       Placement placement, weft_create_qp_resp& response) {
    const ibv_qp& verbs = qp.qp_base;
    const weft_create_qp_cmd command = {.cookie = to_handle(&qp.retired), .offer = offer};
    ibv_qp_cap wanted = attributes.cap;

    if (!qp.has_receives)
        wanted.max_recv_wr = wanted.max_recv_sge = 0;

    Method method(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE);
    method.add_object(UVERBS_ATTR_CREATE_QP_PD_HANDLE, verbs.pd->handle);
    method.add_object(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE, verbs.send_cq->handle);
    if (verbs.recv_cq)
        method.add_object(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE, verbs.recv_cq->handle);
    if (verbs.srq)
        method.add_object(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE, verbs.srq->handle);
    if (attributes.sq_sig_all)
        method.add_constant(UVERBS_ATTR_CREATE_QP_FLAGS, IB_UVERBS_QP_CREATE_SQ_SIG_ALL);
    method.add_input(UVERBS_ATTR_UHW_IN, command);
    method.add_output(UVERBS_ATTR_UHW_OUT,
                      room_for(response, placement, offsetof(weft_create_qp_resp, chunk)));
    return create_in_kernel(qp, method, wanted);
}

ibv_qp* create_xrc_receiver(ibv_context* context, ibv_qp_init_attr_ex& attributes) {
    if (!(attributes.comp_mask & IBV_QP_INIT_ATTR_XRCD) || !attributes.xrcd)
        return fail(EINVAL);
    Owned<Qp> qp = make_qp(context, attributes.qp_context, IBV_QPT_XRC_RECV);
    if (!qp)
        return fail(ENOMEM);

    // It uses no PD, but librdmacm takes an id's from here.
    if (attributes.comp_mask & IBV_QP_INIT_ATTR_PD)
        qp->qp_base.pd = attributes.pd;

    Method method(UVERBS_OBJECT_QP, UVERBS_METHOD_QP_CREATE);
    method.add_object(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE, Xrcd::of(attributes.xrcd).handle);
    if (const int error = create_in_kernel(*qp, method, {}))
        return fail(error);
    attributes.cap = {};
    return &qp.release()->qp_base;
}

}  // namespace

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
    const bool only_sends = attributes->qp_type == IBV_QPT_XRC_SEND;
    const Opcodes opcodes = opcodes_of(attributes->qp_type, is_iwarp(pd->context));

    if (!opcodes)
        return fail(attributes->qp_type == IBV_QPT_XRC_RECV ? EINVAL : EOPNOTSUPP);
    if (!attributes->send_cq || (!attributes->recv_cq && !only_sends))
        return fail(EINVAL);
    Owned<Qp> qp = make_qp(pd->context, attributes->qp_context, attributes->qp_type);
    if (!qp)
        return fail(ENOMEM);

    qp->qp_base.pd = pd;
    qp->qp_base.send_cq = attributes->send_cq;
    if (!only_sends) {
        qp->qp_base.recv_cq = attributes->recv_cq;
        qp->qp_base.srq = attributes->srq;
    }
    qp->opcodes = opcodes;
    qp->is_iwarp = is_iwarp(pd->context);
    qp->has_receives = !only_sends && !attributes->srq;
    qp->domain.join(pd);
    if (qp->domain.has_one_thread()) {
        qp->send.disable_lock();
        qp->recv.disable_lock();
    }

    weft_create_qp_resp response{};
    const auto create = [&](weft_offer offer, Placement placement) {
        return create_with_queues(*qp, *attributes, offer, placement, response);
    };
    const auto destroy = [&] {
        ib_uverbs_destroy_qp_resp events{};
        destroy_in_kernel(qp->qp_base, events);
    };
    if (const int error = qp->mapping.set_up(pd->context, qp->domain.parent(), Resource::kQp,
                                             response.mapping, response.chunk, create, destroy))
        return fail(error);

    qp->send.attach(qp->mapping, response.send, qp->limits.max_send_wr, &qp->retired.send);
    qp->recv.attach(qp->mapping, response.recv, qp->limits.max_recv_wr, &qp->retired.recv);
    attributes->cap = qp->limits;
    Context::of(pd->context).has_made_qp.store(true, std::memory_order_relaxed);
    return &qp.release()->qp_base;
}

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes) {
    constexpr uint32_t kKnown = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
                                IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const uint32_t mask = attributes->comp_mask;
    const bool has_builder = (mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0;
    const Opcodes opcodes =
        opcodes_of(attributes->qp_type, is_iwarp(context)) & buildable_opcodes();

    if ((mask & ~kKnown) || ((mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) && attributes->create_flags))
        return fail(EOPNOTSUPP);
    // Programs fill in one struct for both kinds of XRC QP.
    if (attributes->qp_type == IBV_QPT_XRC_RECV)
        return create_xrc_receiver(context, *attributes);
    if (!opcodes || (has_builder && (attributes->send_ops_flags & ~to_send_ops_flags(opcodes))))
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

ibv_qp* open_qp(ibv_context* context, ibv_qp_open_attr* attributes) {
    constexpr uint32_t kRequired =
        IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
    const uint32_t mask = attributes->comp_mask;

    if (mask & ~(kRequired | IBV_QP_OPEN_ATTR_CONTEXT))
        return fail(EOPNOTSUPP);
    if ((mask & kRequired) != kRequired || !attributes->xrcd ||
        attributes->qp_type != IBV_QPT_XRC_RECV)
        return fail(EINVAL);
    void* user_context = mask & IBV_QP_OPEN_ATTR_CONTEXT ? attributes->qp_context : nullptr;
    Owned<Qp> qp = make_qp(context, user_context, IBV_QPT_XRC_RECV);
    if (!qp)
        return fail(ENOMEM);

    const ib_uverbs_open_qp request{
        .user_handle = to_handle(&qp->qp_base),
        .pd_handle = Xrcd::of(attributes->xrcd).handle,
        .qpn = attributes->qp_num,
        .qp_type = IBV_QPT_XRC_RECV,
    };
    ib_uverbs_create_qp_resp response{};
    if (const int error = execute(context, {IB_USER_VERBS_CMD_OPEN_QP, request, response}))
        return fail(error);
    qp->qp_base.handle = response.qp_handle;
    qp->qp_base.qp_num = response.qpn;
    qp->qp_base.state = IBV_QPS_UNKNOWN;
    return &qp.release()->qp_base;
}

int modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
    const ib_uverbs_modify_qp request = modification_request(*qp, *attributes, mask);

    if (const int error = execute(qp->context, {IB_USER_VERBS_CMD_MODIFY_QP, request}))
        return error;

    Qp& self = Qp::of(qp);
    if ((mask & IBV_QP_STATE) && request.qp_state == IBV_QPS_RESET && self.opcodes) {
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
        await_acknowledgements(WEFT_VERB_destroy_qp, *qp, qp->events_completed,
                               events.events_reported);
    return finish_destroy(&Qp::of(qp), error);
}

}  // namespace weft
