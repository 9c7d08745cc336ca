// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sends on what a READ brings, without waiting for it.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer origin(64, 'a');
    const Buffer relay(64, 0);
    const Buffer target(64, 0);

    for (int round = 0; round < 20; round++) {
        relay.fill(0);
        connection.client.read(origin, relay);
        connection.client.write(relay, target);  // Wrong: this needs IBV_SEND_FENCE.
        connection.client.await(2);
        expect(target.is_all('a'), "the WRITE has sent its buffer before the READ filled it");
    }
}
