// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Completion queues: polling, resizing, overflow and clean-up.
#include "support/fixtures.h"

#include <array>
#include <atomic>
#include <future>

namespace verbs {
namespace {

// Empty messages from `sender` put completions, numbered from 0, into the CQ under test.
struct Feed {
    Feed(const Host& a, const Host& b, const std::shared_ptr<Cq>& cq, uint32_t depth = 16)
        : sender(a, {.send_depth = depth}),
          receiver(b, {.receive_depth = depth, .receive_cq = cq}) {
        connect(sender, receiver);
    }

    // Returns once the completions are in the CQ.
    void add(size_t count) {
        Requests sends(count, Request{.flags = 0});

        for (size_t i = 0; i < count; i++)
            receiver.receive(next_id++);
        sender.post(sends);
        // A READ is answered only after the messages before it have been completed.
        sender.post({{.opcode = IBV_WR_RDMA_READ}});
        sender.sent->expect(0);
    }

    End sender;
    End receiver;
    uint64_t next_id = 0;
};

void expect_exactly(const Cq& cq, uint64_t first, uint64_t end) {
    for (uint64_t id = first; id < end; id++)
        cq.expect(id);
    cq.expect_empty();
}

struct Completions : With<TwoHosts, Api> {
    const std::shared_ptr<Cq> cq = std::make_shared<Cq>(b, 15, GetParam());
    Feed feed{a, b, cq, 128};
};

TEST_P(Completions, KeepTheirOrderAcrossWraps) {
    while (feed.next_id < uint64_t{4} * cq->get()->cqe) {
        feed.add(7);
        expect_exactly(*cq, feed.next_id - 7, feed.next_id);
    }
}

TEST_P(Completions, HoldsAsManyAsItSays) {
    ASSERT_GE(cq->get()->cqe, 15);
    for (int i = 0; i < cq->get()->cqe; i++)
        feed.add(1);
    expect_exactly(*cq, 0, feed.next_id);
    b.expect_no_event();
}

TEST_P(Completions, PollCqReturnsNoMoreThanAsked) {
    std::array<ibv_wc, 8> wcs{};

    feed.add(5);
    EXPECT_EQ(ibv_poll_cq(cq->get(), 0, wcs.data()), 0);
    EXPECT_EQ(ibv_poll_cq(cq->get(), 3, wcs.data()), 3);
    EXPECT_EQ(wcs[2].wr_id, 2U);
    EXPECT_EQ(wcs[3].wr_id, 0U);
    EXPECT_EQ(ibv_poll_cq(cq->get(), 8, wcs.data()), 2);
    EXPECT_EQ(wcs[1].wr_id, 4U);
}

TEST_P(Completions, GrowingKeepsEntriesThatWrapAround) {
    feed.add(12);
    expect_exactly(*cq, 0, 12);
    feed.add(10);

    ASSERT_EQ(ibv_resize_cq(cq->get(), 100), 0);
    EXPECT_GE(cq->get()->cqe, 100);
    for (int i = 0; i < 9; i++)
        feed.add(10);
    expect_exactly(*cq, 12, feed.next_id);
}

TEST_P(Completions, ShrinkingStopsAtTheEntriesHeld) {
    ASSERT_EQ(ibv_resize_cq(cq->get(), 500), 0);
    feed.add(10);
    // The manual lets a CQ stay larger than asked, but never lose an entry.
    const int error = ibv_resize_cq(cq->get(), 2);
    EXPECT_TRUE(error == EINVAL || error == 0) << error;
    EXPECT_GE(cq->get()->cqe, 10);

    ASSERT_EQ(ibv_resize_cq(cq->get(), 12), 0);
    feed.add(2);
    expect_exactly(*cq, 0, 12);
}

TEST_P(Completions, ResizingUnderTrafficLosesNothing) {
    for (int round = 0; round < 16; round++) {
        for (int i = 0; i < 10; i++)
            feed.receiver.receive(i);
        auto resizing =
            std::async(std::launch::async, ibv_resize_cq, cq->get(), round % 2 ? 15 : 200);
        for (int i = 0; i < 10; i++) {
            feed.sender.post({{}});
            feed.sender.sent->expect(0);
        }
        expect_exactly(*cq, 0, 10);
        ASSERT_EQ(resizing.get(), 0);
    }
}

TEST_P(Completions, OverflowRaisesAnEvent) {
    // A ring may hold a little more than it promises.
    const uint32_t count = 2 * cq->get()->cqe + 2;
    Feed flood(a, b, cq, count);

    for (uint32_t id = 0; id < count; id++)
        flood.receiver.receive(id);
    flood.sender.post(Requests(count));
    b.expect_event(IBV_EVENT_CQ_ERR, cq->get());
}

struct SharedCq : Completions {
    SharedCq() {
        other.next_id = 100;
        for (int i = 0; i < 4; i++) {
            feed.add(1);
            other.add(2);
        }
    }

    Feed other{a, b, cq};
};

TEST_P(SharedCq, DestroyingAQpRemovesItsCompletions) {
    other.receiver.qp.reset();
    feed.add(3);
    expect_exactly(*cq, 0, 7);
}

TEST_P(SharedCq, ResettingAQpRemovesItsCompletions) {
    other.receiver.move_to(IBV_QPS_RESET);
    feed.add(3);
    expect_exactly(*cq, 0, 7);
}

INSTANTIATE_TEST_SUITE_P(, Completions, both_apis(), by_name);
INSTANTIATE_TEST_SUITE_P(, SharedCq, both_apis(), by_name);

using ExtendedCq = TwoHosts;

TEST_F(ExtendedCq, YieldsNoPhantomCompletion) {
    const auto cq = std::make_shared<Cq>(b, 4, Api::extended);
    ibv_cq_ex* extended = cq->extended();
    ibv_poll_cq_attr attr{};
    Feed feed(a, b, cq);

    for (int id = 0; id < 3 * (cq->get()->cqe + 1); id++) {
        feed.add(1);
        ASSERT_EQ(ibv_start_poll(extended, &attr), 0);
        EXPECT_EQ(extended->wr_id, static_cast<uint64_t>(id));
        EXPECT_EQ(ibv_next_poll(extended), ENOENT);
        ibv_end_poll(extended);
        cq->expect_empty();
    }
}

TEST_F(ExtendedCq, FourThreadsSeeEachCompletionOnce) {
    constexpr size_t total = 2000;
    const auto cq = std::make_shared<Cq>(b, total, Api::extended);
    std::vector<std::atomic<int>> seen(total);
    std::atomic<size_t> drained = 0;
    Feed feed(a, b, cq, total);

    const auto drain_some = [&] {
        ibv_cq_ex* extended = cq->extended();
        ibv_poll_cq_attr attr{};

        while (ibv_start_poll(extended, &attr) == 0) {
            int batch = 0;
            do {
                seen[extended->wr_id % total]++;
                drained++;
            } while (++batch < 3 && ibv_next_poll(extended) == 0);
            ibv_end_poll(extended);
        }
        return drained >= total;
    };

    // The threads start on a backlog, and then race with new entries.
    while (feed.next_id < total / 2)
        feed.add(100);
    std::array<std::future<void>, 4> threads;
    for (auto& thread : threads)
        thread = std::async(std::launch::async, wait_until, drain_some, "every completion");
    while (feed.next_id < total)
        feed.add(100);
    for (auto& thread : threads)
        thread.get();

    for (size_t id = 0; id < total; id++)
        ASSERT_EQ(seen[id], 1) << "completion " << id;
    cq->expect_empty();
}

}  // namespace
}  // namespace verbs
