// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "mix.h"

#include <algorithm>
#include <array>

namespace verbs {
namespace {

constexpr uint32_t depth = 256;
constexpr uint32_t max_sges = 6;
constexpr size_t max_inline = 256;
constexpr size_t max_length = 80 * KiB;
constexpr size_t arena_size = 768 * KiB;

EndSpec spec_for(Api api) {
    return {.api = api,
            .send_depth = depth,
            .receive_depth = depth,
            .sges = max_sges,
            .inline_size = max_inline};
}

// Posts up to `count` more requests as one chain.
void post_some(const End& from, std::span<const Request>& left, size_t count) {
    const auto chain = left.first(std::min(count, left.size()));

    if (!chain.empty())
        from.post({chain.begin(), chain.end()});
    left = left.subspan(chain.size());
}

}  // namespace

Mixer::Mixer(const Host& from, const Host& to, uint32_t seed, unsigned access)
    : local_{Region(from.pd, {.size = arena_size, .access = access})},
      remote_{Region(to.pd, {.size = arena_size, .access = access})},
      random_(seed) {}

Requests Mixer::next_round() {
    Requests requests;

    local_.used = remote_.used = sizeof(uint64_t);
    while (requests.size() < depth &&
           std::max(local_.used, remote_.used) + max_length + KiB < arena_size)
        requests.push_back(next_request());
    requests.back().flags |= IBV_SEND_SIGNALED;
    return requests;
}

Slices Mixer::take(Arena& arena, size_t length, size_t pieces) {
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

size_t Mixer::next_length() {
    if (below(32) == 0)
        return below(max_length);
    return below(2) ? below(max_inline) : below(5000);
}

Request Mixer::next_request() {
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

Mix::Mix(const Host& a, const Host& b, uint32_t seed, Api api, const Path& path, unsigned access)
    : outward_(a, b, 2 * seed, access),
      inward_(b, a, 2 * seed + 1, access),
      near_(a, spec_for(api)),
      far_(b, spec_for(api)) {
    connect(near_, far_, path);
}

void Mix::run_round() {
    const Transfer out(near_, far_, outward_.next_round());
    const Transfer in(far_, near_, inward_.next_round());
    std::span<const Request> out_left = out.requests();
    std::span<const Request> in_left = in.requests();

    while (!out_left.empty() || !in_left.empty()) {
        post_some(near_, out_left, 1 + outward_.below(48));
        post_some(far_, in_left, 1 + inward_.below(48));
    }
    out.finish();
    SCOPED_TRACE("from host B");
    in.finish();
}

}  // namespace verbs
