// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A receiver that is not ready, and a peer that is not there.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct NotReady : With<TwoEnds, ibv_wr_opcode> {
    // A WRITE needs its receive only for the last packet, so earlier ones may land.
    void TearDown() override { far.at(0, length).accept(); }

    static constexpr size_t length = 5000;
    const Request message = request(GetParam(), length).with_id(1);
    const Request behind = request(IBV_WR_RDMA_WRITE, 100, 8 * KiB).with_id(2);
};

TEST_P(NotReady, SevenRetriesMeansForEver) {
    // Waiting for the receiver must not use up the retries that are meant for loss.
    connect(near, far, {.retries = 1, .rnr_retries = 7, .rnr_timer = 1});
    near.post({message, behind});
    settle();
    settle();
    near.sent->expect_empty();

    far.receive(7, message.remote);
    model(message);
    model(behind);
    near.sent->expect(1);
    near.sent->expect(2);
    EXPECT_EQ(far.received->expect(7).byte_len, length);
    far.memory.verify();
}

TEST_P(NotReady, RetriesRunOut) {
    for (const uint8_t retries : {0, 6}) {
        reconnect({.rnr_retries = retries, .rnr_timer = 1});
        near.post({message, behind});
        near.sent->expect(1, IBV_WC_RNR_RETRY_EXC_ERR);
        near.sent->expect(2, IBV_WC_WR_FLUSH_ERR);
        EXPECT_EQ(near.state(), IBV_QPS_ERR);
        EXPECT_EQ(far.state(), IBV_QPS_RTS);
    }
}

TEST_P(NotReady, SenderWaitsAsLongAsTheReceiverAsks) {
    // Six tries 246 ms apart outlast the pause; at the sender's own 10 us they would not.
    near.bring_up(far, {.rnr_retries = 6, .rnr_timer = 1});
    far.bring_up(near, {.rnr_timer = 29});
    near.post({message});
    settle();

    far.receive(7, message.remote);
    model(message);
    near.sent->expect(1);
    far.received->expect(7);
    far.memory.verify();
}

INSTANTIATE_TEST_SUITE_P(, NotReady, testing::Values(IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM),
                         by_name);

using MissingPeer = TwoEnds;

TEST_F(MissingPeer, RetriesRunOutForEveryOperation) {
    for (const ibv_wr_opcode opcode :
         {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD}) {
        near.move_to(IBV_QPS_RESET);
        near.bring_up(far, {.timeout = 8, .retries = 2});
        near.receive(3);
        near.post({request(opcode, 8).with_id(1).unsignalled(), request(opcode, 8).with_id(2)});
        near.sent->expect(1, IBV_WC_RETRY_EXC_ERR);
        near.sent->expect(2, IBV_WC_WR_FLUSH_ERR);
        near.received->expect(3, IBV_WC_WR_FLUSH_ERR);
        EXPECT_EQ(near.state(), IBV_QPS_ERR);
    }
}

TEST_F(MissingPeer, SevenRetriesAreOnlySeven) {
    connect(near, far, {.timeout = 8, .retries = 7});
    far.qp.reset();
    expect_failure(request(IBV_WR_RDMA_WRITE, 100), IBV_WC_RETRY_EXC_ERR);
}

TEST_F(MissingPeer, PeerInErrorIsSilent) {
    connect(near, far, {.timeout = 8, .retries = 0});
    far.move_to(IBV_QPS_ERR);
    expect_failure(request(IBV_WR_RDMA_WRITE, 100), IBV_WC_RETRY_EXC_ERR);
}

TEST_F(MissingPeer, TimeoutZeroNeverGivesUp) {
    near.bring_up(far, {.timeout = 0, .retries = 0});
    near.post({request(IBV_WR_RDMA_WRITE, 100)});
    settle();
    near.sent->expect_empty();
    EXPECT_EQ(near.state(), IBV_QPS_RTS);
}

TEST_F(MissingPeer, LatePeerStillGetsEverything) {
    near.bring_up(far);
    const Transfer early(
        near, far, {request(IBV_WR_RDMA_WRITE, 5000), request(IBV_WR_RDMA_READ, 5000, 8 * KiB)});
    near.post(early.requests());
    settle();
    far.bring_up(near);
    early.finish();
}

}  // namespace
}  // namespace verbs
