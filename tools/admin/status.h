// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#pragma once

namespace weft::admin {

// Prints each device in sight, and the lasting ones that are not.
void show_status(bool as_json);

}  // namespace weft::admin
