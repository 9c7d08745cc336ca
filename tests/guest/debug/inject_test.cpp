// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What a program sees of each fault that "weft fault" injects while it runs.
#include "support.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <set>

namespace verbs {
namespace {

struct Injected : TwoEnds {
    explicit Injected(const EndSpec& spec = {}) : TwoEnds(spec) {}

    void TearDown() override {
        for (const Host* host : struck)
            inject(*host, "clear");
    }

    void strike(const Host& host, const std::string& words) {
        struck.insert(&host);
        inject(host, words);
    }

    static std::string on(const End& end) { return ",qp=" + hex(end.number()); }

    const Explanations said;
    std::set<const Host*> struck;
};

// Each message is numbered by its immediate data.
struct InjectedDatagrams : Injected {
    static constexpr uint32_t count = 200;

    InjectedDatagrams()
        : Injected({.type = IBV_QPT_UD, .send_depth = count, .receive_depth = 4 * count}) {
        connect(near, far);
        for (uint32_t i = 0; i < 4 * count; i++)
            far.receive(i, {far.at(0, 64)});
    }

    // Returns their numbers as they arrive. `each_fault` is how many more arrive for each fault.
    std::vector<uint32_t> send_all(int each_fault) const {
        const uint64_t faults = counter_of(b, "injected_faults");
        const uint64_t packets = counter_of(b, "rx_packets");
        std::vector<uint32_t> arrived;
        Requests requests(count, request(IBV_WR_SEND_WITH_IMM, 64));

        for (uint32_t i = 0; i < count; i++)
            requests[i].immediate = i;
        near.post(requests);
        for (uint32_t i = 0; i < count; i++)
            near.sent->expect(0);
        wait_until([&] { return counter_of(b, "rx_packets") >= packets + count; }, "the packets");
        settle();

        const auto struck_now = static_cast<int>(counter_of(b, "injected_faults") - faults);
        while (std::ssize(arrived) < int{count} + each_fault * struck_now)
            arrived.push_back(far.received->next().imm_data);
        far.received->expect_empty();
        far.at(0, 64).accept();
        return arrived;
    }
};

TEST_F(InjectedDatagrams, SeedRepeatsTheLosses) {
    strike(b, "lose=30% --seed 1");
    const auto first = send_all(-1);
    EXPECT_GT(first.size(), 110U);
    EXPECT_LT(first.size(), 170U);

    strike(b, "lose=30% --seed 1");
    EXPECT_EQ(send_all(-1), first);
    strike(b, "lose=30% --seed 2");
    EXPECT_NE(send_all(-1), first);
    strike(b, "lose=0");
    EXPECT_EQ(send_all(-1).size(), count);
    EXPECT_NE(said.of(b).find("an injected fault loses the packet"), std::string::npos);
}

TEST_F(InjectedDatagrams, DamageFailsTheIcrc) {
    const uint64_t before = counter_of(b, "rx_bad_icrc");

    strike(b, "damage=100%");
    EXPECT_TRUE(send_all(-1).empty());
    EXPECT_EQ(counter_of(b, "rx_bad_icrc"), before + count);
}

TEST_F(InjectedDatagrams, DuplicatesComeTwice) {
    strike(b, "duplicate=100%");
    const auto arrived = send_all(1);

    ASSERT_EQ(arrived.size(), 2 * count);
    for (size_t i = 0; i < arrived.size(); i += 2)
        EXPECT_EQ(arrived[i], arrived[i + 1]);
}

TEST_F(InjectedDatagrams, ReorderingLosesNone) {
    const auto in_order = send_all(0);

    strike(b, "reorder=20% --seed 1");
    const auto arrived = send_all(0);
    EXPECT_NE(arrived, in_order);
    EXPECT_TRUE(std::ranges::is_permutation(arrived, in_order));
}

struct InjectedPackets : Injected {
    InjectedPackets() : Injected({.memory = 512 * KiB}) {}
};

// The first transfers are large and repeated, so that leases are in use when the faults begin.
TEST_F(InjectedPackets, ReliableDataSurvivesThemAll) {
    const auto each_kind = [this](size_t size) {
        for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND})
            run({request(opcode, size)});
    };
    const uint64_t before = counter_of(a, "tx_retransmitted_packets");

    connect(near, far, {.mtu = IBV_MTU_1024, .timeout = 14});
    for (int i = 0; i < 3; i++)
        each_kind(256 * KiB);
    for (const Host* host : {&a, &b})
        strike(*host, "lose=2% damage=1% duplicate=2% reorder=2% delay=100us --seed 1");
    each_kind(256 * KiB);
    for (int i = 0; i < 20; i++)
        run({request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8)});
    EXPECT_GT(counter_of(a, "tx_retransmitted_packets"), before);
}

TEST_F(InjectedPackets, DelayHoldsARequestEvenAfterClear) {
    connect(near, far, {.timeout = 20});
    strike(b, "delay=300ms" + on(far));

    const uint64_t before = counter_of(b, "injected_faults");
    const auto start = std::chrono::steady_clock::now();
    const Transfer write(near, far, {request(IBV_WR_RDMA_WRITE, 100)});
    near.post(write.requests());
    wait_until([&] { return counter_of(b, "injected_faults") > before; }, "the packet");
    strike(b, "clear");
    write.finish();
    EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(300));
}

TEST_F(InjectedPackets, CorruptionFlipsOneBit) {
    const Request write = request(IBV_WR_RDMA_WRITE, 100);
    int flipped = 0;

    connect(near, far);
    strike(b, "corrupt=100%");
    near.post({write});
    near.sent->expect(0);
    for (size_t i = 0; i < 100; i++)
        flipped += std::popcount<uint8_t>(write.local[0].bytes[i] ^ write.remote[0].bytes[i]);
    EXPECT_EQ(flipped, 1);
    write.remote[0].accept();
}

TEST_F(InjectedPackets, CutStopsBothWaysUntilRestored) {
    const Request out = request(IBV_WR_RDMA_WRITE, 100);
    const Request in = between(far, near, IBV_WR_RDMA_WRITE, 100, 100);

    connect(near, far, {.timeout = 18});
    strike(a, "cut=203.0.113.1");
    run({out});

    strike(a, "cut=" + setting("UNDERLAY_B", setting("VERBS_ADDRESS_B").c_str()));
    out.local[0].scramble();
    near.post({out});
    far.post({in});
    settle();
    near.memory.verify();
    far.memory.verify();
    near.sent->expect_empty();

    strike(a, "restore");
    model(out);
    model(in);
    near.sent->expect(0);
    far.sent->expect(0);
}

TEST_F(InjectedPackets, CutOfOneQpSparesOthers) {
    End from(a);
    End to(b);

    connect(from, to);
    connect(near, far, {.timeout = 12, .retries = 2});
    strike(a, "cut" + on(near));
    expect_failure(request(IBV_WR_RDMA_WRITE, 100), IBV_WC_RETRY_EXC_ERR);
    transfer(from, to, {between(from, to, IBV_WR_SEND, 5000)});
}

TEST_F(InjectedPackets, PortGoesDownAndUp) {
    const auto state = [this] {
        ibv_port_attr port{};

        check(ibv_query_port(a.context.get(), port_number, &port), "ibv_query_port");
        return port.state;
    };
    const auto expect_port_event = [this](ibv_event_type type) {
        ibv_async_event event{};

        ASSERT_EQ(ibv_get_async_event(a.context.get(), &event), 0);
        ibv_ack_async_event(&event);
        EXPECT_EQ(event.event_type, type);
        EXPECT_EQ(event.element.port_num, port_number);
    };

    connect(near, far, {.timeout = 18});
    strike(a, "port=down");
    expect_port_event(IBV_EVENT_PORT_ERR);
    EXPECT_EQ(state(), IBV_PORT_DOWN);

    const Transfer write(near, far, {request(IBV_WR_RDMA_WRITE, 100)});
    near.post(write.requests());
    settle();
    near.sent->expect_empty();

    strike(a, "port=up");
    expect_port_event(IBV_EVENT_PORT_ACTIVE);
    EXPECT_EQ(state(), IBV_PORT_ACTIVE);
    write.finish();
}

struct InjectedFailure : Injected {
    InjectedFailure() { connect(near, far); }
};

TEST_F(InjectedFailure, NthRequestFromNowFailsOnce) {
    const Request read = request(IBV_WR_RDMA_READ, 100);

    run({read, read, read, read});
    strike(a, "request=3,status=REM_OP_ERR");
    near.post({read.unsignalled(), read});
    near.sent->expect(0);
    near.post({request(IBV_WR_RDMA_WRITE, 100, 200).with_id(7).unsignalled(), read.with_id(8)});
    EXPECT_EQ(near.sent->expect(7, IBV_WC_REM_OP_ERR).vendor_err, WEFT_REASON_INJECTED_STATUS);
    near.sent->expect(8, IBV_WC_WR_FLUSH_ERR);
    EXPECT_EQ(near.state(), IBV_QPS_ERR);
    said.expect(near, "an injected fault fails the WRITE with wr_id 0x7, as IBV_WC_REM_OP_ERR",
                WEFT_REASON_INJECTED_STATUS);

    End from(a);
    End to(b);
    connect(from, to);
    transfer(from, to, Requests(4, between(from, to, IBV_WR_RDMA_READ, 100)));
}

TEST_F(InjectedFailure, NthCallOfAVerb) {
    const uint64_t before = counter_of(a, "injected_faults");

    strike(a, "verb=ibv_alloc_pd,call=2,times=2,errno=ENOMEM verb=post_send,errno=eagain");
    for (const int error : {0, ENOMEM, ENOMEM, 0})
        EXPECT_EQ(refusal(ibv_alloc_pd(a.context.get())), error);
    EXPECT_EQ(near.try_post({request(IBV_WR_RDMA_WRITE, 100, 200)}), EAGAIN);
    run({request(IBV_WR_RDMA_READ, 100)});

    EXPECT_EQ(counter_of(a, "injected_faults"), before + 3);
    said.expect(a, "an injected fault fails ibv_alloc_pd: Cannot allocate memory",
                WEFT_REASON_INJECTED_VERB);
}

TEST_F(InjectedFailure, FatalEventFlushesTheQp) {
    near.receive(1);
    strike(a, "event=qp_fatal" + on(near));
    a.expect_event(IBV_EVENT_QP_FATAL, near.qp.get());
    near.received->expect(1, IBV_WC_WR_FLUSH_ERR);
    said.expect(near, "an injected fault raises IBV_EVENT_QP_FATAL", WEFT_REASON_INJECTED_EVENT);
    EXPECT_THROW(strike(a, "event=qp_fatal" + on(near)), std::runtime_error);
}

TEST_F(InjectedFailure, CqErrorBreaksTheQpsQueues) {
    ibv_wc wc{};

    strike(a, "event=cq_err" + on(near));
    for (int i = 0; i < 2; i++) {
        ibv_async_event event{};

        ASSERT_EQ(ibv_get_async_event(a.context.get(), &event), 0);
        ibv_ack_async_event(&event);
        EXPECT_EQ(event.event_type, IBV_EVENT_CQ_ERR);
    }
    EXPECT_LT(ibv_poll_cq(near.sent->get(), 1, &wc), 0);
    EXPECT_LT(ibv_poll_cq(near.received->get(), 1, &wc), 0);
}

TEST_F(InjectedFailure, SrqGetsOneEventForAllItsQps) {
    const Owned<ibv_srq> srq = new_srq(a, 4);
    End one(a, {.srq = srq.get()});
    End other(a, {.srq = srq.get()});
    End to_one(b);
    End to_other(b);

    connect(one, to_one);
    connect(other, to_other);
    strike(a, "event=IBV_EVENT_SRQ_ERR");
    a.expect_event(IBV_EVENT_SRQ_ERR, srq.get());
    a.expect_no_event();
}

}  // namespace
}  // namespace verbs
