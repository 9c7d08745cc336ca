// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "srq.h"

#include "command.h"
#include "context.h"
#include "cq.h"
#include "object.h"
#include "work_queue.h"

namespace weft {
namespace {

// Its requests complete in any order, so the kernel frees each slot as it takes the request.
struct Srq : ibv_srq {
    static Srq& of(ibv_srq* srq) noexcept { return *static_cast<Srq*>(srq); }

    [[nodiscard]] Poster poster() const noexcept { return {context, 0}; }

    ParentDomainRef domain;
    Mapping mapping;
    uint32_t max_wr;
    uint32_t max_sge;

    // An XRC queue has these, and completes its requests by itself.
    ibv_cq* cq;
    uint32_t number;
    Retired retired;

    WorkQueue queue;
};

int destroy_in_kernel(const ibv_srq& srq, ib_uverbs_destroy_srq_resp& events) {
    const ib_uverbs_destroy_srq request{.srq_handle = srq.handle};

    return execute(srq.context, {IB_USER_VERBS_CMD_DESTROY_SRQ, request, events});
}

int create_in_kernel(Srq& srq, const ibv_srq_attr& wanted, ibv_xrcd* xrcd, weft_offer offer,
                     Placement placement, weft_create_srq_resp& response) {
    // Only ibv_modify_srq() sets a limit, and programs leave that field unset here.
    const uint32_t limit = 0;
    const weft_create_srq_cmd command = {.cookie = to_handle(&srq.retired), .offer = offer};

    Method method(UVERBS_OBJECT_SRQ, UVERBS_METHOD_SRQ_CREATE);
    const auto& handle = method.add_new_object(UVERBS_ATTR_CREATE_SRQ_HANDLE);
    method.add_object(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE, srq.pd->handle);
    method.add_constant(UVERBS_ATTR_CREATE_SRQ_TYPE, xrcd ? IBV_SRQT_XRC : IBV_SRQT_BASIC);
    method.add_constant(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE, to_handle(static_cast<ibv_srq*>(&srq)));
    method.add_input(UVERBS_ATTR_CREATE_SRQ_MAX_WR, wanted.max_wr);
    method.add_input(UVERBS_ATTR_CREATE_SRQ_MAX_SGE, wanted.max_sge);
    method.add_input(UVERBS_ATTR_CREATE_SRQ_LIMIT, limit);
    method.add_event_file(UVERBS_ATTR_CREATE_SRQ_EVENT_FD, srq.context);
    method.add_output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, srq.max_wr);
    method.add_output(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, srq.max_sge);
    if (xrcd) {
        method.add_object(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE, Xrcd::of(xrcd).handle);
        method.add_object(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE, srq.cq->handle);
        method.add_output(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, srq.number);
    }
    method.add_input(UVERBS_ATTR_UHW_IN, command);
    method.add_output(UVERBS_ATTR_UHW_OUT,
                      room_for(response, placement, offsetof(weft_create_srq_resp, chunk)));

    const int error = method.call(srq.context);
    srq.handle = static_cast<uint32_t>(handle);
    return error;
}

// With a domain and a CQ for XRC, or with neither.
ibv_srq* create(ibv_pd* pd, void* user_context, ibv_srq_attr& attributes, ibv_xrcd* xrcd,
                ibv_cq* cq) {
    Owned<Srq> srq = make<Srq>();
    if (!srq)
        return fail(ENOMEM);

    static_cast<ibv_srq&>(*srq) = {
        .context = pd->context,
        .srq_context = user_context,
        .pd = pd,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .cond = PTHREAD_COND_INITIALIZER,
    };
    srq->cq = cq;
    srq->domain.join(pd);
    if (srq->domain.has_one_thread())
        srq->queue.disable_lock();

    weft_create_srq_resp response{};
    const auto create = [&](weft_offer offer, Placement placement) {
        return create_in_kernel(*srq, attributes, xrcd, offer, placement, response);
    };
    const auto destroy = [&] {
        ib_uverbs_destroy_srq_resp events{};
        destroy_in_kernel(*srq, events);
    };
    if (const int error = srq->mapping.set_up(pd->context, srq->domain.parent(), Resource::kSrq,
                                              response.mapping, response.chunk, create, destroy))
        return fail(error);

    srq->queue.attach(srq->mapping, response.recv, srq->max_wr);
    attributes.max_wr = srq->max_wr;
    attributes.max_sge = srq->max_sge;
    return srq.release();
}

// The requests have moved already. If the new ring cannot be mapped, they are still served, but no
// more can be posted.
int follow_resize(Srq& srq, const weft_create_srq_resp& response) {
    ibv_srq_attr granted{};
    Mapping fresh;

    srq.queue.close();
    if (const int error = query_srq(&srq, &granted))
        return error;
    if (const int error = fresh.map(srq.context, response.mapping, response.chunk, Spare::kChecked))
        return refuse(error);

    srq.mapping.swap(fresh);
    srq.max_wr = granted.max_wr;
    srq.queue.attach(srq.mapping, response.recv, srq.max_wr);
    return 0;
}

int resize(Srq& srq, const ib_uverbs_modify_srq& request, uint32_t& granted) {
    weft_create_srq_resp response{};

    // The kernel cannot go back to the old ring, so the new one must be sure of a mapping.
    if (const int error = check_spare_mappings(2 * size_t{WEFT_MAX_ARENA_SIZE}))
        return refuse(error);

    srq.queue.begin();
    int error = execute(srq.context, {IB_USER_VERBS_CMD_MODIFY_SRQ, request, {}, {}, response});
    if (!error)
        error = follow_resize(srq, response);
    if (!error)
        granted = srq.max_wr;
    srq.queue.abort();
    return error;
}

}  // namespace

ibv_srq* create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) {
    return create(pd, attributes->srq_context, attributes->attr, nullptr, nullptr);
}

ibv_srq* create_srq_ex(ibv_context* /*context*/, ibv_srq_init_attr_ex* attributes) {
    constexpr uint32_t kForXrc = IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    const uint32_t mask = attributes->comp_mask;
    const ibv_srq_type type = mask & IBV_SRQ_INIT_ATTR_TYPE ? attributes->srq_type : IBV_SRQT_BASIC;

    if ((mask & ~(IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | kForXrc)) ||
        (type != IBV_SRQT_BASIC && type != IBV_SRQT_XRC))
        return fail(EOPNOTSUPP);
    if (!(mask & IBV_SRQ_INIT_ATTR_PD) || !attributes->pd)
        return fail(EINVAL);

    // A basic queue has no use for a domain or a CQ, but may name them.
    if (type == IBV_SRQT_BASIC)
        return create(attributes->pd, attributes->srq_context, attributes->attr, nullptr, nullptr);
    if ((mask & kForXrc) != kForXrc || !attributes->xrcd || !attributes->cq)
        return fail(EINVAL);
    return create(attributes->pd, attributes->srq_context, attributes->attr, attributes->xrcd,
                  attributes->cq);
}

int get_srq_num(ibv_srq* srq, uint32_t* number) {
    if (!Srq::of(srq).cq)
        return refuse(EOPNOTSUPP);
    *number = Srq::of(srq).number;
    return 0;
}

int modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) {
    const ib_uverbs_modify_srq request{
        .srq_handle = srq->handle,
        .attr_mask = static_cast<uint32_t>(mask),
        .max_wr = mask & IBV_SRQ_MAX_WR ? attributes->max_wr : 0,
        .srq_limit = mask & IBV_SRQ_LIMIT ? attributes->srq_limit : 0,
    };

    if (mask & IBV_SRQ_MAX_WR)
        return resize(Srq::of(srq), request, attributes->max_wr);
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

int destroy_srq(ibv_srq* verbs_srq) {
    Srq& srq = Srq::of(verbs_srq);
    ib_uverbs_destroy_srq_resp events{};

    const int error = destroy_in_kernel(srq, events);
    if (srq.cq && is_destroyed(error))
        Cq::of(srq.cq).discard(srq.retired, !error);
    if (!error)
        await_acknowledgements(WEFT_VERB_destroy_srq, srq, srq.events_completed,
                               events.events_reported);
    return finish_destroy(&srq, error);
}

int post_srq_recv(ibv_srq* verbs_srq, ibv_recv_wr* first, ibv_recv_wr** bad_request) noexcept {
    Srq& srq = Srq::of(verbs_srq);

    if (const int error = Context::of(srq.context).injected_error(WEFT_VERB_post_srq_recv)) {
        *bad_request = first;
        return error;
    }
    srq.queue.begin();
    const int error = add_receives(srq, srq.queue, srq.max_sge, first, bad_request);
    srq.queue.commit();
    return error;
}

}  // namespace weft
