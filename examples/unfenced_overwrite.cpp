// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Reads a peer's value and then replaces it, and expects to get the old one.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer shared(64, 0);
    const Buffer old_value(64, 0);
    const Buffer new_value(64, 'b');

    for (int round = 0; round < 20; round++) {
        shared.fill('a');
        connection.client.read(shared, old_value);
        connection.client.write(new_value, shared);  // Wrong: this needs IBV_SEND_FENCE.
        connection.client.await(2);
        expect(old_value.is_all('a'), "the READ has returned what the later WRITE wrote");
    }
}
