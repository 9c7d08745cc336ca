// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The process that writes the file of "weft run --pcap". Programs only send it records, so one
// that is killed cannot leave half a packet in the file, and a write that fails cannot harm them.
#pragma once

#include <filesystem>
#include <string>

namespace weft::debug {

// Creates the file. The collector lasts as long as this process, and then as long as any that is
// capturing. Returns the value for kPcapVariable. `folder` has the library.
std::string start_collector(const std::filesystem::path& folder, const std::string& path);

}  // namespace weft::debug
