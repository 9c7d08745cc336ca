// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Posts more requests than it has asked room for. Most devices round the depth up.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection({.cap = {.max_send_wr = 10, .max_send_sge = 1}});
    const Buffer source(64, 'a');
    const Buffer target(64, 0);

    for (int count = 0; count < 12; count++)  // Wrong: only 10 are sure to fit.
        connection.client.write(source, target);
    connection.client.await(12);
}
