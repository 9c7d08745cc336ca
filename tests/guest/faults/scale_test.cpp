// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Many QPs, and long messages on several.
#include "support.h"

#include <algorithm>
#include <cstring>

#include <filesystem>
#include <fstream>
#include <list>
#include <sstream>

namespace verbs {
namespace {

// What perftest and most programs ask for: 67 ms, eight times.
constexpr Path usual{.timeout = 14};

// The sum of the named fields of a file such as /proc/meminfo.
int64_t sum_of(const std::filesystem::path& path, std::initializer_list<std::string_view> names) {
    std::ifstream file(path);
    int64_t sum = 0;

    for (std::string word; file >> word;)
        if (int64_t value = 0; std::ranges::count(names, word) && file >> value)
            sum += value;
    return sum;
}

int64_t kernel_kib() {
    return sum_of("/proc/meminfo", {"SUnreclaim:", "VmallocUsed:"});
}

bool is_worker(std::string_view name) {
    return name.starts_with("weft/") || name.starts_with("weft-cg/");
}

int64_t worker_switches() {
    int64_t sum = 0;

    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
        std::string name;
        if (std::ifstream(process.path() / "comm") >> name && is_worker(name))
            sum += sum_of(process.path() / "status",
                          {"voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"});
    }
    return sum;
}

bool has_timer() {
    std::ostringstream timers;

    timers << std::ifstream("/proc/timer_list").rdbuf();
    EXPECT_NE(timers.str().find("active timers"), std::string::npos);
    return timers.str().find("[weft]") != std::string::npos;
}

// Bare QPs around one CQ and one region, as a program with so many would have them.
struct Crowd : TwoHosts {
    struct Side {
        Side(const Host& host, int size)
            : like(host), cq(host, size), memory(host.pd, {.size = size * slot}) {}

        End like;
        Cq cq;
        Region memory;
        std::vector<Owned<ibv_qp>> qps;
    };

    static void connect_last(const Side& side, const Side& other) {
        for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
            Transition step = side.like.step_to(next, other.like, usual);

            step.attr.dest_qp_num = other.qps.back()->qp_num;
            check(ibv_modify_qp(side.qps.back().get(), &step.attr, step.mask), "ibv_modify_qp");
        }
    }

    // Returns the kernel memory that each new QP took, in KiB.
    double grow_by(int pairs) {
        const auto start = Clock::now();
        const int64_t before = kernel_kib();

        for (int i = 0; i < pairs; i++) {
            for (Side* side : {&near, &far}) {
                auto attr = minimal_qp(side->cq);
                side->qps.push_back(
                    own(ibv_create_qp(side->like.host.pd.get(), &attr), "ibv_create_qp"));
            }
            connect_last(near, far);
            connect_last(far, near);
        }

        const double kib = static_cast<double>(kernel_kib() - before) / (2 * pairs);
        std::cout << "up to " << near.qps.size() << " QPs a host: " << kib << " KiB and "
                  << (Clock::now() - start) / 2us / pairs << " us each\n";
        return kib;
    }

    void all_at_once(ibv_wr_opcode opcode) const {
        for (int i = 0; i < count; i++) {
            const Request request{.opcode = opcode,
                                  .local = {near.memory.at(i * ptrdiff_t{slot}, slot)},
                                  .remote = {far.memory.at(i * ptrdiff_t{slot}, slot)}};

            request.local[0].scramble();
            model(request);
            if (request.is_send())
                check(post_receive(far.qps[i].get(), nullptr, 0, request.remote), "a receive");
            check(post_classic(near.qps[i].get(), {request}, {}).error, "a send");
        }
        for (int i = 0; i < count; i++) {
            near.cq.expect(0);
            if (opcode == IBV_WR_SEND)
                far.cq.expect(0);
        }
        near.memory.verify();
        far.memory.verify();
    }

    static constexpr size_t slot = 24 * KiB;
    const int count = number_setting("QPS", 1000);
    Side near{a, count};
    Side far{b, count};
};

TEST_F(Crowd, AllMoveDataAndThenCostNothing) {
    // The first QPs look cheap, as they fill the slabs that were part empty.
    grow_by(count / 10);
    const double early = grow_by(count / 10);
    grow_by(count - 3 * (count / 10));
    EXPECT_LT(grow_by(count / 10), early * 1.25 + 1);

    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND})
        all_at_once(opcode);

    // Timers that have been put off are left to lapse.
    wait_until([] { return !has_timer(); }, "the last timer");
    settle();
    const int64_t switches = worker_switches();
    const uint64_t packets = counter(a, "tx_packets") + counter(b, "tx_packets");
    std::this_thread::sleep_for(1s);
    EXPECT_GT(switches, 0);
    EXPECT_EQ(worker_switches(), switches);
    EXPECT_EQ(counter(a, "tx_packets") + counter(b, "tx_packets"), packets);
    EXPECT_FALSE(has_timer());
}

using Sweep = With<TwoHosts, int>;

TEST_P(Sweep, WritesOfUpToEightMebibytesOnEachQp) {
    const Region source(a.pd, {.size = 8 * MiB});
    std::list<Region> targets;
    std::list<End> ends;

    for (int i = 0; i < GetParam(); i++) {
        End& near = ends.emplace_back(a);
        connect(near, ends.emplace_back(b), usual);
        targets.emplace_back(b.pd, RegionSpec{.size = source.size});
    }

    for (size_t size = 2; size <= source.size; size *= 4) {
        auto near = ends.begin();

        source.at(0, size).scramble();
        for (const Region& target : targets) {
            const Request write{IBV_WR_RDMA_WRITE, {source.at(0, size)}, {target.at(0, size)}};

            model(write);
            near->post({write});
            std::advance(near, 2);
        }
        for (near = ends.begin(); near != ends.end(); std::advance(near, 2))
            near->sent->expect(0);
        for (const Region& target : targets)
            EXPECT_EQ(std::memcmp(target.all().bytes.data(), source.all().bytes.data(), size), 0);
    }
}

INSTANTIATE_TEST_SUITE_P(, Sweep, testing::Values(1, 4, 16), by_name);

}  // namespace
}  // namespace verbs
