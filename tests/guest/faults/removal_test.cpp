// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A program that has host A's device open and busy when a script takes the device away.
#include "support.h"

#include <cstdlib>

namespace verbs {
namespace {

struct Removal : TwoHosts {
    // Without this, libibverbs fails each destroy verb once the device is gone.
    static void SetUpTestSuite() {
        ASSERT_NE(std::getenv("RDMAV_ALLOW_DISASSOC_DESTROY"), nullptr);
    }

    static void pump_until_an_error(const End& from, const Request& request) {
        Pump pump(from, request);

        try {
            while (!pump.turn()) {
            }
        } catch (const std::runtime_error&) {
            // A post or a poll failed, which tells the program just as well.
        }
    }

    void make_objects_until_an_error() const {
        try {
            for (;;)
                const End end(a);
        } catch (const std::system_error& error) {
            EXPECT_EQ(error.code().value(), EIO) << error.what();
        }
    }

    void expect_fatal_event() const {
        ibv_async_event event{};

        // The port may go down first.
        do {
            ASSERT_EQ(ibv_get_async_event(a.context.get(), &event), 0);
            ibv_ack_async_event(&event);
        } while (event.event_type != IBV_EVENT_DEVICE_FATAL);
    }

    static void sleep_until_an_error(ibv_comp_channel* channel) {
        ibv_cq* cq = nullptr;
        void* context = nullptr;

        EXPECT_NE(ibv_get_cq_event(channel, &cq, &context), 0);
    }
};

TEST_F(Removal, EveryThreadIsToldAndEveryVerbFails) {
    const auto channel = own(ibv_create_comp_channel(a.context.get()), "ibv_create_comp_channel");
    const Cq quiet(a, 1, Api::classic, channel.get());
    End near(a, {.memory = 64 * KiB});
    End far(b, {.memory = 64 * KiB});
    const Request write = between(near, far, IBV_WR_RDMA_WRITE, 32 * KiB);
    const Request read = between(far, near, IBV_WR_RDMA_READ, 32 * KiB, 32 * KiB);

    connect(near, far, {.timeout = 15});
    transfer(near, far, {write});
    transfer(far, near, {read});
    check(ibv_req_notify_cq(quiet.get(), 0), "ibv_req_notify_cq");
    {
        const std::jthread writer([&] { pump_until_an_error(near, write); });
        const std::jthread reader([&] { pump_until_an_error(far, read); });
        const std::jthread maker([&] { make_objects_until_an_error(); });
        const std::jthread sleeper([&] { sleep_until_an_error(channel.get()); });

        std::cout << "moving" << std::endl;
        expect_fatal_event();
    }

    ibv_port_attr port{};
    ibv_wc wc{};
    EXPECT_EQ(error_of(ibv_alloc_pd(a.context.get())), EIO);
    EXPECT_EQ(error_of(ibv_create_cq(a.context.get(), 1, nullptr, nullptr, 0)), EIO);
    EXPECT_EQ(ibv_query_port(a.context.get(), port_number, &port), EIO);
    EXPECT_EQ(near.try_modify({{.qp_state = IBV_QPS_RESET}, IBV_QP_STATE}), EIO);
    EXPECT_LT(ibv_poll_cq(quiet.get(), 1, &wc), 0);
    EXPECT_EQ(near.try_receive(1), EIO);
}

}  // namespace
}  // namespace verbs
