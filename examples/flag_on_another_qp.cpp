// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Writes data through one QP, and announces it through another.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection bulk;
    const Connection control;
    const Buffer source(64, 'a');
    const Buffer target(64, 0);
    const Buffer notice(1, 0);
    const Buffer inbox(1, 0);

    for (int round = 0; round < 1000; round++) {
        target.fill(0);
        control.server.receive(inbox);
        bulk.client.write(source, target);
        control.client.send(notice);  // Wrong: only requests of one QP stay in order.
        control.server.await();
        expect(target.is_all('a'), "the notice has come before the data");
        bulk.client.await();
        control.client.await();
    }
}
