// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// An open device.
#pragma once

#include <infiniband/verbs.h>
#include <weft/commands.h>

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

    // The errno with which an injected fault fails this call of `verb`, or 0.
    [[nodiscard]] int injected_error(weft_verb verb) const noexcept {
        if (!std::atomic_ref(status->fails_verbs).load(std::memory_order_relaxed)) [[likely]]
            return 0;
        return ask_about_call(verb);
    }
    [[nodiscard, gnu::cold]] int ask_about_call(weft_verb verb) const noexcept;

    weft_device_status* status;  // never null, and only for reading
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
