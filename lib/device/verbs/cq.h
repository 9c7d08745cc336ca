// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Completion queues. The program polls and arms them in shared memory.
#pragma once

#include "verbs/context.h"

namespace weft::device {

class Cq : public Object, public Counted<Cq>, public AuditedCq {
public:
    explicit Cq(Scheduler& scheduler);

    void disassociate() override;
    // Returns false if the queue has overflowed.
    bool add(weft_cqe& cqe, bool solicited);
    // Whether the completion of that send request is here, and has not been polled.
    bool holds_send(uint32_t qpn, uint32_t index) const;

    bool has_timestamps = false;
    Chunk control_memory;
    Chunk entries_memory;
    Chunk former_memory;  // the provider copies unpolled entries out of it after a resize
    EventSource notifications;
    EventSource events;

private:
    Scheduler& scheduler_;
    Timer moderation_;
};

int create_cq(Context& context, const Call& call);
int resize_cq(Context& context, const Call& call);
int modify_cq(Context& context, const Call& call);
int destroy_cq(Context& context, const Call& call);

}  // namespace weft::device
