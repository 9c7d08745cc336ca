// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Traffic that never leaves host A.
#include "support/fixtures.h"

namespace verbs {
namespace {

struct OwnAddress : With<TwoHosts, ibv_qp_type> {
    static void exchange(End& from, End& to) {
        const size_t length = GetParam() == IBV_QPT_UD ? 256 : 7001;

        connect(from, to);
        for (const ibv_wr_opcode opcode : data_opcodes(GetParam()))
            transfer(from, to,
                     {{.opcode = opcode,
                       .local = {from.at(0, length)},
                       .remote = {to.at(8 * KiB, length)}}});
    }

    End end{a, {.type = GetParam()}};
};

TEST_P(OwnAddress, AnotherQp) {
    End other(a, {.type = GetParam()});
    exchange(end, other);
}

TEST_P(OwnAddress, TheSameQp) {
    exchange(end, end);
}

INSTANTIATE_TEST_SUITE_P(, OwnAddress, every_type(), by_name);

}  // namespace
}  // namespace verbs
