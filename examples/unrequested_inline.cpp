// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sends inline data, and has asked for no room for it. Most devices have a little anyway.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    const Buffer source(32, 'a');
    const Buffer target(32, 0);

    // Wrong: max_inline_data was 0.
    connection.client.write(source, target, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
    connection.client.await();
}
