// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Completion queues: both ways to poll, failure, discards, resizing, and several threads at once.
#include <algorithm>
#include <numeric>
#include <thread>

#include "fixture.h"

namespace weft::test {
namespace {

class Polling : public Provider {
protected:
    void SetUp() override {
        Provider::SetUp();
        extended = extended_cq(8);
        qp = ready_qp();
    }

    FakeKernel::Cq& ring() { return kernel.cqs.at(cq->handle); }

    ptrdiff_t turns_lent() const {
        return std::ranges::count(kernel.doorbells,
                                  FakeKernel::Doorbell{WEFT_DOORBELL_PROGRESS, 0});
    }

    void add(ibv_qp* source, const Ids& ids) {
        for (const uint64_t id : ids)
            kernel.complete(source, {.wr_id = id});
    }

    static constexpr weft_cqe kFull = {
        .wr_id = 1,
        .byte_len = 2,
        .immediate = 3,
        .src_qp = 4,
        .flags = WEFT_CQE_GRH | WEFT_CQE_IMMEDIATE | WEFT_CQE_IPV4 | WEFT_CQE_VLAN,
        .status = IBV_WC_LOC_LEN_ERR,
        .opcode = IBV_WC_RECV,
        .slid = 5,
        .pkey_index = 6,
        .sl = 7,
        .dlid_path_bits = 8,
    };

    ibv_cq_ex* extended = nullptr;
    ibv_qp* qp = nullptr;
    ibv_poll_cq_attr attributes{};
    ibv_wc wc{};
};

TEST_F(Polling, PlainGivesEveryField) {
    kernel.complete(qp, kFull);

    ASSERT_EQ(ibv_poll_cq(cq, 1, &wc), 1);
    EXPECT_EQ((Ids{wc.wr_id, wc.byte_len, wc.imm_data, wc.src_qp, wc.slid, wc.pkey_index, wc.sl,
                   wc.dlid_path_bits, wc.qp_num, wc.vendor_err}),
              (Ids{1, 2, 3, 4, 5, 6, 2, 8, qp->qp_num, 0}));
    EXPECT_EQ(wc.status, IBV_WC_LOC_LEN_ERR);
    EXPECT_EQ(wc.opcode, IBV_WC_RECV);
    EXPECT_EQ(wc.wc_flags, unsigned{IBV_WC_GRH | IBV_WC_WITH_IMM});
}

TEST_F(Polling, DatagramsGiveTheirIpVersionAsServiceLevel) {
    kernel.complete(qp, {.flags = WEFT_CQE_GRH});
    kernel.complete(qp, {.flags = WEFT_CQE_GRH | WEFT_CQE_IPV4});
    kernel.complete(qp, {.sl = 7});

    for (const int expected : {1, 2, 7}) {
        ASSERT_EQ(ibv_poll_cq(cq, 1, &wc), 1);
        EXPECT_EQ(wc.sl, expected);
    }
}

TEST_F(Polling, ExtendedGivesEveryFieldThoughTheSlotIsReused) {
    kernel.complete(qp, kFull);

    ASSERT_EQ(ibv_start_poll(extended, &attributes), 0);
    add(qp, Ids(8));
    EXPECT_EQ((Ids{extended->wr_id, ibv_wc_read_byte_len(extended), ibv_wc_read_imm_data(extended),
                   ibv_wc_read_src_qp(extended), ibv_wc_read_slid(extended),
                   ibv_wc_read_sl(extended), ibv_wc_read_dlid_path_bits(extended),
                   ibv_wc_read_qp_num(extended), ibv_wc_read_vendor_err(extended)}),
              (Ids{1, 2, 3, 4, 5, 2, 8, qp->qp_num, 0}));
    EXPECT_EQ(extended->status, IBV_WC_LOC_LEN_ERR);
    EXPECT_EQ(ibv_wc_read_opcode(extended), IBV_WC_RECV);
    EXPECT_EQ(ibv_wc_read_wc_flags(extended), unsigned{IBV_WC_GRH | IBV_WC_WITH_IMM});
    ibv_end_poll(extended);
    EXPECT_EQ(ring().control->failed, 0U);
}

TEST_F(Polling, ExtendedSeesEachEntryOnceAcrossWraps) {
    for (const uint32_t flags : {0U, uint32_t{IBV_CREATE_CQ_ATTR_SINGLE_THREADED}}) {
        extended = extended_cq(4, flags);
        qp = ready_qp();

        for (uint64_t id = 0; id < 20; id++) {
            add(qp, {id});
            ASSERT_EQ(ibv_start_poll(extended, &attributes), 0);
            EXPECT_EQ(extended->wr_id, id);
            EXPECT_EQ(ibv_next_poll(extended), ENOENT);
            ibv_end_poll(extended);
            ASSERT_EQ(ibv_start_poll(extended, &attributes), ENOENT);
        }
    }
}

TEST_F(Polling, EmptyPollLendsItsCpuOnceEachTimeTheKernelIsBusy) {
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), 0);
    EXPECT_EQ(turns_lent(), 0);

    ring().control->busy = 1;
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), 0);
    EXPECT_EQ(ring().control->busy, 0U);
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), 0);
    EXPECT_EQ(turns_lent(), 1);

    ring().control->busy = 1;
    EXPECT_EQ(ibv_start_poll(extended, &attributes), ENOENT);
    EXPECT_EQ(ring().control->busy, 0U);
    EXPECT_EQ(ibv_start_poll(extended, &attributes), ENOENT);
    EXPECT_EQ(turns_lent(), 2);
}

TEST_F(Polling, PollThatFindsAnEntryOrAFailureLendsNothing) {
    ring().control->busy = 1;
    add(qp, {1, 2});

    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), 1);
    ASSERT_EQ(ibv_start_poll(extended, &attributes), 0);
    EXPECT_EQ(ibv_next_poll(extended), ENOENT);
    ibv_end_poll(extended);

    ring().control->failed = 1;
    EXPECT_LT(ibv_poll_cq(cq, 1, &wc), 0);
    EXPECT_NE(ibv_start_poll(extended, &attributes), 0);
    EXPECT_EQ(ring().control->busy, 1U);
    EXPECT_EQ(turns_lent(), 0);
}

TEST_F(Polling, RefusedLoanIsStillAnEmptyPoll) {
    kernel.doorbell_error = ENOTTY;

    ring().control->busy = 1;
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), 0);
    ring().control->busy = 1;
    EXPECT_EQ(ibv_start_poll(extended, &attributes), ENOENT);
    EXPECT_EQ(turns_lent(), 2);
}

TEST_F(Polling, ArmingAddsToWhatIsArmed) {
    EXPECT_EQ(ibv_req_notify_cq(cq, 0), 0);
    EXPECT_EQ(ring().control->arm, WEFT_CQ_ARM_NEXT);
    EXPECT_EQ(ibv_req_notify_cq(cq, 1), 0);
    EXPECT_EQ(ring().control->arm, uint32_t{WEFT_CQ_ARM_NEXT | WEFT_CQ_ARM_SOLICITED});
}

TEST_F(Polling, FailedQueueGivesItsEntriesAndThenAnError) {
    std::array<ibv_wc, 16> all{};
    add(qp, Ids(9));

    EXPECT_EQ(ibv_poll_cq(cq, 3, all.data()), 3);
    EXPECT_EQ(ibv_poll_cq(cq, all.size(), all.data()), 5);
    EXPECT_EQ(ibv_poll_cq(cq, all.size(), all.data()), -EIO);
    EXPECT_EQ(ibv_start_poll(extended, &attributes), EIO);
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), -EIO);
}

TEST_F(Polling, DestroyedQpTakesOnlyItsOwnEntriesAlong) {
    ibv_qp_init_attr_ex two_queues = qp_attributes();
    ibv_cq* receives = keep(ibv_create_cq(context, 1, nullptr, nullptr, 0), ibv_destroy_cq);
    two_queues.recv_cq = receives;
    ibv_qp* doomed = loose_qp(two_queues);

    add(doomed, {1, 2});
    add(qp, {3});
    add(doomed, {4});
    add(qp, {5});
    add(doomed, {6});
    kernel.complete(doomed, {.opcode = IBV_WC_RECV});
    ASSERT_EQ(ibv_destroy_qp(doomed), 0);

    EXPECT_EQ(ring().control->head, 2U);
    EXPECT_EQ(drain(cq), (Ids{3, 5}));
    EXPECT_EQ(ring().control->head, 6U);
    EXPECT_EQ(drain(receives), Ids());
}

TEST_F(Polling, ResizeKeepsUnpolledEntriesInOrder) {
    add(qp, Ids(6));
    drain(cq);
    add(qp, {1, 2, 3, 4, 5, 6, 7, 8});

    ASSERT_EQ(ibv_resize_cq(cq, 20), 0);
    EXPECT_EQ(cq->cqe, 32);
    add(qp, {9});
    ASSERT_EQ(ibv_resize_cq(cq, 16), 0);
    add(qp, {10});
    EXPECT_EQ(drain(cq), (Ids{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}));
}

TEST_F(Polling, DepthLeavesOutWhatStrictModeWithholds) {
    kernel.cqs.at(cq->handle).control->withheld = 12;

    ASSERT_EQ(ibv_resize_cq(cq, 20), 0);
    EXPECT_EQ(cq->cqe, 20);
    add(qp, {1, 2, 3});
    EXPECT_EQ(drain(cq), (Ids{1, 2, 3}));
}

TEST_F(Polling, RefusedResizeChangesNothing) {
    add(qp, {1});
    kernel.command_errors[IB_USER_VERBS_CMD_RESIZE_CQ] = EINVAL;

    EXPECT_EQ(ibv_resize_cq(cq, 100), EINVAL);
    EXPECT_EQ(cq->cqe, 8);
    add(qp, {2});
    EXPECT_EQ(drain(cq), (Ids{1, 2}));
}

TEST_F(Polling, ResizeThatCannotBeMappedFailsTheQueue) {
    add(qp, {1});
    kernel.mmap_error = ENOMEM;

    EXPECT_EQ(ibv_resize_cq(cq, 100), ENOMEM);
    EXPECT_EQ(drain(cq), Ids{1});
    EXPECT_EQ(ibv_poll_cq(cq, 1, &wc), -EIO);
}

// The CQ is no larger than the send queue, so it overflows if a slot is ever freed too early.
TEST_F(Polling, ThreadsPostAndPollEachRequestOnce) {
    constexpr uint32_t kThreads = 4;
    constexpr uint32_t kRequests = 20000;
    extended = extended_cq(kLimits.max_send_wr);
    qp = ready_qp();
    const FakeKernel::Ring sends = rings(qp).send;
    std::atomic<bool> done = false;
    Ids seen;  // guarded by the CQ's lock

    std::vector<std::jthread> threads;
    for (uint32_t first = 0; first < kThreads; first++) {
        threads.emplace_back([&, first] {
            for (uint32_t id = first; id < kRequests; id += kThreads) {
                while (send(qp, id) == ENOMEM && !done)
                    std::this_thread::yield();
            }
        });
        threads.emplace_back([&] {
            for (; !done; std::this_thread::yield()) {
                int error = ibv_start_poll(extended, &attributes);
                if (!error) {
                    for (; !error; error = ibv_next_poll(extended))
                        seen.push_back(extended->wr_id);
                    if (seen.size() >= kRequests)
                        done = true;
                    ibv_end_poll(extended);
                }
                if (error != ENOENT)
                    done = true;
            }
        });
    }
    for (uint32_t index = 0; !done; std::this_thread::yield()) {
        for (; index != sends.tail(); index++)
            kernel.complete(qp,
                            {.wr_id = sends.at<weft_send_wqe>(index).wr_id, .wqe_index = index});
    }
    threads.clear();

    Ids expected(kRequests);
    std::iota(expected.begin(), expected.end(), 0);
    std::sort(seen.begin(), seen.end());
    EXPECT_EQ(seen, expected);
}

TEST_F(Polling, NoEntryIsPolledOnceItsQpIsGone) {
    std::atomic<uint64_t> destroyed = 0;
    const std::jthread poller([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            const uint64_t before = destroyed;
            if (ibv_poll_cq(cq, 1, &wc) == 1) {
                EXPECT_GT(wc.wr_id, before);
            }
        }
    });

    for (uint64_t round = 1; round <= 2000; round++) {
        ibv_qp* doomed = loose_qp(qp_attributes());
        add(doomed, Ids(8, round));
        ASSERT_EQ(ibv_destroy_qp(doomed), 0);
        destroyed = round;
    }
    EXPECT_EQ(ring().control->failed, 0U);
}

}  // namespace
}  // namespace weft::test
