// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/srq.h"

#include "debug/strict.h"

namespace weft::device {
namespace {

int resize(Context& context, const Call& call, Srq& srq, ib_srq_attr attributes, int mask) {
    weft_create_srq_resp response{};
    weft_ring ring{};
    Chunk memory;

    attributes.max_sge = weft_ring_recv_sges(&srq.ring);
    if (!weft_layout_allows_srq(&attributes))
        return EINVAL;
    if (const int error =
            context.memory.allocate(memory, weft_layout_plan_srq(&attributes, &response.recv),
                                    call.room(UVERBS_ATTR_UHW_OUT) >= sizeof(response)))
        return error;
    weft_layout_place(memory.start(), &response.recv, &ring);
    if (const int error = -weft_srq_modify(&srq, &attributes, mask, &ring))
        return error;

    response.mapping = memory.mapping;
    response.chunk = memory.place;
    call.put(UVERBS_ATTR_UHW_OUT, response);
    srq.memory = std::move(memory);
    return 0;
}

}  // namespace

int create_srq(Context& context, const Call& call) {
    const auto type = call.get<uint64_t>(UVERBS_ATTR_CREATE_SRQ_TYPE);
    const auto command = call.get<weft_create_srq_cmd>(UVERBS_ATTR_UHW_IN);
    const auto srq = std::make_shared<Srq>(context.device);
    ib_srq_attr attributes = {
        .max_wr = call.get<uint32_t>(UVERBS_ATTR_CREATE_SRQ_MAX_WR),
        .max_sge = call.get<uint32_t>(UVERBS_ATTR_CREATE_SRQ_MAX_SGE),
    };
    weft_create_srq_resp response{};

    if (type > IB_UVERBS_SRQT_XRC || !call.private_data_ends_by(sizeof(command)))
        return EOPNOTSUPP;
    if (Srq::is_over_limit())
        return ENOMEM;

    srq->pd = context.get<Pd>(call.handle(UVERBS_ATTR_CREATE_SRQ_PD_HANDLE));
    if (!srq->pd || !weft_layout_allows_srq(&attributes))
        return EINVAL;
    if (type == IB_UVERBS_SRQT_XRC) {
        srq->xrcd = context.get<Xrcd>(call.handle(UVERBS_ATTR_CREATE_SRQ_XRCD_HANDLE));
        srq->cq = context.get<Cq>(call.handle(UVERBS_ATTR_CREATE_SRQ_CQ_HANDLE));
        if (!srq->xrcd || !srq->cq)
            return EINVAL;
        srq->cookie = command.cookie;
        srq->number = context.device.xrc_queues.add(*srq);
        if (!srq->number)
            return ENOMEM;
    }

    if (const int error = context.memory.allocate(
            srq->memory, weft_layout_plan_srq(&attributes, &response.recv),
            call.room(UVERBS_ATTR_UHW_OUT) >= sizeof(response), command.offer))
        return error;
    weft_layout_place(srq->memory.start(), &response.recv, &srq->ring);
    if (runs_strictly())
        weft_srq_make_strict(srq.get(), attributes.max_wr);
    weft_srq_query(srq.get(), &attributes);
    srq->events.open(context.async_queue_for(call, UVERBS_ATTR_CREATE_SRQ_EVENT_FD),
                     call.get<uint64_t>(UVERBS_ATTR_CREATE_SRQ_USER_HANDLE));

    response.mapping = srq->memory.mapping;
    response.chunk = srq->memory.place;
    call.set_handle(UVERBS_ATTR_CREATE_SRQ_HANDLE, context.add(srq));
    call.put(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR, attributes.max_wr);
    call.put(UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE, attributes.max_sge);
    call.put(UVERBS_ATTR_CREATE_SRQ_RESP_SRQ_NUM, srq->number);
    call.put(UVERBS_ATTR_UHW_OUT, response);
    return 0;
}

int modify_srq(Context& context, const Call& call) {
    const auto request = call.request<ib_uverbs_modify_srq>();
    const auto srq = context.get<Srq>(request.srq_handle);
    const ib_srq_attr attributes = {.max_wr = request.max_wr, .srq_limit = request.srq_limit};
    const int mask = static_cast<int>(request.attr_mask);

    if (!srq)
        return EINVAL;
    return mask & IB_SRQ_MAX_WR ? resize(context, call, *srq, attributes, mask)
                                : -weft_srq_modify(srq.get(), &attributes, mask, nullptr);
}

int query_srq(Context& context, const Call& call) {
    const auto srq = context.get<Srq>(call.request<ib_uverbs_query_srq>().srq_handle);
    ib_srq_attr attributes{};

    if (!srq)
        return EINVAL;
    weft_srq_query(srq.get(), &attributes);
    call.respond(
        ib_uverbs_query_srq_resp{attributes.max_wr, attributes.max_sge, attributes.srq_limit});
    return 0;
}

int destroy_srq(Context& context, const Call& call) {
    return context.destroy<Srq>(
        call.request<ib_uverbs_destroy_srq>().srq_handle,
        [&](const Srq& srq) { call.respond(ib_uverbs_destroy_srq_resp{srq.events.reported()}); });
}

}  // namespace weft::device
