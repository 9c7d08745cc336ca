// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"

#include <algorithm>
#include <bit>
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

struct Request {
    uint32_t entries;
    ibv_comp_channel* channel;
    uint32_t vector;
    ibv_pd* parent;
    bool has_timestamps;
};

int create_in_kernel(Cq& cq, const Request& request, const weft_create_cq_cmd& command,
                     Placement placement, weft_create_cq_resp& response) {
    Method method(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE);
    const auto& handle = method.add_new_object(UVERBS_ATTR_CREATE_CQ_HANDLE);

    method.add_input(UVERBS_ATTR_CREATE_CQ_CQE, request.entries);
    method.add_constant(UVERBS_ATTR_CREATE_CQ_USER_HANDLE, to_handle(static_cast<ibv_cq_ex*>(&cq)));
    if (request.channel)
        method.add_object(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, request.channel->fd);
    method.add_input(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, request.vector);
    if (request.has_timestamps)
        method.add_constant(UVERBS_ATTR_CREATE_CQ_FLAGS, IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION);
    method.add_event_file(UVERBS_ATTR_CREATE_CQ_EVENT_FD, cq.context);
    method.add_output(UVERBS_ATTR_CREATE_CQ_RESP_CQE, cq.cqe);
    method.add_input(UVERBS_ATTR_UHW_IN, command);
    method.add_output(UVERBS_ATTR_UHW_OUT,
                      room_for(response, placement, offsetof(weft_create_cq_resp, control_chunk)));

    const int error = method.call(cq.context);
    cq.handle = static_cast<uint32_t>(handle);
    return error;
}

Cq* create(ibv_context* context, const Request& request) {
    Owned<Cq> cq = make<Cq>();
    if (!cq)
        return fail(ENOMEM);
    cq->context = context;
    cq->domain.join(request.parent);
    if (cq->domain.has_one_thread())
        cq->lock.disable();

    weft_create_cq_resp response{};
    const auto create = [&](weft_offer offer, Placement placement) {
        return create_in_kernel(*cq, request, {offer}, placement, response);
    };
    const auto destroy = [&] {
        ib_uverbs_destroy_cq_resp events{};
        destroy_in_kernel(*cq, events);
    };
    if (const int error =
            cq->ring.entries().set_up(context, cq->domain.parent(), Resource::kCq, response.entries,
                                      response.entries_chunk, create, destroy))
        return fail(error);
    if (const int error = cq->ring.attach(context, response, cq->cqe)) {
        destroy();
        return fail(error);
    }
    cq->cqe = cq->ring.depth();
    return cq.release();
}

}  // namespace

// Pollers dereference an entry's cookie only under the lock.
void Cq::discard(const Retired& owner, bool kernel_has_stopped) {
    const std::lock_guard guard(lock);

    ring.discard(owner);
    if (!kernel_has_stopped)
        ring.distrust_cookies();
}

ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) {
    return ibv_cq_ex_to_cq(
        create(context, {static_cast<uint32_t>(entries), channel, static_cast<uint32_t>(vector)}));
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
    const uint32_t mask = attributes->comp_mask;
    const uint32_t flags = mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attributes->flags : 0;
    ibv_pd* parent = mask & IBV_CQ_INIT_ATTR_MASK_PD ? attributes->parent_domain : nullptr;

    if ((mask & ~(IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD)) ||
        (flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) || (attributes->wc_flags & ~kReadableFields))
        return fail(EOPNOTSUPP);
    if ((mask & IBV_CQ_INIT_ATTR_MASK_PD) && (!parent || !Pd::of(parent).is_parent()))
        return fail(EINVAL);

    Cq* cq = create(context, {attributes->cqe, attributes->channel, attributes->comp_vector, parent,
                              (attributes->wc_flags & kTimestamps) != 0});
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

    // The kernel cannot go back to the old entries, so the new ones must be sure of a mapping.
    const size_t capacity = std::bit_ceil<size_t>(std::clamp(entries, 1, WEFT_MAX_CQE));
    if (const int error = check_spare_mappings(
            std::max<size_t>(capacity * sizeof(weft_cqe), WEFT_MAX_ARENA_SIZE)))
        return refuse(error);

    // Held throughout, so that a discard or another resize never sees half of the entries.
    const std::lock_guard guard(cq.lock);
    if (const int error =
            execute(cq.context, {IB_USER_VERBS_CMD_RESIZE_CQ, request, response, {}, weft}))
        return error;
    if (const int error = cq.ring.move_to(cq.context, weft, response.cqe))
        return refuse(error);
    cq.cqe = cq.ring.depth();
    return 0;
}

int modify_cq(ibv_cq* cq, ibv_modify_cq_attr* attributes) {
    constexpr uint32_t kCommand = IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_CQ;

    if (attributes->attr_mask != IBV_CQ_ATTR_MODERATE)
        return refuse(EINVAL);

    const ib_uverbs_ex_modify_cq request{
        .cq_handle = cq->handle,
        .attr_mask = attributes->attr_mask,
        .attr = {attributes->moderate.cq_count, attributes->moderate.cq_period},
    };
    return execute(cq->context, {kCommand, request});
}

int destroy_cq(ibv_cq* verbs_cq) {
    Cq& cq = Cq::of(verbs_cq);
    ib_uverbs_destroy_cq_resp events{};

    const int error = destroy_in_kernel(cq, events);
    if (!error) {
        await_acknowledgements(WEFT_VERB_destroy_cq, cq, cq.comp_events_completed,
                               events.comp_events_reported);
        await_acknowledgements(WEFT_VERB_destroy_cq, cq, cq.async_events_completed,
                               events.async_events_reported);
    }
    return finish_destroy(&cq, error);
}

}  // namespace weft
