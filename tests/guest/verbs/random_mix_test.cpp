// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Deep queues of random requests in both directions at once. --gtest_random_seed picks the mix.
#include "support/fixtures.h"

#include "support/mix.h"

namespace verbs {
namespace {

using RandomMix = With<TwoHosts, Api>;

TEST_P(RandomMix, EveryByteArrives) {
    const uint32_t seed = 2 * GTEST_FLAG_GET(random_seed) + static_cast<int>(GetParam());
    Mix mix(a, b, seed, GetParam(), {.psn = 0xfff800});

    for (int round = 0; round < 4 && !HasFailure(); round++) {
        SCOPED_TRACE("round " + std::to_string(round));
        mix.run_round();
    }
}

INSTANTIATE_TEST_SUITE_P(, RandomMix, both_apis(), by_name);

}  // namespace
}  // namespace verbs
