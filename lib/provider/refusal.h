// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Finds out why a verb has failed, from its arguments. That is done here, and afterwards, because
// the RDMA core refuses many before the module sees them.
#pragma once

#include <cerrno>
#include <tuple>
#include <type_traits>

#include "context.h"
#include "explain.h"

namespace weft {

struct Refusal {
    weft_verb verb;
    int error;
    ibv_context* context;
};

// Each returns a reason of 0 if the device has explained the refusal itself.
weft_why plain_reason(const Refusal& refusal);
weft_why diagnose(const Refusal& refusal, ibv_context*, uint8_t port, ibv_port_attr*);
weft_why diagnose(const Refusal& refusal, ibv_pd*, void* address, size_t length, uint64_t,
                  int access);
weft_why diagnose(const Refusal& refusal, ibv_context*, int entries, ibv_comp_channel*, int vector);
weft_why diagnose(const Refusal& refusal, ibv_context*, ibv_cq_init_attr_ex* attributes);
weft_why diagnose(const Refusal& refusal, ibv_pd*, ibv_srq_init_attr* attributes);
weft_why diagnose(const Refusal& refusal, ibv_context*, ibv_srq_init_attr_ex* attributes);
weft_why diagnose(const Refusal& refusal, ibv_pd*, ibv_qp_init_attr* attributes);
weft_why diagnose(const Refusal& refusal, ibv_context*, ibv_qp_init_attr_ex* attributes);
weft_why diagnose(const Refusal& refusal, ibv_qp* qp, ibv_qp_attr* attributes, int mask);
weft_why diagnose(const Refusal& refusal, ibv_pd*, ibv_ah_attr* address);

template <typename Object>
ibv_context* context_of(Object* object) {
    if constexpr (std::is_same_v<Object, ibv_context>)
        return object;
    else
        return object->context;
}

// The provider's `Function`, which also explains its failures, and fails on demand.
template <weft_verb Verb, auto Function, typename Object, typename... Arguments>
auto explained(Object* object, Arguments... arguments) -> decltype(Function(object, arguments...)) {
    // A verb may free its object.
    ibv_context* const context = context_of(object);
    using Result = decltype(Function(object, arguments...));

    if (const int error = Context::of(context).injected_error(Verb)) [[unlikely]] {
        errno = error;
        if constexpr (std::is_pointer_v<Result>)
            return nullptr;
        else
            return error;
    }

    const Result result = Function(object, arguments...);
    Refusal refusal = {Verb, 0, context};

    if constexpr (std::is_pointer_v<Result>)
        refusal.error = result ? 0 : errno;
    else
        refusal.error = result;
    if (!refusal.error) [[likely]]
        return result;

    const int saved = errno;
    if constexpr (requires { diagnose(refusal, object, arguments...); })
        explain(context, diagnose(refusal, object, arguments...));
    else
        explain(context, plain_reason(refusal));
    errno = saved;
    return result;
}

}  // namespace weft
