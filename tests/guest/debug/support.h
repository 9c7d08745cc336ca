// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Reads a device's explanations and injects faults, as a user would on either host.
#pragma once

#include "../verbs/support/fixtures.h"

#include <weft/reasons.h>

#include <sstream>

namespace verbs {

// Under "weft run --explain", it takes over the standard error for as long as it lasts.
class Explanations {
public:
    Explanations();
    Explanations(const Explanations&) = delete;
    Explanations& operator=(const Explanations&) = delete;
    ~Explanations();

    // Those that concern this process, or nobody.
    std::string of(const Host& host) const;
    // Waits for a line that has this sentence and this code.
    void expect(const Host& host, const std::string& sentence, weft_reason reason) const;
    // The same, for a sentence about this end's QP.
    void expect(const End& end, const std::string& sentence, weft_reason reason) const;

private:
    int file_ = -1;
    int saved_ = -1;
};

bool is_under_run();

// Runs "weft fault" with these words, and throws if it fails.
void inject(const Host& host, const std::string& words);
uint64_t counter_of(const Host& host, const std::string& name);

std::string hex(uint64_t value);

template <class... Parts>
std::string joined(const Parts&... parts) {
    std::ostringstream text;

    (text << ... << parts);
    return text.str();
}

}  // namespace verbs
