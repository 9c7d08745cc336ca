// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sysfs/tree.h"

#include <sys/sysmacros.h>
#include <weft/identity.h>

#include <algorithm>
#include <array>

#include "port/port.h"
#include "port/roster.h"
#include "sysfs/attributes.h"

extern "C" {
#include "core/port_counters.h"
}

namespace weft::device::sysfs {
namespace {

// One file, or a family of `count` files whose names `name` gives.
struct Entry {
    std::string_view path;
    Kind kind;
    const char* constant;
    Text* text;
    Text* name;
    unsigned count = 1;
};

constexpr Entry shared(std::string_view path) {
    return {path, Kind::kShared};
}

constexpr Entry directory(std::string_view path) {
    return {path, Kind::kDirectory};
}

constexpr Entry file(std::string_view path, const char* content) {
    return {path, Kind::kFile, content};
}

constexpr Entry file(std::string_view path, Text* content) {
    return {path, Kind::kFile, nullptr, content};
}

constexpr Entry files(std::string_view path, unsigned count, Text* name, Text* content) {
    return {path, Kind::kFile, nullptr, content, name, count};
}

constexpr Entry link(std::string_view path, const char* target) {
    return {path, Kind::kLink, target};
}

// The parent is where the module has it.
#define UNDER_SYS "devices/virtual/weft/devices/weft.0"
#define PARENT "/sys/" UNDER_SYS
#define DEVICE PARENT "/infiniband/weft0"
#define PORT DEVICE "/ports/1"
#define UVERBS PARENT "/infiniband_verbs/uverbs0"
#define RDMA_CM "/sys/devices/virtual/misc/rdma_cm"

constexpr std::array kEntries = {
    shared("/"),
    shared("/dev"),
    directory("/dev/infiniband"),
    Entry{"/dev/infiniband/rdma_cm", Kind::kRdmaCm},
    Entry{"/dev/infiniband/uverbs0", Kind::kUverbs},

    shared("/sys"),
    shared("/sys/class"),
    directory("/sys/class/infiniband"),
    link("/sys/class/infiniband/weft0", "../../" UNDER_SYS "/infiniband/weft0"),
    Entry{"/sys/class/infiniband_mad", Kind::kHidden},
    directory("/sys/class/infiniband_verbs"),
    file("/sys/class/infiniband_verbs/abi_version", "6"),
    link("/sys/class/infiniband_verbs/uverbs0", "../../" UNDER_SYS "/infiniband_verbs/uverbs0"),
    shared("/sys/class/misc"),
    link("/sys/class/misc/rdma_cm", "../../devices/virtual/misc/rdma_cm"),

    shared("/sys/devices"),
    shared("/sys/devices/virtual"),
    shared("/sys/devices/virtual/misc"),
    directory(RDMA_CM),
    file(RDMA_CM "/abi_version", "4"),
    file(RDMA_CM "/dev", "10:121"),
    link(RDMA_CM "/subsystem", "../../../../class/misc"),
    file(RDMA_CM "/uevent", "MAJOR=10\nMINOR=121\nDEVNAME=infiniband/rdma_cm\nDEVMODE=0666"),

    shared("/sys/devices/virtual/weft"),
    directory("/sys/devices/virtual/weft/devices"),
    directory(PARENT),
    file(PARENT "/local_cpulist", cpu_list),
    file(PARENT "/local_cpus", cpu_mask),
    file(PARENT "/modalias", "weft:run"),
    directory(PARENT "/net"),
    Entry{PARENT "/net/*", Kind::kLink, nullptr, interface_path, interface_name},
    file(PARENT "/numa_node", "-1"),

    directory(PARENT "/infiniband_verbs"),
    directory(UVERBS),
    file(UVERBS "/abi_version", provider_abi),
    file(UVERBS "/dev", "231:192"),
    link(UVERBS "/device", "../../../weft.0"),
    file(UVERBS "/ibdev", kDeviceName),
    link(UVERBS "/subsystem", "../../../../../../../class/infiniband_verbs"),
    file(UVERBS "/uevent", "MAJOR=231\nMINOR=192\nDEVNAME=infiniband/uverbs0\nDEVMODE=0666"),

    directory(PARENT "/infiniband"),
    directory(DEVICE),
    file(DEVICE "/board_id", "weft_run"),
    link(DEVICE "/device", "../../../weft.0"),
    file(DEVICE "/fw_ver", firmware_version),
    file(DEVICE "/hca_type", WEFT_HCA_TYPE),
    file(DEVICE "/hw_rev", hardware_revision),
    file(DEVICE "/node_desc", "Weft"),
    file(DEVICE "/node_guid", guid),
    file(DEVICE "/node_type", "1: CA"),
    file(DEVICE "/parent", interface_name),
    link(DEVICE "/subsystem", "../../../../../../../class/infiniband"),
    file(DEVICE "/sys_image_guid", guid),
    file(DEVICE "/uevent", "NAME=weft0"),

    directory(DEVICE "/weft"),
    file(DEVICE "/weft/any_interface", "0"),
    file(DEVICE "/weft/any_namespace", "0"),
    file(DEVICE "/weft/dmabuf", "0"),
    file(DEVICE "/weft/force_batching", "0"),
    file(DEVICE "/weft/gid_end", gid_end),
    file(DEVICE "/weft/interface", interface_name),
    file(DEVICE "/weft/max_rd_atomic", read_depth),
    file(DEVICE "/weft/netns", netns_inode),
    file(DEVICE "/weft/shortcut", "0"),
    file(DEVICE "/weft/strict", strictness),

    directory(DEVICE "/ports"),
    directory(PORT),
    file(PORT "/cap_mask", "0x00010000"),
    directory(PORT "/counters"),
    files(PORT "/counters/*", WEFT_PORT_COUNTERS, port_counter_name, port_counter_value),
    directory(PORT "/gid_attrs"),
    directory(PORT "/gid_attrs/ndevs"),
    files(PORT "/gid_attrs/ndevs/*", kGidTableLength, decimal, gid_interface),
    directory(PORT "/gid_attrs/types"),
    files(PORT "/gid_attrs/types/*", kGidTableLength, decimal, gid_type),
    directory(PORT "/gids"),
    files(PORT "/gids/*", kGidTableLength, decimal, gid),
    directory(PORT "/hw_counters"),
    files(PORT "/hw_counters/*", WEFT_ROCE_COUNTERS, counter_name, counter_value),
    file(PORT "/hw_counters/lifespan", "0"),
    file(PORT "/lid", "0x0"),
    file(PORT "/lid_mask_count", "0"),
    file(PORT "/link_layer", "Ethernet"),
    file(PORT "/phys_state", physical_state),
    directory(PORT "/pkeys"),
    file(PORT "/pkeys/0", "0xffff"),
    file(PORT "/rate", "100 Gb/sec (4X EDR)"),
    file(PORT "/sm_lid", "0x0"),
    file(PORT "/sm_sl", "0"),
    file(PORT "/state", port_state),
};

// The root is its own parent.
constexpr auto kParents = [] {
    std::array<uint8_t, kEntries.size()> parents{};

    for (size_t i = 0; i < kEntries.size(); i++) {
        const std::string_view path = kEntries[i].path;
        const std::string_view parent = path.substr(0, std::max<size_t>(path.rfind('/'), 1));

        while (kEntries[parents[i]].path != parent)
            parents[i]++;
    }
    return parents;
}();

constexpr unsigned kIndexBits = 8;
constexpr unsigned kIndexMask = (1 << kIndexBits) - 1;
// The kernel's file systems with no disk count up from 0:1.
constexpr unsigned kFileSystemMinor = 0xfffff;

static_assert(std::ranges::max(kEntries, {}, &Entry::count).count <= kIndexMask);

std::string_view last_component(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

// libibverbs finds a device by its links under /sys/class.
bool is_gone(const Entry& entry) {
    return Port::condition == Port::Condition::kRemoved && entry.kind == Kind::kLink &&
           entry.path.starts_with("/sys/class/infiniband");
}

}  // namespace

Inode Inode::of_kind(Kind kind) {
    return {static_cast<size_t>(std::ranges::find(kEntries, kind, &Entry::kind) - kEntries.begin()),
            0};
}

std::optional<Inode> Inode::from_number(uint64_t number) {
    const size_t entry = (number >> kIndexBits) - 1;
    const unsigned index = number & kIndexMask;

    if (entry >= kEntries.size() || index >= kEntries[entry].count)
        return std::nullopt;
    return Inode(entry, index);
}

uint32_t Inode::number() const {
    return (entry_ + 1) << kIndexBits | index_;
}

Kind Inode::kind() const {
    return kEntries[entry_].kind;
}

std::string Inode::name() const {
    const Entry& entry = kEntries[entry_];

    return entry.name ? entry.name(index_) : std::string(last_component(entry.path));
}

std::string Inode::path() const {
    return is_directory() ? directory_path() : parent().directory_path() + ('/' + name());
}

const char* Inode::directory_path() const {
    return kEntries[entry_].path.data();
}

Inode Inode::parent() const {
    return {kParents[entry_], 0};
}

std::optional<Inode> Inode::child(std::string_view name) const {
    for (size_t i = entry_ + 1; i < kEntries.size(); i++) {
        const Entry& entry = kEntries[i];

        for (unsigned index = 0; kParents[i] == entry_ && index < entry.count; index++)
            if (entry.name ? entry.name(index) == name : last_component(entry.path) == name)
                return is_gone(entry) ? std::nullopt : std::optional(Inode(i, index));
    }
    return std::nullopt;
}

std::vector<Inode> Inode::children() const {
    std::vector<Inode> children;

    for (size_t i = entry_ + 1; i < kEntries.size(); i++)
        for (unsigned index = 0; kParents[i] == entry_ && index < kEntries[i].count; index++)
            if (!is_gone(kEntries[i]))
                children.push_back({i, index});
    return children;
}

// As in the kernel's sysfs, the attributes of a GID that is not in use cannot be read.
std::optional<std::string> Inode::text() const {
    const Entry& entry = kEntries[entry_];

    if (entry.constant)
        return entry.constant;
    std::string text = entry.text(index_);
    return text.empty() ? std::nullopt : std::optional(std::move(text));
}

// The times never change, or libibverbs would take the device for a new one.
struct stat Inode::status() const {
    struct stat status {};

    status.st_dev = makedev(0, kFileSystemMinor);
    status.st_ino = number();
    status.st_nlink = 1;
    status.st_blksize = 4096;
    switch (kind()) {
    case Kind::kFile:
        status.st_mode = S_IFREG | 0444;
        status.st_size = status.st_blksize;
        // With no blocks, cp would take the end of the text for a hole, and pad its copy.
        status.st_blocks = status.st_size / S_BLKSIZE;
        break;
    case Kind::kLink:
        status.st_mode = S_IFLNK | 0777;
        break;
    case Kind::kUverbs:
    case Kind::kRdmaCm:
        status.st_mode = S_IFCHR | 0666;
        status.st_rdev = kind() == Kind::kUverbs ? makedev(231, 192) : makedev(10, 121);
        break;
    default:
        status.st_mode = S_IFDIR | 0555;
    }
    return status;
}

}  // namespace weft::device::sysfs
