// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/cq.h"

#include <infiniband/verbs.h>

#include "debug/strict.h"
#include "verbs/query.h"

namespace weft::device {

Cq::Cq(Scheduler& scheduler)
    : AuditedCq{}, scheduler_(scheduler), moderation_(scheduler.loop(), [this] {
          if (weft_cq_end_moderation(this))
              notifications.raise();
      }) {}

void Cq::disassociate() {
    weft_cq_fail(this);
    notifications.hang_up();
}

bool Cq::add(weft_cqe& cqe, bool solicited) {
    if (has_timestamps)
        cqe.timestamp = now_ns(CLOCK_REALTIME);

    const uint32_t outcome = weft_cq_add(this, &cqe, solicited);
    if (outcome & WEFT_CQ_START_TIMER)
        moderation_.set(now_ns() + moderation_us * kMicrosecond);
    if (outcome & WEFT_CQ_RAISE_ERROR) {
        events.raise(IBV_EVENT_CQ_ERR);
        scheduler_.count(WEFT_COUNT_CQ_OVERFLOWS);
    }
    if (outcome & WEFT_CQ_NOTIFY)
        notifications.raise();
    return !(outcome & WEFT_CQ_IS_LOST);
}

bool Cq::holds_send(uint32_t qpn, uint32_t index) const {
    const uint32_t unpolled = tail - std::atomic_ref(control->head).load();

    for (uint32_t age = 1; age <= std::min(unpolled, capacity); age++) {
        const weft_cqe& cqe = entries[(tail - age) & (capacity - 1)];

        if (cqe.qp_num == qpn && cqe.wqe_index == index && !(cqe.opcode & WEFT_CQE_OPCODE_RECV))
            return true;
    }
    return false;
}

int create_cq(Context& context, const Call& call) {
    const auto flags = call.get<uint32_t>(UVERBS_ATTR_CREATE_CQ_FLAGS);
    const auto user_handle = call.get<uint64_t>(UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
    const auto command = call.get<weft_create_cq_cmd>(UVERBS_ATTR_UHW_IN);
    const bool may_share = call.room(UVERBS_ATTR_UHW_OUT) >= sizeof(weft_create_cq_resp);
    const auto channel = EventQueue::find(call.handle(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL),
                                          EventQueue::Kind::kCompletion);
    const auto cq = std::make_shared<Cq>(context.device.scheduler);

    if (flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION ||
        !call.private_data_ends_by(sizeof(command)))
        return EOPNOTSUPP;
    if (call.has(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL) && !channel)
        return EBADF;
    if (Cq::is_over_limit())
        return ENOMEM;

    cq->capacity = weft_cq_capacity(call.get<uint32_t>(UVERBS_ATTR_CREATE_CQ_CQE));
    if (!cq->capacity ||
        call.get<uint32_t>(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR) >= completion_vectors())
        return EINVAL;
    if (const int error =
            context.memory.allocate(cq->control_memory, sizeof(weft_cq_control), may_share))
        return error;
    if (const int error = context.memory.allocate(
            cq->entries_memory, cq->capacity * sizeof(weft_cqe), may_share, command.entries))
        return error;

    cq->control = cq->control_memory.start<weft_cq_control>();
    cq->control->busy = WEFT_CQ_BUSY_ALWAYS;
    cq->entries = cq->entries_memory.start<weft_cqe>();
    if (runs_strictly())
        weft_cq_make_strict(cq.get(), call.get<uint32_t>(UVERBS_ATTR_CREATE_CQ_CQE));
    cq->has_timestamps = flags != 0;
    cq->notifications.open(channel, user_handle);
    cq->events.open(context.async_queue_for(call, UVERBS_ATTR_CREATE_CQ_EVENT_FD), user_handle);

    call.set_handle(UVERBS_ATTR_CREATE_CQ_HANDLE, context.add(cq));
    call.put(UVERBS_ATTR_CREATE_CQ_RESP_CQE, cq->capacity);
    call.put(UVERBS_ATTR_UHW_OUT,
             weft_create_cq_resp{cq->control_memory.mapping, cq->entries_memory.mapping,
                                 cq->control_memory.place, cq->entries_memory.place});
    return 0;
}

int resize_cq(Context& context, const Call& call) {
    const auto request = call.request<ib_uverbs_resize_cq>();
    const auto cq = context.get<Cq>(request.cq_handle);
    const uint32_t capacity = weft_cq_capacity(request.cqe);
    Chunk memory;

    if (!cq || !capacity)
        return EINVAL;
    if (const int error =
            context.memory.allocate(memory, capacity * sizeof(weft_cqe),
                                    call.room(UVERBS_ATTR_UHW_OUT) >= sizeof(weft_resize_cq_resp)))
        return error;
    if (!weft_cq_resize(cq.get(), memory.start<weft_cqe>(), request.cqe))
        return EINVAL;

    call.respond(ib_uverbs_resize_cq_resp{capacity});
    call.put(UVERBS_ATTR_UHW_OUT, weft_resize_cq_resp{memory.mapping, memory.place});
    cq->former_memory = std::exchange(cq->entries_memory, std::move(memory));
    return 0;
}

int modify_cq(Context& context, const Call& call) {
    const auto request = call.request<ib_uverbs_ex_modify_cq>();
    const auto cq = context.get<Cq>(request.cq_handle);

    if (!cq || !request.attr_mask || request.reserved)
        return EINVAL;
    if (request.attr_mask != IBV_CQ_ATTR_MODERATE)
        return EOPNOTSUPP;
    cq->moderation_count = request.attr.cq_count;
    cq->moderation_us = request.attr.cq_period;
    return 0;
}

int destroy_cq(Context& context, const Call& call) {
    return context.destroy<Cq>(call.request<ib_uverbs_destroy_cq>().cq_handle, [&](const Cq& cq) {
        call.respond(ib_uverbs_destroy_cq_resp{cq.notifications.reported(), cq.events.reported()});
    });
}

}  // namespace weft::device
