// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/bottleneck.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "sim/limiter.hpp"
#include "sim/reno_flow.hpp"
#include "sim/weft_flow.hpp"

namespace sim {
namespace {

constexpr u64 kib = 1 << 10;
constexpr u64 mib = 1 << 20;

struct Case {  // NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading
    const char* name;
    PortPlan port;
    FlowPlan flow{};
    u32 weft_flows = 1;
    u32 reno_flows = 0;
    bool joins_late = false;  // Weft never sees the queue empty
    Time duration;            // of which the first third is not measured
    double least_goodput = 0.8;
    double most_extra = 0.05;
    double most_lost = 1;
    bool is_long = false;
};

constexpr PortPlan lossy{
    .megabits = 1000, .round_trip = 150 * microsecond, .buffer = mib, .loss = 0.01};
constexpr PortPlan reordering{
    .megabits = 1000, .round_trip = 150 * microsecond, .buffer = mib, .reordering = 0.01};
constexpr PortPlan distant{.megabits = 1000, .round_trip = 80 * millisecond, .buffer = 16 * mib};
constexpr PortPlan jittery{
    .megabits = 1000, .round_trip = 40 * millisecond, .buffer = 8 * mib, .jitter = 5 * millisecond};
constexpr PortPlan awful{.megabits = 100,
                         .round_trip = 100 * millisecond,
                         .buffer = mib,
                         .loss = 0.01,
                         .duplication = 0.01,
                         .loses_replies = true,
                         .jitter = 5 * millisecond};
// Reno averages 1.22 / sqrt(loss) segments of 1500 bytes in each round trip (Mathis et al., 1997).
constexpr double tcp_when_awful = 0.015;
constexpr PortPlan shallow{.megabits = 100, .round_trip = 200 * microsecond, .buffer = 64 * kib};
constexpr PortPlan very_lossy{
    .megabits = 1000, .round_trip = 150 * microsecond, .buffer = mib, .loss = 0.05};
constexpr PortPlan noisy{.megabits = 1000,
                         .round_trip = 100 * microsecond,
                         .buffer = 32 * kib,
                         .jitter = 25 * microsecond};
constexpr PortPlan once_stalled{.megabits = 1000,
                                .round_trip = 100 * microsecond,
                                .buffer = 32 * kib,
                                .slow_spell = 20 * millisecond};
// A timeout of 67 ms, which perftest and many other programs use.
constexpr FlowPlan hasty_writes{.mtu = IB_MTU_1024, .depth = 512, .timeout = 14};
constexpr FlowPlan hasty_reads{
    .opcode = IB_WR_RDMA_READ, .mtu = IB_MTU_1024, .depth = 512, .timeout = 14};
constexpr FlowPlan small_writes{.mtu = IB_MTU_1024};
constexpr FlowPlan small_reads{.opcode = IB_WR_RDMA_READ, .mtu = IB_MTU_1024};

constexpr PortPlan fast(Time round_trip, u64 buffer, u64 mark_above = 0) {
    return {.round_trip = round_trip, .buffer = buffer, .mark_above = mark_above};
}

constexpr PortPlan slow(u64 buffer, u64 mark_above = 0) {
    return {.megabits = 1000,
            .round_trip = 100 * microsecond,
            .buffer = buffer,
            .mark_above = mark_above};
}

// A sender on 1 Gb/s, with a slower link far along its path.
constexpr PortPlan far_and_narrow(u64 buffer, double loss = 0) {
    return {.megabits = 100,
            .round_trip = 10 * millisecond,
            .buffer = buffer,
            .loss = loss,
            .uplink_speedup = 10};
}

// clang-format off
constexpr Case cases[] = {
    {.name = "1% lost", .port = lossy, .flow = small_writes, .duration = 200 * millisecond,
     .least_goodput = 0.9},
    {.name = "1% lost, READs", .port = lossy, .flow = small_reads, .duration = 200 * millisecond,
     .least_goodput = 0.9},
    {.name = "1% lost, 10 ms", .port = far_and_narrow(256 * kib, 0.01), .flow = small_writes,
     .duration = 10 * second, .least_goodput = 0.6},
    {.name = "1% lost, 10 ms, shallow", .port = far_and_narrow(32 * kib, 0.01),
     .flow = small_writes, .duration = 10 * second, .least_goodput = 0.25, .is_long = true},
    {.name = "1% reordered", .port = reordering, .flow = small_writes,
     .duration = 200 * millisecond, .least_goodput = 0.95, .most_extra = 0.005},
    {.name = "1% reordered, READs", .port = reordering, .flow = small_reads,
     .duration = 200 * millisecond, .least_goodput = 0.95, .most_extra = 0.005},

    {.name = "5% lost", .port = very_lossy, .flow = small_writes, .duration = 600 * millisecond,
     .least_goodput = 0.1, .most_extra = 0.08},

    {.name = "80 ms", .port = distant, .flow = hasty_writes, .duration = 3 * second,
     .is_long = true},
    {.name = "80 ms, READs", .port = distant, .flow = hasty_reads, .duration = 3 * second,
     .is_long = true},
    {.name = "40 ms, jitter", .port = jittery, .flow = hasty_writes, .duration = 1500 * millisecond},
    {.name = "40 ms, jitter, READs", .port = jittery, .flow = hasty_reads, .duration = 3 * second,
     .is_long = true},
    {.name = "100 ms, every fault", .port = awful, .flow = hasty_writes, .duration = 60 * second,
     .least_goodput = tcp_when_awful, .is_long = true},
    {.name = "100 ms, every fault, READs", .port = awful, .flow = hasty_reads,
     .duration = 60 * second, .least_goodput = tcp_when_awful},

    {.name = "10 us", .port = fast(10 * microsecond, mib), .duration = 3 * millisecond,
     .least_goodput = 0.95},
    {.name = "100 us", .port = fast(100 * microsecond, mib), .duration = 6 * millisecond,
     .least_goodput = 0.95},
    {.name = "1 ms", .port = fast(millisecond, 12 * mib), .flow = {.depth = 1024},
     .duration = 36 * millisecond, .least_goodput = 0.95, .is_long = true},
    {.name = "10 ms", .port = fast(10 * millisecond, 128 * mib), .flow = {.depth = 4096},
     .duration = 450 * millisecond, .least_goodput = 0.95, .is_long = true},

    {.name = "4 senders, drop-tail", .port = fast(10 * microsecond, 512 * kib), .weft_flows = 4,
     .duration = 20 * millisecond},
    {.name = "4 senders, ECN", .port = fast(10 * microsecond, mib, 128 * kib), .weft_flows = 4,
     .duration = 10 * millisecond, .least_goodput = 0.95, .most_extra = 0.001},
    {.name = "4 senders, 1 ms, ECN", .port = fast(millisecond, 12 * mib, 2 * mib),
     .flow = {.depth = 1024}, .weft_flows = 4, .duration = 300 * millisecond, .is_long = true},
    {.name = "4 senders, 10 ms, drop-tail", .port = fast(10 * millisecond, 64 * mib),
     .flow = {.depth = 4096}, .weft_flows = 4, .duration = 900 * millisecond, .is_long = true},
    {.name = "256 senders, drop-tail", .port = fast(10 * microsecond, 8 * mib), .weft_flows = 256,
     .duration = 150 * millisecond, .most_extra = 0.1, .is_long = true},
    {.name = "256 senders, ECN", .port = fast(10 * microsecond, 8 * mib, mib), .weft_flows = 256,
     .duration = 90 * millisecond, .least_goodput = 0.95, .is_long = true},

    {.name = "32 senders, 100 Mb/s", .port = shallow, .flow = hasty_writes, .weft_flows = 32,
     .duration = 6 * second, .least_goodput = 0.85, .most_extra = 0.1, .most_lost = 0.05},
    {.name = "32 senders, 100 Mb/s, READs", .port = shallow, .flow = hasty_reads, .weft_flows = 32,
     .duration = 6 * second, .least_goodput = 0.85, .most_extra = 0.1, .most_lost = 0.05},

    {.name = "beside TCP, 32 KiB drop-tail", .port = slow(32 * kib), .flow = small_writes,
     .reno_flows = 1, .duration = 300 * millisecond},
    {.name = "beside TCP, 32 KiB, jitter", .port = noisy, .flow = small_writes, .reno_flows = 1,
     .duration = 1500 * millisecond, .is_long = true},
    {.name = "beside TCP, 32 KiB, after a stall", .port = once_stalled, .flow = small_writes,
     .reno_flows = 1, .duration = 1500 * millisecond, .is_long = true},
    {.name = "beside TCP, 256 KiB drop-tail", .port = slow(256 * kib), .flow = small_writes,
     .reno_flows = 1, .duration = 3000 * millisecond, .is_long = true},
    {.name = "beside TCP, ECN", .port = slow(256 * kib, 32 * kib), .flow = small_writes,
     .reno_flows = 1, .duration = 300 * millisecond},
    {.name = "beside TCP, 10 ms, 32 KiB drop-tail", .port = far_and_narrow(32 * kib),
     .flow = small_writes, .reno_flows = 1, .duration = 30 * second, .is_long = true},
    {.name = "beside TCP, 10 ms, 256 KiB drop-tail", .port = far_and_narrow(256 * kib),
     .flow = small_writes, .reno_flows = 1, .duration = 30 * second, .is_long = true},
    {.name = "4 beside 4 TCP, 10 ms, drop-tail", .port = far_and_narrow(64 * kib),
     .flow = small_writes, .weft_flows = 4, .reno_flows = 4, .duration = 30 * second,
     .is_long = true},
    {.name = "joining 8 TCP, 256 KiB drop-tail", .port = slow(256 * kib), .flow = small_writes,
     .reno_flows = 8, .joins_late = true, .duration = 3 * second, .is_long = true},
    {.name = "joining 8 TCP, 10 ms, drop-tail", .port = far_and_narrow(64 * kib),
     .flow = small_writes, .reno_flows = 8, .joins_late = true, .duration = 30 * second,
     .is_long = true},
    {.name = "8 beside 8 TCP, drop-tail", .port = fast(50 * microsecond, mib), .weft_flows = 8,
     .reno_flows = 8, .duration = 90 * millisecond, .is_long = true},
    {.name = "8 beside 8 TCP, ECN", .port = fast(50 * microsecond, 4 * mib, 512 * kib),
     .weft_flows = 8, .reno_flows = 8, .duration = 90 * millisecond, .is_long = true},
};
// clang-format on

struct Result {
    double goodput;      // of all flows, against the payload that the port could carry
    double least_share;  // of the slowest flow, against an equal share
    double fairness;     // Jain's index
    double extra;        // packets that Weft sent beyond those that it delivered
    double lost;         // of the packets that reached the port
    u64 peak_allocated;  // by any one connection
    double weft_share;   // of Weft's average flow, against an equal share
};

struct Tally {
    std::vector<double> delivered;
    double weft_sent = 0;
    double weft_delivered = 0;
    double entered = 0;
    double dropped = 0;
};

class Bottleneck {
public:
    explicit Bottleneck(const Case& its_case)
        : case_(its_case), mtu_(ib_mtu_enum_to_int(case_.flow.mtu)), port_(world_, case_.port) {
        const auto start_weft = [this] {
            for (u32 count = case_.weft_flows; count; count--)
                weft_.emplace_back(world_, port_, case_.flow);
        };

        if (case_.joins_late)
            world_.after(case_.duration / 6, start_weft);
        else
            start_weft();
        for (u32 count = case_.reno_flows; count; count--)
            reno_.emplace_back(world_, port_, mtu_);
    }

    Result run() {
        const Time start = case_.duration / 3;
        const Tally before = run_until(start);
        const Tally after = run_until(case_.duration);

        std::vector<double> shares(after.delivered.size());
        std::ranges::transform(after.delivered, before.delivered, shares.begin(), std::minus{});
        const double total = std::reduce(shares.begin(), shares.end());
        const double mean = total / static_cast<double>(shares.size());
        const auto packet_time = port_.time_for(WEFT_BTH_SIZE + mtu_ + WEFT_ICRC_SIZE);

        u64 peak_allocated = 0;
        for (const WeftFlow& flow : weft_)
            peak_allocated = std::max(peak_allocated, flow.peak_allocated());
        return {
            .goodput = total * static_cast<double>(packet_time) /
                       static_cast<double>(case_.duration - start),
            .least_share = std::ranges::min(shares) / mean,
            .fairness = total * mean /
                        std::transform_reduce(shares.begin(), shares.end(), shares.begin(), 0.0),
            .extra = (after.weft_sent - before.weft_sent) /
                         (after.weft_delivered - before.weft_delivered) -
                     1,
            .lost = (after.dropped - before.dropped) / (after.entered - before.entered),
            .peak_allocated = peak_allocated,
            .weft_share = (after.weft_delivered - before.weft_delivered) / case_.weft_flows / mean};
    }

private:
    Tally run_until(Time time) {
        while (world_.now() < time)
            check(world_.step(), "every flow has stopped");

        Tally tally;
        for (const WeftFlow& flow : weft_) {
            check(!flow.ended_at(), "a request ended with status {}", flow.status());
            tally.weft_delivered += tally.delivered.emplace_back(flow.delivered());
            tally.weft_sent += static_cast<double>(flow.sent());
        }
        for (const Flow& flow : reno_)
            tally.delivered.emplace_back(flow.delivered());
        tally.entered = static_cast<double>(port_.entered);
        tally.dropped = static_cast<double>(port_.dropped);
        return tally;
    }

    const Case& case_;
    u32 mtu_;
    World world_{1, false};
    Port port_;
    std::deque<WeftFlow> weft_;
    std::deque<RenoFlow> reno_;
};

bool passes(const Case& its_case) {
    // The payload, and its headers.
    constexpr u64 most_allocated = u64{WEFT_REORDER_BYTES} * 5 / 4;

    try {
        const Result result = Bottleneck(its_case).run();
        const bool passed = result.goodput >= its_case.least_goodput && result.least_share >= 0.5 &&
                            result.extra <= its_case.most_extra &&
                            result.lost <= its_case.most_lost &&
                            result.peak_allocated <= most_allocated;
        fmt::print(
            "[ {:>8} ] {}: goodput {:.1f}%, least share {:.2f}, Weft's {:.2f}, fairness {:.3f}, "
            "{:.2f}% more packets, {:.2f}% lost, {} KiB allocated\n",
            passed ? "OK" : "FAILED", its_case.name, 100 * result.goodput, result.least_share,
            result.weft_share, result.fairness, 100 * result.extra, 100 * result.lost,
            result.peak_allocated / kib);
        return passed;
    } catch (const std::exception& error) {
        fmt::print("[ {:>8} ] {}: {}\n", "FAILED", its_case.name, error.what());
        return false;
    }
}

bool passes(const LimiterCase& its_case) {
    try {
        fmt::print("[ {:>8} ] {}: {}\n", "OK", its_case.name, its_case.run());
        return true;
    } catch (const std::exception& error) {
        fmt::print("[ {:>8} ] {}: {}\n", "FAILED", its_case.name, error.what());
        return false;
    }
}

}  // namespace

bool run_bottlenecks(const std::string& pattern, bool with_long) {
    bool passed = true;
    bool found = false;
    const auto run_matching = [&](const auto& some) {
        for (const auto& its_case : some) {
            if ((with_long || !its_case.is_long) && !fnmatch(pattern.c_str(), its_case.name, 0)) {
                found = true;
                passed &= passes(its_case);
            }
        }
    };

    run_matching(cases);
    run_matching(limiter_cases());
    if (!found)
        fmt::print(stderr, "No bottleneck case matches '{}'.\n", pattern);
    return found && passed;
}

}  // namespace sim
