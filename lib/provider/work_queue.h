// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The program's end of a send, receive or shared receive queue. weft/rings.h gives the protocol.
#pragma once

#include <infiniband/verbs.h>
#include <weft/commands.h>
#include <weft/rings.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <span>
#include <utility>

#include "explain.h"
#include "mapping.h"
#include "spin_lock.h"

namespace weft {

// Requests are added in batches, each from begin() to commit() or abort(), under the queue's lock.
class alignas(kCacheLine) WorkQueue {
public:
    // Slots before the index in `freed` may be reused. Without one, the kernel's head says so.
    // In strict mode, the `depth` that was granted can be less than the ring holds.
    void attach(const Mapping& mapping, const weft_ring_layout& layout, uint32_t depth,
                uint32_t* freed = nullptr) noexcept {
        control_ = mapping.at<weft_ring_control>(layout.control_offset);
        slots_ = mapping.at<std::byte>(layout.slots_offset);
        freed_ = freed ? freed : &control_->head;
        mask_ = layout.entries - 1;
        depth_ = std::min(depth, layout.entries);
        stride_ = layout.stride;
    }

    // Until it is attached again, it counts as full.
    void close() noexcept { depth_ = 0; }

    void disable_lock() noexcept { lock_.disable(); }

    void begin() noexcept { lock_.lock(); }

    // The slot to fill next, or null if the queue is full. It joins the batch with advance().
    template <typename Wqe>
    [[nodiscard]] Wqe* next_slot() const noexcept {
        if (next_ - load_acquire(*freed_) >= depth_) [[unlikely]]
            return nullptr;
        return reinterpret_cast<Wqe*>(slots_ + size_t{next_ & mask_} * stride_);
    }

    // Returns ENOMEM. It explains that only once, since some programs post until there is room.
    int refuse_as_full(Poster poster, uint32_t request) noexcept {
        return std::exchange(has_been_full_, true)
                   ? ENOMEM
                   : refuse_post(poster, ENOMEM, WEFT_REASON_QUEUE_FULL, request, depth_);
    }

    void advance() noexcept { next_++; }

    // Returns whether the batch held anything.
    bool commit() noexcept {
        const bool any = next_ != tail_;

        if (any) {
            tail_ = next_;
            store_release(control_->tail, tail_);
        }
        lock_.unlock();
        return any;
    }

    void abort() noexcept {
        next_ = tail_;
        lock_.unlock();
    }

    // To be asked after a commit. The fence pairs with the kernel's, after it sets the flag.
    [[nodiscard]] bool needs_doorbell() const noexcept {
        full_fence();
        return load_acquire(control_->need_doorbell) != 0;
    }

    // Follows the kernel to index zero, once no completion of an old request can be polled.
    void reset() noexcept {
        const std::lock_guard guard(lock_);

        // Another thread may have posted since the kernel cleared the shared tail.
        tail_ = next_ = 0;
        store_release(control_->tail, 0);
        store_release(*freed_, 0);
    }

private:
    SpinLock lock_;
    bool has_been_full_ = false;
    weft_ring_control* control_ = nullptr;
    std::byte* slots_ = nullptr;
    uint32_t* freed_ = nullptr;
    uint32_t mask_ = 0;
    uint32_t depth_ = 0;
    uint32_t stride_ = 0;
    uint32_t tail_ = 0;  // what the kernel has been told
    uint32_t next_ = 0;  // the end of the open batch
};

// Writes a scatter list after the fixed part of a request.
template <typename Wqe>
void write_sges(Wqe& wqe, std::span<const ibv_sge> sges) noexcept {
    auto* out = reinterpret_cast<weft_sge*>(&wqe + 1);

    wqe.num_sge = static_cast<decltype(wqe.num_sge)>(sges.size());
    for (const ibv_sge& sge : sges)
        *out++ = {.addr = sge.addr, .length = sge.length, .lkey = sge.lkey};
}

// Adds a list of requests to the open batch, up to the first for which write() gives an errno.
template <typename Wqe, typename Owner, typename Request, typename Write>
int add_requests(const Owner& owner, WorkQueue& queue, Request* request, Request** bad_request,
                 Write write) noexcept {
    constexpr uint32_t kKind = std::is_same_v<Wqe, weft_recv_wqe> ? WEFT_WHY_RECEIVE : 0;

    for (; request; request = request->next) {
        auto* wqe = queue.next_slot<Wqe>();
        if (const int error = wqe ? write(*wqe, *request)
                                  : queue.refuse_as_full(owner.poster(), kKind)) [[unlikely]] {
            *bad_request = request;
            return error;
        }
        queue.advance();
    }
    return 0;
}

template <typename Owner>
int add_receives(const Owner& owner, WorkQueue& queue, uint32_t max_sge, ibv_recv_wr* first,
                 ibv_recv_wr** bad_request) noexcept {
    const auto write = [&owner, max_sge](weft_recv_wqe& wqe, const ibv_recv_wr& request) {
        const auto count = static_cast<uint32_t>(request.num_sge);
        if (count > max_sge) [[unlikely]]
            return refuse_post(owner.poster(), EINVAL, WEFT_REASON_TOO_MANY_SGES, WEFT_WHY_RECEIVE,
                               request.num_sge, max_sge);
        wqe = {.wr_id = request.wr_id};
        write_sges(wqe, {request.sg_list, count});
        return 0;
    };
    return add_requests<weft_recv_wqe>(owner, queue, first, bad_request, write);
}

}  // namespace weft
