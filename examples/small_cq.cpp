// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Makes a CQ as large as one queue, though both queues complete to it.

#include "loopback.hpp"

using namespace example;

int main() {
    const ibv_qp_cap cap = {
        .max_send_wr = 10, .max_recv_wr = 10, .max_send_sge = 1, .max_recv_sge = 1};
    const Connection connection({.cap = cap, .cq_entries = 10});  // Wrong: this needs 20.
    const Buffer source(64, 'a');
    const Buffer target(64, 0);
    const Buffer inbox(64, 0);

    for (int count = 0; count < 10; count++)
        connection.client.receive(inbox);
    connection.client.write(source, target);
    connection.client.await();
}
