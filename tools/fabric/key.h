// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The secret that makes a fabric, and what is derived from it.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace weft::fabric {

struct Key {
    // These throw an error that says what is wrong with the file.
    static Key load(const std::string& path);
    static Key parse(std::string_view text);

    std::array<uint8_t, 32> control;
    // Stands in every packet, so it is no secret.
    uint32_t fabric_id;
};

}  // namespace weft::fabric
