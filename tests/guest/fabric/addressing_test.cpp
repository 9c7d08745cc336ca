// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// LIDs, service levels and the optional GRH.
#include "../verbs/support/fixtures.h"

#include <arpa/inet.h>

#include <cstring>

namespace verbs {
namespace {

// Connects one end by a route of the test's own making.
void bring_up_by(End& end, const End& other, const ibv_ah_attr& route, const Path& path = {}) {
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        Transition step = end.step_to(next, other, path);
        step.attr.ah_attr = route;
        check(end.try_modify(step), "ibv_modify_qp");
    }
}

struct LidDatagram : Connected {
    LidDatagram() : Connected({.type = IBV_QPT_UD}) {}

    void post(const ibv_ah_attr& route, size_t length) {
        ahs.push_back(a.new_ah(route));
        Request send = request(IBV_WR_SEND, length).with_id(1);
        send.destination = Destination{ahs.back().get(), far.number()};
        near.post({send});
        near.sent->expect(1);
    }

    ibv_wc deliver(const ibv_ah_attr& route, size_t length = 100) {
        near.at(0, length).scramble();
        far.receive(2, {far.at(0, length)});
        post(route, length);
        const ibv_wc wc = far.received->expect(2);
        EXPECT_EQ(wc.byte_len, grh_size + length);
        model_copy({near.at(0, length)}, {far.at(0, length)});
        far.memory.verify();
        return wc;
    }

    ibv_ah_attr route(bool global) const {
        ibv_ah_attr to = a.route_to(b.gid);
        to.is_global = global;
        return to;
    }

    std::vector<Owned<ibv_ah>> ahs;
};

struct Lids : TwoEnds {
    static constexpr Path impatient{.timeout = 12, .retries = 1};
};

TEST_F(Lids, PortLooksLikeInfiniband) {
    EXPECT_EQ(a.port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    EXPECT_EQ(a.port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(a.port.active_mtu, IBV_MTU_4096);
    EXPECT_NE(a.port.lid, 0);
    EXPECT_NE(a.port.lid, b.port.lid);
    EXPECT_EQ(b.port.sm_lid, a.port.lid);
    EXPECT_EQ(be64toh(a.gid.global.subnet_prefix), 0xfe80ULL << 48);
    EXPECT_EQ(a.gid.global.interface_id, a.device.node_guid);
}

TEST_F(Lids, QpReportsThePathThatItWasGiven) {
    connect(near, far, {.mtu = IBV_MTU_4096});
    EXPECT_EQ(near.query().path_mtu, IBV_MTU_4096);
    EXPECT_EQ(near.query().ah_attr.dlid, b.port.lid);

    far.receive(1, {far.at(0, 8)});
    near.post({request(IBV_WR_SEND, 8)});
    EXPECT_EQ(far.received->expect(1).slid, a.port.lid);
    far.at(0, 8).accept();
}

TEST_F(Lids, ConnectedQpHearsOnlyItsPeersLid) {
    near.bring_up(far, impatient);
    bring_up_by(far, near, b.route_to(b.gid));
    expect_failure(request(IBV_WR_RDMA_WRITE, 8), IBV_WC_RETRY_EXC_ERR);
}

TEST_F(Lids, NobodyHasTheLid) {
    ibv_ah_attr route = a.route_to(b.gid);
    route.dlid = 0xbfff;
    bring_up_by(near, far, route, impatient);
    far.bring_up(near);
    expect_failure(request(IBV_WR_RDMA_WRITE, 8), IBV_WC_RETRY_EXC_ERR);
}

TEST_F(Lids, ConnectedQpRefusesAMulticastLid) {
    near.bring_up(far, {}, IBV_QPS_INIT);
    Transition step = near.step_to(IBV_QPS_RTR, far);
    step.attr.ah_attr.dlid = 0xc001;
    EXPECT_EQ(near.try_modify(step), EINVAL);
}

TEST_F(LidDatagram, WithoutAGrhItsRoomIsLeftAlone) {
    ibv_ah_attr to = route(false);
    to.sl = 5;
    const ibv_wc wc = deliver(to);

    EXPECT_FALSE(wc.wc_flags & IBV_WC_GRH);
    EXPECT_EQ(wc.slid, a.port.lid);
    EXPECT_EQ(wc.sl, 5);
    EXPECT_EQ(wc.src_qp, near.number());
    far.grh->verify();
}

TEST_F(LidDatagram, GrhArrivesAsItWasSent) {
    ibv_ah_attr to = route(true);
    to.sl = 9;
    to.grh.traffic_class = 0x6b;
    to.grh.flow_label = 0x12345;
    const ibv_wc wc = deliver(to);
    ibv_grh grh{};
    std::memcpy(&grh, far.grh->all().bytes.data(), sizeof(grh));

    EXPECT_TRUE(wc.wc_flags & IBV_WC_GRH);
    EXPECT_EQ(wc.sl, 9);
    EXPECT_EQ(ntohl(grh.version_tclass_flow), 0x66b12345U);
    // BTH, DETH, payload and ICRC.
    EXPECT_EQ(ntohs(grh.paylen), 12 + 8 + 100 + 4);
    EXPECT_EQ(grh.next_hdr, 0x1b);
    EXPECT_EQ(grh.hop_limit, 64);
    EXPECT_EQ(std::memcmp(&grh.sgid, &a.gid, sizeof(a.gid)), 0);
    EXPECT_EQ(std::memcmp(&grh.dgid, &b.gid, sizeof(b.gid)), 0);
}

TEST_F(LidDatagram, AnotherPortsGidIsDropped) {
    ibv_ah_attr stray = route(true);
    stray.grh.dgid = a.gid;
    far.receive(1, {far.at(0, 8)});
    post(stray, 8);
    settle();
    far.received->expect_empty();
}

TEST_F(LidDatagram, FullMtuCrossesASmallerNetwork) {
    for (const bool global : {false, true})
        for (const size_t length : {1024, 1400, 2048, 4096})
            deliver(route(global), length);
}

// Those up to the route's MTU go in batches, and the rest in fragments.
TEST_F(LidDatagram, ChainsArriveAtEveryLengthAroundTheNetworksMtu) {
    for (size_t length = 1000; length < 1500; length += 4)
        run({request(IBV_WR_SEND, length), request(IBV_WR_SEND, length, 2000)});
}

// With an LMC of 2.
using PathBits = LidDatagram;

TEST_F(PathBits, EachOfAPortsLidsWorks) {
    ASSERT_EQ(a.port.lmc, 2);
    for (uint8_t bits = 0; bits < 4; bits++) {
        ibv_ah_attr to = route(false);
        to.dlid += bits;
        to.src_path_bits = 3 - bits;
        const ibv_wc wc = deliver(to);

        EXPECT_EQ(wc.dlid_path_bits, bits);
        EXPECT_EQ(wc.slid, a.port.lid + 3 - bits);
    }
}

// A and B are InfiniBand devices. C and D are RoCE devices on the same two interfaces.
TEST(BothLinkLayers, OneProcessUsesBothAtOnce) {
    const Host a("A"), b("B"), c("C"), d("D");
    End ib_near(a), ib_far(b), roce_near(c), roce_far(d);

    ASSERT_EQ(a.port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    ASSERT_EQ(c.port.link_layer, IBV_LINK_LAYER_ETHERNET);
    connect(ib_near, ib_far);
    connect(roce_near, roce_far);
    for (const ibv_wr_opcode opcode : data_opcodes(IBV_QPT_RC)) {
        const Transfer one(ib_near, ib_far, {between(ib_near, ib_far, opcode, 16 * KiB)});
        const Transfer other(roce_near, roce_far, {between(roce_near, roce_far, opcode, 16 * KiB)});

        ib_near.post(one.requests());
        roce_near.post(other.requests());
        one.finish();
        other.finish();
    }
}

// QP numbers are the namespace's, so a RoCE packet can name an InfiniBand QP.
TEST(BothLinkLayers, RocePacketsDoNotReachAnInfinibandQp) {
    const Host b("B"), c("C"), d("D");
    End target(b, {.type = IBV_QPT_UD}), sender(c, {.type = IBV_QPT_UD});
    const auto ah = c.new_ah(c.route_to(d.gid));

    target.bring_up(target);
    sender.bring_up(sender);
    target.receive(1, {target.at(0, 8)});
    sender.post(
        {{.local = {sender.at(0, 8)}, .destination = Destination{ah.get(), target.number()}}});
    sender.sent->expect(0);
    settle();
    target.received->expect_empty();
}

}  // namespace
}  // namespace verbs
