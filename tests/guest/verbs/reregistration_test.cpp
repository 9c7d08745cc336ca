// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// ibv_rereg_mr. The keys may change, so each request takes them afresh.
#include "support/fixtures.h"

#include <sys/mman.h>

namespace verbs {
namespace {

struct Reregistration : Connected {
    int change(int what, ibv_pd* pd, const std::span<uint8_t>& bytes, unsigned access) const {
        return ibv_rereg_mr(region.mr.get(), what, pd, bytes.data(), bytes.size(),
                            static_cast<int>(access));
    }

    int set_access(unsigned access) const {
        return change(IBV_REREG_MR_CHANGE_ACCESS, nullptr, {}, access);
    }
    int set_domain(const Owned<ibv_pd>& pd) const {
        return change(IBV_REREG_MR_CHANGE_PD, pd.get(), {}, 0);
    }
    int move_to(const Slice& range) const {
        return change(IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, range.bytes, 0);
    }

    Request reach(ibv_wr_opcode opcode, const Slice& target) const {
        near.memory.all().scramble();
        return {.opcode = opcode,
                .local = {near.at(0, target.bytes.size())},
                .remote = {target.with_key(region.mr->rkey)}};
    }

    const Owned<ibv_pd> other_pd = b.new_pd();
    const Region elsewhere{b.pd, {.size = 9000, .access = 0, .page_offset = 77}};
    const Region region{b.pd, {.size = 5000}};
};

TEST_F(Reregistration, MovesAndGrows) {
    run({reach(IBV_WR_RDMA_WRITE, region.all())});
    ASSERT_EQ(move_to(elsewhere.all()), 0);
    run({reach(IBV_WR_RDMA_WRITE, elsewhere.all())});
    run({{.local = {near.at(100, 9000)}, .remote = {elsewhere.all().with_key(region.mr->lkey)}}});
    expect_failure(reach(IBV_WR_RDMA_WRITE, region.all()), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Reregistration, Shrinks) {
    ASSERT_EQ(move_to(region.at(100, 200)), 0);
    run({reach(IBV_WR_RDMA_WRITE, region.at(100, 200))});
    expect_failure(reach(IBV_WR_RDMA_WRITE, region.at(100, 201)), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Reregistration, RevokesAndGrantsAccess) {
    ASSERT_EQ(set_access(IBV_ACCESS_REMOTE_READ), 0);
    run({reach(IBV_WR_RDMA_READ, region.all())});
    expect_failure(reach(IBV_WR_RDMA_WRITE, region.all()), IBV_WC_REM_ACCESS_ERR);

    ASSERT_EQ(set_access(full_access), 0);
    reconnect();
    run({reach(IBV_WR_RDMA_WRITE, region.all())});
}

TEST_F(Reregistration, ChangesDomain) {
    ASSERT_EQ(set_domain(other_pd), 0);
    ASSERT_EQ(ibv_dealloc_pd(other_pd.get()), EBUSY);
    expect_failure(reach(IBV_WR_RDMA_WRITE, region.all()), IBV_WC_REM_ACCESS_ERR);

    ASSERT_EQ(set_domain(b.pd), 0);
    reconnect();
    run({reach(IBV_WR_RDMA_WRITE, region.all())});
}

TEST_F(Reregistration, ChangesEverythingAtOnce) {
    const int everything =
        IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS;

    ASSERT_EQ(set_domain(other_pd), 0);
    ASSERT_EQ(change(everything, b.pd.get(), elsewhere.all().bytes, IBV_ACCESS_REMOTE_READ), 0);
    run({reach(IBV_WR_RDMA_READ, elsewhere.all())});
    expect_failure(reach(IBV_WR_RDMA_WRITE, elsewhere.all()), IBV_WC_REM_ACCESS_ERR);
}

// Pages that were pinned for reading may be shared with other processes or with a file.
TEST_F(Reregistration, CannotMakeReadOnlyMemoryWritable) {
    const Mapping read_only = map_anonymous(page_size, PROT_READ);

    ASSERT_EQ(change(IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, nullptr,
                     {read_only.get(), page_size}, IBV_ACCESS_REMOTE_READ),
              0);
    EXPECT_EQ(set_access(full_access), IBV_REREG_MR_ERR_CMD);
}

TEST_F(Reregistration, RefusesRemoteWriteWithoutLocalWrite) {
    EXPECT_EQ(set_access(IBV_ACCESS_REMOTE_WRITE), IBV_REREG_MR_ERR_CMD);
}

TEST_F(Reregistration, RefusesWhileAWindowIsBound) {
    ASSERT_EQ(set_access(full_access | IBV_ACCESS_MW_BIND), 0);
    const auto window = own(ibv_alloc_mw(b.pd.get(), IBV_MW_TYPE_1), "ibv_alloc_mw");
    ibv_mw_bind bind{
        1, IBV_SEND_SIGNALED, {region.mr.get(), region.all().address, 100, remote_access}};

    ASSERT_EQ(ibv_bind_mw(far.qp.get(), window.get(), &bind), 0);
    far.sent->expect(1);
    EXPECT_EQ(move_to(elsewhere.all()), IBV_REREG_MR_ERR_CMD);
}

}  // namespace
}  // namespace verbs
