// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Saves the cost of completions by never asking for one.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer source(64, 'a');
    const Buffer target(64, 0);

    // Wrong: one request in every max_send_wr needs IBV_SEND_SIGNALED, and must be polled.
    for (int round = 0; round < 100; round++)
        connection.client.write(source, target, 0);
}
