// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The error numbers of the verbs that make and destroy objects.
#include "support/fixtures.h"

#include <sys/mman.h>

namespace verbs {
namespace {

struct Objects : testing::Test {
    int create_qp(ibv_qp_init_attr attr) const { return refusal(ibv_create_qp(pd, &attr)); }

    int register_memory(void* start, size_t length, unsigned access) const {
        return refusal(
            ibv_reg_mr_iova2(pd, start, length, reinterpret_cast<uintptr_t>(start), access));
    }

    const Host host{"A"};
    ibv_context* const context = host.context.get();
    ibv_pd* const pd = host.pd.get();
    const Cq cq{host, 4};
};

TEST_F(Objects, InUseCannotBeDestroyed) {
    const auto channel = own(ibv_create_comp_channel(context), "ibv_create_comp_channel");
    End end(host, {.send_cq = std::make_shared<Cq>(host, 4, Api::classic, channel.get())});

    ASSERT_EQ(ibv_dealloc_pd(pd), EBUSY);
    ASSERT_EQ(ibv_destroy_cq(end.sent->get()), EBUSY);
    ASSERT_EQ(ibv_destroy_cq(end.received->get()), EBUSY);
    ASSERT_EQ(ibv_destroy_comp_channel(channel.get()), EBUSY);
    connect(end, end);
    await_arrival(end, end);
}

TEST_F(Objects, CqSizeAndVectorAreChecked) {
    for (const int entries : {0, -1, host.device.max_cqe + 1})
        EXPECT_EQ(refusal(ibv_create_cq(context, entries, nullptr, nullptr, 0)), EINVAL) << entries;
    EXPECT_EQ(refusal(ibv_create_cq(context, 1, nullptr, nullptr, context->num_comp_vectors)),
              EINVAL);
    EXPECT_EQ(refusal(ibv_create_cq(context, 1, nullptr, nullptr, context->num_comp_vectors - 1)),
              0);
    EXPECT_EQ(ibv_resize_cq(cq.get(), host.device.max_cqe + 1), EINVAL);
    EXPECT_EQ(ibv_resize_cq(cq.get(), -1), EINVAL);
}

TEST_F(Objects, QpSizesAreChecked) {
    const uint32_t depth = host.device.max_qp_wr;
    const uint32_t sges = host.device.max_sge;
    ibv_qp_init_attr attr = minimal_qp(cq);

    for (const ibv_qp_cap cap : {ibv_qp_cap{depth + 1, 1, 1, 1, 0},
                                 {1, depth + 1, 1, 1, 0},
                                 {1, 1, sges + 1, 1, 0},
                                 {1, 1, 1, sges + 1, 0},
                                 {1, 1, 1, 1, 1U << 20},
                                 {UINT32_MAX, 1, 1, 1, 0},
                                 {1, 1, 1, 1, UINT32_MAX}}) {
        attr.cap = cap;
        EXPECT_EQ(create_qp(attr), EINVAL) << testing::PrintToString(cap);
    }
    for (const ibv_qp_cap cap : {ibv_qp_cap{depth, depth, 1, 1, 0}, {1, 1, sges, sges, 0}}) {
        attr.cap = cap;
        EXPECT_EQ(create_qp(attr), 0) << testing::PrintToString(cap);
    }
}

TEST_F(Objects, SrqSizesAreChecked) {
    const uint32_t depth = host.device.max_srq_wr;
    const uint32_t sges = host.device.max_srq_sge;

    for (const ibv_srq_attr sizes : {ibv_srq_attr{depth + 1, 1, 0}, {1, sges + 1, 0}}) {
        ibv_srq_init_attr attr{nullptr, sizes};
        EXPECT_EQ(refusal(ibv_create_srq(pd, &attr)), EINVAL);
    }
}

TEST_F(Objects, RegistrationChecksAccessAndMemory) {
    const Mapping writable = map_anonymous(page_size, PROT_READ | PROT_WRITE);
    const Mapping read_only = map_anonymous(page_size, PROT_READ);
    const Mapping inaccessible = map_anonymous(page_size, PROT_NONE);

    EXPECT_EQ(register_memory(writable.get(), page_size, IBV_ACCESS_REMOTE_WRITE), EINVAL);
    EXPECT_EQ(register_memory(writable.get(), page_size, IBV_ACCESS_REMOTE_ATOMIC), EINVAL);
    EXPECT_EQ(register_memory(writable.get(), SIZE_MAX, 0), EINVAL);
    EXPECT_EQ(register_memory(read_only.get(), page_size, IBV_ACCESS_LOCAL_WRITE), EFAULT);
    EXPECT_EQ(register_memory(read_only.get(), page_size, IBV_ACCESS_REMOTE_READ), 0);
    EXPECT_EQ(register_memory(inaccessible.get(), page_size, IBV_ACCESS_LOCAL_WRITE), EFAULT);
}

TEST_F(Objects, AddressHandleNeedsAGrhAndARealPort) {
    ibv_ah_attr route = host.route_to(host.gid);
    route.is_global = 0;
    EXPECT_EQ(refusal(ibv_create_ah(pd, &route)), EINVAL);

    route = host.route_to(host.gid);
    route.port_num = host.device.phys_port_cnt + 1;
    EXPECT_EQ(refusal(ibv_create_ah(pd, &route)), EINVAL);

    ibv_port_attr port{};
    EXPECT_EQ(ibv_query_port(context, route.port_num, &port), EINVAL);
}

// Programs probe for features, and take any other error number for a yes or for a fault.
using Unsupported = Objects;

TEST_F(Unsupported, RawPacketQp) {
    EXPECT_EQ(create_qp(minimal_qp(cq, IBV_QPT_RAW_PACKET)), EOPNOTSUPP);
}

TEST_F(Unsupported, TagMatching) {
    ibv_srq_init_attr_ex attr{};
    attr.attr = {1, 1, 0};
    attr.comp_mask =
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_CQ | IBV_SRQ_INIT_ATTR_TM;
    attr.srq_type = IBV_SRQT_TM;
    attr.pd = pd;
    attr.cq = cq.get();

    EXPECT_EQ(host.abilities().tm_caps.max_num_tags, 0U);
    EXPECT_EQ(refusal(ibv_create_srq_ex(context, &attr)), EOPNOTSUPP);
}

// This is how libfabric and NCCL decide whether to offer GPU memory.
TEST_F(Unsupported, DmaBufByDefault) {
    EXPECT_EQ(refusal(ibv_reg_dmabuf_mr(pd, 0, page_size, 0, -1, IBV_ACCESS_LOCAL_WRITE)),
              EOPNOTSUPP);
}

TEST_F(Unsupported, SegmentationOffloadBuilder) {
    ibv_qp_init_attr_ex attr{};
    attr.send_cq = attr.recv_cq = cq.get();
    attr.cap = minimal_qp(cq).cap;
    attr.qp_type = IBV_QPT_RC;
    attr.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    attr.pd = pd;
    attr.send_ops_flags = IBV_QP_EX_WITH_TSO;
    EXPECT_EQ(refusal(ibv_create_qp_ex(context, &attr)), EOPNOTSUPP);
}

}  // namespace
}  // namespace verbs
