// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sysfs/lookup.h"

#include <fcntl.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "base/system.h"
#include "sysfs/open_file.h"

namespace weft::device::sysfs {
namespace {

using Outcome = Lookup::Outcome;

Lookup failure(int error) {
    return {Outcome::kFailed, error};
}

bool host_has(Inode directory) {
    return sys(SYS_faccessat, AT_FDCWD, directory.directory_path(), F_OK) == 0;
}

// A link with an absolute target leaves the tree. No other link leads to a link.
// NOLINTNEXTLINE(misc-no-recursion): so it goes one level deep
Lookup walk(Inode inode, const char* path, bool follow, bool has_entered) {
    const auto leave = [&] {
        return Lookup{has_entered ? Outcome::kRedirected : Outcome::kUnrelated, 0, inode, path};
    };

    while (*path) {
        if (!inode.is_directory())
            return failure(ENOTDIR);

        path += std::strspn(path, "/");
        const std::string_view name(path, std::strcspn(path, "/"));
        const std::optional<Inode> next = name.empty() || name == "." ? inode
                                          : name == ".."              ? inode.parent()
                                                                      : inode.child(name);
        if (!next && inode.kind() == Kind::kShared)
            return leave();
        if (!next || next->kind() == Kind::kHidden)
            return failure(ENOENT);

        inode = *next;
        path += name.size();
        has_entered |= inode.kind() != Kind::kShared;
        if (inode.kind() == Kind::kLink && (follow || *path)) {
            const std::string target = inode.text().value_or("");

            if (target.starts_with('/'))
                return leave();
            inode = walk(inode.parent(), target.c_str(), true, true).inode;
        }
    }
    if (inode.kind() == Kind::kShared && host_has(inode))
        return leave();
    return {Outcome::kFound, 0, inode};
}

// A path cannot get from one of the host's directories into the tree without one of these.
bool may_enter(const char* path) {
    return std::strstr(path, "infiniband") || std::strstr(path, "rdma_cm") ||
           std::strstr(path, "weft");
}

[[gnu::noinline]] Lookup look_up_relative(int directory, const char* path, bool follow) {
    std::array<char, 128> base{};
    std::array<char, 32> link{};

    (void)std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", directory);
    const long size = directory == AT_FDCWD ? sys(SYS_getcwd, base.data(), base.size())
                                            : sys(SYS_readlinkat, AT_FDCWD, link.data(),
                                                  base.data(), base.size() - 1);
    if (size <= 0 || base[0] != '/')
        return {};

    const Lookup start = walk({}, base.data(), true, false);
    if (start.outcome == Outcome::kFailed || (start.rest && *start.rest))
        return {};
    return walk(start.inode, path, follow, false);
}

}  // namespace

std::string Lookup::host_path() const {
    if (inode.kind() == Kind::kLink)
        return inode.text().value_or("") + (*rest ? rest : "/");
    return inode.path() + '/' + rest;
}

Lookup look_up(int directory, const char* path, bool follow) {
    if (!path)
        return {};
    if (*path != '/')
        return may_enter(path) ? look_up_relative(directory, path, follow) : Lookup();

    const char* first = path + std::strspn(path, "/");
    if (std::strncmp(first, "sys", 3) != 0 && std::strncmp(first, "dev", 3) != 0 && *first != '.')
        return {};
    return walk({}, path, follow, false);
}

Lookup look_up_below(int directory, const char* path, bool follow) {
    struct stat status {};

    if (!path || *path == '/' || sys(SYS_fstat, directory, &status) != 0)
        return {};

    const std::optional<Inode> start = inode_of(status);
    return start ? walk(*start, path, follow, true) : Lookup();
}

}  // namespace weft::device::sysfs
