// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Requests that are wrong in other ways than their keys, and what an error does to its neighbours.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct InvalidRequest : TwoEnds {
    void expect_both_failed() const {
        EXPECT_EQ(near.state(), IBV_QPS_ERR);
        far.await_state(IBV_QPS_ERR);
    }
};

TEST_F(InvalidRequest, OperationThatTheQpDoesNotAllow) {
    for (const auto& [opcode, needed] : {std::pair{IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE},
                                         {IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ},
                                         {IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC}}) {
        SCOPED_TRACE(testing::PrintToString(opcode));
        reconnect({.access = remote_access & ~needed});
        expect_failure(request(opcode, 8), IBV_WC_REM_INV_REQ_ERR);
        b.expect_event(IBV_EVENT_QP_REQ_ERR, far.qp.get());
        expect_both_failed();
    }
}

// The specification NAKs this as an invalid request, yet reports it as an access violation.
TEST_F(InvalidRequest, MisalignedAtomic) {
    connect(near, far);
    expect_failure(request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 4), IBV_WC_REM_INV_REQ_ERR);
    b.expect_event(IBV_EVENT_QP_ACCESS_ERR, far.qp.get());
    expect_both_failed();
}

TEST_F(InvalidRequest, MessageLongerThanItsReceive) {
    for (const size_t room : {size_t{0}, size_t{99}, 3 * mtu()}) {
        reconnect();
        far.receive(1, {far.at(0, room)});
        far.receive(2, {far.memory.all()});
        near.post({request(IBV_WR_SEND, room + 1)});
        near.sent->expect(0, IBV_WC_REM_INV_REQ_ERR);
        far.received->expect(1, IBV_WC_LOC_LEN_ERR);
        far.received->expect(2, IBV_WC_WR_FLUSH_ERR);
        expect_both_failed();
        far.at(0, room).accept();
        far.memory.verify();
    }
}

TEST_F(InvalidRequest, AtomicWithTooSmallAResult) {
    Request atomic = request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
    atomic.local = {near.at(0, 4)};
    atomic.compare_or_add = 0;

    connect(near, far);
    // The specification allows an immediate error as well as a completion.
    if (const int error = near.try_post({atomic}))
        EXPECT_EQ(error, EINVAL);
    else
        near.sent->expect(0, IBV_WC_LOC_LEN_ERR);
    near.memory.verify();
}

// As on a card, a destination is checked only when the response arrives.
TEST_F(InvalidRequest, AtomicWithABadResultBufferStillTakesEffect) {
    Request atomic = request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8);

    atomic.local[0].lkey ^= 0x7fff0000;
    connect(near, far);
    model(atomic);
    near.post({atomic});
    near.sent->expect(0, IBV_WC_LOC_PROT_ERR);
    near.at(0, 8).accept();
    far.memory.verify();
    EXPECT_EQ(far.state(), IBV_QPS_RTS);
}

// A source is read before anything is sent, and a destination only after the response has come.
TEST_F(InvalidRequest, TwoBadKeysFailWhereTheDataIsFirstNeeded) {
    for (const ibv_wr_opcode opcode :
         {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ,
          IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP}) {
        SCOPED_TRACE(testing::PrintToString(opcode));
        const bool is_write = opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
        Request doubly_bad = request(opcode, 8);

        doubly_bad.local[0].lkey ^= 0x7fff0000;
        doubly_bad.remote[0].rkey ^= 0x7fff0000;
        reconnect();
        expect_failure(doubly_bad, is_write ? IBV_WC_LOC_PROT_ERR : IBV_WC_REM_ACCESS_ERR);
        if (!is_write)
            b.expect_event(IBV_EVENT_QP_ACCESS_ERR, far.qp.get());
        EXPECT_EQ(far.state(), is_write ? IBV_QPS_RTS : IBV_QPS_ERR);
    }
}

TEST_F(InvalidRequest, MisalignmentIsFoundBeforeEitherBadKey) {
    Request atomic = request(IBV_WR_ATOMIC_CMP_AND_SWP, 8, 4);

    atomic.local[0].lkey ^= 0x7fff0000;
    atomic.remote[0].rkey ^= 0x7fff0000;
    connect(near, far);
    expect_failure(atomic, IBV_WC_REM_INV_REQ_ERR);
    b.expect_event(IBV_EVENT_QP_ACCESS_ERR, far.qp.get());
}

// Only the last packet of a WRITE says that it needs a receive.
TEST_F(InvalidRequest, BadKeyFailsTheReceiveThatItsPacketNeeds) {
    struct Case {
        ibv_wr_opcode opcode;
        size_t length;
        ibv_wc_status received;
    };

    for (const auto& [opcode, length, received] :
         {Case{IBV_WR_RDMA_WRITE_WITH_IMM, 8, IBV_WC_LOC_ACCESS_ERR},
          Case{IBV_WR_SEND_WITH_INV, 0, IBV_WC_MW_BIND_ERR},
          Case{IBV_WR_RDMA_WRITE_WITH_IMM, 3 * mtu(), IBV_WC_WR_FLUSH_ERR}}) {
        SCOPED_TRACE(length);
        Request bad = request(opcode, length);

        bad.remote[0].rkey ^= 0x7fff0000;
        bad.key = bad.remote[0].rkey;
        reconnect();
        far.receive(1);
        far.receive(2);
        expect_failure(bad, IBV_WC_REM_ACCESS_ERR);
        far.received->expect(1, received);
        far.received->expect(2, IBV_WC_WR_FLUSH_ERR);
        if (received == IBV_WC_WR_FLUSH_ERR)
            b.expect_event(IBV_EVENT_QP_ACCESS_ERR, far.qp.get());
        b.expect_no_event();
    }
}

TEST_F(InvalidRequest, RegionOfNoBytesTakesOnlyEmptyMessages) {
    const Slice start = far.at(0, 1);
    const auto empty =
        own(ibv_reg_mr(b.pd.get(), start.bytes.data(), 0, full_access), "ibv_reg_mr");
    Request write = request(IBV_WR_RDMA_WRITE, 0);

    write.remote = {far.at(0, 0).with_key(empty->rkey)};
    connect(near, far);
    run({write});

    write = request(IBV_WR_RDMA_WRITE, 1);
    write.remote = {start.with_key(empty->rkey)};
    expect_failure(write, IBV_WC_REM_ACCESS_ERR);
    b.expect_event(IBV_EVENT_QP_ACCESS_ERR, far.qp.get());
}

struct ErrorInAChain : Connected {
    // Those before `failing` take effect and succeed; those after it do neither.
    void expect_chain_breaks_at(const Request& failing, ibv_wc_status status) const {
        const Requests chain{request(IBV_WR_RDMA_WRITE, 3000, 1000).with_id(1),
                             request(IBV_WR_RDMA_WRITE, 3000, 4000).with_id(2).unsignalled(),
                             failing.with_id(3).unsignalled(),
                             request(IBV_WR_RDMA_WRITE, 3000, 7000).with_id(4).unsignalled(),
                             request(IBV_WR_RDMA_READ, 3000, 10000).with_id(5)};

        model(chain[0]);
        model(chain[1]);
        near.post(chain);
        near.sent->expect(1);
        near.sent->expect(3, status);
        near.sent->expect(4, IBV_WC_WR_FLUSH_ERR);
        near.sent->expect(5, IBV_WC_WR_FLUSH_ERR);
        near.memory.verify();
        far.memory.verify();
    }

    Request write = request(IBV_WR_RDMA_WRITE, 100);
};

TEST_F(ErrorInAChain, Local) {
    write.local[0].lkey ^= 0x7fff0000;
    expect_chain_breaks_at(write, IBV_WC_LOC_PROT_ERR);
}

TEST_F(ErrorInAChain, Remote) {
    write.remote[0].rkey ^= 0x7fff0000;
    expect_chain_breaks_at(write, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(ErrorInAChain, OtherConnectionsCarryOn) {
    End from(a);
    End to(b);

    connect(from, to);
    write.remote[0].rkey ^= 0x7fff0000;
    expect_failure(write, IBV_WC_REM_ACCESS_ERR);
    transfer(from, to, {between(from, to, IBV_WR_SEND, 5000)});
}

struct Unreliable : With<Connected, ibv_qp_type> {
    Unreliable() : With({.type = GetParam()}) {}
};

TEST_P(Unreliable, SendErrorStopsOnlyTheSendQueueUntilItIsRestarted) {
    const Transfer inward(far, near, {between(far, near, IBV_WR_SEND, 100, 1000)});
    Request bad = request(IBV_WR_SEND, 100).with_id(1);
    bad.local[0].lkey ^= 0x7fff0000;

    near.post({bad, request(IBV_WR_SEND, 100).with_id(2)});
    near.sent->expect(1, IBV_WC_LOC_PROT_ERR);
    near.sent->expect(2, IBV_WC_WR_FLUSH_ERR);
    ASSERT_EQ(near.state(), IBV_QPS_SQE);
    near.post({request(IBV_WR_SEND, 100).with_id(3)});
    near.sent->expect(3, IBV_WC_WR_FLUSH_ERR);

    far.post(inward.requests());
    inward.finish();
    near.move_to(IBV_QPS_RTS);
    run({request(IBV_WR_SEND, 200)});
}

TEST_P(Unreliable, MessageWithNoReceiveIsDropped) {
    // A second pair shows when the first message has come and gone.
    End from(a, {.type = GetParam()});
    End to(b, {.type = GetParam()});
    connect(from, to);

    near.post({request(IBV_WR_SEND, GetParam() == IBV_QPT_UD ? 200 : 5000, 1000)});
    near.sent->expect(0);
    await_arrival(from, to);
    settle();
    run({request(IBV_WR_SEND, 100)});
}

// Whether this is a silent drop or a length error differs between devices.
TEST_P(Unreliable, MessageLongerThanItsReceiveIsNotDelivered) {
    far.receive(1, {far.at(0, 99)});
    near.post({request(IBV_WR_SEND, 100)});
    near.sent->expect(0);
    settle();
    if (const auto wc = far.received->poll()) {
        EXPECT_EQ(wc->status, IBV_WC_LOC_LEN_ERR);
    }
    far.at(0, 99).accept();
    far.memory.verify();
}

INSTANTIATE_TEST_SUITE_P(, Unreliable, testing::Values(IBV_QPT_UC, IBV_QPT_UD), by_name);

// The parameter is the requester's path MTU. The responder's is 512.
struct MtuMismatch : With<TwoEnds, int> {
    MtuMismatch() {
        near.bring_up(far, {.mtu = GetParam() < 512 ? IBV_MTU_256 : IBV_MTU_1024, .timeout = 14});
        far.bring_up(near, {.mtu = IBV_MTU_512});
    }
};

TEST_P(MtuMismatch, MessagesThatFitBothPass) {
    for (const ibv_wr_opcode opcode : data_opcodes(IBV_QPT_RC))
        run({request(opcode, 256)});
}

TEST_P(MtuMismatch, WriteIsAnInvalidRequest) {
    expect_failure(request(IBV_WR_RDMA_WRITE, 5000), IBV_WC_REM_INV_REQ_ERR);
    far.await_state(IBV_QPS_ERR);
}

TEST_P(MtuMismatch, SendIsAnInvalidRequest) {
    far.receive(1, {far.memory.all()});
    expect_failure(request(IBV_WR_SEND, 5000), IBV_WC_REM_INV_REQ_ERR);
    EXPECT_NE(far.received->next().status, IBV_WC_SUCCESS);
}

TEST_P(MtuMismatch, ReadFailsOnItsFirstResponse) {
    near.post({request(IBV_WR_RDMA_READ, 5000)});
    const ibv_wc_status status = near.sent->next().status;
    EXPECT_TRUE(status == IBV_WC_BAD_RESP_ERR || status == IBV_WC_LOC_LEN_ERR)
        << ibv_wc_status_str(status);
    EXPECT_EQ(near.state(), IBV_QPS_ERR);
    near.memory.verify();
}

INSTANTIATE_TEST_SUITE_P(, MtuMismatch, testing::Values(256, 1024), by_name);

}  // namespace
}  // namespace verbs
