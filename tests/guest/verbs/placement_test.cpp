// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Atomic write and flush. Flush needs rdma-core 45 and Linux 6.2, so its tests are run by name.
#include "support/fixtures.h"

#include <cstring>

namespace verbs {
namespace {

// What the headers of rdma-core 44 lack.
constexpr uint64_t with_flush = 1 << 11;
constexpr unsigned flush_access = 1 << 8;
constexpr int flush_completion = 8;
enum Placement : uint8_t { global = 1, persistent = 2 };
enum Selectivity : uint8_t { range, whole_region };

struct Placing : Connected {
    using Connected::Connected;

    void post(const std::function<void(ibv_qp_ex*)>& build) const {
        ibv_qp_ex* qp = ibv_qp_to_qp_ex(near.qp.get());

        ibv_wr_start(qp);
        qp->wr_id = 0;
        qp->wr_flags = IBV_SEND_SIGNALED;
        build(qp);
        check(ibv_wr_complete(qp), "ibv_wr_complete");
    }
};

struct AtomicWrite : Placing {
    AtomicWrite() : Placing({.api = Api::extended, .builders = IBV_QP_EX_WITH_ATOMIC_WRITE}) {}

    void post_write(const Slice& target, uint64_t value) const {
        post([&](ibv_qp_ex* qp) { ibv_wr_atomic_write(qp, target.rkey, target.address, &value); });
    }
};

// A copy that was executed again would undo the addition that follows it.
TEST_F(AtomicWrite, IsExecutedOnceAndInOrder) {
    const Slice word = far.at(8, 8);

    for (uint64_t value = 0x0102030405060708; value < 0x0102030405060708 + 200; value += 2) {
        post_write(word, value);
        near.post({request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8, 8).with_id(1)});
        EXPECT_EQ(near.sent->expect(0).opcode, IBV_WC_ATOMIC_WRITE);
        near.sent->expect(1);
        ASSERT_EQ(near.at(8, 8).word(), value);
        ASSERT_EQ(word.word(), value + 1);
    }
    word.accept();
    near.at(8, 8).accept();
}

TEST_F(AtomicWrite, NeedsAlignmentAndTheRightToWrite) {
    const Region read_only(b.pd, {.access = IBV_ACCESS_REMOTE_READ});

    post_write(far.at(4, 8), 1);
    near.sent->expect(0, IBV_WC_REM_INV_REQ_ERR);
    reconnect();
    post_write(read_only.at(0, 8), 1);
    near.sent->expect(0, IBV_WC_REM_ACCESS_ERR);
}

struct Flush : Placing {
    Flush()
        : Placing(
              {.api = Api::extended, .access = full_access | flush_access, .builders = with_flush},
              {.access = remote_access | flush_access}) {}

    ibv_wc flush(const Slice& target, Placement placement, Selectivity selectivity) const {
        post([&](ibv_qp_ex* qp) {
            void (*builder)(ibv_qp_ex*, uint32_t, uint64_t, size_t, uint8_t, uint8_t) = nullptr;

            std::memcpy(&builder, &qp->wr_atomic_write + 1, sizeof(builder));
            builder(qp, target.rkey, target.address, target.bytes.size(), placement, selectivity);
        });
        return near.sent->next();
    }
};

TEST_F(Flush, FollowsTheWritesBeforeIt) {
    for (int i = 0; i < 50; i++) {
        const Transfer write(near, far, {request(IBV_WR_RDMA_WRITE, 5000).unsignalled()});

        near.post(write.requests());
        const ibv_wc wc = flush(far.at(0, 5000), global, i % 2 ? range : whole_region);
        ASSERT_EQ(wc.status, IBV_WC_SUCCESS);
        EXPECT_EQ(wc.opcode, flush_completion);
        far.memory.verify();
    }
}

TEST_F(Flush, NeedsItsOwnRight) {
    const Region plain(b.pd);

    EXPECT_EQ(flush(plain.all(), global, range).status, IBV_WC_REM_ACCESS_ERR);
    reconnect({.access = remote_access | flush_access});
    EXPECT_EQ(flush(far.memory.all(), persistent, range).status, IBV_WC_REM_ACCESS_ERR);
}

}  // namespace
}  // namespace verbs
