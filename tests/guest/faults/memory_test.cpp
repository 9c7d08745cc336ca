// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Memory that is taken away while it is being read or written.
#include "support.h"

#include <sys/mman.h>

#include <algorithm>

namespace verbs {
namespace {

constexpr size_t length = 256 * KiB;

// One stream of WRITEs or READs, whose two buffers already agree.
struct Stream {
    Stream(const Host& a, const Host& b, ibv_wr_opcode opcode)
        : local(a.pd, {.size = length}),
          remote(b.pd, {.size = length, .access = full_access | IBV_ACCESS_MW_BIND}),
          near(a),
          far(b),
          request{.opcode = opcode, .local = {local.all()}, .remote = {remote.all()}} {
        connect(near, far, patient);
        transfer(near, far, {request});
    }

    // Runs `revoke` in mid-stream. From its return, the device may neither read nor write `gone`.
    ibv_wc_status interrupt(const Region& gone, const std::function<void()>& revoke) {
        Pump pump(near, request);

        pump.await_completions(1);
        const std::jthread revoker([&, delay = 1us * random_below(3000)] {
            std::this_thread::sleep_for(delay);
            revoke();
            gone.all().scramble();
        });
        return pump.await_failure();
    }

    Region local;
    Region remote;
    End near;
    End far;
    Request request;
};

// Each region checks its bytes as it goes. A late write spoils one, and a late read the other.
using Revocation = With<WithBystander, ibv_wr_opcode>;

TEST_P(Revocation, DeregisteringTheRemoteRegion) {
    for (int i = 0; i < repeats(3); i++) {
        Stream stream(a, b, GetParam());
        EXPECT_EQ(stream.interrupt(stream.remote, [&] { stream.remote.mr.reset(); }),
                  IBV_WC_REM_ACCESS_ERR);
    }
}

TEST_P(Revocation, DeregisteringTheLocalRegion) {
    for (int i = 0; i < repeats(3); i++) {
        Stream stream(a, b, GetParam());
        EXPECT_EQ(stream.interrupt(stream.local, [&] { stream.local.mr.reset(); }),
                  IBV_WC_LOC_PROT_ERR);
    }
}

TEST_P(Revocation, InvalidatingTheWindow) {
    for (int i = 0; i < repeats(3); i++) {
        Stream stream(a, b, GetParam());
        const auto window = own(ibv_alloc_mw(b.pd.get(), IBV_MW_TYPE_2), "ibv_alloc_mw");
        const uint32_t key = ibv_inc_rkey(window->rkey);
        const Slice all = stream.remote.all();
        const auto execute = [&](const Request& request) {
            stream.far.post({request});
            stream.far.sent->next();
        };

        execute({.opcode = IBV_WR_BIND_MW,
                 .key = key,
                 .window = window.get(),
                 .binding = {stream.remote.mr.get(), all.address, length, remote_access}});
        stream.request.remote = {all.with_key(key)};
        EXPECT_EQ(stream.interrupt(stream.remote,
                                   [&] { execute({.opcode = IBV_WR_LOCAL_INV, .key = key}); }),
                  IBV_WC_REM_ACCESS_ERR);
    }
}

// A region holds its pages, not its addresses.
TEST_P(Revocation, UnmappingLeavesTheRegionWithItsOldPages) {
    Stream stream(a, b, GetParam());
    Pump pump(stream.near, stream.request);
    const Slice all = stream.remote.all();

    pump.await_completions(1);
    ASSERT_NE(mmap(all.bytes.data(), length, PROT_READ | PROT_WRITE,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
              MAP_FAILED);
    std::ranges::fill(all.model, 0);
    pump.await_completions(stream.near.cap.max_send_wr + 1);
}

INSTANTIATE_TEST_SUITE_P(, Revocation, testing::Values(IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ),
                         by_name);

}  // namespace
}  // namespace verbs
