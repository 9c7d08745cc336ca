// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The commands that change devices. Each throws if it fails.
#pragma once

#include <filesystem>
#include <vector>

#include "link.h"

namespace weft::admin {

// Leaves its line, if it is persistent.
void delete_device(const std::string& name);
// With no name, takes the first free weftN. Prints the name.
void add(Link link, bool persist);
// Also removes its line, if it is persistent.
void remove(const std::string& name, const std::string& netns);
// With no assignments, prints the settings.
void set(const std::string& name, const std::vector<std::string>& assignments,
         const std::string& netns, bool persist);

// These two continue after a bad line or device, and then return false.
// Adds each persistent device whose interface is there.
bool restore(const std::filesystem::path& file);
// Prints the persistent devices as they are understood.
bool check_device_list(const std::filesystem::path& file);

}  // namespace weft::admin
