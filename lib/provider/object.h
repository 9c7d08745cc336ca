// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The life of a verbs object. Memory comes from the C library, as the provider is loaded into
// programs that have no libstdc++, or another one.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <new>

#include "abi/provider.h"
#include "explain.h"

namespace weft {

struct Delete {
    template <typename T>
    void operator()(T* object) const {
        const int error = errno;
        object->~T();
        std::free(object);
        errno = error;
    }
};

template <typename T>
using Owned = std::unique_ptr<T, Delete>;

// Returns a zeroed object, or null.
template <typename T>
Owned<T> make() {
    void* memory = std::aligned_alloc(alignof(T), sizeof(T));
    return Owned<T>(memory ? new (memory) T() : nullptr);
}

// For a verb that returns an object.
inline std::nullptr_t fail(int error) {
    errno = error;
    return nullptr;
}

// For a verb that returns an errno. Programs look at either.
inline int refuse(int error) {
    errno = error;
    return error;
}

// Whether the object counts as destroyed after a destroy command with this result.
inline bool is_destroyed(int error) {
    return error == 0 || (error == EIO && abi::destroy_forgives_removal());
}

// Ends a destroy verb, given the result of its command.
template <typename T>
int finish_destroy(T* object, int error) {
    if (!is_destroyed(error))
        return error;
    Delete()(object);
    return 0;
}

// An event that was read but not acknowledged still points to its object. Another thread may be
// about to acknowledge it, so only a long wait is explained.
template <typename T>
void await_acknowledgements(weft_verb verb, T& object, const uint32_t& acknowledged,
                            uint32_t reported) {
    constexpr time_t kPatienceSeconds = 2;
    timespec limit{};

    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += kPatienceSeconds;
    pthread_mutex_lock(&object.mutex);
    while (acknowledged != reported && !pthread_cond_timedwait(&object.cond, &object.mutex, &limit))
        ;
    if (acknowledged != reported)
        explain(object.context, because(WEFT_REASON_UNACKNOWLEDGED, verb, reported, acknowledged));
    while (acknowledged != reported)
        pthread_cond_wait(&object.cond, &object.mutex);
    pthread_mutex_unlock(&object.mutex);
}

}  // namespace weft
