// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft run": starts a program with the user-space device preloaded.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "../../lib/device/port/attachment.h"

namespace weft::run {

struct Options {
    std::optional<std::string> interface;
    unsigned int udp_port = device::kRocePort;
    std::optional<std::string> pcap_file;
    bool explains = false;
    bool explains_all = false;
    bool is_strict = false;
    std::string faults;  // as debug::encode_faults() gives them
};

// Becomes the program that `words` names, or a shell if there are none. If that cannot be run,
// exits with 126 or 127, as a shell does.
[[noreturn]] void launch(const Options& options, std::span<char*> words);

}  // namespace weft::run
