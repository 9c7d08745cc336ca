// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "changes.h"

#include <fcntl.h>
#include <net/if.h>
#include <sys/file.h>

#include <chrono>
#include <thread>

#include "device.h"
#include "hazards.h"
#include "netns.h"
#include "persistent.h"
#include "rdma_netlink.h"
#include "text.h"

namespace weft::admin {
namespace {

using namespace std::chrono_literals;

constexpr unsigned int kMaxDefaultNames = 4096;
// How long to wait for a name to come free. A device is removed a little after its interface is.
constexpr auto kNameTimeout = 3s;

// Keeps commands from losing each other's changes to the file, or undoing a removal.
class Lock {
public:
    Lock() : file_(open(kPath, O_RDWR | O_CREAT | O_CLOEXEC, 0600), "this needs root") {
        check(flock(file_.get(), LOCK_EX), "cannot lock " + std::string(kPath));
    }

private:
    static constexpr const char* kPath = "/run/weft.lock";
    Descriptor file_;
};

std::string explain_refusal(const Link& link, const std::error_code& error) {
    if (error == std::errc::operation_not_permitted)
        return "that needs root on the host itself; from there, give a container a device with "
               "--netns";
    if (error == std::errc::address_in_use)
        return std::filesystem::exists("/sys/module/rdma_rxe") && link.mode == "roce"
                   ? "rdma_rxe holds its UDP port; unload that with: modprobe -r rdma_rxe"
                   : "another program holds its UDP port; \"ss -ulpn\" names it";
    if (!std::filesystem::exists("/sys/module/weft"))
        return "the weft module did not load; \"weft doctor\" says why";
    return error.message() + "; \"dmesg\" says more";
}

// Returns false if the name is taken, perhaps in another namespace. Throws on any other error.
bool try_add(RdmaNetlink& rdma, const Link& link) {
    try {
        rdma.add_link(link.name, mode_named(link.mode).link_type, link.interface);
    } catch (const std::system_error& error) {
        if (error.code() == std::errc::file_exists)
            return false;
        throw std::runtime_error(fmt::format("cannot add a device on {}: {}", link.interface,
                                             explain_refusal(link, error.code())));
    }
    Device::named(link.name).apply(link.settings);
    return true;
}

std::runtime_error name_is_taken(const Link& link) {
    return std::runtime_error(
        fmt::format("an RDMA device named {} exists, perhaps in another namespace", link.name));
}

// An interface can have other names too, but a device knows it by this one.
std::string main_name_of(const std::string& interface) {
    std::array<char, IF_NAMESIZE> name{};

    return if_indextoname(if_nametoindex(interface.c_str()), name.data()) ? name.data() : interface;
}

// Leaves out a device that is being removed, which sysfs still lists but netlink does not.
std::vector<Device> devices_on(const std::string& any_name) {
    const std::string interface = main_name_of(any_name);
    const auto registered = RdmaNetlink().devices();
    std::vector<Device> devices = Device::all();

    std::erase_if(devices, [&](const Device& device) {
        return !registered.contains(device.name()) || !device.is_local() ||
               device.interface() != interface;
    });
    return devices;
}

// The device of that name, if it is in this namespace and is not being removed.
std::optional<Device> find_local(const std::string& name) {
    const auto device = name.empty() ? std::nullopt : Device::find(name);

    return device && device->is_local() && RdmaNetlink().devices().contains(name) ? device
                                                                                  : std::nullopt;
}

bool exists(const Link& link) {
    const auto device = find_local(link.name);

    return device && device->interface() == main_name_of(link.interface) &&
           device->mode() == link.mode;
}

// A device stays with its interface when that is renamed.
void refuse_namesake(const Link& link) {
    if (const auto device = find_local(link.name);
        device && if_nametoindex(device->interface().c_str()))
        throw std::runtime_error(
            fmt::format("{} is listed as {} on {}, but it exists as {} on {}; mend its line, or "
                        "run: rdma link delete {} && weft restore",
                        link.name, link.mode, link.interface, device->mode(), device->interface(),
                        shell_quoted(link.name)));
}

void refuse_conflict(const Link& link) {
    for (const Device& device : devices_on(link.interface)) {
        const std::string mode = device.mode();

        if (!is_exclusive(link.mode) || !is_exclusive(mode))
            continue;
        const std::string advice =
            mode == link.mode
                ? fmt::format("to make that one persistent, run: weft add {} --name {}{} --persist",
                              shell_quoted(link.interface), shell_quoted(device.name()),
                              mode == "roce" ? "" : " --mode " + mode)
                : "rdma_cm would find only one, so first run: weft remove " +
                      shell_quoted(device.name());
        throw std::runtime_error(fmt::format("{} already has the {} device {}; {}", link.interface,
                                             mode_named(mode).title, device.name(), advice));
    }
}

std::string add_with_free_name(Link link, const DeviceList& persistent) {
    RdmaNetlink rdma;
    const auto visible = rdma.devices();

    for (unsigned int number = 0; number < kMaxDefaultNames; number++) {
        link.name = fmt::format("weft{}", number);
        if (!visible.contains(link.name) && !persistent.names(link.name) && try_add(rdma, link))
            return link.name;
    }
    throw std::runtime_error(fmt::format("every name up to {} is taken; use --name", link.name));
}

// Whether the file can say which namespace the link is in.
bool has_persistent_netns(const Link& link) {
    return link.netns.empty() ? is_in_first_netns() : is_netns_name(link.netns);
}

void check_can_persist(const Link& link) {
    if (!has_persistent_netns(link))
        throw UsageError("a persistent device in another namespace needs --netns with its name");

    Link named = link;
    if (named.name.empty())
        named.name = "weft";
    Link::parse(named.line());
}

// Takes the name and settings of a matching persistent device. Throws if anything else differs.
void reconcile(Link& link, const DeviceList& persistent, bool persist) {
    std::optional<Link> earlier =
        persist && link.name.empty() ? persistent.find_like(link) : persistent.find(link.name);

    if (!earlier && persistent.names(link.name))
        throw std::runtime_error(
            fmt::format("{0} has a bad line in {1}; mend that, or run: weft remove {2}", link.name,
                        kDeviceListFile, shell_quoted(link.name)));
    if (!earlier && !(earlier = persistent.conflict_with(link)))
        return;
    if (link.name.empty())
        link.name = earlier->name;
    link.settings = earlier->settings;
    if (link != *earlier)
        throw std::runtime_error(
            fmt::format("{0} is a persistent device on {1}; first run: weft remove {2}",
                        earlier->name, earlier->interface, shell_quoted(earlier->name)));
}

// A persistent device needs no --netns, since its line names the namespace.
void enter_netns_of(const std::optional<Link>& persistent, const std::string& netns) {
    if (!persistent)
        enter_netns(netns);
    else if (!netns.empty() && netns != persistent->netns)
        throw std::runtime_error(persistent->name +
                                 " persists in another namespace; leave out --netns");
    else if (!persistent->netns.empty() && netns_inode(persistent->netns))
        enter_netns(persistent->netns);
}

void restore_link(const Link& link) {
    if (!link.netns.empty() && !netns_inode("/run/netns/" + link.netns))
        return;
    enter_netns(link.netns);
    if (!if_nametoindex(link.interface.c_str()) || exists(link))
        return;

    const auto deadline = std::chrono::steady_clock::now() + kNameTimeout;
    RdmaNetlink rdma;
    refuse_namesake(link);
    refuse_conflict(link);
    while (!try_add(rdma, link)) {
        if (std::chrono::steady_clock::now() > deadline)
            throw name_is_taken(link);
        std::this_thread::sleep_for(200ms);
    }
    fmt::print("{}\n", link.name);
}

bool log_errors(const DeviceList& persistent) {
    const std::vector<std::string> errors = persistent.errors();

    for (const std::string& error : errors)
        log(error);
    return errors.empty();
}

void warn(const std::optional<Hazard>& hazard) {
    if (hazard)
        log(fmt::format("warning: {}\n      fix: {}", hazard->finding, hazard->fix));
}

// The device is there by now, so nothing here fails the command.
void warn_of_hazards(const Link& link, const std::optional<Hazard>& limits) {
    try {
        warn(limits);
        if (link.mode == "roce")
            for (const Hazard& card : roce_cards_under(main_name_of(link.interface)))
                warn(card);
        warn(wrong_libfabric_atomics());
    } catch (const std::exception& error) {
        log(fmt::format("warning: cannot examine this host: {}", error.what()));
    }
}

}  // namespace

void delete_device(const std::string& name) {
    RdmaNetlink rdma;
    const auto devices = rdma.devices();

    try {
        if (devices.contains(name))
            rdma.delete_link(devices.at(name));
    } catch (const std::system_error& error) {
        throw std::system_error(error.code(), "cannot remove " + name);
    }
}

void add(Link link, bool persist) {
    link.mode = mode_named(link.mode).name;
    check_interface_name(link.interface);
    if (!link.name.empty())
        check_device_name(link.name);
    if (persist)
        check_can_persist(link);

    const std::optional<Hazard> limits = unsafe_rdma_limits();
    const Lock lock;
    DeviceList persistent;
    if (has_persistent_netns(link))
        reconcile(link, persistent, persist);
    enter_netns(link.netns);
    if (!if_nametoindex(link.interface.c_str()))
        throw std::runtime_error(fmt::format("there is no interface named {}", link.interface));

    const bool is_new = !persist || !exists(link);
    if (is_new) {
        refuse_conflict(link);
        if (link.name.empty())
            link.name = add_with_free_name(link, persistent);
        else if (RdmaNetlink rdma; !try_add(rdma, link))
            throw name_is_taken(link);
    }
    try {
        if (persist) {
            persistent.put(link);
            persistent.save();
        }
    } catch (const std::exception&) {
        if (is_new)
            delete_device(link.name);
        throw;
    }
    fmt::print("{}\n", link.name);
    (void)std::fflush(stdout);
    warn_of_hazards(link, limits);
}

void remove(const std::string& name, const std::string& netns) {
    const Lock lock;
    DeviceList persistent;

    enter_netns_of(persistent.find(name), netns);
    if (!persistent.names(name))
        return delete_device(Device::named(name).name());
    if (Device::find(name))
        delete_device(name);

    persistent.erase(name);
    try {
        persistent.save();
    } catch (const std::exception& error) {
        throw std::runtime_error(fmt::format(
            "{} is gone for now, but is still listed and will come back: {}", name, error.what()));
    }
}

void set(const std::string& name, const std::vector<std::string>& assignments,
         const std::string& netns, bool persist) {
    Settings settings;

    for (const std::string& word : assignments) {
        const auto [setting, value] = parse_setting(word);
        settings[setting] = value;
    }
    if (settings.empty()) {
        enter_netns(netns);
        for (const auto& [setting, value] : Device::named(name).settings())
            fmt::print("{}={}\n", setting, value);
        return;
    }

    const Lock lock;
    DeviceList persistent;
    std::optional<Link> link = persistent.find(name);
    enter_netns_of(link, netns);
    if (persist) {
        if (!link)
            throw std::runtime_error(
                fmt::format("{0} is not a persistent device; first run: weft add INTERFACE --name "
                            "{1} --persist",
                            name, shell_quoted(name)));
        check_settings(settings, link->mode);
        for (const auto& [setting, value] : settings)
            link->settings[setting] = value;
        persistent.put(*link);
        persistent.save();
    }
    if (!persist || Device::find(name))
        Device::named(name).apply(settings);
}

bool restore(const std::filesystem::path& file) {
    const Lock lock;
    const DeviceList persistent(file);
    bool succeeded = log_errors(persistent);

    for (const Link& link : persistent.links())
        succeeded &= in_child([&] {
            restore_link(link);
            return true;
        });
    return succeeded;
}

bool check_device_list(const std::filesystem::path& file) {
    const DeviceList persistent(file);

    for (const Link& link : persistent.links())
        fmt::print("{}\n", link.line());
    return log_errors(persistent);
}

}  // namespace weft::admin
