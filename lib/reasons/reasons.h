// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Puts the reasons of <weft/reasons.h> into words, for the weft command and the user-space device.
#pragma once

#include <weft/reasons.h>

#include <string>

namespace weft::reasons {

// All are null for a code that is unknown.
struct Words {
    // Each "{N:KIND}" stands for value N, shown as sentence.cpp says.
    const char* sentence;
    const char* meaning;
    const char* advice;
};

Words words_for(unsigned int code);

// One line, with the QP and the values in it. `why` is untrusted.
std::string sentence(const weft_why& why);

// Whether to show it to a user who has not asked for everything.
inline bool matters(const weft_why& why) {
    return !(why.flags & WEFT_WHY_ROUTINE) || why.flags & WEFT_WHY_PERSISTS;
}

}  // namespace weft::reasons
