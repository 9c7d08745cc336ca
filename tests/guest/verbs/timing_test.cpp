// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Completion timestamps, the device's clock, and moderation of events.
#include "support/fixtures.h"

#include <chrono>

namespace verbs {
namespace {

using namespace std::chrono_literals;

uint64_t clock_of(const Host& host) {
    ibv_values_ex values{IBV_VALUES_MASK_RAW_CLOCK, {}};

    check(ibv_query_rt_values_ex(host.context.get(), &values), "ibv_query_rt_values_ex");
    return values.raw_clock.tv_sec * uint64_t{1'000'000'000} + values.raw_clock.tv_nsec;
}

ibv_cq_init_attr_ex stamped(ibv_comp_channel* channel) {
    ibv_cq_init_attr_ex attr{};
    attr.channel = channel;
    attr.wc_flags =
        IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK;
    return attr;
}

struct Timing : TwoHosts {
    Timing() { connect(near, far); }

    // Returns once host B has the completion.
    void send() const {
        far.receive(0);
        near.post({{}});
        near.sent->expect(0);
    }

    void arm(uint16_t count, uint16_t period_us) const {
        ibv_modify_cq_attr attr{IBV_CQ_ATTR_MODERATE, {count, period_us}};

        check(ibv_modify_cq(cq->get(), &attr), "ibv_modify_cq");
        check(ibv_req_notify_cq(cq->get(), 0), "ibv_req_notify_cq");
    }

    void take_event() const {
        ibv_cq* source = nullptr;
        void* context = nullptr;

        wait_until([this] { return is_readable(channel->fd); }, "a completion event");
        ASSERT_EQ(ibv_get_cq_event(channel.get(), &source, &context), 0);
        ibv_ack_cq_events(source, 1);
    }

    const Owned<ibv_comp_channel> channel =
        own(ibv_create_comp_channel(b.context.get()), "ibv_create_comp_channel");
    const std::shared_ptr<Cq> cq = std::make_shared<Cq>(b, 16, stamped(channel.get()));
    End near{a};
    End far{b, {.receive_cq = cq}};
};

TEST_F(Timing, TimestampIsWhenTheCompletionCame) {
    // In strict mode, the receive can complete after the send.
    check(ibv_req_notify_cq(cq->get(), 0), "ibv_req_notify_cq");
    const uint64_t before = clock_of(b);
    send();
    take_event();
    const uint64_t after = clock_of(b);
    ibv_poll_cq_attr options{};

    settle();
    ASSERT_EQ(ibv_start_poll(cq->extended(), &options), 0);
    const uint64_t stamp = ibv_wc_read_completion_ts(cq->extended());
    const std::chrono::nanoseconds wall(ibv_wc_read_completion_wallclock_ns(cq->extended()));
    ibv_end_poll(cq->extended());

    EXPECT_TRUE(before < stamp && stamp < after);
    EXPECT_EQ(wall.count(), static_cast<int64_t>(stamp));
    EXPECT_LT(wall, std::chrono::system_clock::now().time_since_epoch());
    EXPECT_EQ(b.abilities().hca_core_clock, 1'000'000U);
}

TEST_F(Timing, ModerationHoldsALoneEventForItsPeriod) {
    const auto start = std::chrono::steady_clock::now();

    arm(3, 60'000);
    send();
    take_event();
    EXPECT_GE(std::chrono::steady_clock::now() - start, 60ms);
}

// A receiver raises its event before its ACK, so no time need pass.
TEST_F(Timing, ModerationEndsAtItsCount) {
    arm(3, 60'000);
    for (int i = 0; i < 3; i++)
        send();
    EXPECT_TRUE(is_readable(channel->fd));
    take_event();

    arm(3, 0);
    send();
    EXPECT_TRUE(is_readable(channel->fd));
    take_event();

    // The CQ goes with its timer running.
    arm(3, 60'000);
    send();
}

}  // namespace
}  // namespace verbs
