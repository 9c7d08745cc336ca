// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Fetch-and-add and compare-and-swap.
#include "support/fixtures.h"

#include <set>

namespace verbs {
namespace {

struct Atomic : With<Connected, Api> {
    static constexpr uint32_t depth = 256;

    Atomic() : With({.api = GetParam(), .send_depth = depth}) {}

    // Each request's result has a place of its own.
    static Request add(const End& from, const Slice& target, uint64_t amount, size_t place = 0) {
        return {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                .local = {from.at(8 * place, 8)},
                .remote = {target},
                .id = place,
                .compare_or_add = amount};
    }

    Request exchange(uint64_t expected, uint64_t desired, size_t place = 0) const {
        Request swap = add(near, counter, expected, place);
        swap.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
        swap.swap = desired;
        return swap;
    }

    const Slice counter = far.at(page_size - 8, 8);
    const Slice result = near.at(0, 8);
};

TEST_P(Atomic, FetchAddUsesAllSixtyFourBitsInHostOrder) {
    counter.set_word(0x01020304ffffffff);
    run({add(near, counter, 0x1000000000000001)});
    EXPECT_EQ(result.word(), 0x01020304ffffffffU);
    EXPECT_EQ(counter.word(), 0x1102030500000000U);
}

TEST_P(Atomic, FetchAddWraps) {
    counter.set_word(UINT64_MAX);
    run({add(near, counter, 3)});
    EXPECT_EQ(counter.word(), 2U);
}

TEST_P(Atomic, CompareSwapSwapsOnlyOnAMatch) {
    counter.set_word(0x0102030405060708);
    run({exchange(0x1102030405060708, 1)});
    EXPECT_EQ(result.word(), 0x0102030405060708U);
    EXPECT_EQ(counter.word(), 0x0102030405060708U);

    run({exchange(0x0102030405060708, 0xa1a2a3a4a5a6a7a8)});
    EXPECT_EQ(result.word(), 0x0102030405060708U);
    EXPECT_EQ(counter.word(), 0xa1a2a3a4a5a6a7a8U);
}

TEST_P(Atomic, ResultMayBeUnalignedAndCrossAPage) {
    Request request = add(near, counter, 1);
    request.local = {near.at(page_size - 3, 8)};
    run({request});
}

// On a lossy link, a repeated request must draw its first answer again.
TEST_P(Atomic, EachExecutesExactlyOnce) {
    Requests requests;

    counter.set_word(0);
    for (size_t i = 0; i < depth; i++)
        requests.push_back(i % 2 ? exchange(i, i + 1, i) : add(near, counter, 1, i));
    run(requests);
    EXPECT_EQ(counter.word(), depth);
}

TEST_P(Atomic, TwoConnectionsNeverFetchTheSameValue) {
    End second(a, {.api = GetParam(), .send_depth = depth});
    End second_far(b);
    std::set<uint64_t> fetched;

    connect(second, second_far);
    counter.set_word(0);
    for (size_t i = 0; i < depth / 2; i++)
        for (const End* from : {&near, &second})
            from->post({add(*from, counter, 1, i)});

    for (size_t i = 0; i < depth / 2; i++) {
        for (const End* from : {&near, &second}) {
            from->sent->expect(i);
            from->at(8 * i, 8).accept();
            fetched.insert(from->at(8 * i, 8).word());
        }
    }
    counter.accept();
    EXPECT_EQ(counter.word(), depth);
    EXPECT_EQ(fetched.size(), depth);
    EXPECT_EQ(*fetched.rbegin(), depth - 1);
}

INSTANTIATE_TEST_SUITE_P(, Atomic, both_apis(), by_name);

}  // namespace
}  // namespace verbs
