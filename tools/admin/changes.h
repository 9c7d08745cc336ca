// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The commands that change devices. Each throws if it fails.
#pragma once

#include <filesystem>
#include <vector>

#include "link.h"

namespace weft::admin {

// With no name, takes the first free weftN. Prints the name.
void add(Link link, bool persist);
// Also forgets it, if it is lasting.
void remove(const std::string& name, const std::string& netns);
// With no assignments, prints the settings.
void set(const std::string& name, const std::vector<std::string>& assignments,
         const std::string& netns, bool persist);

// These go on past a bad line or device, and say whether there was none.
// Adds each lasting device whose interface is there.
bool restore(const std::filesystem::path& file);
// Prints the lasting devices as they are understood.
bool check_lasting(const std::filesystem::path& file);

}  // namespace weft::admin
