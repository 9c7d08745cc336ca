// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What is particular to UD: the GRH, Q_Keys and address handles.
#include "support/fixtures.h"

#include <netinet/ip.h>

#include <cstring>

namespace verbs {
namespace {

struct Datagram : Connected {
    Datagram() : Connected({.type = IBV_QPT_UD}) {}

    Request addressed(const Destination& destination, size_t offset = 0) const {
        Request send = request(IBV_WR_SEND, 100, offset);
        send.destination = destination;
        return send;
    }

    // The lost datagram must leave the receive for the next one.
    void expect_dropped(const Destination& destination) const {
        const Transfer next(near, far, {request(IBV_WR_SEND, 200)});

        near.post({addressed(destination, 1000).with_id(1)});
        near.sent->expect(1);
        near.post(next.requests());
        next.finish();
    }

    ibv_grh last_grh() const {
        ibv_grh grh{};
        std::memcpy(&grh, far.grh->all().bytes.data(), sizeof(grh));
        return grh;
    }
};

TEST_F(Datagram, GrhHoldsTheIpHeader) {
    constexpr uint8_t traffic_class = 0x68;
    constexpr uint8_t dscp_bits = 0xfc;
    // UDP header, BTH, DETH, payload and ICRC.
    constexpr size_t udp_length = 8 + 12 + 8 + 100 + 4;
    ibv_ah_attr route = a.route_to(b.gid);
    route.grh.traffic_class = traffic_class;
    const auto ah = a.new_ah(route);

    run({addressed({ah.get(), far.number()})});
    const ibv_grh grh = last_grh();

    if (a.uses_ipv4()) {
        iphdr ip{};
        std::memcpy(&ip, far.grh->all().bytes.last(sizeof(ip)).data(), sizeof(ip));
        EXPECT_EQ(+ip.version, 4);
        EXPECT_EQ(ip.protocol, IPPROTO_UDP);
        EXPECT_EQ(ip.tos & dscp_bits, traffic_class);
        EXPECT_EQ(ntohs(ip.tot_len), sizeof(ip) + udp_length);
        EXPECT_EQ(std::memcmp(&ip.saddr, &a.gid.raw[12], sizeof(ip.saddr)), 0);
        EXPECT_EQ(std::memcmp(&ip.daddr, &b.gid.raw[12], sizeof(ip.daddr)), 0);
    } else {
        EXPECT_EQ(ntohl(grh.version_tclass_flow) >> 28, 6U);
        EXPECT_EQ(grh.next_hdr, IPPROTO_UDP);
        EXPECT_EQ(ntohl(grh.version_tclass_flow) >> 20 & dscp_bits, traffic_class);
        EXPECT_EQ(ntohs(grh.paylen), udp_length);
        EXPECT_EQ(std::memcmp(&grh.sgid, &a.gid, sizeof(a.gid)), 0);
        EXPECT_EQ(std::memcmp(&grh.dgid, &b.gid, sizeof(b.gid)), 0);
    }
}

TEST_F(Datagram, PayloadFollowsTheGrhHoweverTheBufferIsSplit) {
    for (const size_t first : {7, 40, 41, 140}) {
        near.at(0, 100).scramble();
        ASSERT_EQ(post_receive(far.qp.get(), nullptr, first,
                               {far.at(0, first), far.at(first, 140 - first)}),
                  0);
        near.post({request(IBV_WR_SEND, 100)});
        EXPECT_EQ(far.received->expect(first).byte_len, 140U);
        far.at(0, grh_size).accept();
        model_copy({near.at(0, 100)}, {far.at(grh_size, 100)});
        far.memory.verify();
    }
}

TEST_F(Datagram, ReplyThroughAHandleMadeFromTheCompletion) {
    // A burst, so that the header of a later packet in a batch is used too.
    Requests burst;
    for (uint64_t id = 0; id < 3; id++) {
        far.receive(id, {far.at(0, 100)});
        burst.push_back(request(IBV_WR_SEND, 100));
    }
    near.post(burst);
    model(burst[0]);
    far.received->expect(0);
    far.received->expect(1);
    ibv_wc wc = far.received->expect(2);

    ibv_grh grh = last_grh();
    const auto ah =
        own(ibv_create_ah_from_wc(b.pd.get(), &wc, &grh, port_number), "ibv_create_ah_from_wc");
    Request reply = between(far, near, IBV_WR_SEND, 50, 1000);
    reply.destination = Destination{ah.get(), wc.src_qp};
    transfer(far, near, {reply});
}

TEST_F(Datagram, WrongQkeyIsDroppedAndCounted) {
    ibv_port_attr port{};

    expect_dropped({near.ah.get(), far.number(), default_qkey + 1});
    ASSERT_EQ(ibv_query_port(b.context.get(), port_number, &port), 0);
    EXPECT_EQ(port.qkey_viol_cntr, b.port.qkey_viol_cntr + 1);
}

TEST_F(Datagram, QkeyWithItsTopBitSetStandsForTheSendersOwn) {
    run({addressed({near.ah.get(), far.number(), 0x80000000})});
}

TEST_F(Datagram, QkeyCanChangeWhileRunning) {
    ibv_qp_attr attr{};
    attr.qkey = 77;
    ASSERT_EQ(far.try_modify({attr, IBV_QP_QKEY}), 0);

    near.peer.qkey = 77;
    expect_dropped({near.ah.get(), far.number(), default_qkey});
}

TEST_F(Datagram, UnknownQpIsDropped) {
    const uint32_t gone = End(b, {.type = IBV_QPT_UD}).number();
    expect_dropped({near.ah.get(), gone});
}

TEST_F(Datagram, ConnectedQpIgnoresDatagrams) {
    End client(a);
    End server(b);

    connect(client, server);
    const Transfer message(client, server, {between(client, server, IBV_WR_SEND, 500)});
    expect_dropped({near.ah.get(), server.number()});
    client.post(message.requests());
    message.finish();
}

TEST_F(Datagram, OneChainReachesSeveralQps) {
    End third(b, {.type = IBV_QPT_UD});
    third.bring_up(near);
    Request other = between(near, third, IBV_WR_SEND, 100, 200).unsignalled();
    other.destination = Destination{near.ah.get(), third.number()};

    third.receive(3, other.remote);
    model(other);
    const Transfer usual(near, far, {request(IBV_WR_SEND, 100), request(IBV_WR_SEND, 100, 400)});
    near.post({usual.requests()[0], other, usual.requests()[1]});
    usual.finish();
    third.received->expect(3);
    third.memory.verify();
}

TEST_F(Datagram, LongerThanTheMtuIsALocalLengthError) {
    expect_failure(request(IBV_WR_SEND, mtu_bytes(a.port.active_mtu) + 1), IBV_WC_LOC_LEN_ERR);
    EXPECT_EQ(near.state(), IBV_QPS_SQE);
}

}  // namespace
}  // namespace verbs
