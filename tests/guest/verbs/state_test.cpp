// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The QP state machine.
#include "support/fixtures.h"

#include <cstring>

namespace verbs {
namespace {

struct State : With<TwoEnds, ibv_qp_type> {
    State() : With({.type = GetParam()}) {}

    void advance(ibv_qp_state next) const {
        check(near.try_modify(near.step_to(next, far)), "ibv_modify_qp");
        EXPECT_EQ(near.state(), next);
    }

    void expect_refused(const Transition& transition) const {
        const ibv_qp_state before = near.state();
        EXPECT_EQ(near.try_modify(transition), EINVAL)
            << "from " << before << " to " << transition.attr.qp_state << ", mask "
            << transition.mask;
        EXPECT_EQ(near.state(), before);
    }

    void expect_unreachable(std::initializer_list<ibv_qp_state> states) const {
        for (const ibv_qp_state state : states)
            expect_refused(near.step_to(state, far));
    }
};

TEST_P(State, IllegalTransitionsAreRefused) {
    EXPECT_EQ(near.state(), IBV_QPS_RESET);
    expect_unreachable({IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_SQE});
    advance(IBV_QPS_INIT);
    expect_unreachable({IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_SQE});
    advance(IBV_QPS_RTR);
    expect_unreachable({IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_SQD, IBV_QPS_SQE});
    advance(IBV_QPS_RTS);
    expect_unreachable({IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_SQE});
    advance(IBV_QPS_ERR);
    expect_unreachable({IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQD, IBV_QPS_SQE});
    advance(IBV_QPS_RESET);
}

TEST_P(State, EachStepNeedsExactlyItsAttributes) {
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        const auto [attr, mask] = near.step_to(next, far);

        for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1)
            if (mask & bit)
                expect_refused({attr, mask & ~bit});
        expect_refused({attr, mask | (next == IBV_QPS_RTS ? IBV_QP_RQ_PSN : IBV_QP_SQ_PSN)});
        advance(next);
    }
}

TEST_P(State, PostingTooEarlyIsRefused) {
    near.bring_up(far, {}, IBV_QPS_RESET);
    EXPECT_EQ(near.try_receive(1), EINVAL);
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        EXPECT_EQ(near.try_post({{}}), EINVAL) << "before state " << next;
        advance(next);
    }
    far.bring_up(near);
    run({request(IBV_WR_SEND, 100)});
}

TEST_P(State, ReceivesPostedInInitWorkInRtr) {
    near.bring_up(far);
    far.bring_up(near, {}, IBV_QPS_INIT);
    const Transfer message(near, far, {request(IBV_WR_SEND, 100)});

    ASSERT_EQ(far.try_modify(far.step_to(IBV_QPS_RTR, near)), 0);
    near.post(message.requests());
    message.finish();
}

TEST_P(State, InitAndErrorTakeNoPackets) {
    near.bring_up(far);
    far.bring_up(near, {}, IBV_QPS_INIT);
    far.receive(1, {far.at(0, 100)});
    near.post({request(IBV_WR_SEND, 100)});
    settle();
    far.received->expect_empty();

    far.move_to(IBV_QPS_ERR);
    far.received->expect(1, IBV_WC_WR_FLUSH_ERR);
    near.post({request(IBV_WR_SEND, 100)});
    settle();
    far.received->expect_empty();
}

TEST_P(State, ErrorFlushesReceivesInOrder) {
    connect(near, far);
    for (uint64_t id = 0; id < 10; id++)
        near.receive(id, {near.at(0, 100)});
    near.move_to(IBV_QPS_ERR);
    for (uint64_t id = 0; id < 10; id++)
        EXPECT_EQ(near.received->expect(id, IBV_WC_WR_FLUSH_ERR).qp_num, near.number());
    near.received->expect_empty();
    a.expect_no_event();
}

TEST_P(State, RequestsPostedInErrorAreFlushed) {
    connect(near, far);
    far.receive(1, {far.at(0, 100)});
    near.move_to(IBV_QPS_ERR);

    for (uint64_t id = 0; id < 2 * uint64_t{near.cap.max_send_wr}; id++) {
        near.post({request(IBV_WR_SEND, 100).with_id(id).unsignalled()});
        near.sent->expect(id, IBV_WC_WR_FLUSH_ERR);
        near.receive(id);
        near.received->expect(id, IBV_WC_WR_FLUSH_ERR);
    }
    far.received->expect_empty();
}

TEST_P(State, ResetEmptiesTheQueuesForReuse) {
    connect(near, far);
    for (const bool through_error : {false, true, false}) {
        run({request(IBV_WR_SEND, 200)});
        // Left behind: a completion at each end, and a full receive queue.
        for (uint32_t id = 0; id < far.cap.max_recv_wr; id++)
            far.receive(id);
        near.post({{}});
        settle();
        if (through_error)
            far.move_to(IBV_QPS_ERR);

        reconnect();
        near.sent->expect_empty();
        far.received->expect_empty();
    }
    run(Requests(16, request(IBV_WR_SEND, 200)));
}

TEST_P(State, DrainedSendQueueHoldsNewRequests) {
    connect(near, far);
    run({request(IBV_WR_SEND, 100)});
    Transition drain = near.step_to(IBV_QPS_SQD, far);
    drain.attr.en_sqd_async_notify = 1;
    drain.mask |= IBV_QP_EN_SQD_ASYNC_NOTIFY;
    ASSERT_EQ(near.try_modify(drain), 0);
    a.expect_event(IBV_EVENT_SQ_DRAINED, near.qp.get());
    EXPECT_EQ(near.state(), IBV_QPS_SQD);
    EXPECT_FALSE(near.query().sq_draining);

    transfer(far, near, {between(far, near, IBV_WR_SEND, 100)});
    const Transfer held(near, far, {request(IBV_WR_SEND, 100)});
    near.post(held.requests());
    settle();
    far.received->expect_empty();
    near.move_to(IBV_QPS_RTS);
    held.finish();
}

TEST_P(State, QueryReturnsTheCreationAttributes) {
    const End end(a, {.type = GetParam(),
                      .send_depth = 33,
                      .receive_depth = 5,
                      .sges = 3,
                      .inline_size = 70,
                      .signal_all = true});
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};

    ASSERT_EQ(ibv_query_qp(end.qp.get(), &attr, IBV_QP_CAP, &init), 0);
    EXPECT_EQ(init.qp_type, GetParam());
    EXPECT_EQ(init.send_cq, end.sent->get());
    EXPECT_EQ(init.recv_cq, end.received->get());
    EXPECT_TRUE(init.sq_sig_all);
    EXPECT_EQ(std::memcmp(&init.cap, &end.cap, sizeof(end.cap)), 0);
    EXPECT_EQ(std::memcmp(&attr.cap, &end.cap, sizeof(end.cap)), 0);
    EXPECT_GE(end.cap.max_send_wr, 33U);
    EXPECT_GE(end.cap.max_recv_wr, 5U);
    EXPECT_GE(end.cap.max_send_sge, 3U);
    EXPECT_GE(end.cap.max_recv_sge, 3U);
    EXPECT_GE(end.cap.max_inline_data, 70U);
}

INSTANTIATE_TEST_SUITE_P(, State, every_type(), by_name);

using RcState = TwoEnds;

TEST_F(RcState, QueryReturnsWhatWasSet) {
    near.bring_up(far, {.mtu = IBV_MTU_512,
                        .psn = 0xabcdef,
                        .access = IBV_ACCESS_REMOTE_READ,
                        .reads = 4,
                        .timeout = 19,
                        .retries = 5,
                        .rnr_retries = 3,
                        .rnr_timer = 21});
    const ibv_qp_attr attr = near.query();

    EXPECT_EQ(attr.qp_state, IBV_QPS_RTS);
    EXPECT_EQ(attr.port_num, port_number);
    EXPECT_EQ(attr.pkey_index, 0);
    EXPECT_EQ(attr.path_mtu, IBV_MTU_512);
    EXPECT_EQ(attr.dest_qp_num, far.number());
    EXPECT_EQ(attr.sq_psn, 0xabcdefU);
    EXPECT_EQ(attr.rq_psn, 0xabcdefU);
    EXPECT_EQ(attr.qp_access_flags, unsigned{IBV_ACCESS_REMOTE_READ});
    EXPECT_EQ(attr.max_rd_atomic, 4);
    EXPECT_EQ(attr.max_dest_rd_atomic, 4);
    EXPECT_EQ(attr.timeout, 19);
    EXPECT_EQ(attr.retry_cnt, 5);
    EXPECT_EQ(attr.rnr_retry, 3);
    EXPECT_EQ(attr.min_rnr_timer, 21);
    EXPECT_TRUE(attr.ah_attr.is_global);
    EXPECT_EQ(attr.ah_attr.grh.sgid_index, a.gid_index);
    EXPECT_EQ(std::memcmp(&attr.ah_attr.grh.dgid, &b.gid, sizeof(b.gid)), 0);
}

TEST_F(RcState, ValuesOutOfRangeAreRefused) {
    const auto refuse = [this](ibv_qp_state next, auto field, int value) {
        Transition step = near.step_to(next, far);
        step.attr.*field = static_cast<std::decay_t<decltype(step.attr.*field)>>(value);
        EXPECT_EQ(near.try_modify(step), EINVAL) << "value " << value << " for state " << next;
    };

    refuse(IBV_QPS_INIT, &ibv_qp_attr::port_num, a.device.phys_port_cnt + 1);
    refuse(IBV_QPS_INIT, &ibv_qp_attr::pkey_index, a.port.pkey_tbl_len);
    ASSERT_EQ(near.try_modify(near.step_to(IBV_QPS_INIT, far)), 0);

    refuse(IBV_QPS_RTR, &ibv_qp_attr::path_mtu, 0);
    refuse(IBV_QPS_RTR, &ibv_qp_attr::path_mtu, IBV_MTU_4096 + 1);
    refuse(IBV_QPS_RTR, &ibv_qp_attr::max_dest_rd_atomic, a.device.max_qp_rd_atom + 1);
    ASSERT_EQ(near.try_modify(near.step_to(IBV_QPS_RTR, far)), 0);

    refuse(IBV_QPS_RTS, &ibv_qp_attr::max_rd_atomic, a.device.max_qp_init_rd_atom + 1);
    refuse(IBV_QPS_RTS, &ibv_qp_attr::timeout, 32);
    ASSERT_EQ(near.try_modify(near.step_to(IBV_QPS_RTS, far)), 0);
}

TEST_F(RcState, ErrorFlushesSendsInFlightWhetherSignalledOrNot) {
    near.bring_up(far, {.timeout = 0});
    near.post({request(IBV_WR_SEND, 5000).with_id(1),
               request(IBV_WR_RDMA_READ, 5000).with_id(2).unsignalled(),
               request(IBV_WR_RDMA_WRITE, 5000).with_id(3)});
    near.move_to(IBV_QPS_ERR);
    for (const uint64_t id : {1, 2, 3})
        near.sent->expect(id, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(RcState, ResetForgetsSendsInFlight) {
    near.bring_up(far);
    near.post(Requests(near.cap.max_send_wr, request(IBV_WR_RDMA_WRITE, 5000)));
    reconnect();
    run({request(IBV_WR_SEND, 100, 8 * KiB)});
}

TEST_F(RcState, DestroyingQpsUnderTrafficStopsIt) {
    End from(a, {.memory = 256 * KiB});
    End to(b, {.memory = 256 * KiB});

    connect(from, to);
    from.post(Requests(16, between(from, to, IBV_WR_RDMA_WRITE, 256 * KiB)));
    to.qp.reset();
    to.memory.all().scramble();
    settle();
    from.qp.reset();
    to.memory.verify();
    from.sent->expect_empty();
}

TEST_F(RcState, FirstPacketInRtrEstablishesCommunication) {
    near.bring_up(far);
    far.bring_up(near, {}, IBV_QPS_RTR);
    b.expect_no_event();

    run({request(IBV_WR_SEND, 3000), request(IBV_WR_RDMA_READ, 100, 4000)});
    b.expect_event(IBV_EVENT_COMM_EST, far.qp.get());
    b.expect_no_event();
    EXPECT_EQ(far.state(), IBV_QPS_RTR);
}

}  // namespace
}  // namespace verbs
