// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Queue pairs.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>

#include "abi/provider.h"
#include "completion_ring.h"
#include "context.h"
#include "opcodes.h"
#include "work_queue.h"

namespace weft {

struct Qp : abi::Qp {
    static Qp& of(ibv_qp_ex* qp) noexcept { return *static_cast<Qp*>(qp); }
    static Qp& of(ibv_qp* qp) noexcept { return of(reinterpret_cast<ibv_qp_ex*>(qp)); }

    // By the last state that the program set or queried. By itself the kernel moves a QP only to
    // the error states, where it flushes what is posted. But on iWARP it also moves a QP to RTS, so
    // there requests are always taken, and wait for the connection.
    bool accepts_sends() noexcept { return (known_state() >= IBV_QPS_RTS || is_iwarp) && opcodes; }
    bool accepts_receives() noexcept {
        return (known_state() != IBV_QPS_RESET || is_iwarp) && has_receives;
    }

    [[nodiscard]] Poster poster() const noexcept { return {qp_base.context, qp_base.qp_num}; }

    // Explains why one of those two is false, and returns EINVAL.
    int refuse_all(uint32_t request) noexcept {
        const bool has_queue = request == WEFT_WHY_RECEIVE ? has_receives : opcodes != 0;

        return refuse_post(poster(), EINVAL,
                           has_queue ? WEFT_REASON_POSTED_TOO_EARLY : WEFT_REASON_NO_SUCH_QUEUE,
                           request, known_state());
    }

    // These end a batch, and return 0 or the doorbell's errno.
    int submit_sends() noexcept { return submit(send, WEFT_DOORBELL_SEND); }
    int submit_receives() noexcept { return submit(recv, WEFT_DOORBELL_RECV); }

    ParentDomainRef domain;
    Mapping mapping;
    ibv_qp_cap limits;
    Opcodes opcodes;  // none for an XRC receiver, which has no queue at all
    bool has_receives;
    bool is_iwarp;

    // The batch that ibv_wr_*() are building, under the send queue's lock.
    struct Batch {
        weft_send_wqe* wqe;  // the request that setters apply to, if any
        int error;           // the first
        bool lacks_address;
    } batch;

    WorkQueue send;
    WorkQueue recv;
    Retired retired;

private:
    ibv_qp_state known_state() noexcept {
        return std::atomic_ref(qp_base.state).load(std::memory_order_relaxed);
    }

    // The doorbell may run the transport for a while, so it is rung with the lock released.
    int submit(WorkQueue& queue, unsigned long doorbell) noexcept {
        if (!queue.commit() || !queue.needs_doorbell())
            return 0;
        return Context::of(qp_base.context).ring(doorbell, qp_base.qp_num);
    }
};

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes);
ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes);
ibv_qp* open_qp(ibv_context* context, ibv_qp_open_attr* attributes);
int modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask);
int query_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask, ibv_qp_init_attr* initial);
int destroy_qp(ibv_qp* qp);

}  // namespace weft
