// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// "weft explain": what a reason code means, and the module's recent explanations.
#pragma once

#include <string>

namespace weft::debug {

struct ExplainOptions {
    bool follows = false;
    bool shows_routine = false;
};

// `code` is in decimal, or in hexadecimal after "0x", as programs print vendor_err either way.
void explain_code(const std::string& code);
void list_codes();
// For the devices of this network namespace, the oldest first.
void show_explanations(const ExplainOptions& options);

}  // namespace weft::debug
