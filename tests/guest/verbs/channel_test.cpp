// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Completion channels and arming.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct Channel : With<TwoHosts, ibv_qp_type> {
    Channel() { connect(near, far); }

    void arm(bool solicited_only = false) const {
        check(ibv_req_notify_cq(cq->get(), solicited_only), "ibv_req_notify_cq");
    }

    void send(unsigned flags = 0, ibv_wr_opcode opcode = IBV_WR_SEND) const {
        transfer(near, far, {between(near, far, opcode, 100).with_flags(flags)});
    }

    void expect_event(const Cq& expected) const {
        ibv_cq* source = nullptr;
        void* context = nullptr;

        wait_until([this] { return is_readable(channel->fd); }, "a completion event");
        ASSERT_EQ(ibv_get_cq_event(channel.get(), &source, &context), 0);
        ibv_ack_cq_events(source, 1);
        EXPECT_EQ(source, expected.get());
        EXPECT_EQ(context, &expected);
    }

    void expect_silence() const {
        settle();
        EXPECT_FALSE(is_readable(channel->fd));
    }

    const Owned<ibv_comp_channel> channel =
        own(ibv_create_comp_channel(b.context.get()), "ibv_create_comp_channel");
    const std::shared_ptr<Cq> cq = std::make_shared<Cq>(b, 16, Api::classic, channel.get());
    const std::shared_ptr<Cq> send_cq = std::make_shared<Cq>(b, 16, Api::extended, channel.get());
    End near{a, {.type = GetParam()}};
    End far{b, {.type = GetParam(), .send_cq = send_cq, .receive_cq = cq}};
};

TEST_P(Channel, OneEventForEachArming) {
    send();
    expect_silence();
    arm();
    arm();
    send();
    send();
    expect_event(*cq);
    expect_silence();
}

// Nothing polls while the program sleeps, so the device must make progress by itself.
TEST_P(Channel, CompletionIsThereWhenTheEventArrives) {
    for (uint64_t id = 0; id < 50; id++) {
        far.receive(id);
        arm();
        near.post({{.id = id}});
        expect_event(*cq);
        const auto wc = cq->poll();
        ASSERT_TRUE(wc && wc->wr_id == id);
        near.sent->expect(id);
    }
}

TEST_P(Channel, SolicitedOnlyArmingWaitsForTheFlag) {
    for (const ibv_wr_opcode opcode : data_opcodes(GetParam())) {
        if (!Request{.opcode = opcode}.consumes_receive())
            continue;
        arm(true);
        send(0, opcode);
        expect_silence();
        send(IBV_SEND_SOLICITED, opcode);
        expect_event(*cq);
    }
}

TEST_P(Channel, ErrorCountsAsSolicited) {
    far.receive(1);
    arm(true);
    far.move_to(IBV_QPS_ERR);
    expect_event(*cq);
    cq->expect(1, IBV_WC_WR_FLUSH_ERR);
}

TEST_P(Channel, ArmingForAllOutranksSolicitedOnly) {
    for (const bool solicited_first : {true, false}) {
        arm(solicited_first);
        arm(!solicited_first);
        send();
        expect_event(*cq);
    }
}

TEST_P(Channel, EventNamesItsCq) {
    arm();
    ASSERT_EQ(ibv_req_notify_cq(send_cq->get(), 0), 0);
    transfer(far, near, {between(far, near, IBV_WR_SEND, 100)});
    expect_event(*send_cq);
    expect_silence();
}

TEST_P(Channel, ArmingSurvivesAResize) {
    arm();
    ASSERT_EQ(ibv_resize_cq(cq->get(), 300), 0);
    send();
    expect_event(*cq);
}

INSTANTIATE_TEST_SUITE_P(, Channel, every_type(), by_name);

}  // namespace
}  // namespace verbs
