// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Any MAD, but mostly one that gets past an agent's first checks.
#pragma once

#include <array>

#include "fuzz/input.hpp"

namespace fuzz {

inline std::array<u8, 256> any_mad(Input& input) {
    std::array<u8, 256> mad{1, input.one_of<u8>({0x81, 0x01, 0x04}), 1,
                            input.one_of<u8>({2, 1, 7})};

    mad[17] = input.one_of<u8>({0x15, 0x12, 0x16, 0x19, 0x1b, 0x1d, 0x10, 0x11, 0x14, 0x20, 0x01});
    mad[23] = input.up_to(5);
    // One hop, with no part routed by LID.
    mad[6] = mad[7] = mad[1] == 0x81;
    std::fill_n(&mad[32], 4, 0xff);
    for (u32 changes = input.up_to(24); changes; changes--)
        mad.at(input.flip() ? input.any<u8>() : 64 + input.up_to(55)) = input.any<u8>();
    return mad;
}

}  // namespace fuzz
