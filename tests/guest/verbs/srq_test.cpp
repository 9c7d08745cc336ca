// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Shared receive queues.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct Srq : With<TwoHosts, ibv_qp_type> {
    Srq() {
        connect(near, far);
        connect(second_near, second_far);
    }

    ibv_srq_attr query() const {
        ibv_srq_attr attr{};
        check(ibv_query_srq(srq.get(), &attr), "ibv_query_srq");
        return attr;
    }

    int set_limit(uint32_t limit) const {
        ibv_srq_attr attr{0, 0, limit};
        return ibv_modify_srq(srq.get(), &attr, IBV_SRQ_LIMIT);
    }

    int resize(uint32_t depth) const {
        ibv_srq_attr attr{depth, 0, 0};
        return ibv_modify_srq(srq.get(), &attr, IBV_SRQ_MAX_WR);
    }

    static void consume(const End& from, const End& to, uint64_t id) {
        from.post({{.id = id}});
        from.sent->expect(id);
        EXPECT_EQ(to.received->expect(id).qp_num, to.number());
    }

    const Owned<ibv_srq> srq = new_srq(b, 16, 3);
    End near{a, {.type = GetParam()}};
    End second_near{a, {.type = GetParam()}};
    End far{b, {.type = GetParam(), .srq = srq.get()}};
    End second_far{b, {.type = GetParam(), .srq = srq.get()}};
};

TEST_P(Srq, FeedsSeveralQpsAcrossWraps) {
    const size_t length = GetParam() == IBV_QPT_UD ? 200 : 3001;

    for (uint32_t i = 0; i < query().max_wr + 2; i++) {
        transfer(
            near, far,
            {{.local = {near.at(0, length)}, .remote = {far.at(5000, 99), far.at(0, length)}}});
        transfer(second_near, second_far,
                 {between(second_near, second_far, IBV_WR_SEND_WITH_IMM, length)});
    }
}

TEST_P(Srq, HoldsAsManyAsItSays) {
    const ibv_srq_attr attr = query();
    EXPECT_GE(attr.max_wr, 16U);
    EXPECT_GE(attr.max_sge, 3U);
    EXPECT_EQ(attr.srq_limit, 0U);

    for (uint32_t id = 0; id < attr.max_wr; id++)
        far.receive(id);
    EXPECT_EQ(far.try_receive(99), ENOMEM);
    consume(near, far, 0);
    EXPECT_EQ(far.try_receive(99), 0);
}

TEST_P(Srq, ResizingLosesNoReceive) {
    const uint32_t before = query().max_wr;
    uint32_t posted = 0;
    uint32_t consumed = 0;
    const auto fill = [&] {
        while (posted - consumed < query().max_wr)
            far.receive(posted++);
        EXPECT_EQ(far.try_receive(99), ENOMEM);
    };

    // The requests wrap around the ring that they leave.
    fill();
    while (consumed < 5)
        consume(near, far, consumed++);
    fill();
    EXPECT_EQ(resize(before - 1), EINVAL);
    EXPECT_EQ(resize(0), EINVAL);
    EXPECT_EQ(resize(UINT32_MAX), EINVAL);
    ASSERT_EQ(resize(2 * before + 1), 0);
    EXPECT_GT(query().max_wr, 2 * before);
    EXPECT_GE(query().max_sge, 3U);

    fill();
    while (posted - consumed > 3)
        consume(near, far, consumed++);
    ASSERT_EQ(resize(3), 0);
    EXPECT_LT(query().max_wr, before);
    fill();
    while (consumed < posted)
        consume(second_near, second_far, consumed++);
}

TEST_P(Srq, LimitEventFiresOnceBelowTheLimit) {
    for (uint64_t id = 0; id < 6; id++)
        far.receive(id);
    ASSERT_EQ(set_limit(4), 0);
    EXPECT_EQ(query().srq_limit, 4U);

    consume(near, far, 0);
    consume(second_near, second_far, 1);
    b.expect_no_event();
    consume(near, far, 2);
    b.expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq.get());
    EXPECT_EQ(query().srq_limit, 0U);
    consume(near, far, 3);
    b.expect_no_event();

    ASSERT_EQ(set_limit(2), 0);
    consume(near, far, 4);
    b.expect_event(IBV_EVENT_SRQ_LIMIT_REACHED, srq.get());
}

TEST_P(Srq, FailedQpReportsItsLastWqeAndLeavesTheRest) {
    far.receive(1);
    far.move_to(IBV_QPS_ERR);
    b.expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, far.qp.get());
    far.received->expect_empty();
    consume(second_near, second_far, 1);
    b.expect_no_event();
}

TEST_P(Srq, MisuseIsRefused) {
    EXPECT_EQ(set_limit(query().max_wr + 1), EINVAL);
    EXPECT_EQ(post_receive(far.qp.get(), nullptr, 1, {}), EINVAL);
    EXPECT_EQ(far.try_receive(1, Slices(query().max_sge + 1, far.at(0, 1))), EINVAL);
    ASSERT_EQ(ibv_destroy_srq(srq.get()), EBUSY);
}

// The specification gives SRQs to RC and UD only.
INSTANTIATE_TEST_SUITE_P(, Srq, testing::Values(IBV_QPT_RC, IBV_QPT_UD), by_name);

struct RcSrq : TwoHosts {
    static constexpr size_t length = 300 * KiB;

    RcSrq() { connect(near, far); }

    const Owned<ibv_srq> srq = new_srq(b, 4096);
    End near{a, {.memory = length}};
    End far{b, {.memory = length, .srq = srq.get()}};
};

TEST_F(RcSrq, EmptyQueueMakesTheSenderWait) {
    const Request send = between(near, far, IBV_WR_SEND, 5000);

    near.post({send});
    settle();
    near.sent->expect_empty();
    far.receive(1, send.remote);
    model(send);
    near.sent->expect(0);
    far.received->expect(1);
}

TEST_F(RcSrq, ResizingWhileMessagesArrive) {
    for (uint32_t id = 0; id < 120; id += 4) {
        const Request send = between(near, far, IBV_WR_SEND, 20000);
        ibv_srq_attr attr{4U << id % 7, 0, 0};

        for (uint32_t i = 0; i < 4; i++)
            far.receive(id + i, send.remote);
        near.post({send.unsignalled(), send.unsignalled(), send.unsignalled(), send});
        ASSERT_EQ(ibv_modify_srq(srq.get(), &attr, IBV_SRQ_MAX_WR), 0);
        model(send);
        near.sent->expect(0);
        for (uint32_t i = 0; i < 4; i++)
            far.received->expect(id + i);
    }
    far.memory.verify();
}

TEST_F(RcSrq, InterleavedMessagesKeepTheirOwnBuffers) {
    End second_near(a, {.memory = length});
    End second_far(b, {.memory = length, .srq = srq.get()});
    const std::vector<Slice> buffers{far.memory.all(), second_far.memory.all()};

    connect(second_near, second_far);
    far.receive(0, {buffers[0]});
    far.receive(1, {buffers[1]});
    near.post({{.local = {near.memory.all()}}});
    second_near.post({{.local = {second_near.memory.all()}}});

    model_copy({near.memory.all()}, {buffers.at(far.received->next().wr_id)});
    model_copy({second_near.memory.all()}, {buffers.at(second_far.received->next().wr_id)});
    far.memory.verify();
    second_far.memory.verify();
}

TEST_F(RcSrq, ReceiveErrorIsFollowedByTheLastWqeEvent) {
    far.receive(1, {far.at(0, 0)});
    near.post({between(near, far, IBV_WR_SEND, 100)});
    far.received->expect(1, IBV_WC_LOC_LEN_ERR);
    b.expect_event(IBV_EVENT_QP_LAST_WQE_REACHED, far.qp.get());
}

TEST_F(RcSrq, BuffersBelongToTheSrqsDomainNotTheQps) {
    const auto pd = b.new_pd();
    const Region buffer(pd);
    ibv_srq_init_attr attr{nullptr, {4, 1, 0}};
    const auto foreign = own(ibv_create_srq(pd.get(), &attr), "ibv_create_srq");
    End from(a);
    End to(b, {.srq = foreign.get()});

    connect(from, to);
    transfer(from, to, {{.local = {from.at(0, 100)}, .remote = {buffer.all()}}});
}

}  // namespace
}  // namespace verbs
