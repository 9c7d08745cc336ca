// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The parts of the tree that depend on the host, or change: names and contents, in sysfs's formats.
#pragma once

#include <string>

namespace weft::device::sysfs {

// Each of these takes the index of a file within its family, which is 0 for a file that has none.
// A content has no newline.
using Text = std::string(unsigned index);

Text decimal;
Text interface_name;
Text interface_path;
Text netns_inode;
Text provider_abi;
Text read_depth;
Text strictness;
Text firmware_version;
Text hardware_revision;
Text guid;
Text cpu_mask;
Text cpu_list;
Text port_state;
Text physical_state;

Text gid;
Text gid_end;
Text gid_type;
Text gid_interface;

Text counter_name;
Text counter_value;
Text port_counter_name;
Text port_counter_value;

}  // namespace weft::device::sysfs
