// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Deep queues of random requests in both directions at once. --gtest_random_seed picks the mix.
#include "support/fixtures.h"

#include <algorithm>
#include <array>
#include <random>

namespace verbs {
namespace {

constexpr uint32_t depth = 256;
constexpr uint32_t max_sges = 6;
constexpr size_t max_inline = 256;
constexpr size_t max_length = 80 * KiB;
constexpr size_t arena_size = 768 * KiB;
constexpr int rounds = 4;

// Makes the requests of one direction. Within a round no two share a byte, except that all
// atomics act on the first word of the remote arena.
class Mixer {
public:
    Mixer(const Host& from, const Host& to, uint32_t seed)
        : local_{Region(from.pd, {.size = arena_size})},
          remote_{Region(to.pd, {.size = arena_size})},
          random_(seed) {}

    Requests next_round() {
        Requests requests;

        local_.used = remote_.used = sizeof(uint64_t);
        while (requests.size() < depth &&
               std::max(local_.used, remote_.used) + max_length + KiB < arena_size)
            requests.push_back(next_request());
        requests.back().flags |= IBV_SEND_SIGNALED;
        return requests;
    }

    size_t below(size_t limit) { return random_() % limit; }

private:
    struct Arena {
        Region region;
        size_t used = 0;
    };

    Slices take(Arena& arena, size_t length, size_t pieces) {
        Slices slices;

        while (pieces--) {
            const size_t piece = pieces ? below(length + 1) : length;
            arena.used += below(16);
            slices.push_back(arena.region.at(static_cast<ptrdiff_t>(arena.used), piece));
            arena.used += piece;
            length -= piece;
        }
        return slices;
    }

    size_t next_length() {
        if (below(32) == 0)
            return below(max_length);
        return below(2) ? below(max_inline) : below(5000);
    }

    Request next_request() {
        static constexpr std::array opcodes{IBV_WR_SEND,
                                            IBV_WR_SEND_WITH_IMM,
                                            IBV_WR_RDMA_WRITE,
                                            IBV_WR_RDMA_READ,
                                            IBV_WR_RDMA_WRITE_WITH_IMM,
                                            IBV_WR_ATOMIC_FETCH_AND_ADD,
                                            IBV_WR_ATOMIC_CMP_AND_SWP};
        Request request{.opcode = opcodes.at(below(opcodes.size())),
                        .immediate = static_cast<uint32_t>(random_()),
                        .compare_or_add = random_()};

        if (below(2))
            request.flags = 0;
        if (below(16) == 0)
            request.flags |= IBV_SEND_FENCE;
        if (request.is_atomic()) {
            request.local = take(local_, sizeof(uint64_t), 1);
            request.remote = {remote_.region.at(0, sizeof(uint64_t))};
            return request;
        }

        const size_t length = next_length();
        request.local = take(local_, length, 1 + below(max_sges));
        request.remote = request.is_send() ? take(remote_, length + below(64), 1 + below(max_sges))
                                           : take(remote_, length, 1);
        if (length <= max_inline && request.opcode != IBV_WR_RDMA_READ && below(2))
            request.flags |= IBV_SEND_INLINE;
        return request;
    }

    Arena local_;
    Arena remote_;
    std::mt19937_64 random_;
};

// Posts up to `count` more requests as one chain.
void post_some(const End& from, std::span<const Request>& left, size_t count) {
    const auto chain = left.first(std::min(count, left.size()));

    if (!chain.empty())
        from.post({chain.begin(), chain.end()});
    left = left.subspan(chain.size());
}

struct RandomMix : With<Connected, Api> {
    RandomMix()
        : With({.api = GetParam(),
                .send_depth = depth,
                .receive_depth = depth,
                .sges = max_sges,
                .inline_size = max_inline},
               {.psn = 0xfff800}) {}
};

TEST_P(RandomMix, EveryByteArrives) {
    const uint32_t seed = 4 * GTEST_FLAG_GET(random_seed) + 2 * static_cast<int>(GetParam());
    Mixer outward(a, b, seed);
    Mixer inward(b, a, seed + 1);

    for (int round = 0; round < rounds && !HasFailure(); round++) {
        SCOPED_TRACE("round " + std::to_string(round));
        const Transfer out(near, far, outward.next_round());
        const Transfer in(far, near, inward.next_round());
        std::span<const Request> out_left = out.requests();
        std::span<const Request> in_left = in.requests();

        while (!out_left.empty() || !in_left.empty()) {
            post_some(near, out_left, 1 + outward.below(48));
            post_some(far, in_left, 1 + inward.below(48));
        }
        out.finish();
        SCOPED_TRACE("from host B");
        in.finish();
    }
}

INSTANTIATE_TEST_SUITE_P(, RandomMix, both_apis(), by_name);

}  // namespace
}  // namespace verbs
