// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A peer that stops answering under traffic.
#include "support.h"

#include <list>

namespace verbs {
namespace {

// The specification lets each timeout take from one to four times its nominal length.
struct DeadPeer : TwoHosts {
    static void expect_in_time(Clock::duration taken, const Path& path) {
        const std::chrono::nanoseconds asked((4096LL << path.timeout) * (path.retries + 1));

        EXPECT_GE(taken / 1.0ms, asked / 1.0ms);
        EXPECT_LE(taken / 1.0ms, asked / 1.0ms * 4 * number_setting("SLOWDOWN", 1));
    }

    const EndSpec spec{.memory = 64 * KiB};
};

TEST_F(DeadPeer, IsReportedInTheTimeThatTheQpAskedFor) {
    for (const Path& path : {Path{.timeout = 17, .retries = 0}, {.timeout = 14, .retries = 7}}) {
        End near(a, spec);
        End far(b, spec);
        const Request write = between(near, far, IBV_WR_RDMA_WRITE, 64 * KiB);

        connect(near, far, path);
        transfer(near, far, {write});
        far.qp.reset();

        const auto start = Clock::now();
        EXPECT_EQ(Pump(near, write).await_failure(), IBV_WC_RETRY_EXC_ERR);
        expect_in_time(Clock::now() - start, path);
    }
}

// QPs to one host take turns, and 200 READs of 64 packets need a dozen. They must not also time
// out in turn.
struct DeadCrowd : DeadPeer {
    void start(const Path& path) {
        const End far(b, spec);

        for (int i = 0; i < 200; i++)
            crowd.emplace_back(a, EndSpec{.memory = page_size}).bring_up(far, path);
        started = Clock::now();
        for (const End& end : crowd)
            end.post(
                {{.opcode = IBV_WR_RDMA_READ, .local = {sink.all()}, .remote = {far.at(0, 0)}}});
    }

    const Region sink{a.pd, {.size = 64 * KiB}};
    std::list<End> crowd;
    Clock::time_point started;
};

TEST_F(DeadCrowd, AllFindOutTogether) {
    const Path path{.timeout = 17, .retries = 1};

    start(path);
    for (const End& end : crowd)
        end.sent->expect(0, IBV_WC_RETRY_EXC_ERR);
    expect_in_time(Clock::now() - started, path);
}

TEST_F(DeadCrowd, ThatNeverGivesUpHoldsUpNobody) {
    start({.timeout = 0});
    const Bystander bystander;
}

}  // namespace
}  // namespace verbs
