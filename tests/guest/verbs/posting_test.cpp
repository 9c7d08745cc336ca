// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What posting accepts and refuses, and when a queue's slots become free.
#include "support/fixtures.h"

namespace verbs {
namespace {

// The manual names no error number for a request that is too big, and providers use both.
bool is_refusal(int error) {
    return error == EINVAL || error == ENOMEM;
}

struct Posting : With<Connected, Api> {
    Posting() : With({.api = GetParam(), .inline_size = 64}) {}

    Request write(uint64_t id) const { return {.opcode = IBV_WR_RDMA_WRITE, .id = id}; }
};

TEST_P(Posting, SendSlotIsFreedByPollingItsCompletion) {
    const uint32_t depth = near.cap.max_send_wr;

    for (uint32_t id = 0; id < depth; id++)
        near.post({write(id)});
    settle();
    EXPECT_EQ(near.try_post({write(depth)}), ENOMEM);

    near.sent->expect(0);
    EXPECT_EQ(near.try_post({write(depth)}), 0);
    EXPECT_EQ(near.try_post({write(depth + 1)}), ENOMEM);
    for (uint32_t id = 1; id <= depth; id++)
        near.sent->expect(id);
}

TEST_P(Posting, UnsignalledSlotsAreFreedByALaterCompletion) {
    Requests full(near.cap.max_send_wr, write(1).unsignalled());
    full.back() = write(2);

    for (int round = 0; round < 2; round++) {
        near.post(full);
        settle();
        EXPECT_EQ(near.try_post({write(3)}), ENOMEM);
        near.sent->expect(2);
    }
}

TEST_P(Posting, SignalAllOverridesTheFlag) {
    End from(a, {.api = GetParam(), .signal_all = true});
    End to(b);

    connect(from, to);
    from.post({write(1).unsignalled(), write(2).unsignalled()});
    from.sent->expect(1);
    from.sent->expect(2);
}

TEST_P(Posting, TooManySgesAreRefused) {
    Request send = request(IBV_WR_RDMA_WRITE, 100);
    send.local.assign(near.cap.max_send_sge + 1, near.at(0, 1));

    EXPECT_PRED1(is_refusal, near.try_post({send}));
    EXPECT_PRED1(is_refusal, far.try_receive(1, Slices(far.cap.max_recv_sge + 1, far.at(0, 1))));
    run({request(IBV_WR_SEND, 100, 1000)});
}

TEST_P(Posting, InlineLimitIsTheOneReported) {
    const size_t limit = near.cap.max_inline_data;

    EXPECT_PRED1(
        is_refusal,
        near.try_post({request(IBV_WR_RDMA_WRITE, limit + 1).with_flags(IBV_SEND_INLINE)}));
    run({request(IBV_WR_SEND, limit, 8 * KiB).with_flags(IBV_SEND_INLINE)});
}

INSTANTIATE_TEST_SUITE_P(, Posting, both_apis(), by_name);

using ClassicPosting = Connected;

TEST_F(ClassicPosting, ChainIsPostedUpToTheRequestThatFails) {
    const uint32_t depth = near.cap.max_send_wr;
    Requests chain;
    for (uint32_t id = 0; id < depth + 2; id++)
        chain.push_back({.opcode = IBV_WR_RDMA_WRITE, .id = id});

    const auto [error, posted] = post_classic(near.qp.get(), chain, {});
    EXPECT_EQ(error, ENOMEM);
    EXPECT_EQ(posted, depth);
    for (uint32_t id = 0; id < depth; id++)
        near.sent->expect(id);
    run({request(IBV_WR_SEND, 100)});
}

TEST_F(ClassicPosting, ReceiveChainStopsWhenTheQueueIsFull) {
    const uint32_t depth = far.cap.max_recv_wr;
    std::vector<ibv_recv_wr> chain(depth + 2);
    ibv_recv_wr* bad = nullptr;

    for (uint32_t id = 0; id <= depth; id++)
        chain[id] = {id, &chain[id + 1], nullptr, 0};
    EXPECT_EQ(ibv_post_recv(far.qp.get(), chain.data(), &bad), ENOMEM);
    EXPECT_EQ(bad, &chain[depth]);

    for (uint32_t id = 0; id < depth; id++) {
        near.post({{.id = id}});
        near.sent->expect(id);
        far.received->expect(id);
    }
    run({request(IBV_WR_SEND, 100)});
}

TEST_F(ClassicPosting, OperationsForeignToTheTransportAreRefused) {
    for (const auto& [type, opcode] : {std::pair{IBV_QPT_UC, IBV_WR_RDMA_READ},
                                       {IBV_QPT_UC, IBV_WR_ATOMIC_FETCH_AND_ADD},
                                       {IBV_QPT_UD, IBV_WR_RDMA_WRITE},
                                       {IBV_QPT_UD, IBV_WR_RDMA_READ},
                                       {IBV_QPT_RC, IBV_WR_TSO}}) {
        End from(a, {.type = type});
        End to(b, {.type = type});

        connect(from, to);
        EXPECT_EQ(from.try_post({between(from, to, opcode, 8)}), EINVAL) << +opcode;
        transfer(from, to, {between(from, to, IBV_WR_SEND, 100, 1000)});
    }
}

struct ExtendedPosting : Connected {
    ExtendedPosting() : Connected({.api = Api::extended}) {}

    const Request write = request(IBV_WR_RDMA_WRITE, 100, 1000);
};

TEST_F(ExtendedPosting, AbortDiscardsTheBatchAndFreesItsSlots) {
    ibv_qp_ex* qp = ibv_qp_to_qp_ex(near.qp.get());

    for (int round = 0; round < 3; round++) {
        ibv_wr_start(qp);
        build_extended(qp, Requests(near.cap.max_send_wr, write), {});
        ibv_wr_abort(qp);
    }
    run({request(IBV_WR_SEND, 100)});
}

TEST_F(ExtendedPosting, BatchThatDoesNotFitIsDiscardedWhole) {
    EXPECT_EQ(near.try_post(Requests(near.cap.max_send_wr + 1, write)), ENOMEM);
    run({request(IBV_WR_SEND, 100)});
}

TEST_F(ExtendedPosting, EmptyBatchDoesNothing) {
    EXPECT_EQ(near.try_post({}), 0);
    run({request(IBV_WR_SEND, 100)});
}

TEST_F(ExtendedPosting, BothApisShareOneQueue) {
    const Transfer both(near, far, {write, request(IBV_WR_SEND, 100), write});

    near.post({both.requests()[0]});
    ASSERT_EQ(post_classic(near.qp.get(), {both.requests()[1]}, {}).error, 0);
    near.post({both.requests()[2]});
    both.finish();
}

}  // namespace
}  // namespace verbs
