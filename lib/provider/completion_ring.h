// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The program's end of a completion queue. weft/rings.h gives the protocol.
#pragma once

#include <infiniband/verbs.h>
#include <weft/commands.h>
#include <weft/rings.h>

#include <cerrno>
#include <cstdint>

#include "mapping.h"
#include "spin_lock.h"

namespace weft {

// How far the program has polled each queue of one QP or XRC SRQ: the index after the last request
// seen to complete. Its address is the cookie. Pollers write it and posters read it.
struct Retired {
    alignas(kCacheLine) uint32_t send;
    alignas(kCacheLine) uint32_t recv;
};

// The caller keeps out other threads, except around arm().
class CompletionRing {
public:
    Mapping& entries() noexcept { return entries_; }

    // These two return 0 or an errno. Call attach() once entries() is set up, and move_to() only
    // after check_spare_mappings().
    int attach(ibv_context* context, const weft_create_cq_resp& created, uint32_t capacity);
    int move_to(ibv_context* context, const weft_resize_cq_resp& resized, uint32_t capacity);

    [[nodiscard]] int depth() const noexcept {
        return static_cast<int>(mask_ + 1 - load_acquire(control().withheld));
    }

    // Returns 0, ENOENT if the queue is empty, or EIO if it will stay so.
    int take(weft_cqe& completion) noexcept {
        do {
            if (!is_ready(head_)) {
                // An entry may have come between the two loads, but none comes after failure.
                if (!lost_ && !load_acquire(control().failed)) [[likely]]
                    return ENOENT;
                if (!is_ready(head_))
                    return EIO;
            }
            completion = slot(head_);
            // Before the WQE's slot is freed, or the next request could overflow this CQ.
            store_release(control().head, ++head_);
        } while (completion.flags & WEFT_CQE_DISCARDED);

        if (!cookies_may_dangle_) [[likely]]
            retire(completion);
        return 0;
    }

    // Whether the kernel has left a QP to a worker since the last call. Needs no lock.
    [[nodiscard]] bool take_busy() noexcept {
        if (!load_acquire(control().busy)) [[likely]]
            return false;
        if (!is_always_busy())
            store_release(control().busy, 0);
        return true;
    }

    [[nodiscard]] bool is_always_busy() const noexcept {
        return load_acquire(control().busy) == WEFT_CQ_BUSY_ALWAYS;
    }

    // The fence pairs with the kernel's, after it publishes an entry.
    void arm(weft_cq_arm kind) noexcept {
        std::atomic_ref(control().arm).fetch_or(kind, std::memory_order_relaxed);
        full_fence();
    }

    // Hides the entries of a QP for which the kernel will add no more.
    void discard(const Retired& qp) noexcept;

    // For when a QP is freed although the kernel has not confirmed that it has stopped.
    void distrust_cookies() noexcept { cookies_may_dangle_ = true; }

private:
    static void retire(const weft_cqe& completion) noexcept {
        auto& qp = *reinterpret_cast<Retired*>(completion.qp_cookie);

        store_release(completion.opcode & WEFT_CQE_OPCODE_RECV ? qp.recv : qp.send,
                      completion.wqe_index + 1);
    }

    [[nodiscard]] weft_cq_control& control() const noexcept {
        return *control_.at<weft_cq_control>();
    }

    [[nodiscard]] weft_cqe& slot(uint32_t index) const noexcept {
        return entries_.at<weft_cqe>()[index & mask_];
    }

    [[nodiscard]] bool is_ready(uint32_t index) const noexcept {
        return load_acquire(slot(index).sequence) == index + 1;
    }

    Mapping control_;
    Mapping entries_;
    uint32_t mask_ = 0;
    uint32_t head_ = 0;
    bool lost_ = false;  // the kernel moved to entries that could not be mapped
    bool cookies_may_dangle_ = false;
};

}  // namespace weft
