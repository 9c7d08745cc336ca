// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Deregisters a region as soon as its WRITE has been posted.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer target(4096, 0);

    for (int round = 0; round < 20; round++) {
        const Buffer source(4096, 'a');

        connection.client.write(source, target);
        check(ibv_dereg_mr(source.mr), "ibv_dereg_mr");  // Wrong: this belongs after await().
        connection.client.await();
    }
}
