// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The limits and attributes that real programs depend on.
#include "support/fixtures.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace verbs {
namespace {

constexpr int four_million = 4'000'000;

using Limits = TwoHosts;

TEST_F(Limits, DeviceOffersWhatProgramsNeed) {
    EXPECT_GE(a.device.max_sge, 32);
    EXPECT_GE(a.device.max_sge_rd, 32);
    EXPECT_GE(a.device.max_srq_sge, 16);
    EXPECT_GE(a.device.max_qp_rd_atom, 16);
    EXPECT_GE(a.device.max_qp_init_rd_atom, 16);
    EXPECT_GE(a.device.max_qp_wr, 4096);
    EXPECT_GE(a.device.max_srq_wr, 4096);
    EXPECT_GE(a.device.max_cqe, four_million);
    EXPECT_GE(a.device.max_mr_size, uint64_t{1} << 36);
    EXPECT_NE(a.device.atomic_cap, IBV_ATOMIC_NONE);
    EXPECT_GT(a.device.max_mcast_grp, 0);
    EXPECT_GT(a.device.max_mw, 0);
    EXPECT_TRUE(a.device.device_cap_flags & IBV_DEVICE_RC_RNR_NAK_GEN);
    EXPECT_TRUE(a.device.device_cap_flags & IBV_DEVICE_MEM_WINDOW);
    EXPECT_TRUE(a.device.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B);
    EXPECT_GT(a.context->num_comp_vectors, 0);
    // SPDK turns features off for these two.
    EXPECT_NE(a.device.vendor_id, 0U);
    EXPECT_NE(a.device.vendor_id, 0xffffffU);
}

TEST_F(Limits, PortLooksLikeRoce) {
    ibv_gid_entry entry{};
    __be16 pkey = 0;

    EXPECT_EQ(a.context->device->transport_type, IBV_TRANSPORT_IB);
    EXPECT_EQ(a.port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(a.port.link_layer, IBV_LINK_LAYER_ETHERNET);
    // RCCL takes any other LID for InfiniBand.
    EXPECT_EQ(a.port.lid, 0);
    EXPECT_GE(a.port.max_msg_sz, 1U << 30);
    EXPECT_NE(a.port.active_speed, 0);
    EXPECT_NE(a.port.active_width, 0);
    ASSERT_EQ(ibv_query_gid_ex(a.context.get(), port_number, a.gid_index, &entry, 0), 0);
    EXPECT_EQ(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
    ASSERT_EQ(ibv_query_pkey(a.context.get(), port_number, 0, &pkey), 0);
    EXPECT_EQ(pkey, 0xffff);
}

TEST_F(Limits, InlineSizesThatMpiAndOfiAskFor) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UD}) {
        for (const uint32_t size : {64, 72, 220, 256, 512}) {
            End near(a, {.type = type, .sges = 1, .inline_size = size});
            End far(b, {.type = type});

            EXPECT_GE(near.cap.max_inline_data, size);
            connect(near, far);
            transfer(near, far,
                     {between(near, far, IBV_WR_SEND, size).with_flags(IBV_SEND_INLINE)});
        }
    }
}

TEST_F(Limits, QueuesOfDepthZero) {
    End near(a, {.receive_depth = 0});
    End far(b, {.send_depth = 0});

    connect(near, far);
    for (const ibv_wr_opcode opcode : data_opcodes(IBV_QPT_RC))
        transfer(near, far, {between(near, far, opcode, 3000)});
}

TEST_F(Limits, QpWithNoQueuesStillServesRdma) {
    End near(a);
    End far(b, {.send_depth = 0, .receive_depth = 0, .sges = 0});

    connect(near, far);
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ})
        transfer(near, far, {between(near, far, opcode, 3000)});
    far.move_to(IBV_QPS_ERR);
    far.received->expect_empty();
}

TEST_F(Limits, QueuesOfFourThousand) {
    constexpr uint32_t depth = 4096;
    const EndSpec spec{.send_depth = depth, .receive_depth = depth, .sges = 1};
    End near(a, spec);
    End far(b, spec);
    Requests sends;

    connect(near, far);
    for (size_t i = 0; i < depth; i++)
        sends.push_back(between(near, far, IBV_WR_SEND, 3, 4 * i));
    transfer(near, far, sends);
}

// These two need hundreds of mebibytes, and seconds of an emulated CPU.
using Huge = Connected;

TEST_F(Huge, CqOfFourMillionEntries) {
    const auto cq = std::make_shared<Cq>(a, four_million);
    End from(a, {.send_cq = cq});
    End to(b);

    EXPECT_GE(cq->get()->cqe, four_million);
    connect(from, to);
    transfer(from, to, Requests(16, between(from, to, IBV_WR_SEND, 100)));
}

// One small file fills the first 4 GiB over and over. Only the tail is memory of its own, so an
// offset cut to 32 bits lands in the wrong place.
TEST_F(Huge, RegionOfOverFourGibibytes) {
    constexpr size_t chunk = 16 * MiB;
    constexpr size_t repeated = 4096 * MiB;
    constexpr size_t size = repeated + chunk;
    const Mapping space = map_anonymous(size, PROT_NONE);
    const int file = memfd_create("chunk", 0);

    ASSERT_EQ(ftruncate(file, chunk), 0);
    for (size_t offset = 0; offset < repeated; offset += chunk)
        ASSERT_NE(mmap(space.get() + offset, chunk, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0),
                  MAP_FAILED);
    close(file);
    ASSERT_EQ(mprotect(space.get() + repeated, chunk, PROT_READ | PROT_WRITE), 0);
    const auto mr =
        own(ibv_reg_mr_iova2(b.pd.get(), space.get(), size, 0, full_access), "ibv_reg_mr_iova2");

    for (const size_t offset : {size_t{1}, repeated / 2 - 100, repeated - 100, size - 5000}) {
        SCOPED_TRACE(offset);
        Request write = request(IBV_WR_RDMA_WRITE, 5000);
        write.local[0].scramble();
        write.remote[0] = write.remote[0].with_key(mr->rkey).with_address(offset);
        const Request read{
            .opcode = IBV_WR_RDMA_READ, .local = {near.at(8 * KiB, 5000)}, .remote = write.remote};

        near.post({write.unsignalled(), read});
        near.sent->expect(0);
        EXPECT_EQ(std::memcmp(space.get() + offset, write.local[0].bytes.data(), 5000), 0);
        model_copy(write.local, read.local);
        near.memory.verify();
    }
}

}  // namespace
}  // namespace verbs
