// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"

#include <mutex>

#include "command.h"
#include "object.h"
#include "poll_cq.h"

namespace weft {
namespace {

int destroy_in_kernel(const Cq& cq, ib_uverbs_destroy_cq_resp& events) {
    const ib_uverbs_destroy_cq request{.cq_handle = cq.handle};

    return execute(cq.context, {IB_USER_VERBS_CMD_DESTROY_CQ, request, events});
}

Cq* create(ibv_context* context, uint32_t entries, ibv_comp_channel* channel, uint32_t vector) {
    Owned<Cq> cq = make<Cq>();
    if (!cq)
        return fail(ENOMEM);

    const ib_uverbs_create_cq request{
        .user_handle = to_handle(static_cast<ibv_cq_ex*>(cq.get())),
        .cqe = entries,
        .comp_vector = vector,
        .comp_channel = channel ? channel->fd : -1,
    };
    ib_uverbs_create_cq_resp response{};
    weft_create_cq_resp weft{};
    if (const int error =
            execute(context, {IB_USER_VERBS_CMD_CREATE_CQ, request, response, {}, weft}))
        return fail(error);
    cq->context = context;
    cq->handle = response.cq_handle;
    cq->cqe = static_cast<int>(response.cqe);

    if (const int error = cq->ring.map(context, weft, response.cqe)) {
        ib_uverbs_destroy_cq_resp events{};
        destroy_in_kernel(*cq, events);
        return fail(error);
    }
    return cq.release();
}

}  // namespace

ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) {
    return ibv_cq_ex_to_cq(create(context, entries, channel, vector));
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
    const uint32_t flags =
        attributes->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attributes->flags : 0;
    if ((attributes->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS) ||
        (flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) || (attributes->wc_flags & ~kReadableFields))
        return fail(EOPNOTSUPP);

    Cq* cq = create(context, attributes->cqe, attributes->channel, attributes->comp_vector);
    if (!cq)
        return nullptr;
    if (flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED)
        cq->lock.disable();
    install_extended_polling(*cq);
    return cq;
}

int resize_cq(ibv_cq* verbs_cq, int entries) {
    Cq& cq = Cq::of(verbs_cq);
    const ib_uverbs_resize_cq request{.cq_handle = cq.handle,
                                      .cqe = static_cast<uint32_t>(entries)};
    ib_uverbs_resize_cq_resp response{};
    weft_resize_cq_resp weft{};

    // Held throughout, so that a discard or another resize never sees half of the entries.
    const std::lock_guard guard(cq.lock);
    if (const int error =
            execute(cq.context, {IB_USER_VERBS_CMD_RESIZE_CQ, request, response, {}, weft}))
        return error;
    if (const int error = cq.ring.move_to(cq.context, weft.entries, response.cqe))
        return refuse(error);
    cq.cqe = static_cast<int>(response.cqe);
    return 0;
}

int destroy_cq(ibv_cq* verbs_cq) {
    Cq& cq = Cq::of(verbs_cq);
    ib_uverbs_destroy_cq_resp events{};

    const int error = destroy_in_kernel(cq, events);
    if (!error) {
        await_acknowledgements(cq, cq.comp_events_completed, events.comp_events_reported);
        await_acknowledgements(cq, cq.async_events_completed, events.async_events_reported);
    }
    return finish_destroy(&cq, error);
}

}  // namespace weft
