// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Tells the device why a verb was refused, so that it can be shown with the device's own reasons.
#pragma once

#include <infiniband/verbs.h>
#include <weft/reasons.h>

#include <cstdint>

namespace weft {

// Leaves errno as it was. A module that is too old for it ignores it.
[[gnu::cold]] void explain(ibv_context* context, const weft_why& why) noexcept;

template <typename... Values>
weft_why because(weft_reason reason, Values... values) noexcept {
    return {.reason = static_cast<uint16_t>(reason), .values = {static_cast<uint64_t>(values)...}};
}

// The queue that a request is posted to. An SRQ has the QP number 0.
struct Poster {
    ibv_context* context;
    uint32_t qp_num;
};

// Explains a request that cannot be posted, and returns `error`.
template <typename... Values>
[[gnu::cold, gnu::noinline]] int refuse_post(Poster poster, int error, weft_reason reason,
                                             Values... values) noexcept {
    weft_why why = because(reason, values...);

    why.qpn = poster.qp_num;
    explain(poster.context, why);
    return error;
}

}  // namespace weft
