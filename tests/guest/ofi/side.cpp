// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "side.h"

#include <sys/socket.h>

#include <cerrno>
#include <stdexcept>

namespace ofi {

Side side;

void Side::send(std::span<const std::byte> message) const {
    if (::send(line, message.data(), message.size(), MSG_NOSIGNAL) < 0)
        throw std::runtime_error("the other side has ended");
}

// An empty message ends a test. It stays queued for leave_test().
bool Side::try_receive(std::span<std::byte> message) const {
    const ssize_t size = recv(line, message.data(), message.size(), MSG_DONTWAIT | MSG_PEEK);

    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != std::ssize(message))
        throw std::runtime_error("the other side has left the test");
    recv(line, nullptr, 0, 0);
    return true;
}

void Side::leave_test() const {
    ::send(line, nullptr, 0, MSG_NOSIGNAL);
    while (recv(line, nullptr, 0, MSG_TRUNC) > 0) {
    }
}

}  // namespace ofi
