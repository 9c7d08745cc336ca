// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A beginner's mistakes, each with the sentence and the code that it must get.
#include "support.h"

namespace verbs {
namespace {

struct Mistake : TwoEnds {
    explicit Mistake(const EndSpec& spec = {}) : TwoEnds(spec) {}

    void expect_completion(const Request& failing, ibv_wc_status status, weft_reason reason) const {
        near.post({failing});
        EXPECT_EQ(near.sent->expect(failing.id, status).vendor_err, reason);
    }

    const Explanations said;
};

using RefusedVerb = Mistake;

TEST_F(RefusedVerb, WrongMask) {
    Transition step = near.step_to(IBV_QPS_RTR, far);

    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "it cannot go from RESET to RTR", WEFT_REASON_BAD_TRANSITION);

    near.bring_up(far, {}, IBV_QPS_INIT);
    step.mask ^= IBV_QP_MIN_RNR_TIMER;
    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "INIT to RTR lacks IBV_QP_MIN_RNR_TIMER", WEFT_REASON_MISSING_ATTRIBUTE);

    step.mask ^= IBV_QP_MIN_RNR_TIMER | IBV_QP_SQ_PSN;
    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "INIT to RTR does not take IBV_QP_SQ_PSN", WEFT_REASON_EXTRA_ATTRIBUTE);
}

TEST_F(RefusedVerb, WrongValue) {
    Transition step = near.step_to(IBV_QPS_RTR, far, {.rnr_timer = 40});

    near.bring_up(far, {}, IBV_QPS_INIT);
    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "IBV_QP_MIN_RNR_TIMER is 40, but it must be from 0 to 31",
                WEFT_REASON_ATTRIBUTE_RANGE);

    step = near.step_to(IBV_QPS_RTR, far);
    step.attr.ah_attr.port_num = 0;
    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "ibv_modify_qp names port 0, but the device has only port 1",
                WEFT_REASON_NO_PORT);
}

TEST_F(RefusedVerb, RoceAddress) {
    Transition step = near.step_to(IBV_QPS_RTR, far);

    near.bring_up(far, {}, IBV_QPS_INIT);
    step.attr.ah_attr.grh.sgid_index = 15;
    EXPECT_NE(near.try_modify(step), 0);
    said.expect(near, "ibv_modify_qp names GID index 15, which is empty", WEFT_REASON_EMPTY_GID);

    step.attr.ah_attr.is_global = 0;
    EXPECT_EQ(near.try_modify(step), EINVAL);
    said.expect(near, "ibv_modify_qp has an address without is_global, which RoCE requires",
                WEFT_REASON_NO_GRH);
}

TEST_F(RefusedVerb, Objects) {
    ibv_qp_init_attr deep = minimal_qp(*near.sent);

    deep.cap.max_send_wr = 100000;
    EXPECT_EQ(refusal(ibv_create_qp(a.pd.get(), &deep)), EINVAL);
    said.expect(a, "ibv_create_qp asks for max_send_wr 100000, but it must be from 0 to 32768",
                WEFT_REASON_OVER_LIMIT);

    EXPECT_EQ(refusal(ibv_reg_mr(a.pd.get(), &deep, sizeof(deep), IBV_ACCESS_REMOTE_WRITE)),
              EINVAL);
    said.expect(
        a, "ibv_reg_mr asks for IBV_ACCESS_REMOTE_WRITE, which needs IBV_ACCESS_LOCAL_WRITE too",
        WEFT_REASON_REMOTE_WRITE_ALONE);

    EXPECT_EQ(ibv_destroy_cq(near.sent->get()), EBUSY);
    said.expect(a, "ibv_destroy_cq was refused, since other objects still use this one",
                WEFT_REASON_OBJECT_BUSY);
}

TEST_F(RefusedVerb, Posts) {
    const Request too_long = request(IBV_WR_SEND, 1000).with_flags(IBV_SEND_INLINE);

    EXPECT_EQ(near.try_post({request(IBV_WR_SEND, 8)}), EINVAL);
    said.expect(near, "it is in RESET, where its send queue takes no requests",
                WEFT_REASON_POSTED_TOO_EARLY);

    connect(near, far);
    EXPECT_EQ(near.try_post({too_long}), ENOMEM);
    said.expect(near,
                joined("a SEND has at least 1000 bytes of inline data, but the QP takes ",
                       near.cap.max_inline_data),
                WEFT_REASON_INLINE_TOO_LONG);

    while (!near.try_receive(0))
        ;
    said.expect(near, joined("the receive queue is full, with ", near.cap.max_recv_wr, " requests"),
                WEFT_REASON_QUEUE_FULL);
}

using FailedRequest = Mistake;

TEST_F(FailedRequest, LocalBufferPastItsRegion) {
    Request write = request(IBV_WR_RDMA_WRITE, 100);

    write.local = {near.at(near.memory.size - 99, 100)};
    connect(near, far);
    expect_completion(write, IBV_WC_LOC_PROT_ERR, WEFT_REASON_LOCAL_PAST_END);
    said.expect(near,
                joined("WRITE of 100 bytes at ", hex(write.local[0].address),
                       " ends 1 byte past region ", hex(write.local[0].lkey)),
                WEFT_REASON_LOCAL_PAST_END);
    expect_completion(write, IBV_WC_WR_FLUSH_ERR, WEFT_REASON_FLUSHED);
}

// iWARP completes a WRITE before the peer has refused it, so these three are READs.
struct DeniedRead : Mistake {
    DeniedRead() { connect(near, far); }

    void expect_denied(const Slice& source, const std::string& cause, weft_reason reason) {
        const std::string what = joined("READ of 100 bytes at ", hex(source.address));
        Request read = request(IBV_WR_RDMA_READ, 100);

        read.remote = {source};
        expect_completion(read, IBV_WC_REM_ACCESS_ERR, WEFT_REASON_PEER_DENIED_ACCESS);
        said.expect(far, joined("the peer's ", what, ' ', cause), reason);
        if (!a.is_iwarp())
            said.expect(near,
                        joined("QP ", hex(far.number()), " denies a ", what, " with the rkey ",
                               hex(source.rkey)),
                        WEFT_REASON_PEER_DENIED_ACCESS);
    }
};

TEST_F(DeniedRead, WrongKey) {
    const Slice source = far.at(0, 100).with_key(far.memory.mr->rkey ^ 0x7fff0000);

    expect_denied(source,
                  joined("has the rkey ", hex(source.rkey), ", which no region in the QP's PD has"),
                  WEFT_REASON_BAD_RKEY);
}

TEST_F(DeniedRead, PastTheEnd) {
    const Slice source = far.at(far.memory.size - 98, 100);

    expect_denied(source, joined("ends 2 bytes past region ", hex(source.rkey)),
                  WEFT_REASON_REMOTE_PAST_END);
}

TEST_F(DeniedRead, MissingRight) {
    const Region closed(b.pd, {.access = IBV_ACCESS_LOCAL_WRITE});

    expect_denied(
        closed.at(0, 100),
        joined("is for region ", hex(closed.mr->rkey), ", which lacks IBV_ACCESS_REMOTE_READ"),
        WEFT_REASON_NO_REMOTE_RIGHT);
}

using BothEnds = Mistake;

TEST_F(BothEnds, ReceiveTooShort) {
    connect(near, far);
    far.receive(1, {far.at(0, 99)});
    expect_completion(request(IBV_WR_SEND, 100), IBV_WC_REM_INV_REQ_ERR, WEFT_REASON_PEER_REFUSED);
    EXPECT_EQ(far.received->expect(1, IBV_WC_LOC_LEN_ERR).vendor_err,
              WEFT_REASON_RECEIVE_TOO_SHORT);
    said.expect(far, "a message of at least 100 bytes does not fit a receive of 99 bytes",
                WEFT_REASON_RECEIVE_TOO_SHORT);
    far.at(0, 99).accept();
}

TEST_F(BothEnds, NoReceive) {
    connect(near, far, {.rnr_retries = 2});
    expect_completion(request(IBV_WR_SEND, 100), IBV_WC_RNR_RETRY_EXC_ERR,
                      WEFT_REASON_PEER_NOT_READY);
    said.expect(
        near,
        joined("QP ", hex(far.number()), " has no receive posted for a SEND, after 2 retries"),
        WEFT_REASON_PEER_NOT_READY);
}

TEST_F(BothEnds, FirstPsnsDiffer) {
    near.bring_up(far, {.psn = 5000, .timeout = 14, .retries = 4});
    far.bring_up(near, {.psn = 100});
    near.post({request(IBV_WR_RDMA_WRITE, 100)});
    EXPECT_NE(near.sent->expect(0, IBV_WC_RETRY_EXC_ERR).vendor_err, 0U);
    said.expect(far, "it expects PSN 100 and is getting 5000", WEFT_REASON_WRONG_PSN);
}

TEST_F(BothEnds, PeerLeftInInit) {
    near.bring_up(far, {.timeout = 14, .retries = 4});
    far.bring_up(near, {}, IBV_QPS_INIT);
    expect_completion(request(IBV_WR_RDMA_WRITE, 100), IBV_WC_RETRY_EXC_ERR, WEFT_REASON_NO_ANSWER);
    said.expect(far, "it drops packets, since it is in INIT", WEFT_REASON_WRONG_STATE);
}

struct DroppedDatagram : Mistake {
    DroppedDatagram() : Mistake({.type = IBV_QPT_UD, .api = Api::extended}) { connect(near, far); }
};

TEST_F(DroppedDatagram, FloodIsFoldedIntoCounts) {
    constexpr uint64_t flood = 1000;
    const uint64_t before = counter_of(b, "rx_bad_qkey");
    const std::string sentence =
        "it drops a datagram with the Q_Key 0x7, since its own is 0x11223344";
    size_t lines = 0;

    near.peer.qkey = 7;
    for (uint64_t i = 0; i < flood; i++) {
        near.post({request(IBV_WR_SEND, 8)});
        near.sent->expect(0);
    }
    wait_until([&] { return counter_of(b, "rx_bad_qkey") == before + flood; }, "the drops");
    said.expect(far, sentence, WEFT_REASON_WRONG_QKEY);

    const std::string text = said.of(b);
    for (size_t at = 0; (at = text.find(sentence, at)) != std::string::npos; at++)
        lines++;
    EXPECT_LE(lines, 4U);
    EXPECT_NE(text.find("(reason 403, 1000 times"), std::string::npos) << text;
}

TEST_F(DroppedDatagram, ExtendedCqHasTheCode) {
    expect_completion(request(IBV_WR_SEND, mtu() + 1), IBV_WC_LOC_LEN_ERR,
                      WEFT_REASON_DATAGRAM_TOO_LONG);
}

}  // namespace
}  // namespace verbs
