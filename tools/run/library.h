// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The library that "weft run" preloads, as the command sees it.
#pragma once

#include <filesystem>
#include <vector>

#include "../../lib/device/preload/command.h"
#include "../admin/rdma_netlink.h"

namespace weft::run {

// The folder that has the library, the daemon and the provider. Throws if there is none.
std::filesystem::path find_library_folder();

// Whether this process has the library preloaded, so that the device in sysfs is the library's.
bool is_preloaded();
// These four are for such a process.
std::filesystem::path preloaded_library();
std::vector<admin::QueuePair> list_queue_pairs();
unsigned int count_listeners();
// Gives a fault to the user's programs, or only to `pid`. Returns 0 or an errno.
int inject(const weft_injection& fault, int pid);

// Throws if the library is preloaded. `what` is a command or an option.
void require_module(std::string_view what);

// Keeps the user's daemon running for as long as this process lives. Returns 0 or an errno, and
// throws if the library cannot be loaded.
int hold_daemon(const std::filesystem::path& folder);

// As the library's functions of these names. The first throws if it fails.
int listen_for_taps(const std::filesystem::path& folder, const std::string& capture);
void lend_tap(const std::filesystem::path& folder, int listener, int tap);

}  // namespace weft::run
