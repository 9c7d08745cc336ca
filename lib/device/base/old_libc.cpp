// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "base/old_libc.h"

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <charconv>

#include "base/system.h"

namespace weft::device {

void close_from(int first) {
    // Linux has this call from 5.9 on.
    if (sys(SYS_close_range, first, ~0U, 0) == 0)
        return;

    // The process may have no descriptor to spare.
    sys(SYS_close, first);
    const long list = sys(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC);
    alignas(dirent64) std::array<char, 1024> entries{};

    for (long size; (size = sys(SYS_getdents64, list, entries.data(), entries.size())) > 0;)
        for (long at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
            int fd = -1;

            std::from_chars(entry->d_name, entry->d_name + std::strlen(entry->d_name), fd);
            if (fd >= first && fd != list)
                sys(SYS_close, fd);
            at += entry->d_reclen;
        }
    sys(SYS_close, list);
}

}  // namespace weft::device
