// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sets the largest path MTU, whatever the port has. It works until a message needs a full packet.
// The port's MTU is smaller under "weft run --interface", on Ethernet of 1500 bytes.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection({.path_mtu = IBV_MTU_4096});  // Wrong: this needs active_mtu.
    const Buffer source(64, 'a');
    const Buffer target(64, 0);

    connection.client.write(source, target);
    connection.client.await();
}
