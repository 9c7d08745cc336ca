// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Overwrites a buffer as soon as its WRITE has been posted.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer source(65536, 'a');
    const Buffer target(65536, 0);

    for (int round = 0; round < 20; round++) {
        source.fill('a');
        connection.client.write(source, target);
        source.fill('b');  // Wrong: this belongs after await().
        connection.client.await();
        expect(!target.is_all('b'), "the target got the bytes that were written after the post");
    }
}
