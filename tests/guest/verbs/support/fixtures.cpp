// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fixtures.h"

namespace verbs {

void TwoEnds::expect_failure(const Request& failing, ibv_wc_status status) const {
    near.post({failing});
    EXPECT_EQ(near.sent->expect(failing.id, status).qp_num, near.number());
    for (const Slices& slices : {failing.local, failing.remote})
        for (const Slice& slice : slices)
            slice.region->verify();
}

void TwoEnds::reconnect(Path path) {
    path.psn = (path.psn + ++connections_ * 0x10000) & 0xffffff;
    near.move_to(IBV_QPS_RESET);
    far.move_to(IBV_QPS_RESET);
    connect(near, far, path);
}

std::vector<ibv_wr_opcode> data_opcodes(ibv_qp_type type) {
    std::vector opcodes{IBV_WR_SEND, IBV_WR_SEND_WITH_IMM};

    if (type != IBV_QPT_UD)
        opcodes.insert(opcodes.end(), {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM});
    if (type == IBV_QPT_RC)
        opcodes.push_back(IBV_WR_RDMA_READ);
    return opcodes;
}

}  // namespace verbs
