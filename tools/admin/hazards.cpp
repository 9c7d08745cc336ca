// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "hazards.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "device.h"
#include "netns.h"
#include "rdma_netlink.h"
#include "text.h"

namespace weft::admin {
namespace {

namespace fs = std::filesystem;

// None if the folder has gone.
std::vector<fs::path> entries_of(const fs::path& folder) {
    std::vector<fs::path> entries;
    std::error_code error;

    for (fs::directory_iterator each(folder, error); each != end(each); each.increment(error))
        entries.push_back(each->path());
    return entries;
}

// These two encapsulate packets, so a card below them cannot see the inner UDP port.
bool hides_ports(const fs::path& interface) {
    const std::string type = read_line(interface / "uevent");

    return type == "DEVTYPE=vxlan" || type == "DEVTYPE=macsec";
}

std::set<std::string> with_lower_interfaces(const std::string& interface) {
    constexpr std::string_view kPrefix = "lower_";
    std::vector<std::string> pending{interface};
    std::set<std::string> found;

    while (!pending.empty()) {
        const fs::path folder = fs::path("/sys/class/net") / pending.back();

        pending.pop_back();
        if (!found.insert(folder.filename()).second || hides_ports(folder))
            continue;
        for (const fs::path& entry : entries_of(folder))
            if (const std::string name = entry.filename(); name.starts_with(kPrefix))
                pending.push_back(name.substr(kPrefix.size()));
    }
    return found;
}

// An iWARP card has no such GID, and nor has one whose RoCE is turned off.
bool speaks_roce_v2(const fs::path& port) {
    return std::ranges::any_of(entries_of(port / "gid_attrs/types"),
                               [](const fs::path& type) { return read_line(type) == "RoCE v2"; });
}

std::string how_to_disable_roce(const fs::path& folder) {
    std::error_code error;
    const fs::path parent = fs::canonical(folder / "device", error);
    const fs::path bus = fs::canonical(folder / "device/subsystem", error).filename();

    if (error)
        return "run: sudo rdma link delete " + shell_quoted(folder.filename());
    return fmt::format(
        "use that device in place of Weft, or run: sudo devlink dev param set {0} name enable_roce "
        "value false cmode driverinit && sudo devlink dev reload {0}",
        shell_quoted(bus / parent.filename()));
}

// As fi_version() gives it, or 0 if there is no such library. Its providers' libraries set signal
// handlers as they load, so a child loads it.
uint32_t libfabric_version(const std::string& library) {
    std::array<int, 2> ends{};
    uint32_t version = 0;

    check(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    const Descriptor reader(ends[0]);
    const Descriptor writer(ends[1]);
    const bool has_answered = in_child([&] {
        void* handle = dlopen(library.c_str(), RTLD_LAZY);
        void* function = handle ? dlsym(handle, "fi_version") : nullptr;

        version = function ? reinterpret_cast<uint32_t (*)()>(function)() : 0;
        return write(writer.get(), &version, sizeof(version)) == sizeof(version);
    });
    return has_answered && read(reader.get(), &version, sizeof(version)) > 0 ? version : 0;
}

struct Limit {
    fs::path file;
    std::string device;
};

// Where a group has no rdma.max, none below it has. The kernel change that added rdma.peak also
// frees a group's limits with the group.
void add_limits_below(const fs::path& root, std::vector<Limit>& limits) {
    for (std::vector<fs::path> pending = entries_of(root); !pending.empty();) {
        const fs::path group = std::move(pending.back());
        std::ifstream file(group / "rdma.max");
        std::error_code ignored;

        pending.pop_back();
        if (!file || fs::exists(group / "rdma.peak", ignored))
            continue;
        for (std::string line; std::getline(file, line);)
            if (line.find(" hca_handle=max hca_object=max") == std::string::npos)
                limits.push_back({group / "rdma.max", line.substr(0, line.find(' '))});
        std::ranges::move(entries_of(group), std::back_inserter(pending));
    }
}

// Users name their own groups, and must not be able to send escape codes to the terminal.
std::string printable(std::string text) {
    std::ranges::replace_if(
        text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    return text;
}

}  // namespace

std::vector<Hazard> roce_cards_under(const std::string& interface) {
    const std::set<std::string> interfaces = with_lower_interfaces(interface);
    std::vector<Hazard> hazards;
    RdmaNetlink rdma;

    for (const auto& [name, index] : rdma.devices()) {
        const fs::path folder = fs::path("/sys/class/infiniband") / name;

        if (Device::find(name))
            continue;
        for (const auto& [port, own] : rdma.interfaces(index))
            if (interfaces.contains(own) && speaks_roce_v2(folder / "ports" / std::to_string(port)))
                hazards.push_back(
                    {fmt::format("the RoCE device {} on {} keeps UDP 4791 from Weft on {}", name,
                                 own, interface),
                     how_to_disable_roce(folder)});
    }
    return hazards;
}

std::optional<Hazard> wrong_libfabric_atomics() {
    const char* prefix = std::getenv("CONDA_PREFIX");
    const std::string conda = fmt::format("{}/lib/libfabric.so.1", prefix ? prefix : "");
    std::error_code ignored;
    const uint32_t number =
        libfabric_version(prefix && fs::exists(conda, ignored) ? conda : "libfabric.so.1");
    const std::pair version(number >> 16, number & 0xffff);

    if (!number || version >= std::pair(2U, 5U))
        return std::nullopt;
    return Hazard{
        fmt::format("libfabric {}.{} gives wrong results for atomics {}, on any RDMA device",
                    version.first, version.second,
                    version < std::pair(2U, 2U) ? "on message endpoints and over rxd" : "over rxd"),
        "for atomics, use libfabric 2.5 or later, or its provider 'verbs;ofi_rxm'"};
}

std::optional<Hazard> unsafe_rdma_limits() {
    std::vector<Limit> limits;

    // The roots of cgroup v2 and v1.
    add_limits_below("/sys/fs/cgroup", limits);
    add_limits_below("/sys/fs/cgroup/rdma", limits);
    if (limits.empty())
        return std::nullopt;

    const Limit& first = limits.front();
    return Hazard{
        printable(fmt::format(
            "{} limits {}{}; if such a group is removed before its device, this kernel "
            "corrupts memory",
            first.file.string(), first.device,
            limits.size() > 1 ? fmt::format(", one of {} such lines", limits.size()) : "")),
        printable(fmt::format("before removing the group, run: echo {} | sudo tee {}",
                              shell_quoted(first.device + " hca_handle=max hca_object=max"),
                              shell_quoted(first.file)))};
}

}  // namespace weft::admin
