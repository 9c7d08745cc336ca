// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Memory shared with the kernel, and the ways to read and write what both sides touch.
#pragma once

#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <weft/commands.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft {

// A forked child shares the pages, so nothing is copied on write, and the parent's queues go on
// working.
class Mapping {
public:
    Mapping() = default;
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() {
        if (start_)
            munmap(start_, size_);
    }

    // Returns 0 or an errno.
    int map(const ibv_context* context, const weft_mapping& where) {
        void* start = mmap64(nullptr, where.size, PROT_READ | PROT_WRITE, MAP_SHARED,
                             context->cmd_fd, static_cast<off64_t>(where.offset));
        if (start == MAP_FAILED)
            return errno;
        start_ = static_cast<std::byte*>(start);
        size_ = where.size;
        return 0;
    }

    void swap(Mapping& other) noexcept {
        std::swap(start_, other.start_);
        std::swap(size_, other.size_);
    }

    template <typename T>
    [[nodiscard]] T* at(size_t offset = 0) const noexcept {
        return reinterpret_cast<T*>(start_ + offset);
    }

private:
    std::byte* start_ = nullptr;
    size_t size_ = 0;
};

inline uint32_t load_acquire(uint32_t& word) noexcept {
    return std::atomic_ref(word).load(std::memory_order_acquire);
}

inline void store_release(uint32_t& word, uint32_t value) noexcept {
    std::atomic_ref(word).store(value, std::memory_order_release);
}

inline void full_fence() noexcept {
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

}  // namespace weft
