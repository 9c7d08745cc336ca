// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Replaces a receive buffer, and forgets that a receive is still posted on the old one.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer message(64, 'a');
    const Buffer small_inbox(64, 0);
    const Buffer large_inbox(4096, 0);

    connection.server.receive(small_inbox);
    // Wrong: a posted receive cannot be taken back.
    check(ibv_dereg_mr(small_inbox.mr), "ibv_dereg_mr");
    connection.server.receive(large_inbox);
    connection.client.send(message);
    connection.server.await();
}
