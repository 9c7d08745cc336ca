// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The calls that give a file's status.

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>
#include <cstdio>

#include "base/descriptors.h"
#include "base/system.h"
#include "preload/paths.h"
#include "sysfs/open_file.h"

using weft::device::at_path;
using weft::device::fail_with;
using weft::device::is_null;
using weft::device::Next;
using weft::device::Role;
using weft::device::role_of;
using weft::device::sys;
using weft::device::sysfs::Inode;
using weft::device::sysfs::Kind;

namespace {

// A copy of the descriptor may have no role, if it came through a socket for instance.
[[gnu::noinline]] bool is_uverbs_memory(int fd) {
    std::array<char, 32> link{};
    std::array<char, 32> target{};

    (void)std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", fd);
    sys(SYS_readlinkat, AT_FDCWD, link.data(), target.data(), target.size() - 1);
    return std::string_view(target.data()) == "/memfd:weft-uverbs (deleted)";
}

// Event files have the role of the devices too, and no program minds what they seem to be.
std::optional<Inode> identify(int fd, const struct stat& status) {
    const bool is_memory = S_ISREG(status.st_mode);

    if (const auto inode = weft::device::sysfs::inode_of(status))
        return inode;
    if (role_of(fd) == Role::kFile || (is_memory && !status.st_nlink && is_uverbs_memory(fd)))
        return Inode::of_kind(is_memory ? Kind::kUverbs : Kind::kRdmaCm);
    return std::nullopt;
}

std::optional<Inode> identify(int fd, const struct statx& extended) {
    struct stat status {};

    status.st_mode = extended.stx_mode;
    status.st_nlink = extended.stx_nlink;
    status.st_mtim = {extended.stx_mtime.tv_sec, extended.stx_mtime.tv_nsec};
    return identify(fd, status);
}

void describe(Inode inode, struct stat& status) {
    status = inode.status();
}

void describe(Inode inode, struct statx& extended) {
    const struct stat status = inode.status();

    extended = {};
    extended.stx_mask = STATX_BASIC_STATS;
    extended.stx_blksize = status.st_blksize;
    extended.stx_nlink = status.st_nlink;
    extended.stx_mode = status.st_mode;
    extended.stx_ino = status.st_ino;
    extended.stx_size = status.st_size;
    extended.stx_blocks = status.st_blocks;
    extended.stx_rdev_major = major(status.st_rdev);
    extended.stx_rdev_minor = minor(status.st_rdev);
    extended.stx_dev_major = major(status.st_dev);
    extended.stx_dev_minor = minor(status.st_dev);
}

// Takes the result of the kernel's call on a descriptor.
template <typename Status>
int correct(int result, int fd, Status* status) {
    if (const auto inode = result == 0 ? identify(fd, *status) : std::nullopt)
        describe(*inode, *status);
    return result;
}

template <typename Status, typename OnHost>
int stat_path(int directory, const char* path, int flags, Status* status, OnHost on_host) {
    if (flags & AT_EMPTY_PATH && (is_null(path) || !*path))
        return correct(on_host(path), directory, status);
    return at_path(directory, path, !(flags & AT_SYMLINK_NOFOLLOW), on_host, [&](Inode inode) {
        if (is_null(status))
            return fail_with(EFAULT);
        describe(inode, *status);
        return 0;
    });
}

// Before 2.33, glibc's shared library has no stat() or its like, so the kernel is asked instead.
int kernel_stat(int directory, const char* path, struct stat* status, int flags) {
    return static_cast<int>(syscall(SYS_newfstatat, directory, path, status, flags));
}

}  // namespace

WEFT_INTERPOSE int stat(const char* path, struct stat* status) noexcept {
    return stat_path(AT_FDCWD, path, 0, status, [&](const char* host) {
        return Next<"stat">::is_found() ? WEFT_NEXT(stat)(host, status)
                                        : kernel_stat(AT_FDCWD, host, status, 0);
    });
}

WEFT_INTERPOSE int lstat(const char* path, struct stat* status) noexcept {
    return stat_path(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, status, [&](const char* host) {
        return Next<"lstat">::is_found() ? WEFT_NEXT(lstat)(host, status)
                                         : kernel_stat(AT_FDCWD, host, status, AT_SYMLINK_NOFOLLOW);
    });
}

WEFT_INTERPOSE int fstat(int fd, struct stat* status) noexcept {
    const int result = Next<"fstat">::is_found() ? WEFT_NEXT(fstat)(fd, status)
                                                 : static_cast<int>(syscall(SYS_fstat, fd, status));

    return correct(result, fd, status);
}

WEFT_INTERPOSE int fstatat(int directory, const char* path, struct stat* status,
                           int flags) noexcept {
    return stat_path(directory, path, flags, status, [&](const char* host) {
        return Next<"fstatat">::is_found() ? WEFT_NEXT(fstatat)(directory, host, status, flags)
                                           : kernel_stat(directory, host, status, flags);
    });
}

WEFT_INTERPOSE int statx(int directory, const char* path, int flags, unsigned mask,
                         struct statx* status) noexcept {
    // The kernel may leave out what is not asked for.
    if (flags & AT_EMPTY_PATH)
        mask |= STATX_TYPE | STATX_NLINK | STATX_MTIME;
    return stat_path(directory, path, flags, status, [&](const char* host) {
        return WEFT_NEXT(statx)(directory, host, flags, mask, status);
    });
}

// Programs that were built for glibc 2.32 or older call these, as conda's do. A 64-bit system has
// only one version of the structure.
// NOLINTBEGIN(bugprone-reserved-identifier)

WEFT_INTERPOSE int __xstat(int /*version*/, const char* path, struct stat* status) {
    return stat(path, status);
}

WEFT_INTERPOSE int __lxstat(int /*version*/, const char* path, struct stat* status) {
    return lstat(path, status);
}

WEFT_INTERPOSE int __fxstat(int /*version*/, int fd, struct stat* status) {
    return fstat(fd, status);
}

WEFT_INTERPOSE int __fxstatat(int /*version*/, int directory, const char* path, struct stat* status,
                              int flags) {
    return fstatat(directory, path, status, flags);
}

// NOLINTEND(bugprone-reserved-identifier)

WEFT_ALIAS(stat64, stat);
WEFT_ALIAS(lstat64, lstat);
WEFT_ALIAS(fstat64, fstat);
WEFT_ALIAS(fstatat64, fstatat);
WEFT_ALIAS(__xstat64, __xstat);
WEFT_ALIAS(__lxstat64, __lxstat);
WEFT_ALIAS(__fxstat64, __fxstat);
WEFT_ALIAS(__fxstatat64, __fxstatat);
