// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// An open device.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>

#include "abi/provider.h"
#include "arena.h"

namespace weft {

struct Context {
    static Context& of(ibv_context* context) noexcept {
        return *static_cast<Context*>(abi::context_data(context));
    }

    // Tells the kernel of new requests. Returns 0 or an errno.
    [[nodiscard]] int ring(unsigned long doorbell, uint32_t qp_num) const noexcept;

    int doorbell_fd;
    bool is_imported;
    std::atomic<bool> has_made_qp;
    Arenas arenas;
};

int open_context(ibv_context* context);
int import_context(ibv_context* context);
void close_context(ibv_context* context);
int query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                 ibv_device_attr_ex* attributes, size_t size);
int query_port(ibv_context* context, uint8_t port, ibv_port_attr* attributes);
int query_clock(ibv_context* context, ibv_values_ex* values);

}  // namespace weft
