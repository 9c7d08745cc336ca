// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "launcher.h"

#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "../debug/collector.h"
#include "../system.h"
#include "library.h"
#include "program.h"

namespace weft::run {
namespace {

namespace fs = std::filesystem;

using List = std::vector<std::string>;

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

List read_list(const char* variable, const char* separators) {
    const char* text = std::getenv(variable);
    List items;

    while (text && *(text += std::strspn(text, separators))) {
        items.emplace_back(text, std::strcspn(text, separators));
        text += items.back().size();
    }
    return items;
}

void set(const char* variable, const std::string& value) {
    check(setenv(variable, value.c_str(), 1), "cannot set the environment");
}

// An outer "weft run" may have put it there already.
void prepend(const char* variable, const std::string& item) {
    const char* old = std::getenv(variable);

    if (!old || !*old)
        set(variable, item);
    else if (!fmt::format("{}:", old).starts_with(item + ':'))
        set(variable, item + ':' + old);
}

// The library goes last, since a sanitizer's must be first. That of an outer "weft run" makes way.
void preload(const fs::path& folder) {
    const bool has_space = folder.string().find(' ') != std::string::npos;
    List libraries = read_list("LD_PRELOAD", ": ");

    std::erase_if(libraries,
                  [](const fs::path& each) { return each.filename() == device::kLibraryName; });
    // A space separates the items of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
    if (has_space)
        prepend("LD_LIBRARY_PATH", folder);
    libraries.push_back((has_space ? fs::path() : folder) / device::kLibraryName);
    set("LD_PRELOAD", fmt::format("{}", fmt::join(libraries, ":")));
}

void set_environment(const fs::path& folder) {
    if (const size_t at = folder.string().find_first_of(":;"); at != std::string::npos)
        throw std::runtime_error(
            fmt::format("cannot preload from {}, since the loader and libibverbs split paths at "
                        "'{}'; move the tree to a path without one",
                        folder.string(), folder.string()[at]));
    preload(folder);
    // libibverbs adds the suffix of its ABI. No other provider has a device to serve.
    set("RDMAV_DRIVERS", folder / "libweft");
    // GCC's AddressSanitizer would refuse to start behind a preloaded library.
    prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
}

void select_interface(const std::string& interface) {
    // if_nametoindex() would take an address's label, such as "eth0:1", for its interface.
    const Owned<struct if_nameindex, if_freenameindex> list(if_nameindex());
    List names;

    check(list ? 0 : -1, "cannot list the interfaces");
    for (const auto* each = list.get(); each->if_name; each++)
        names.emplace_back(each->if_name);
    if (std::find(names.begin(), names.end(), interface) == names.end())
        throw std::runtime_error(fmt::format("there is no interface named '{}'; choose from {}",
                                             interface, fmt::join(names, ", ")));
    set(device::kInterfaceVariable, interface);
}

void start_daemon(const fs::path& folder) {
    const int error = hold_daemon(folder);
    const char* port = std::getenv(device::kUdpPortVariable);

    if (port && (error == EBUSY || error == EACCES))
        throw std::runtime_error(fmt::format(
            "UDP port {} {}; choose another with --port N, and use it on every host", port,
            error == EBUSY ? "is taken, as by the module, rxe or another user"
                           : "needs a privilege"));
    // The program may not use the device at all, and tries again if it does.
    if (error)
        log(fmt::format("cannot start or reach the daemon: {}", std::strerror(error)));
}

[[noreturn]] void give_up(const std::string& name, int error) {
    const auto file = find_program(name);
    std::string reason = std::strerror(error);

    if (error == ENOENT && file)
        reason = "its interpreter is missing";
    else if (error == ENOENT && name.find('/') == std::string::npos)
        reason = "it is not on the PATH";
    log(fmt::format("cannot run '{}': {}", name, reason));
    std::exit(error == ENOENT ? kNotFound : kCannotRun);
}

}  // namespace

void launch(const Options& options, std::span<char*> words) {
    const fs::path folder = find_library_folder();
    const char* preferred = std::getenv("SHELL");
    std::string shell = preferred && *preferred ? preferred : "/bin/sh";
    std::vector<char*> arguments(words.begin(), words.end());

    if (arguments.empty())
        arguments.push_back(shell.data());
    arguments.push_back(nullptr);

    if (options.interface) {
        select_interface(*options.interface);
        set(device::kUdpPortVariable, std::to_string(options.udp_port));
    }
    if (options.explains || options.explains_all)
        set(device::kExplainVariable, options.explains_all ? device::kExplainAll : "1");
    if (!options.faults.empty())
        set(device::kFaultsVariable, options.faults);
    if (options.is_strict)
        set(device::kStrictVariable, "1");
    set_environment(folder);
    start_daemon(folder);
    if (options.pcap_file)
        set(device::kPcapVariable, debug::start_collector(folder, *options.pcap_file));

    const auto file = find_program(arguments[0]);
    if (const auto obstacle = file ? find_obstacle(*file, kQuickScan) : std::nullopt)
        log(obstacle->finding);
    execvp(arguments[0], arguments.data());
    give_up(arguments[0], errno);
}

}  // namespace weft::run
