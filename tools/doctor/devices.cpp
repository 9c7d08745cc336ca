// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Whether this namespace has devices, or can have them, and whether they are ready.

#include <net/if.h>
#include <net/if_arp.h>

#include <algorithm>
#include <functional>

#include "../admin/netns.h"
#include "../admin/persistent.h"
#include "../admin/rdma_netlink.h"
#include "../admin/text.h"
#include "../run/library.h"
#include "doctor.h"

namespace weft::doctor {
namespace {

using admin::Device;

bool is_taken(uint16_t port) {
    const Descriptor probe(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const SocketAddress any = SocketAddress::resolve("0.0.0.0", port).front();

    return bind(probe.get(), any.get(), any.size()) < 0 && errno == EADDRINUSE;
}

void check_udp_port(Report& report, const Devices& devices) {
    const std::string port = fmt::format("UDP {}", kRocePort);

    if (std::any_of(devices.begin(), devices.end(), std::mem_fn(&Device::is_roce)))
        report.ok("udp-port", "Weft has " + port);
    else if (!is_taken(kRocePort))
        report.ok("udp-port", port + " is free");
    else if (!devices.empty())
        report.note("udp-port", port + " is taken, so no RoCE device can be added");
    else if (std::filesystem::exists("/sys/module/rdma_rxe"))
        report.fail("udp-port", "rdma_rxe holds " + port,
                    "delete its links, and run: sudo modprobe -r rdma_rxe");
    else
        report.fail("udp-port", "another program holds " + port,
                    fmt::format("stop what this names: sudo ss -ulpn sport = {}", kRocePort));
}

// The check keeps the name under which it was released.
void check_persistent(Report& report) {
    const admin::DeviceList persistent;

    for (const std::string& error : persistent.errors())
        report.fail("lasting", error, "mend the line, and run: sudo weft restore");
    for (const admin::Link& link : persistent.links()) {
        if (!link.netns.empty() || !admin::is_in_first_netns() || Device::find(link.name))
            continue;
        if (if_nametoindex(link.interface.c_str()))
            report.fail("lasting", fmt::format("{} is missing from {}", link.name, link.interface),
                        "this adds it, or says why not: sudo weft restore");
        else
            report.note("lasting", fmt::format("{} waits for {}", link.name, link.interface));
    }
}

bool has_had_faults(const Device& device) {
    admin::RdmaNetlink netlink;
    const auto indices = netlink.devices();
    const auto found = indices.find(device.name());

    return found != indices.end() && netlink.counters(found->second)["injected_faults"];
}

void check_state(Report& report, const Device& device) {
    const std::string state = device.state();
    const std::string finding =
        fmt::format("{} on {} is {}", device.name(), device.interface(), state);
    const auto fail = [&](const std::string& fix) {
        report.fail("device", finding, or_clear_faults(device, fix));
    };

    if (state == "ACTIVE")
        report.ok("device", finding);
    else if (!device.is_infiniband())
        fail(fmt::format("check its cable, and run: sudo ip link set {} up",
                         admin::shell_quoted(device.interface())));
    else if (state == "DOWN")
        fail(fmt::format("run: sudo weft fabric join {} SWITCH --key-file FILE",
                         admin::shell_quoted(device.name())));
    else
        fail("run opensm on a member of the fabric");
}

// Many programs take index 0 unless told otherwise.
void check_first_gid(Report& report, const Device& device) {
    const std::vector<admin::Gid> gids = device.gids();
    const auto best = device.best_gid();

    if (!best) {
        report.fail("gid", device.name() + " has no GID",
                    fmt::format("give {} an IP address", device.interface()));
        return;
    }

    const std::string better = fmt::format("index {} ({})", best->index, best->address.text());
    const std::string interface = device.interface();
    const std::string remedy = fmt::format(
        ", or give {0} the link-local address of its MAC: sudo sysctl "
        "net/ipv6/conf/{1}/addr_gen_mode=0 net/ipv6/conf/{1}/disable_ipv6=0",
        interface, admin::shell_quoted(interface));
    const bool can_have_it =
        admin::read_line("/sys/class/net/" + interface + "/type") == std::to_string(ARPHRD_ETHER) &&
        std::filesystem::exists("/proc/sys/net/ipv6");
    if (gids.front().index != 0)
        report.fail("gid", fmt::format("GID 0 of {} is empty", device.name()),
                    "tell programs to use " + better + (can_have_it ? remedy : ""));
    else if (gids.front().address.is_link_local() && best->index != 0 && !run::is_preloaded())
        report.note("gid", fmt::format("GID 0 of {} reaches only its own segment; beyond, use {}",
                                       device.name(), better));
    else
        report.ok("gid",
                  fmt::format("GID 0 of {} is {}", device.name(), gids.front().address.text()));
}

}  // namespace

std::string or_clear_faults(const Device& device, const std::string& fix) {
    // Under "weft run", each process has only the faults that its own command line gives.
    if (run::is_preloaded() || !has_had_faults(device))
        return fix;
    return fmt::format(
        "an injected fault may be in force, which \"sudo weft fault {} clear\" ends; otherwise {}",
        admin::shell_quoted(device.name()), fix);
}

void check_port(Report& report, const Device& device) {
    check_state(report, device);
    if (device.is_roce() && !run::is_preloaded())
        check_roce_cards(report, device);
    if (device.is_roce() && device.state() == "ACTIVE")
        check_first_gid(report, device);
}

void check_devices(Report& report, const Devices& devices) {
    check_udp_port(report, devices);
    check_persistent(report);
    if (const size_t others = Device::all().size(); devices.empty() && others)
        report.note("device", fmt::format("this namespace has none of its own, though its programs "
                                          "find {} of other namespaces; \"weft status\" lists them",
                                          others));
    else if (devices.empty())
        report.note("device", "this namespace has none; add one with: sudo weft add INTERFACE");
    for (const Device& device : devices)
        check_port(report, device);
}

}  // namespace weft::doctor
