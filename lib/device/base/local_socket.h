// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sockets between one user's processes. Their names are abstract, so they belong to the network
// namespace and vanish with their process. Anyone can take or call such a name, so both ends check
// who the other is. Every socket is a non-blocking SOCK_SEQPACKET.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string_view>

#include "base/descriptors.h"

namespace weft::device {

// Builds that do not share this number never meet. Raise it when a message or shared memory
// changes.
constexpr int kLocalProtocol = 4;

// Fails with EADDRINUSE if the name is taken.
PrivateFd listen_locally(std::string_view name);
// Fails with ECONNREFUSED if nobody listens, and with EACCES if another user does.
PrivateFd connect_locally(std::string_view name);
// Turns other users away. Fails with EAGAIN when nobody else is waiting.
PrivateFd accept_locally(const PrivateFd& listener);

// The process at the other end, or 0 if this PID namespace cannot see it.
pid_t peer_pid(const PrivateFd& socket);

// These return the message's size, which is 0 once the peer has gone, or a negative errno.
ssize_t send_message(const PrivateFd& socket, std::span<const std::byte> message, int fd = -1);
ssize_t receive_message(const PrivateFd& socket, std::span<std::byte> buffer,
                        PrivateFd* fd = nullptr);

template <typename T>
std::span<const std::byte> bytes_of(const T& object) {
    return std::as_bytes(std::span(&object, 1));
}

template <typename T>
std::span<std::byte> room_of(T& object) {
    return std::as_writable_bytes(std::span(&object, 1));
}

}  // namespace weft::device
