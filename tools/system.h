// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Ownership of what C libraries hand out, their errors, and the log.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

namespace weft {

template <auto Free>
struct Freeing {
    void operator()(auto* object) const { Free(object); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;

// For a call that fails with -1 and errno.
inline int check(int result, const std::string& what) {
    if (result < 0)
        throw std::system_error(errno, std::generic_category(), what);
    return result;
}

// For one that fails only for lack of memory.
template <typename T>
T* allocated(T* object) {
    if (!object)
        throw std::bad_alloc();
    return object;
}

class Descriptor {
public:
    // Takes what the call that opens it returned.
    explicit Descriptor(int fd, const std::string& failure = "cannot open a socket")
        : fd_(check(fd, failure)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (fd_ >= 0)
            close(fd_);
    }

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }

private:
    int fd_;
};

inline void log(const std::string& line) {
    (void)std::fputs(fmt::format("weft: {}\n", line).c_str(), stderr);
}

}  // namespace weft
