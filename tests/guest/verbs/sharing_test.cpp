// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Parent domains with the caller's memory, and objects imported from another process.
#include "support/fixtures.h"

#include "support/background.h"

#include <map>

namespace verbs {
namespace {

struct ParentDomain : TwoHosts {
    ~ParentDomain() override { EXPECT_TRUE(lent.empty()); }

    static void* lend(ibv_pd* /*pd*/, void* self, size_t size, size_t alignment, uint64_t type) {
        auto* test = static_cast<ParentDomain*>(self);
        auto* start = static_cast<uint8_t*>(std::aligned_alloc(alignment, size + alignment));

        std::fill_n(start, size + alignment, 0xee);
        test->lent[start + test->skew] = type;
        return start + test->skew;
    }

    static void take_back(ibv_pd* /*pd*/, void* self, void* start, uint64_t type) {
        auto* test = static_cast<ParentDomain*>(self);

        EXPECT_EQ(test->lent.extract(start).mapped(), type);
        std::free(static_cast<uint8_t*>(start) - test->skew);
    }

    Owned<ibv_pd> new_parent(const Host& host) {
        ibv_parent_domain_init_attr attr{
            host.pd.get(),
            nullptr,
            IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
            lend,
            take_back,
            this};
        return own(ibv_alloc_parent_domain(host.context.get(), &attr), "ibv_alloc_parent_domain");
    }

    std::map<void*, uint64_t> lent;
    size_t skew = 0;
};

TEST_F(ParentDomain, QueuesWorkInTheCallersMemoryAcrossAFork) {
    const auto near_parent = new_parent(a), far_parent = new_parent(b);
    ibv_srq_init_attr shape{nullptr, {16, 4, 0}};
    const auto srq = own(ibv_create_srq(far_parent.get(), &shape), "ibv_create_srq");
    ibv_cq_init_attr_ex wanted{};
    wanted.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD;
    wanted.parent_domain = near_parent.get();
    End near(a, {.pd = near_parent.get(), .send_cq = std::make_shared<Cq>(a, 16, wanted)});
    End far(b, {.pd = far_parent.get(), .srq = srq.get()});

    EXPECT_EQ(lent.size(), 4U);
    connect(near, far);
    const Child child(settle);
    for (const ibv_wr_opcode opcode : data_opcodes(IBV_QPT_RC))
        transfer(near, far, {between(near, far, opcode, 5000)});

    check(ibv_resize_cq(near.sent->get(), 1000), "ibv_resize_cq");
    EXPECT_EQ(lent.size(), 3U);
    transfer(near, far, {between(near, far, IBV_WR_SEND, 8)});
}

TEST_F(ParentDomain, MisalignedMemoryIsRefused) {
    const auto parent = new_parent(a);
    ibv_srq_init_attr shape{nullptr, {1, 1, 0}};

    skew = 64;
    EXPECT_EQ(refusal(ibv_create_srq(parent.get(), &shape)), EINVAL);
}

using Import = Connected;

// The child sends from the parent's region, through a QP of its own.
TEST_F(Import, AnotherProcessUsesTheDeviceDomainAndRegion) {
    Child child([this] {
        const Host imported(a, a.pd->handle), peer("B");
        ibv_mr* mr = ibv_import_mr(imported.pd.get(), near.memory.mr->handle);
        End one(imported), other(peer);

        ASSERT_TRUE(mr);
        EXPECT_EQ(mr->length, near.memory.size);
        EXPECT_EQ(error_of(ibv_import_mr(imported.pd.get(), a.pd->handle)), EINVAL);
        connect(one, other);
        transfer(one, other,
                 {{.local = {near.at(0, 5000).with_key(mr->lkey)}, .remote = {other.at(0, 5000)}}});
        ibv_unimport_mr(mr);

        other.post({{.opcode = IBV_WR_RDMA_WRITE,
                     .local = {other.at(0, 8)},
                     .remote = {one.at(0, 8).with_key(0)}}});
        imported.expect_event(IBV_EVENT_QP_ACCESS_ERR, one.qp.get());
    });

    EXPECT_EQ(child.wait(), 0);
    a.expect_no_event();
    run({request(IBV_WR_SEND, 5000)});
}

}  // namespace
}  // namespace verbs
