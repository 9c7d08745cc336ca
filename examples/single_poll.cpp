// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Takes it for granted that a SEND has completed once its message has been received.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer message(64, 'a');
    const Buffer inbox(64, 0);

    for (int round = 0; round < 1000; round++) {
        ibv_wc completion{};

        connection.server.receive(inbox);
        connection.client.send(message);
        connection.server.await();
        // Wrong: this needs a loop.
        expect(ibv_poll_cq(connection.client.cq, 1, &completion) == 1,
               "the completion is not there yet");
    }
}
