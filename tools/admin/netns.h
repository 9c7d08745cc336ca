// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Network namespaces. One is given by its name under "ip netns", a process ID or a path.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace weft::admin {

std::optional<ino_t> netns_inode(const std::string& netns);
ino_t own_netns();
// Also true for a user who may not look.
bool is_in_first_netns();
// Whether it is a name, which alone can mean the same after a reboot.
bool is_netns_name(const std::string& netns);
// The name of the namespace with that inode, or else "net:[INODE]".
std::string describe_netns(ino_t inode);

// Moves this process there for good, with a /sys to match. Empty means where it is.
void enter_netns(const std::string& netns);

// Does the work in a process of its own, which logs what it throws. Says whether it returned true.
bool in_child(const std::function<bool()>& work);

}  // namespace weft::admin
