// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The fixtures that most tests start from. Every test file includes this header first.
#pragma once

#include "transfer.h"

namespace verbs {

struct TwoHosts : testing::Test {
    const Host a{"A"};
    const Host b{"B"};
};

// `near` is on host A and usually the requester; `far` is on host B.
struct TwoEnds : TwoHosts {
    explicit TwoEnds(const EndSpec& spec = {}) : near(a, spec), far(b, spec) {}

    Request request(ibv_wr_opcode opcode, size_t length, size_t offset = 0) const {
        return between(near, far, opcode, length, offset);
    }

    void run(const Requests& requests) const { transfer(near, far, requests); }

    // Posts a request that must complete with `status` and change no byte.
    void expect_failure(const Request& failing, ibv_wc_status status) const;
    // Resets both ends and connects them again, with packet numbers far from the old ones.
    void reconnect(Path path = {});
    size_t mtu() const { return mtu_bytes(std::min(a.port.active_mtu, b.port.active_mtu)); }

    End near;
    End far;

private:
    uint32_t connections_ = 0;
};

struct Connected : TwoEnds {
    explicit Connected(const EndSpec& spec = {}, const Path& path = {}) : TwoEnds(spec) {
        connect(near, far, path);
    }
};

template <class Fixture, class Parameter>
struct With : Fixture, testing::WithParamInterface<Parameter> {
    using Fixture::Fixture;
};

// Every operation of the transport that can carry any number of bytes.
std::vector<ibv_wr_opcode> data_opcodes(ibv_qp_type type);

inline auto every_type() {
    return testing::Values(IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD);
}

inline auto both_apis() {
    return testing::Values(Api::classic, Api::extended);
}

// Names a test after its parameter.
inline const testing::PrintToStringParamName by_name;

}  // namespace verbs
