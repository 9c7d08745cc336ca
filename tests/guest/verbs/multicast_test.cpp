// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// UD multicast.
#include "support/fixtures.h"

#include <arpa/inet.h>

namespace verbs {
namespace {

constexpr uint32_t multicast_qp_number = 0xffffff;

ibv_gid group_gid(const Host& host, int number) {
    const std::string prefix = host.uses_ipv4() ? "::ffff:239.7.7." : "ff0e::7:";
    ibv_gid gid{};

    EXPECT_EQ(inet_pton(AF_INET6, (prefix + std::to_string(number)).c_str(), gid.raw), 1);
    return gid;
}

// A QP with receives to spare, so that a second copy would show.
struct Member : End {
    explicit Member(const Host& owner) : End(owner, {.type = IBV_QPT_UD}) {
        bring_up(*this);
        for (uint64_t id = 0; id < 8; id++)
            receive(id, {at(256 * id, 256)});
    }

    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;

    ~Member() {
        while (!groups.empty())
            leave(groups.back());
    }

    void join(int group) {
        const ibv_gid gid = group_gid(host, group);
        check(ibv_attach_mcast(qp.get(), &gid, 0), "ibv_attach_mcast");
        std::erase(groups, group);
        groups.push_back(group);
    }

    void leave(int group) {
        const ibv_gid gid = group_gid(host, group);
        EXPECT_EQ(ibv_detach_mcast(qp.get(), &gid, 0), 0);
        std::erase(groups, group);
    }

    void expect_copy(const End& sender, const Slice& payload) {
        const ibv_wc wc = received->expect(copies);
        EXPECT_EQ(wc.byte_len, grh_size + payload.bytes.size());
        EXPECT_EQ(wc.src_qp, sender.number());
        EXPECT_EQ(wc.qp_num, number());
        model_copy({payload}, {at(256 * copies++, 256)});
        memory.verify();
    }

    std::vector<int> groups;
    uint64_t copies = 0;
};

struct Multicast : TwoHosts {
    // Sends to a group, and checks that exactly these members get exactly one copy.
    void expect_delivery(int group, std::initializer_list<Member*> members) {
        const auto ah = a.new_ah(a.route_to(group_gid(a, group)));
        const Slice payload = sender.at(8 * KiB, 201);

        payload.scramble();
        sender.post(
            {{.local = {payload}, .destination = Destination{ah.get(), multicast_qp_number}}});
        sender.sent->expect(0);
        for (Member* member : members)
            member->expect_copy(sender, payload);
        settle();
        for (const Member* member : {&sender, &neighbour, &first, &second})
            member->received->expect_empty();
    }

    Member sender{a};
    Member neighbour{a};
    Member first{b};
    Member second{b};
};

struct ThreeHosts : Multicast {
    Host c{"C"};
    Member third{c};
};

TEST_F(ThreeHosts, OneCopyForEachMemberAndNoneAfterLeaving) {
    first.join(1);
    third.join(1);
    expect_delivery(1, {&first, &third});
    first.leave(1);
    expect_delivery(1, {&third});
    third.leave(1);
    expect_delivery(1, {});
    third.received->expect_empty();
}

TEST_F(Multicast, OneCopyForEachMemberAndNoneAfterLeaving) {
    first.join(1);
    second.join(1);
    expect_delivery(1, {&first, &second});
    first.leave(1);
    expect_delivery(1, {&second});
    second.leave(1);
    expect_delivery(1, {});
    first.join(1);
    expect_delivery(1, {&first});
}

TEST_F(Multicast, MembersOnTheSendingDeviceGetOneCopyToo) {
    sender.join(1);
    neighbour.join(1);
    first.join(1);
    expect_delivery(1, {&sender, &neighbour, &first});
}

TEST_F(Multicast, GroupsAreSeparate) {
    first.join(1);
    first.join(2);
    second.join(2);
    expect_delivery(1, {&first});
    expect_delivery(2, {&first, &second});
    expect_delivery(3, {});
}

TEST_F(Multicast, AttachingTwiceIsAttachingOnce) {
    first.join(1);
    first.join(1);
    expect_delivery(1, {&first});
    first.leave(1);
    expect_delivery(1, {});
}

// The LID means nothing on Ethernet, but the kernel counts each as an attachment of its own.
TEST_F(Multicast, OneGroupUnderTwoLidsGivesOneCopyUntilBothAreLeft) {
    const ibv_gid group = group_gid(b, 1);

    ASSERT_EQ(ibv_attach_mcast(first.qp.get(), &group, 1), 0);
    ASSERT_EQ(ibv_attach_mcast(first.qp.get(), &group, 2), 0);
    expect_delivery(1, {&first});
    ASSERT_EQ(ibv_detach_mcast(first.qp.get(), &group, 1), 0);
    expect_delivery(1, {&first});
    ASSERT_EQ(ibv_detach_mcast(first.qp.get(), &group, 2), 0);
    expect_delivery(1, {});
}

TEST_F(Multicast, AttachedQpCannotBeDestroyed) {
    first.join(1);
    ASSERT_EQ(ibv_destroy_qp(first.qp.get()), EBUSY);
    expect_delivery(1, {&first});
}

TEST_F(Multicast, BadAttachmentsAreRefused) {
    const ibv_gid group = group_gid(b, 1);
    const End connected(b);

    EXPECT_EQ(ibv_attach_mcast(connected.qp.get(), &group, 0), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(first.qp.get(), &b.gid, 0), EINVAL);
    EXPECT_EQ(ibv_detach_mcast(first.qp.get(), &group, 0), EINVAL);
}

}  // namespace
}  // namespace verbs
