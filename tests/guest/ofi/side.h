// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Every test runs twice at once, in one process on each of two hosts. This is
// one of those sides, and its line to the other, which bypasses the network.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace ofi {

struct Side {
    void send(std::span<const std::byte> message) const;
    // Returns false if nothing has come yet, and throws if the other side has left the test.
    bool try_receive(std::span<std::byte> message) const;
    // Waits for the other side to leave the test too, so that a failure spoils no later one.
    void leave_test() const;

    bool is_server;
    std::string device;
    std::string address;
    int line;
};

extern Side side;

}  // namespace ofi
