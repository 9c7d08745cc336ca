// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Commands to the kernel's uverbs layer. Each returns 0 or an errno, and sets errno too.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <cstdint>
#include <type_traits>

namespace weft {

// One struct of a command, or none. Buffer<void> is written by the kernel.
template <typename Void>
struct Buffer {
    Buffer() = default;

    template <typename T>
    requires std::is_class_v<T> && std::is_convertible_v<T*, Void*> Buffer(T& object)
        : data(&object), size(sizeof(T)) {}

    Void* data = nullptr;
    uint16_t size = 0;
};

struct Command {
    uint32_t number;  // IB_USER_VERBS_CMD_*
    Buffer<const void> request;
    Buffer<void> response;
    Buffer<const void> weft_request;
    Buffer<void> weft_response;
};

int execute(const ibv_context* context, const Command& command);

int open_doorbell(const ibv_context* context, int& fd);

inline uint64_t to_handle(const void* pointer) noexcept {
    return reinterpret_cast<uintptr_t>(pointer);
}

}  // namespace weft
