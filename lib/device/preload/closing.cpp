// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The calls that close descriptors. They let go of the device's files, and pass over the library's
// own descriptors, of which the program knows nothing.

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "base/lock.h"
#include "base/old_libc.h"
#include "node/node.h"
#include "preload/next.h"

namespace weft::device {
namespace {

// Returns false if `fd` must stay open. A child of vfork() has its own descriptors, but its
// parent's memory.
bool let_go(int fd) {
    const Role role = role_of(fd);

    if (role == Role::kNone || Node::is_in_borrowed_memory()) [[likely]]
        return true;
    // A signal handler that has interrupted this library can never get the lock.
    if (role == Role::kPrivate || Lock::is_held())
        return false;

    const Guard guard;
    if (const std::shared_ptr<File> file = find_file(fd))
        file->reader.await_return();
    // A read() or write() that has begun holds one of the kernel's files. Here it may still be
    // waiting for the lock.
    Lock::let_callers_in();
    remove_file(fd);
    return true;
}

int replace(int from, int to, auto duplicate) {
    if (from != to && role_of(to) != Role::kNone) {
        if (sys(SYS_fcntl, from, F_GETFD) < 0)
            return to_libc(-EBADF);
        if (!let_go(to))
            return to_libc(-EBUSY);
    }
    return duplicate();
}

// Calls close_some(first, last) for each range that has none of the library's own, but the last.
// Returns where that one begins.
unsigned close_around(unsigned first, unsigned last, auto close_some) {
    for (int fd = first <= INT_MAX ? next_with_role(static_cast<int>(first)) : -1;
         fd >= 0 && static_cast<unsigned>(fd) <= last; fd = next_with_role(fd + 1)) {
        if (let_go(fd))
            continue;
        if (first < static_cast<unsigned>(fd))
            close_some(first, fd - 1);
        first = fd + 1;
    }
    return first;
}

}  // namespace
}  // namespace weft::device

using namespace weft::device;

WEFT_INTERPOSE int close(int fd) {
    return let_go(fd) ? WEFT_NEXT(close)(fd) : to_libc(-EBADF);
}

WEFT_INTERPOSE int dup2(int from, int to) noexcept {
    return replace(from, to, [=] { return WEFT_NEXT(dup2)(from, to); });
}

WEFT_INTERPOSE int dup3(int from, int to, int flags) noexcept {
    return replace(from, to, [=] { return WEFT_NEXT(dup3)(from, to, flags); });
}

WEFT_INTERPOSE int close_range(unsigned first, unsigned last, int flags) noexcept {
    // Before 2.34, glibc has no such function.
    const auto close_some = [flags](unsigned from, unsigned to) {
        return static_cast<int>(to_libc(sys(SYS_close_range, from, to, flags)));
    };

    if (flags || first > last)
        return close_some(first, last);

    first = close_around(first, last, close_some);
    return first <= last ? close_some(first, last) : 0;
}

WEFT_INTERPOSE void closefrom(int first) noexcept {
    const unsigned rest = close_around(std::max(first, 0), INT_MAX, [](unsigned from, unsigned to) {
        for (unsigned fd = from; fd <= to; fd++)
            sys(SYS_close, fd);
    });

    close_from(static_cast<int>(rest));
}
