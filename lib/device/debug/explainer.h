// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Prints explanations on the program's standard error, for "weft run --explain".
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "base/core.h"

namespace weft::device {

// It is used under the lock.
class Explainer {
public:
    Explainer();

    void explain(const weft_why& why, uint64_t count = 1) {
        if (state_) [[unlikely]]
            record(why, count);
    }

private:
    struct State {
        weft_journal journal;
        weft_owner owner;
        bool shows_routine;
        // For each entry, the id and the count that were last printed.
        std::array<std::pair<uint64_t, uint64_t>, WEFT_JOURNAL_ENTRIES> printed;
        std::array<uint64_t, WEFT_REASONS> lines;
    };

    void record(const weft_why& why, uint64_t count);
    void print(const weft_explanation& explanation);

    std::unique_ptr<State> state_;  // null unless the user has asked for explanations
};

}  // namespace weft::device
