// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Gathers a header and a body, and has asked for one SGE. Most devices have room for more.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer header(16, 'h');
    const Buffer body(48, 'b');
    const Buffer inbox(64, 0);
    ibv_sge parts[] = {header.sge(), body.sge()};

    connection.server.receive(inbox);
    // Wrong: max_send_sge was 1.
    connection.client.post({.sg_list = parts, .num_sge = 2, .opcode = IBV_WR_SEND});
    connection.server.await();
}
