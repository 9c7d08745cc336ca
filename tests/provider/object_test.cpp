// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The verbs that are commands: what they send, what they return, and how they fail.
#include <dlfcn.h>

#include <filesystem>
#include <future>

#include "../../lib/provider/abi/library.h"
#include "fixture.h"

namespace weft::test {
namespace {

using Objects = Provider;
using namespace std::chrono_literals;

constexpr uint32_t kQueryDevice =
    IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE;

ptrdiff_t open_files() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST_F(Objects, ContextClosesItsFiles) {
    const ptrdiff_t before = open_files();
    ibv_context* other = ibv_open_device(&device.verbs);

    ASSERT_TRUE(other);
    EXPECT_EQ(other->num_comp_vectors, 3);
    EXPECT_EQ(open_files(), before + 1);
    ibv_close_device(other);
    EXPECT_EQ(open_files(), before);
}

TEST_F(Objects, OpeningGivesTheKernelsError) {
    kernel.context_error = EPERM;
    EXPECT_EQ(refusal(ibv_open_device(&device.verbs)), EPERM);
}

TEST_F(Objects, QueryDeviceFillsExactlyTheCallersStruct) {
    kernel.answer(kQueryDevice,
                  ib_uverbs_ex_query_device_resp{
                      .base = {.fw_ver = 0x100020003, .max_cqe = 9, .phys_port_cnt = 1},
                      .device_cap_flags_ex = 77});
    std::array<ibv_device_attr_ex, 2> out{};
    std::memset(out.data(), 0xff, sizeof(out));

    ASSERT_EQ(ibv_query_device(context, &out[0].orig_attr), 0);
    EXPECT_STREQ(out[0].orig_attr.fw_ver, "1.2.3");
    EXPECT_EQ(out[0].orig_attr.max_cqe, 9);
    EXPECT_EQ(out[0].comp_mask, UINT32_MAX);

    // As a program built with a newer header would ask.
    ASSERT_EQ(verbs_get_ctx(context)->query_device_ex(context, nullptr, out.data(), sizeof(out)),
              0);
    EXPECT_EQ(out[0].device_cap_flags_ex, 77U);
    EXPECT_EQ(out[0].phys_port_cnt_ex, 1U);
    EXPECT_EQ(to_bytes(out[1]), Bytes(sizeof(out[1])));
}

TEST_F(Objects, QueryPort) {
    kernel.answer(IB_USER_VERBS_CMD_QUERY_PORT,
                  ib_uverbs_query_port_resp{.lid = 7, .state = IBV_PORT_ACTIVE, .flags = 1});
    ibv_port_attr port{};

    ASSERT_EQ(ibv_query_port(context, 2, &port), 0);
    EXPECT_EQ(kernel.last<ib_uverbs_query_port>(IB_USER_VERBS_CMD_QUERY_PORT).port_num, 2);
    EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(port.lid, 7);
    EXPECT_EQ(port.flags, 1);
}

TEST_F(Objects, RegionTakesAnIovaAndOptionalFlags) {
    std::array<char, 64> memory{};
    ibv_mr* mr = keep(ibv_reg_mr_iova2(pd, memory.data(), memory.size(), 0x5000,
                                       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING),
                      ibv_dereg_mr);

    const auto request = kernel.last<ib_uverbs_reg_mr>(IB_USER_VERBS_CMD_REG_MR);
    EXPECT_EQ(request.hca_va, 0x5000U);
    EXPECT_EQ(request.access_flags, IBV_ACCESS_LOCAL_WRITE);
    EXPECT_EQ(mr->lkey, mr->handle << 8);
    EXPECT_EQ(mr->rkey, mr->handle << 8 | 1);

    kernel.answer(IB_USER_VERBS_CMD_REREG_MR, ib_uverbs_rereg_mr_resp{.lkey = 5, .rkey = 6});
    ASSERT_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, &memory[8], 8, 0), 0);
    EXPECT_EQ(kernel.last<ib_uverbs_rereg_mr>(IB_USER_VERBS_CMD_REREG_MR).length, 8U);
    EXPECT_EQ(mr->lkey, 5U);
    EXPECT_EQ(mr->rkey, 6U);
}

// Only a library that has the verb has a slot for it.
TEST_F(Objects, RegionFromTheExtendedVerb) {
    using Attributes = abi::MrAttributes;
    const auto reg_mr_ex = reinterpret_cast<ibv_mr* (*)(ibv_pd*, const Attributes*)>(
        dlsym(RTLD_DEFAULT, "ibv_reg_mr_ex"));
    std::array<char, 64> memory{};
    // The library reads fields past those that the provider knows.
    const auto attempt = [&](uint64_t mask) {
        const std::array<Attributes, 2> attributes = {
            {{memory.size(), IBV_ACCESS_LOCAL_WRITE, mask, 0x5000, memory.data()}}};
        return reg_mr_ex(pd, attributes.data());
    };

    ASSERT_EQ(reg_mr_ex != nullptr, abi::Library::find(abi::kKnownAbis).value().abi >= 59);
    if (!reg_mr_ex)
        return;

    const ibv_mr* mr = keep(attempt(Attributes::kAddress), ibv_dereg_mr);
    EXPECT_EQ(mr->addr, memory.data());
    EXPECT_EQ(mr->lkey, mr->handle << 8);
    auto request = kernel.last<ib_uverbs_reg_mr>(IB_USER_VERBS_CMD_REG_MR);
    EXPECT_EQ(request.hca_va, request.start);
    EXPECT_EQ(request.length, memory.size());

    keep(attempt(Attributes::kAddress | Attributes::kIova), ibv_dereg_mr);
    request = kernel.last<ib_uverbs_reg_mr>(IB_USER_VERBS_CMD_REG_MR);
    EXPECT_EQ(request.hca_va, 0x5000U);

    constexpr uint64_t kDmaHandle = 16;
    EXPECT_EQ(refusal(attempt(Attributes::kAddress | Attributes::kFd)), EINVAL);
    EXPECT_EQ(refusal(attempt(Attributes::kAddress | kDmaHandle)), EOPNOTSUPP);
}

TEST_F(Objects, QpReportsItsLimitsAndIsExtendedOnlyOnRequest) {
    ibv_qp_init_attr_ex attributes = qp_attributes();
    attributes.cap.max_send_wr = 5;
    ibv_qp* extended = keep(ibv_create_qp_ex(context, &attributes), ibv_destroy_qp);
    EXPECT_EQ(attributes.cap.max_send_wr, 8U);
    EXPECT_EQ(&ibv_qp_to_qp_ex(extended)->qp_base, extended);

    attributes.comp_mask = IBV_QP_INIT_ATTR_PD;
    EXPECT_EQ(ibv_qp_to_qp_ex(keep(ibv_create_qp_ex(context, &attributes), ibv_destroy_qp)),
              nullptr);
}

TEST_F(Objects, ModifyQpSendsOnlyWhatIsInTheMask) {
    ibv_qp* qp = ready_qp();
    ibv_qp_attr attributes = {.path_mtu = static_cast<ibv_mtu>(5), .qkey = 1, .sq_psn = 2};
    attributes.ah_attr.grh.dgid.raw[15] = 9;
    attributes.alt_ah_attr.dlid = 4;

    ASSERT_EQ(ibv_modify_qp(qp, &attributes, IBV_QP_SQ_PSN | IBV_QP_AV), 0);
    ib_uverbs_modify_qp expected = {
        .qp_handle = qp->handle, .attr_mask = IBV_QP_SQ_PSN | IBV_QP_AV, .sq_psn = 2};
    expected.dest.dgid[15] = 9;
    EXPECT_EQ(to_bytes(kernel.last<ib_uverbs_modify_qp>(IB_USER_VERBS_CMD_MODIFY_QP)),
              to_bytes(expected));
}

TEST_F(Objects, QueryQp) {
    ibv_qp* qp = ready_qp();
    kernel.answer(
        IB_USER_VERBS_CMD_QUERY_QP,
        ib_uverbs_query_qp_resp{
            .dest = {.sgid_index = 3}, .max_send_wr = 4, .qp_state = IBV_QPS_ERR, .sq_sig_all = 1});
    ibv_qp_attr attributes{};
    ibv_qp_init_attr initial{};

    ASSERT_EQ(ibv_query_qp(qp, &attributes, IBV_QP_STATE, &initial), 0);
    EXPECT_EQ(attributes.qp_state, IBV_QPS_ERR);
    EXPECT_EQ(attributes.ah_attr.grh.sgid_index, 3);
    EXPECT_EQ(initial.cap.max_send_wr, 4U);
    EXPECT_EQ(initial.send_cq, cq);
    EXPECT_EQ(initial.sq_sig_all, 1);
}

TEST_F(Objects, BasicSrqFromTheExtendedVerb) {
    ibv_srq_init_attr_ex attributes = {.srq_context = this,
                                       .attr = {.max_wr = 3, .max_sge = 1},
                                       .comp_mask = IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ,
                                       .pd = pd};
    ibv_srq* srq = keep(ibv_create_srq_ex(context, &attributes), ibv_destroy_srq);
    EXPECT_EQ(srq->srq_context, this);
    EXPECT_EQ(attributes.attr.max_wr, 4U);

    ibv_srq_attr limit = {.srq_limit = 2};
    ASSERT_EQ(ibv_modify_srq(srq, &limit, IBV_SRQ_LIMIT), 0);
    EXPECT_EQ(kernel.last<ib_uverbs_modify_srq>(IB_USER_VERBS_CMD_MODIFY_SRQ).srq_limit, 2U);

    kernel.answer(IB_USER_VERBS_CMD_QUERY_SRQ, ib_uverbs_query_srq_resp{.srq_limit = 1});
    ASSERT_EQ(ibv_query_srq(srq, &limit), 0);
    EXPECT_EQ(limit.srq_limit, 1U);
}

TEST_F(Objects, MulticastMembership) {
    ibv_qp* qp = ready_qp(IBV_QPT_UD);
    const ibv_gid group = {.raw = {0xff}};

    ASSERT_EQ(ibv_attach_mcast(qp, &group, 0xc001), 0);
    ASSERT_EQ(ibv_detach_mcast(qp, &group, 0xc002), 0);
    EXPECT_EQ(kernel.last<ib_uverbs_attach_mcast>(IB_USER_VERBS_CMD_ATTACH_MCAST).mlid, 0xc001);
    EXPECT_EQ(kernel.last<ib_uverbs_detach_mcast>(IB_USER_VERBS_CMD_DETACH_MCAST).gid[0], 0xff);
}

TEST_F(Objects, UnsupportedQpsGiveEopnotsupp) {
    const auto create = [&](ibv_qp_type type, uint32_t mask, uint64_t opcodes) {
        ibv_qp_init_attr_ex attributes = qp_attributes(type);
        attributes.comp_mask |= mask;
        attributes.create_flags = IBV_QP_CREATE_SCATTER_FCS;
        attributes.send_ops_flags = opcodes;
        return refusal(ibv_create_qp_ex(context, &attributes));
    };

    EXPECT_EQ(create(IBV_QPT_RAW_PACKET, 0, 0), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_UC, 0, IBV_QP_EX_WITH_ATOMIC_WRITE), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_RC, IBV_QP_INIT_ATTR_CREATE_FLAGS, 0), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_RC, IBV_QP_INIT_ATTR_RX_HASH, 0), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_RC, 0, IBV_QP_EX_WITH_TSO), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_RC, 0, uint64_t{1} << 40), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_UC, 0, IBV_QP_EX_WITH_RDMA_READ), EOPNOTSUPP);
    EXPECT_EQ(create(IBV_QPT_UD, 0, IBV_QP_EX_WITH_RDMA_WRITE), EOPNOTSUPP);
}

TEST_F(Objects, OtherUnsupportedVerbsGiveEopnotsupp) {
    for (ibv_cq_init_attr_ex attributes : {
             ibv_cq_init_attr_ex{.cqe = 1, .wc_flags = IBV_WC_EX_WITH_TM_INFO},
             {.cqe = 1,
             .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
             .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN},
         })
        EXPECT_EQ(refusal(ibv_create_cq_ex(context, &attributes)), EOPNOTSUPP);

    ibv_srq_init_attr_ex tagged = {.comp_mask = IBV_SRQ_INIT_ATTR_TYPE, .srq_type = IBV_SRQT_TM};
    ibv_ece ece{};
    EXPECT_EQ(refusal(ibv_create_srq_ex(context, &tagged)), EOPNOTSUPP);
    EXPECT_EQ(ibv_query_ece(ready_qp(), &ece), EOPNOTSUPP);
}

TEST_F(Objects, FailureToMapLeavesNothingInTheKernel) {
    const std::set<uint32_t> before = kernel.handles;
    ibv_qp_init_attr_ex qp = qp_attributes();
    ibv_srq_init_attr srq = {.attr = {.max_wr = 1}};

    kernel.mmap_error = EAGAIN;
    EXPECT_EQ(refusal(ibv_create_cq(context, 1, nullptr, nullptr, 0)), EAGAIN);
    EXPECT_EQ(refusal(ibv_create_qp_ex(context, &qp)), EAGAIN);
    EXPECT_EQ(refusal(ibv_create_srq(pd, &srq)), EAGAIN);
    EXPECT_EQ(kernel.handles, before);
}

// Another thread or process can free an arena, and its offset be used again, while it is mapped.
TEST_F(Objects, AnArenaIsMappedOnceAndKnownByItsId) {
    const auto new_srq = [&](uint64_t arena) {
        ibv_srq_init_attr attributes = {.attr = {.max_wr = 1}};

        kernel.arena = arena;
        return ibv_create_srq(pd, &attributes);
    };
    const int before = kernel.mmaps;
    ibv_srq* first = new_srq(1);
    ibv_srq* second = keep(new_srq(1), ibv_destroy_srq);
    EXPECT_EQ(kernel.mmaps, before + 1);
    keep(new_srq(2), ibv_destroy_srq);
    EXPECT_EQ(kernel.mmaps, before + 2);

    ibv_recv_wr request = {.wr_id = 7};
    ibv_recv_wr* bad = nullptr;
    ASSERT_EQ(ibv_destroy_srq(first), 0);
    ASSERT_EQ(ibv_post_srq_recv(second, &request, &bad), 0);
    EXPECT_EQ(kernel.srqs.at(second->handle).at<weft_recv_wqe>(0).wr_id, 7U);
}

// Only a wrong early return depends on timing, and only to be noticed.
template <typename Destroy>
void expect_to_wait_for(const std::vector<std::function<void()>>& acknowledgements,
                        Destroy destroy) {
    std::future<int> result = std::async(std::launch::async, destroy);

    for (const auto& acknowledge : acknowledgements) {
        ASSERT_EQ(result.wait_for(20ms), std::future_status::timeout);
        acknowledge();
    }
    EXPECT_EQ(result.get(), 0);
}

std::function<void()> acknowledging(ibv_async_event event) {
    return [event]() mutable { ibv_ack_async_event(&event); };
}

TEST_F(Objects, DestroyWaitsForEventsToBeAcknowledged) {
    ibv_srq_init_attr attributes = {.attr = {.max_wr = 1}};
    ibv_srq* srq = ibv_create_srq(pd, &attributes);
    ibv_qp* qp = loose_qp(qp_attributes());
    ibv_cq* queue = ibv_create_cq(context, 1, nullptr, nullptr, 0);

    kernel.answer(IB_USER_VERBS_CMD_DESTROY_QP, ib_uverbs_destroy_qp_resp{1});
    expect_to_wait_for({acknowledging({{.qp = qp}, IBV_EVENT_QP_FATAL})},
                       [&] { return ibv_destroy_qp(qp); });
    kernel.answer(IB_USER_VERBS_CMD_DESTROY_SRQ, ib_uverbs_destroy_srq_resp{1});
    expect_to_wait_for({acknowledging({{.srq = srq}, IBV_EVENT_SRQ_LIMIT_REACHED})},
                       [&] { return ibv_destroy_srq(srq); });
    kernel.answer(IB_USER_VERBS_CMD_DESTROY_CQ, ib_uverbs_destroy_cq_resp{2, 1});
    expect_to_wait_for(
        {[&] { ibv_ack_cq_events(queue, 2); }, acknowledging({{.cq = queue}, IBV_EVENT_CQ_ERR})},
        [&] { return ibv_destroy_cq(queue); });
    kernel.answer(IB_USER_VERBS_CMD_DESTROY_CQ, ib_uverbs_destroy_cq_resp{});
}

TEST_F(Objects, DestroyAfterRemovalSucceedsOnlyOnRequest) {
    bool& forgiving = *abi::Library::find(abi::kKnownAbis).value().destroy_forgives_removal;
    ibv_qp* qp = loose_qp(qp_attributes());
    ibv_qp remains = *qp;

    kernel.complete(qp, {.wr_id = 1});
    kernel.command_errors[IB_USER_VERBS_CMD_DESTROY_QP] = EIO;
    ASSERT_EQ(ibv_destroy_qp(qp), EIO);
    forgiving = true;
    EXPECT_EQ(ibv_destroy_qp(qp), 0);
    forgiving = false;

    // The kernel may not have reached this QP yet. To follow this cookie would be a fault.
    rings(&remains).cookie = 0;
    kernel.complete(&remains, {.wr_id = 2});
    EXPECT_EQ(drain(cq), Ids{2});
    kernel.handles.erase(remains.handle);
}

}  // namespace
}  // namespace weft::test
