// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// What posting puts in the rings, when it rings the doorbell, and when slots come free.
#include <sys/wait.h>

#include "fixture.h"

namespace weft::test {
namespace {

using Doorbells = std::vector<FakeKernel::Doorbell>;

class Posting : public Provider {
protected:
    void SetUp() override {
        Provider::SetUp();
        qp = ready_qp();
        builder = ibv_qp_to_qp_ex(qp);
    }

    const weft_send_wqe& sent(uint32_t index) { return rings(qp).send.at<weft_send_wqe>(index); }

    // Posts one request through each API, over slots full of rubbish.
    void expect_both_write(const weft_send_wqe& expected, ibv_send_wr request,
                           const std::function<void()>& build, const Bytes& payload = {}) {
        const FakeKernel::Ring& ring = rings(qp).send;
        const uint32_t first = ring.tail();
        std::memset(ring.slots, 0xa5, size_t{ring.entries} * ring.stride);

        ASSERT_EQ(post(qp, request), 0);
        ibv_wr_start(builder);
        builder->wr_id = request.wr_id;
        builder->wr_flags = request.send_flags;
        build();
        ASSERT_EQ(ibv_wr_complete(builder), 0);

        ASSERT_EQ(ring.tail(), first + 2);
        for (const uint32_t index : {first, first + 1}) {
            const auto* data = reinterpret_cast<const std::byte*>(&sent(index) + 1);
            EXPECT_EQ(to_bytes(sent(index)), to_bytes(expected)) << "slot " << index;
            EXPECT_EQ(Bytes(data, data + payload.size()), payload) << "slot " << index;
        }
        kernel.complete(qp, {.wqe_index = first + 1});
        drain(cq);
    }

    // Builds a good request, then more. Returns the batch's errno, and checks that none is posted.
    int failed_batch(const std::function<void()>& build) {
        const uint32_t tail = rings(qp).send.tail();

        ibv_wr_start(builder);
        ibv_wr_send(builder);
        build();
        const int error = ibv_wr_complete(builder);
        EXPECT_EQ(rings(qp).send.tail(), tail);
        return error;
    }

    ibv_qp* qp = nullptr;
    ibv_qp_ex* builder = nullptr;
    std::array<ibv_sge, 3> sges = {{{0x1000, 10, 1}, {0x2000, 20, 2}, {0x3000, 30, 3}}};
};

TEST_F(Posting, Sends) {
    constexpr unsigned kFlags = IBV_SEND_SIGNALED | IBV_SEND_FENCE | IBV_SEND_SOLICITED;

    expect_both_write(
        {.wr_id = 7, .opcode = IBV_WR_SEND, .flags = kFlags, .num_sge = 2},
        {.wr_id = 7,
         .sg_list = sges.data(),
         .num_sge = 2,
         .opcode = IBV_WR_SEND,
         .send_flags = kFlags,
         .imm_data = 9},
        [&] {
            ibv_wr_send(builder);
            ibv_wr_set_sge_list(builder, 2, sges.data());
        },
        to_bytes(std::array{sges[0], sges[1]}));
    expect_both_write({.opcode = IBV_WR_SEND_WITH_IMM, .immediate = 9},
                      {.opcode = IBV_WR_SEND_WITH_IMM, .imm_data = 9},
                      [&] { ibv_wr_send_imm(builder, 9); });
    expect_both_write({.opcode = IBV_WR_SEND_WITH_INV, .invalidate_key = 9},
                      {.opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = 9},
                      [&] { ibv_wr_send_inv(builder, 9); });
}

TEST_F(Posting, WritesAndAtomics) {
    expect_both_write({.opcode = IBV_WR_RDMA_WRITE, .rdma = {.remote_addr = 1, .rkey = 2}},
                      {.opcode = IBV_WR_RDMA_WRITE, .wr = {.rdma = {1, 2}}},
                      [&] { ibv_wr_rdma_write(builder, 2, 1); });
    expect_both_write({.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .immediate = 9, .rdma = {1, 2}},
                      {.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = 9, .wr = {.rdma = {1, 2}}},
                      [&] { ibv_wr_rdma_write_imm(builder, 2, 1, 9); });
    expect_both_write({.opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .rdma = {1, 2, 0, 3, 4}},
                      {.opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .wr = {.atomic = {1, 3, 4, 2}}},
                      [&] { ibv_wr_atomic_cmp_swp(builder, 2, 1, 3, 4); });
    expect_both_write({.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .rdma = {1, 2, 0, 3, 0}},
                      {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .wr = {.atomic = {1, 3, 4, 2}}},
                      [&] { ibv_wr_atomic_fetch_add(builder, 2, 1, 3); });
}

TEST_F(Posting, ReadIgnoresTheInlineFlag) {
    expect_both_write(
        {.opcode = IBV_WR_RDMA_READ, .num_sge = 1, .rdma = {1, 2}},
        {.sg_list = sges.data(),
         .num_sge = 1,
         .opcode = IBV_WR_RDMA_READ,
         .send_flags = IBV_SEND_INLINE,
         .wr = {.rdma = {1, 2}}},
        [&] {
            ibv_wr_rdma_read(builder, 2, 1);
            ibv_wr_set_sge(builder, 1, 0x1000, 10);
        },
        to_bytes(sges[0]));
}

TEST_F(Posting, InlineDataIsGatheredUpToTheLimit) {
    std::array<char, 16> text = {"fifteen letters"};
    const auto start = reinterpret_cast<uintptr_t>(text.data());
    std::array<ibv_data_buf, 3> buffers = {{{text.data(), 5}, {nullptr, 0}, {&text[5], 11}}};
    sges = {{{start, 5}, {0, 0}, {start + 5, 11}}};
    const ibv_send_wr request = {
        .sg_list = sges.data(), .num_sge = 3, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE};

    expect_both_write(
        {.opcode = IBV_WR_SEND, .flags = WEFT_SEND_INLINE, .inline_length = 16}, request,
        [&] {
            ibv_wr_send(builder);
            ibv_wr_set_inline_data_list(builder, buffers.size(), buffers.data());
        },
        to_bytes(text));

    for (const uint32_t length : {12U, UINT32_MAX}) {
        sges[2].length = length;
        EXPECT_EQ(post(qp, request), ENOMEM);
    }
    for (const size_t length : {size_t{17}, SIZE_MAX})
        EXPECT_EQ(failed_batch([&] { ibv_wr_set_inline_data(builder, text.data(), length); }),
                  ENOMEM);
}

TEST_F(Posting, DatagramsNeedAnAddress) {
    qp = ready_qp(IBV_QPT_UD);
    builder = ibv_qp_to_qp_ex(qp);
    ibv_ah* ah = address();

    expect_both_write({.opcode = IBV_WR_SEND, .datagram = {ah->handle + 1000, 5, 6}},
                      {.opcode = IBV_WR_SEND, .wr = {.ud = {ah, 5, 6}}}, [&] {
                          ibv_wr_send(builder);
                          ibv_wr_set_ud_addr(builder, ah, 5, 6);
                      });
    EXPECT_EQ(send(qp), EINVAL);
    EXPECT_EQ(failed_batch([] {}), EINVAL);
    EXPECT_EQ(failed_batch([&] { ibv_wr_set_ud_addr(builder, nullptr, 5, 6); }), EINVAL);
    EXPECT_EQ(failed_batch([&] {
                  ibv_wr_send(builder);
                  ibv_wr_set_ud_addr(builder, ah, 5, 6);
              }),
              EINVAL);
}

TEST_F(Posting, EachTypeOfWindowHasItsOwnVerb) {
    ibv_mw* first = keep(ibv_alloc_mw(pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
    ibv_mw* second = keep(ibv_alloc_mw(pd, IBV_MW_TYPE_2), ibv_dealloc_mw);
    ibv_mr* mr = keep(ibv_reg_mr(pd, sges.data(), 8, IBV_ACCESS_MW_BIND), ibv_dereg_mr);
    const ibv_mw_bind_info range = {mr, 1, 2, IBV_ACCESS_REMOTE_READ};

    expect_both_write({.opcode = IBV_WR_BIND_MW,
                       .bind = {1, 2, second->rkey, 7, mr->lkey, range.mw_access_flags}},
                      {.opcode = IBV_WR_BIND_MW, .bind_mw = {second, 7, range}},
                      [&] { ibv_wr_bind_mw(builder, second, 7, &range); });
    expect_both_write({.opcode = IBV_WR_LOCAL_INV, .invalidate_key = 7},
                      {.num_sge = 99, .opcode = IBV_WR_LOCAL_INV, .invalidate_rkey = 7},
                      [&] { ibv_wr_local_inv(builder, 7); });
    EXPECT_EQ(post(qp, {.opcode = IBV_WR_BIND_MW, .bind_mw = {first, 7, range}}), EINVAL);
    EXPECT_EQ(failed_batch([&] { ibv_wr_bind_mw(builder, first, 7, &range); }), EINVAL);

    const uint32_t old_key = first->rkey;
    ibv_mw_bind unbind{};
    ASSERT_EQ(ibv_bind_mw(qp, first, &unbind), 0);
    EXPECT_EQ(first->rkey, ibv_inc_rkey(old_key));
    EXPECT_EQ(to_bytes(sent(4).bind),
              to_bytes(weft_wqe_bind{.window_key = old_key, .new_key = first->rkey}));
}

TEST_F(Posting, OpcodeThatTheTypeLacksIsRefused) {
    EXPECT_EQ(post(qp, {.opcode = IBV_WR_TSO}), EINVAL);
    EXPECT_EQ(post(ready_qp(IBV_QPT_UC), {.opcode = IBV_WR_RDMA_READ}), EINVAL);
    EXPECT_EQ(post(ready_qp(IBV_QPT_UC), {.opcode = IBV_WR_SEND_WITH_INV}), EINVAL);
    EXPECT_EQ(post(ready_qp(IBV_QPT_UD), {.opcode = IBV_WR_RDMA_WRITE}), EINVAL);
}

TEST_F(Posting, RequestsBeforeABadOneArePostedAndRung) {
    ibv_send_wr third = {.opcode = IBV_WR_SEND};
    ibv_send_wr second = {.next = &third, .sg_list = sges.data(), .num_sge = 3};
    ibv_send_wr first = {.next = &second, .opcode = IBV_WR_SEND};
    ibv_send_wr* bad = nullptr;

    rings(qp).send.control->need_doorbell = 1;
    EXPECT_EQ(ibv_post_send(qp, &first, &bad), ENOMEM);
    EXPECT_EQ(bad, &second);
    EXPECT_EQ(rings(qp).send.tail(), 1U);
    EXPECT_EQ(kernel.doorbells, (Doorbells{{WEFT_DOORBELL_SEND, qp->qp_num}}));
}

TEST_F(Posting, ReceivesBeforeABadOneArePosted) {
    ibv_recv_wr second = {.sg_list = sges.data(), .num_sge = 3};
    ibv_recv_wr first = {.wr_id = 7, .next = &second, .sg_list = sges.data(), .num_sge = 2};
    ibv_recv_wr* bad = nullptr;

    EXPECT_EQ(ibv_post_recv(qp, &first, &bad), EINVAL);
    EXPECT_EQ(bad, &second);
    EXPECT_EQ(rings(qp).recv.tail(), 1U);
    const auto& wqe = rings(qp).recv.at<weft_recv_wqe>(0);
    EXPECT_EQ(to_bytes(wqe), to_bytes(weft_recv_wqe{.wr_id = 7, .num_sge = 2}));
    EXPECT_EQ(to_bytes(reinterpret_cast<const weft_sge*>(&wqe + 1)[1]), to_bytes(sges[1]));
}

TEST_F(Posting, BadBatchIsDiscardedWhole) {
    EXPECT_EQ(failed_batch([&] { ibv_wr_set_sge_list(builder, 3, sges.data()); }), ENOMEM);
    EXPECT_EQ(failed_batch([&] { ibv_wr_set_ud_addr(builder, address(), 1, 1); }), EINVAL);
    EXPECT_EQ(failed_batch([&] {
                  ibv_wr_rdma_read(builder, 1, 1);
                  ibv_wr_set_inline_data(builder, sges.data(), 1);
              }),
              EINVAL);
    EXPECT_EQ(failed_batch([&] {
                  for (uint32_t i = 0; i < kLimits.max_send_wr; i++) {
                      ibv_wr_send(builder);
                      ibv_wr_set_sge(builder, 1, 1, 1);
                  }
              }),
              ENOMEM);

    ibv_wr_start(builder);
    ibv_wr_send(builder);
    ibv_wr_abort(builder);
    ASSERT_EQ(send(qp, 7), 0);
    EXPECT_EQ(rings(qp).send.tail(), 1U);
    EXPECT_EQ(sent(0).wr_id, 7U);
}

TEST_F(Posting, DoorbellRingsOnlyWhenTheKernelAsks) {
    EXPECT_EQ(send(qp), 0);
    EXPECT_EQ(receive(qp), 0);
    EXPECT_EQ(kernel.doorbells, Doorbells());

    rings(qp).send.control->need_doorbell = rings(qp).recv.control->need_doorbell = 1;
    EXPECT_EQ(post(qp, {.opcode = IBV_WR_TSO}), EINVAL);
    EXPECT_EQ(receive(qp), 0);
    EXPECT_EQ(kernel.doorbells, (Doorbells{{WEFT_DOORBELL_RECV, qp->qp_num}}));

    kernel.doorbell_error = EIO;
    EXPECT_EQ(send(qp), EIO);
    EXPECT_EQ(receive(qp), EIO);
    ibv_wr_start(builder);
    ibv_wr_send(builder);
    EXPECT_EQ(ibv_wr_complete(builder), EIO);

    // The device is being removed, and the QP has gone before the doorbell.
    kernel.doorbell_error = EINVAL;
    EXPECT_EQ(receive(qp), EIO);
}

TEST_F(Posting, StateDecidesWhatMayBePosted) {
    for (const ibv_qp_state state : {IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS,
                                     IBV_QPS_SQD, IBV_QPS_SQE, IBV_QPS_ERR}) {
        const bool early = state == IBV_QPS_RESET || state == IBV_QPS_INIT || state == IBV_QPS_RTR;
        move(qp, IBV_QPS_RESET);
        move(qp, state);

        EXPECT_EQ(receive(qp), state == IBV_QPS_RESET ? EINVAL : 0) << state;
        EXPECT_EQ(send(qp), early ? EINVAL : 0) << state;
        ibv_wr_start(builder);
        ibv_wr_send(builder);
        EXPECT_EQ(ibv_wr_complete(builder), early ? EINVAL : 0) << state;
    }
}

TEST_F(Posting, SlotsComeFreeWhenTheirCompletionOrALaterOneIsPolled) {
    for (uint32_t i = 0; i < 4; i++) {
        ASSERT_EQ(send(qp), 0);
        ASSERT_EQ(receive(qp), 0);
    }
    rings(qp).send.control->head = rings(qp).recv.control->head = 4;
    kernel.complete(qp, {.wqe_index = 1});
    EXPECT_EQ(send(qp), ENOMEM);

    drain(cq);
    EXPECT_EQ(receive(qp), ENOMEM);
    for (const int expected : {0, 0, ENOMEM})
        EXPECT_EQ(send(qp), expected);

    kernel.complete(qp, {.wqe_index = 0, .opcode = IBV_WC_RECV_RDMA_WITH_IMM});
    drain(cq);
    for (const int expected : {0, ENOMEM})
        EXPECT_EQ(receive(qp), expected);
}

TEST_F(Posting, QueuesOfNoDepthAreAlwaysFull) {
    ibv_qp_init_attr_ex attributes = qp_attributes();
    attributes.cap = {};
    qp = keep(loose_qp(attributes), ibv_destroy_qp);

    EXPECT_EQ(send(qp), ENOMEM);
    EXPECT_EQ(receive(qp), ENOMEM);
}

TEST_F(Posting, SrqSlotsComeFreeByTheKernelsHead) {
    ibv_srq_init_attr srq_attributes = {.attr = {.max_wr = 2}};
    ibv_qp_init_attr_ex attributes = qp_attributes();
    ibv_srq* srq = attributes.srq = keep(ibv_create_srq(pd, &srq_attributes), ibv_destroy_srq);
    ibv_recv_wr request{};
    ibv_recv_wr* bad = nullptr;

    for (const int expected : {0, 0, ENOMEM})
        EXPECT_EQ(ibv_post_srq_recv(srq, &request, &bad), expected);
    kernel.srqs.at(srq->handle).control->head = 1;
    for (const int expected : {0, ENOMEM})
        EXPECT_EQ(ibv_post_srq_recv(srq, &request, &bad), expected);
    EXPECT_EQ(kernel.srqs.at(srq->handle).tail(), 3U);
    EXPECT_EQ(receive(keep(loose_qp(attributes), ibv_destroy_qp)), EINVAL);
}

TEST_F(Posting, ResetStartsAgainFromZero) {
    for (uint32_t i = 0; i < 4; i++)
        ASSERT_EQ(send(qp), 0);
    kernel.complete(qp, {.wqe_index = 1});
    drain(cq);
    kernel.complete(qp, {.wqe_index = 2});
    move(qp, IBV_QPS_RESET);
    move(qp, IBV_QPS_RTS);

    EXPECT_EQ(drain(cq), Ids());
    for (const int expected : {0, 0, 0, 0, ENOMEM})
        EXPECT_EQ(send(qp), expected);
    EXPECT_EQ(rings(qp).send.tail(), 4U);
}

TEST_F(Posting, GoesOnBesideAChild) {
    ASSERT_EQ(send(qp, 1), 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    ASSERT_EQ(send(qp, 2), 0);
    ASSERT_EQ(waitpid(child, nullptr, 0), child);

    EXPECT_EQ(sent(1).wr_id, 2U);
    kernel.complete(qp, {.wr_id = 2, .wqe_index = 1});
    EXPECT_EQ(drain(cq), Ids{2});
}

}  // namespace
}  // namespace weft::test
