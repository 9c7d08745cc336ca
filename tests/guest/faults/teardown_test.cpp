// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Queues that one thread destroys, resets or overflows while others keep them busy.
#include "support.h"

#include <utility>

namespace verbs {
namespace {

constexpr size_t bytes_each = 20 * KiB;

using Teardown = With<WithBystander, ibv_qp_type>;

// Posts whatever state the QP is in, and throws away completions.
void send_blindly(const End& from, const Request& request) {
    const int error = from.try_post({request});

    EXPECT_TRUE(!error || error == ENOMEM || error == EINVAL) << error;
    if (!from.sent->poll() && error)
        std::this_thread::sleep_for(200us);
}

Request message(const End& from, const End& to) {
    return between(from, to, IBV_WR_SEND, from.qp->qp_type == IBV_QPT_UD ? 200 : bytes_each);
}

TEST_P(Teardown, QpSrqAndCqGoWhileMessagesArrive) {
    for (int i = 0; i < repeats(4); i++) {
        constexpr uint32_t depth = 64;
        auto srq = new_srq(b, depth);
        End near(a, {.type = GetParam(), .memory = bytes_each});
        std::optional<End> far;

        // The CQ must hold the whole SRQ, since the receiver may fall that far behind.
        far.emplace(b, EndSpec{.type = GetParam(),
                               .receive_depth = depth,
                               .memory = bytes_each + grh_size,
                               .srq = srq.get()});
        connect(near, *far, patient);
        const Request send = message(near, *far);
        const Repeater sender([&] { send_blindly(near, send); });
        {
            std::atomic<int> received = 0;
            const Slice buffer = far->memory.all();
            const Repeater receiver([&] {
                post_receive(nullptr, srq.get(), 0, {buffer});
                if (const auto wc = far->received->poll()) {
                    EXPECT_EQ(wc->status, IBV_WC_SUCCESS);
                    received++;
                }
                std::this_thread::yield();
            });

            wait_until([&] { return received > 0; }, "a message");
            pause_randomly(3ms);
            EXPECT_EQ(ibv_destroy_srq(srq.get()), EBUSY);
            EXPECT_EQ(ibv_destroy_cq(far->received->get()), EBUSY);
            far->qp.reset();
            far->memory.all().scramble();
        }
        srq.reset();
        far.reset();
    }
}

TEST_P(Teardown, QpIsFailedAndResetWhileAnotherThreadPosts) {
    End near(a, {.type = GetParam(), .memory = bytes_each});
    End far(b, {.type = GetParam(), .memory = bytes_each});
    const Request send = message(near, far);
    const auto climb = [&](const End& end, const End& other, uint32_t psn) {
        for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
            check(end.try_modify(end.step_to(next, other, {.psn = psn, .timeout = 18})), "a step");
    };

    connect(near, far, patient);
    {
        const Repeater sender([&] { send_blindly(near, send); });

        for (int i = 0; i < repeats(10); i++) {
            pause_randomly(2ms);
            if (random_below(2))
                near.move_to(IBV_QPS_ERR);
            near.move_to(IBV_QPS_RESET);
            climb(near, far, random_below(1 << 24));
        }
    }
    a.expect_no_event();

    // It must be as good as new.
    near.move_to(IBV_QPS_RESET);
    far.move_to(IBV_QPS_RESET);
    wait_until(
        [&, last = uint64_t{0}]() mutable {
            settle();
            return std::exchange(last, counter(b, "rx_wrong_state")) == last;
        },
        "the old packets to arrive");
    climb(near, far, 0);
    climb(far, near, 0);
    transfer(near, far, {send});
}

INSTANTIATE_TEST_SUITE_P(, Teardown, every_type(), by_name);

using Overflow = WithBystander;

TEST_F(Overflow, FailsTheCqAndItsQpAndNothingElse) {
    End near(a, {.memory = bytes_each});
    End far(b,
            {.receive_depth = 64, .memory = bytes_each, .receive_cq = std::make_shared<Cq>(b, 4)});
    const Request send = message(near, far);

    connect(near, far, patient);
    transfer(near, far, {send});
    for (int i = 0; i < 64; i++)
        far.receive(i, send.remote);

    EXPECT_EQ(Pump(near, send).await_failure(), IBV_WC_REM_OP_ERR);
    EXPECT_EQ(far.state(), IBV_QPS_ERR);
    for (int i = 0; i < far.received->get()->cqe; i++)
        far.received->expect(i);
    EXPECT_THROW(far.received->poll(), std::runtime_error);
}

}  // namespace
}  // namespace verbs
