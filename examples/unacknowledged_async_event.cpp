// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Drains a send queue, and does not acknowledge the event that says so.

#include "loopback.hpp"

using namespace example;

int main() {
    const Connection connection;
    ibv_async_event event{};

    connection.client.modify({.qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1},
                             IBV_QP_EN_SQD_ASYNC_NOTIFY);
    check(ibv_get_async_event(device().context, &event) ? errno : 0, "ibv_get_async_event");
    // Wrong: ibv_ack_async_event() is missing.
    check(ibv_destroy_qp(connection.client.qp), "ibv_destroy_qp");
}
