// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The words in which a user asks for a fault.
#pragma once

#include <weft/inject.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft::debug {

struct FaultOptions {
    std::vector<std::string> specs;
    // With none, a random one.
    std::optional<uint64_t> seed;
};

// Every form of SPEC, for the help.
extern const char* const kFaultForms;

// Throws admin::UsageError, with the good forms or values.
std::vector<weft_injection> parse_faults(const FaultOptions& options);

}  // namespace weft::debug
