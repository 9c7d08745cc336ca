// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// In partition 0x11, A is a full member, and B and C are limited ones. Only A and B are in 0x22.
#include "../verbs/support/fixtures.h"

namespace verbs {
namespace {

constexpr uint16_t full = 0x8000;

struct Side {
    const Host& host;
    uint16_t pkey;
};

uint16_t index_of(const Side& side) {
    const int index = ibv_get_pkey_index(side.host.context.get(), port_number, htobe16(side.pkey));
    if (index < 0)
        throw std::runtime_error("the port lacks P_Key " + std::to_string(side.pkey));
    return index;
}

uint32_t violations(const Host& host) {
    ibv_port_attr port{};
    check(ibv_query_port(host.context.get(), port_number, &port), "ibv_query_port");
    return port.bad_pkey_cntr;
}

struct Partitions : With<TwoHosts, ibv_qp_type> {
    void expect_traffic(const Side& from, const Side& to, bool passes) const {
        End near(from.host, {.type = GetParam()}), far(to.host, {.type = GetParam()});
        const uint32_t before = violations(to.host);
        const uint8_t retries = passes ? 7 : 0;

        near.bring_up(far, {.pkey_index = index_of(from), .timeout = 14, .retries = retries});
        far.bring_up(near, {.pkey_index = index_of(to)});
        EXPECT_EQ(near.query().pkey_index, index_of(from));
        if (passes) {
            transfer(near, far, {between(near, far, IBV_WR_SEND, 4000)});
            EXPECT_EQ(violations(to.host), before);
            return;
        }

        far.receive(1, {far.at(0, 8)});
        near.post({between(near, far, IBV_WR_SEND, 8)});
        near.sent->expect(0, GetParam() == IBV_QPT_RC ? IBV_WC_RETRY_EXC_ERR : IBV_WC_SUCCESS);
        wait_until([&] { return violations(to.host) > before; }, "the violation to be counted");
        far.received->expect_empty();
        far.memory.verify();
    }

    const Host c{"C"};
};

TEST_P(Partitions, FullMembersHearEachOther) {
    expect_traffic({a, full | 0x22}, {b, full | 0x22}, true);
}

TEST_P(Partitions, LimitedAndFullMembersHearEachOther) {
    expect_traffic({a, full | 0x11}, {b, 0x11}, true);
    expect_traffic({c, 0x11}, {a, full | 0x11}, true);
}

TEST_P(Partitions, LimitedMembersDoNot) {
    expect_traffic({b, 0x11}, {c, 0x11}, false);
    expect_traffic({b, 0x11}, {b, 0x11}, false);
}

TEST_P(Partitions, QpHearsOnlyItsOwnPartition) {
    expect_traffic({a, full | 0x22}, {b, 0x11}, false);
    expect_traffic({a, full | 0x22}, {c, 0xffff}, false);
    expect_traffic({a, full | 0x22}, {a, full | 0x11}, false);
    EXPECT_THROW(index_of({c, full | 0x22}), std::runtime_error);
}

INSTANTIATE_TEST_SUITE_P(, Partitions, every_type(), by_name);

}  // namespace
}  // namespace verbs
