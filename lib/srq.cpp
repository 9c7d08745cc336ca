// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "srq.h"

#include "command.h"
#include "object.h"
#include "work_queue.h"

namespace weft {
namespace {

// Its requests complete in any order, so the kernel frees each slot as it takes the request.
struct Srq : ibv_srq {
    Mapping mapping;
    uint32_t max_sge;
    WorkQueue queue;
};

int destroy_in_kernel(const ibv_srq& srq, ib_uverbs_destroy_srq_resp& events) {
    const ib_uverbs_destroy_srq request{.srq_handle = srq.handle};

    return execute(srq.context, {IB_USER_VERBS_CMD_DESTROY_SRQ, request, events});
}

}  // namespace

ibv_srq* create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) {
    Owned<Srq> srq = make<Srq>();
    if (!srq)
        return fail(ENOMEM);

    // Only ibv_modify_srq() sets a limit, and programs leave that field unset here.
    const ib_uverbs_create_srq request{
        .user_handle = to_handle(static_cast<ibv_srq*>(srq.get())),
        .pd_handle = pd->handle,
        .max_wr = attributes->attr.max_wr,
        .max_sge = attributes->attr.max_sge,
    };
    ib_uverbs_create_srq_resp response{};
    weft_create_srq_resp weft{};
    if (const int error =
            execute(pd->context, {IB_USER_VERBS_CMD_CREATE_SRQ, request, response, {}, weft}))
        return fail(error);
    srq->context = pd->context;
    srq->handle = response.srq_handle;

    if (const int error = srq->mapping.map(pd->context, weft.mapping)) {
        ib_uverbs_destroy_srq_resp events{};
        destroy_in_kernel(*srq, events);
        return fail(error);
    }
    srq->queue.attach(srq->mapping, weft.recv);
    srq->max_sge = response.max_sge;
    attributes->attr.max_wr = response.max_wr;
    attributes->attr.max_sge = response.max_sge;
    return srq.release();
}

ibv_srq* create_srq_ex(ibv_context* /*context*/, ibv_srq_init_attr_ex* attributes) {
    // A basic queue has no use for the last two, but may name them.
    constexpr uint32_t kKnown = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
                                IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    const uint32_t mask = attributes->comp_mask;

    if ((mask & ~kKnown) ||
        ((mask & IBV_SRQ_INIT_ATTR_TYPE) && attributes->srq_type != IBV_SRQT_BASIC))
        return fail(EOPNOTSUPP);
    if (!(mask & IBV_SRQ_INIT_ATTR_PD) || !attributes->pd)
        return fail(EINVAL);

    // Through the library, which fills in the public fields only for the plain verb.
    ibv_srq_init_attr plain = {.srq_context = attributes->srq_context, .attr = attributes->attr};
    ibv_srq* srq = ibv_create_srq(attributes->pd, &plain);
    attributes->attr = plain.attr;
    return srq;
}

int modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) {
    if (mask & IBV_SRQ_MAX_WR)
        return refuse(EOPNOTSUPP);

    const ib_uverbs_modify_srq request{
        .srq_handle = srq->handle,
        .attr_mask = static_cast<uint32_t>(mask),
        .srq_limit = attributes->srq_limit,
    };
    return execute(srq->context, {IB_USER_VERBS_CMD_MODIFY_SRQ, request});
}

int query_srq(ibv_srq* srq, ibv_srq_attr* attributes) {
    const ib_uverbs_query_srq request{.srq_handle = srq->handle};
    ib_uverbs_query_srq_resp response{};

    if (const int error = execute(srq->context, {IB_USER_VERBS_CMD_QUERY_SRQ, request, response}))
        return error;
    *attributes = {
        .max_wr = response.max_wr,
        .max_sge = response.max_sge,
        .srq_limit = response.srq_limit,
    };
    return 0;
}

int destroy_srq(ibv_srq* srq) {
    ib_uverbs_destroy_srq_resp events{};

    const int error = destroy_in_kernel(*srq, events);
    if (!error)
        await_acknowledgements(*srq, srq->events_completed, events.events_reported);
    return finish_destroy(static_cast<Srq*>(srq), error);
}

int post_srq_recv(ibv_srq* verbs_srq, ibv_recv_wr* first, ibv_recv_wr** bad_request) noexcept {
    auto& srq = *static_cast<Srq*>(verbs_srq);

    srq.queue.begin();
    const int error = add_receives(srq.queue, srq.max_sge, first, bad_request);
    srq.queue.commit();
    return error;
}

}  // namespace weft
