// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sleeps until a completion comes, and does not acknowledge the event.

#include "loopback.hpp"

using namespace example;

int main() {
    ibv_comp_channel* channel =
        made(ibv_create_comp_channel(device().context), "ibv_create_comp_channel");
    const Connection connection({.channel = channel});
    const Buffer source(64, 'a');
    const Buffer target(64, 0);
    ibv_cq* cq = nullptr;
    void* cq_context = nullptr;

    check(ibv_req_notify_cq(connection.client.cq, 0), "ibv_req_notify_cq");
    connection.client.write(source, target);
    check(ibv_get_cq_event(channel, &cq, &cq_context) ? errno : 0, "ibv_get_cq_event");
    connection.client.await();  // Wrong: ibv_ack_cq_events() is missing.

    check(ibv_destroy_qp(connection.client.qp), "ibv_destroy_qp");
    check(ibv_destroy_cq(cq), "ibv_destroy_cq");
}
