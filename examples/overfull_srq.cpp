// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Asks for an SRQ of 100 receives, and fills it with 128. Most devices round the depth up.

#include "loopback.hpp"

using namespace example;

int main() {
    ibv_srq_init_attr wanted = {.attr = {.max_wr = 100, .max_sge = 1}};
    ibv_srq* srq = made(ibv_create_srq(device().pd, &wanted), "ibv_create_srq");
    const Buffer inbox(64, 0);
    ibv_sge sge = inbox.sge();
    ibv_recv_wr request = {.sg_list = &sge, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;

    for (int count = 0; count < 128; count++)  // Wrong: this needs wanted.attr.max_wr.
        check(ibv_post_srq_recv(srq, &request, &refused), "ibv_post_srq_recv");
}
