// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Does properly what the other examples get wrong. Strict mode has nothing to say of it.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection({.cap = {.max_send_wr = 3, .max_send_sge = 1}, .cq_entries = 1});
    const End& client = connection.client;
    const Buffer shared(65536, 0);
    const Buffer relay(65536, 0);
    const Buffer target(65536, 0);
    const Buffer new_value(65536, 'z');

    for (char value = 'a'; value < 'z'; value++) {
        shared.fill(value);
        client.read(shared, relay, 0);
        client.write(new_value, shared, IBV_SEND_FENCE);
        client.write(relay, target);
        client.await();
        expect(target.is_all(value) && shared.is_all('z'), "the data is wrong");
        relay.fill(0);
    }

    // A READ never overtakes a WRITE, so it needs no fence to reuse that WRITE's buffer.
    client.write(relay, target, 0);
    client.read(shared, relay);
    client.await();
    expect(target.is_all(0) && relay.is_all('z'), "the data is wrong");

    check(ibv_dereg_mr(relay.mr), "ibv_dereg_mr");
    munmap(relay.bytes, relay.size);
    check(ibv_destroy_qp(client.qp), "ibv_destroy_qp");
    check(ibv_destroy_cq(client.cq), "ibv_destroy_cq");
}
