// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Makes a CQ as large as one queue, though both queues complete to it.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection({.cq_entries = 16});  // Wrong: this needs 32.
    const Buffer source(64, 'a');
    const Buffer target(64, 0);
    const Buffer inbox(64, 0);

    for (int count = 0; count < 16; count++)
        connection.client.receive(inbox);
    connection.client.write(source, target);
    connection.client.await();
}
