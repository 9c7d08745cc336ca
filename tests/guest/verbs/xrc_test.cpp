// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// XRC, from a sender on host A to SRQs on host B.
#include "support/fixtures.h"

#include "support/background.h"
#include "support/mix.h"

#include <sys/mman.h>
#include <unistd.h>

namespace verbs {
namespace {

// An SRQ with all that it needs, as each process in a domain has.
struct Mailbox {
    Mailbox(const Host& host, int file)
        : xrcd(host.open_xrcd(file)),
          cq(std::make_shared<Cq>(host, 512)),
          srq(new_xrc_srq(host, xrcd.get(), *cq)) {}

    const Owned<ibv_xrcd> xrcd;
    const std::shared_ptr<Cq> cq;
    Owned<ibv_srq> srq;
};

Owned<ibv_qp> open_qp(ibv_xrcd* xrcd, uint32_t number) {
    ibv_qp_open_attr attr{IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE,
                          number, xrcd, nullptr, IBV_QPT_XRC_RECV};
    return Owned<ibv_qp>(ibv_open_qp(xrcd->context, &attr));
}

struct Xrc : TwoHosts {
    explicit Xrc(Api api = Api::classic)
        : sender(a, {.type = IBV_QPT_XRC_SEND,
                     .api = api,
                     .send_depth = 256,
                     .sges = 6,
                     .inline_size = 256}) {
        connect(sender, receiver);
    }
    ~Xrc() override { close(file); }

    Request to_srq(uint32_t number, ibv_wr_opcode opcode, const Slice& remote) const {
        return {.opcode = opcode,
                .local = {sender.at(0, remote.bytes.size())},
                .remote = {remote},
                .destination = Destination{.srq_number = number}};
    }

    const int file = memfd_create("xrcd", MFD_CLOEXEC);
    Mailbox mailbox{b, file};
    End sender;
    End receiver{b,
                 {.type = IBV_QPT_XRC_RECV,
                  .xrcd = mailbox.xrcd.get(),
                  .srq = mailbox.srq.get(),
                  .receive_cq = mailbox.cq}};
};

struct XrcMix : With<Xrc, Api> {
    XrcMix() : With(GetParam()) {}
};

TEST_P(XrcMix, EveryByteArrives) {
    for (const unsigned access : {full_access, paged_access}) {
        Mixer mixer(a, b, GTEST_FLAG_GET(random_seed), access);
        transfer(sender, receiver, mixer.next_round());
    }
}

INSTANTIATE_TEST_SUITE_P(, XrcMix, both_apis(), by_name);

TEST_F(Xrc, AnotherProcessOpensTheQpAndOutlivesItsMaker) {
    const uint32_t number = receiver.number();
    const Slice message = sender.at(0, 5000);
    std::array<int, 2> channel{};
    uint32_t srq_number = 0;

    ASSERT_EQ(pipe(channel.data()), 0);
    Child child([&] {
        const Host host("B");
        const Mailbox own_mailbox(host, file);
        const Region memory(host.pd);
        const Owned<ibv_qp> qp = open_qp(own_mailbox.xrcd.get(), number);

        ASSERT_TRUE(qp);
        model_copy({message}, {memory.all()});
        check(post_receive(nullptr, own_mailbox.srq.get(), 7, {memory.all()}), "posting a receive");
        srq_number = number_of(own_mailbox.srq.get());
        ASSERT_EQ(write(channel[1], &srq_number, sizeof(srq_number)), 4);
        EXPECT_EQ(own_mailbox.cq->expect(7).qp_num, number);
        // The ACK may yet have to be repeated.
        wait_until([&] { return is_readable(channel[0]); }, "the sender's completion");
    });

    wait_until([&] { return is_readable(channel[0]); }, "the child's SRQ");
    ASSERT_EQ(read(channel[0], &srq_number, sizeof(srq_number)), 4);
    receiver.qp.reset();
    sender.post({to_srq(srq_number, IBV_WR_SEND, message)});
    sender.sent->expect(0);
    EXPECT_EQ(write(channel[1], "", 1), 1);
    EXPECT_EQ(child.wait(), 0);

    mailbox.cq->expect_empty();
    EXPECT_FALSE(open_qp(mailbox.xrcd.get(), number));
    for (const int fd : channel)
        close(fd);
}

TEST_F(Xrc, KeysBelongToTheDomainOfTheSrq) {
    const Host neighbour("B");
    const Mailbox theirs(neighbour, file);
    const Region memory(neighbour.pd);
    const uint32_t number = number_of(theirs.srq.get());

    transfer(sender, receiver, {to_srq(number, IBV_WR_RDMA_WRITE, memory.at(0, 3000))});
    sender.post({to_srq(number, IBV_WR_RDMA_WRITE, receiver.at(0, 8))});
    sender.sent->expect(0, IBV_WC_REM_ACCESS_ERR);
    b.expect_event(IBV_EVENT_QP_ACCESS_ERR, receiver.qp.get());
}

TEST_F(Xrc, SrqOfAnotherDomainIsRefused) {
    const Mailbox foreign(b, -1);

    EXPECT_FALSE(open_qp(foreign.xrcd.get(), receiver.number()));
    check(post_receive(nullptr, foreign.srq.get(), 0, {receiver.at(0, 8)}), "posting a receive");
    sender.post({to_srq(number_of(foreign.srq.get()), IBV_WR_SEND, receiver.at(0, 8))});
    sender.sent->expect(0, IBV_WC_REM_INV_REQ_ERR);
    foreign.cq->expect_empty();
}

TEST_F(Xrc, SrqCanGoUnderTraffic) {
    const Slice buffer = receiver.at(0, 16 * KiB);
    ibv_wc_status status = IBV_WC_SUCCESS;

    for (int i = 0; i < 64; i++)
        receiver.receive(i, {buffer});
    sender.post(Requests(65, between(sender, receiver, IBV_WR_SEND, 16 * KiB)));
    mailbox.cq->expect(0);
    mailbox.srq.reset();
    buffer.accept();

    while (status == IBV_WC_SUCCESS)
        status = sender.sent->next().status;
    EXPECT_EQ(status, IBV_WC_REM_INV_REQ_ERR);
    mailbox.cq->expect_empty();
}

TEST_F(Xrc, EachQpDoesOnlyItsHalf) {
    ibv_qp_init_attr plain = minimal_qp(*mailbox.cq);

    EXPECT_TRUE(a.device.device_cap_flags & IBV_DEVICE_XRC);
    EXPECT_EQ(post_receive(sender.qp.get(), nullptr, 0, {}), EINVAL);
    EXPECT_EQ(post_receive(receiver.qp.get(), nullptr, 0, {}), EINVAL);
    EXPECT_EQ(receiver.try_post({{}}), EINVAL);
    EXPECT_EQ(receiver.state(), IBV_QPS_RTS);
    EXPECT_EQ(ibv_close_xrcd(mailbox.xrcd.get()), EBUSY);
    plain.srq = mailbox.srq.get();
    EXPECT_EQ(refusal(ibv_create_qp(b.pd.get(), &plain)), EINVAL);
}

}  // namespace
}  // namespace verbs
