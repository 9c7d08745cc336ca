// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Processes that are killed or fork while their memory is in use.
#include "support.h"

#include <sys/wait.h>

#include <algorithm>

namespace verbs {
namespace {

using Process = WithBystander;

// The delays run from before the first verb to well into the traffic.
TEST_F(Process, KilledAtAnyMomentHarmsNobody) {
    const auto run_for_ever = [](uint32_t seed) {
        const Host own_a("A");
        const Host own_b("B");
        Mix mix(own_a, own_b, seed, Api::classic, patient);

        while (!HasFailure())
            mix.run_round();
    };

    for (int i = 0; i < repeats(12); i++) {
        Child child([&, seed = random_below(1 << 30)] { run_for_ever(seed); });

        pause_randomly(300ms * number_setting("SLOWDOWN", 1));
        EXPECT_TRUE(WIFSIGNALED(child.kill()));
    }
}

struct Fork : Connected {
    Fork() : Connected({.memory = 512 * KiB}, patient) {}
};

// Copy-on-write must leave the registered pages with the parent, whoever writes first.
TEST_F(Fork, ParentKeepsItsMemory) {
    const Requests requests{request(IBV_WR_RDMA_WRITE, 256 * KiB),
                            request(IBV_WR_RDMA_READ, 256 * KiB, 256 * KiB)};

    for (int i = 0; i < repeats(4); i++) {
        const Transfer during(near, far, requests);
        near.post(during.requests());
        Child child([&] {
            std::ranges::fill(near.memory.all().bytes, 0);
            std::ranges::fill(far.memory.all().bytes, 0);
            settle();
            EXPECT_EQ(*std::ranges::max_element(far.at(0, page_size).bytes), 0);
        });
        during.finish();
        near.memory.all().scramble();
        run(requests);
        EXPECT_EQ(child.wait(), 0);
    }
}

}  // namespace
}  // namespace verbs
