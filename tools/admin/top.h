// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

#include <string>

namespace weft::admin {

struct TopOptions {
    // Empty for all.
    std::string device;
    double seconds = 1;
    // Zero for no end.
    unsigned int count = 0;
};

// Prints the rates of each process and QP at every interval, the busiest first.
void show_top(const TopOptions& options);

}  // namespace weft::admin
