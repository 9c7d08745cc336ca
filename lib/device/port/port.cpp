// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "port/port.h"

#include <endian.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>
#include <weft/identity.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>
#include <tuple>

#include "base/system.h"
#include "port/socket_address.h"
#include "preload/command.h"

namespace weft::device {
namespace {

constexpr Gid kIpv4Loopback = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};
constexpr Gid kIpv6Loopback = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};

struct Interface {
    std::string name;
    unsigned flags;
    std::vector<uint8_t> mac;
    std::vector<Gid> addresses;
};

bool is_link_local(const Gid& gid) {
    return gid[0] == 0xfe && (gid[1] & 0xc0) == 0x80;
}

void add_address(Interface& interface, const sockaddr* address) {
    if (address->sa_family == AF_PACKET) {
        const auto* link = reinterpret_cast<const sockaddr_ll*>(address);

        interface.mac.assign(link->sll_addr, link->sll_addr + std::min<size_t>(link->sll_halen, 8));
    } else if (address->sa_family == AF_INET) {
        interface.addresses.push_back(
            gid_of(reinterpret_cast<const sockaddr_in*>(address)->sin_addr));
    } else if (address->sa_family == AF_INET6) {
        interface.addresses.push_back(
            gid_of(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr));
    }
}

std::vector<Interface> list_interfaces() {
    std::vector<Interface> interfaces;
    ifaddrs* list = nullptr;

    if (getifaddrs(&list) != 0)
        return interfaces;
    for (const ifaddrs* each = list; each; each = each->ifa_next) {
        // An IPv4 address may have a label, such as "eth0:1".
        const std::string name(each->ifa_name, std::strcspn(each->ifa_name, ":"));
        auto interface = std::ranges::find(interfaces, name, &Interface::name);

        if (interface == interfaces.end())
            interface = interfaces.insert(interface, {name, each->ifa_flags});
        if (each->ifa_addr)
            add_address(*interface, each->ifa_addr);
    }
    freeifaddrs(list);
    return interfaces;
}

struct Route {
    std::array<char, IFNAMSIZ> interface;
    unsigned prefix;  // its length or its mask, so 0 for a default route
    unsigned metric;
    unsigned flags;
};

bool parse_ipv4_route(const char* line, Route& route) {
    return std::sscanf(line, "%15s %*x %*x %x %*d %*d %u %x", route.interface.data(), &route.flags,
                       &route.metric, &route.prefix) == 4;
}

bool parse_ipv6_route(const char* line, Route& route) {
    return std::sscanf(line, "%*s %x %*s %*x %*s %x %*x %*x %x %15s", &route.prefix, &route.metric,
                       &route.flags, route.interface.data()) == 4;
}

// Empty if that table has no default route.
std::string default_interface(const char* table, bool (*parse)(const char*, Route&)) {
    FILE* file = std::fopen(table, "re");
    std::array<char, 256> line{};
    std::optional<Route> best;

    if (!file)
        return {};
    for (Route route{}; std::fgets(line.data(), line.size(), file);)
        if (parse(line.data(), route) && !route.prefix && !(route.flags & RTF_REJECT) &&
            (!best || route.metric < best->metric))
            best = route;
    (void)std::fclose(file);
    return best ? best->interface.data() : "";
}

// The variable may name an interface of another host or namespace, from which it was inherited.
Interface choose_interface(const std::vector<Interface>& interfaces) {
    const auto named = [&](std::string_view name) {
        return std::ranges::find(interfaces, name, &Interface::name);
    };
    const char* wanted = std::getenv(kInterfaceVariable);
    auto found = named(wanted ? wanted : "");

    if (found == interfaces.end())
        found = named(default_interface("/proc/net/route", parse_ipv4_route));
    if (found == interfaces.end())
        found = named(default_interface("/proc/net/ipv6_route", parse_ipv6_route));
    if (found == interfaces.end())
        found = std::ranges::find_if(interfaces, [](const Interface& each) {
            return (each.flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP && !each.addresses.empty();
        });
    if (found == interfaces.end())
        found = named("lo");
    return found == interfaces.end() ? Interface{"lo"} : *found;
}

// The module has the link-local address at index 0, then IPv4's addresses, then the rest. Where it
// would leave index 0 empty, this repeats index 1, so that both of the usual choices work.
std::vector<Gid> make_gid_table(const Interface& interface) {
    std::vector<Gid> gids = interface.addresses;

    if (gids.empty())
        gids.push_back(kIpv4Loopback);
    std::stable_partition(gids.begin(), gids.end(), [](const Gid& gid) { return gid.is_ipv4(); });
    if (const auto link_local = std::ranges::find_if(gids, is_link_local); link_local != gids.end())
        std::rotate(gids.begin(), link_local, link_local + 1);
    else
        gids.insert(gids.begin(), gids.front());
    gids.resize(std::min<size_t>(gids.size(), kGidTableLength));
    return gids;
}

// As the module's: the vendor ID, and then a hash of the MAC address. This hash is FNV-1a, so the
// two devices of one interface differ.
__be64 make_guid(const Interface& interface) {
    uint64_t hash = 0xcbf29ce484222325;

    for (const uint8_t byte : interface.mac)
        hash = (hash ^ byte) * 0x100000001b3;
    return htobe64(uint64_t{WEFT_VENDOR_ID} << 40 | ((hash ^ hash >> 40) & ((1ULL << 40) - 1)));
}

// Only the interface that the user has named leads to other hosts.
uint16_t choose_udp_port(const Interface& interface) {
    const char* wanted = std::getenv(kInterfaceVariable);
    const char* number = std::getenv(kUdpPortVariable);
    const unsigned long port = number ? std::strtoul(number, nullptr, 10) : 0;

    return wanted && interface.name == wanted && !(interface.flags & IFF_LOOPBACK) &&
                   port <= UINT16_MAX
               ? port
               : 0;
}

// Linux leaves this much for a RoCE packet's headers, and both ends should agree.
void fit_mtu(Port& port) {
    constexpr int kHeaders = 96;
    const long socket = sys(SYS_socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ifreq request = {};

    port.interface.copy(request.ifr_name, IFNAMSIZ - 1);
    if (sys(SYS_ioctl, socket, SIOCGIFMTU, &request) != 0)
        request.ifr_mtu = ETH_DATA_LEN;
    sys(SYS_close, socket);
    while (port.mtu > 1 && static_cast<int>(port.mtu_bytes()) + kHeaders > request.ifr_mtu)
        port.mtu--;
}

Port read_port() {
    const std::vector<Interface> interfaces = list_interfaces();
    const Interface chosen = choose_interface(interfaces);
    Port port = {.interface = chosen.name,
                 .ifindex = if_nametoindex(chosen.name.c_str()),
                 .guid = make_guid(chosen),
                 .gids = make_gid_table(chosen),
                 .udp_port = choose_udp_port(chosen)};

    if (port.udp_port)
        fit_mtu(port);
    for (const Interface& each : interfaces)
        port.host_addresses.insert(port.host_addresses.end(), each.addresses.begin(),
                                   each.addresses.end());
    return port;
}

}  // namespace

// No guard of a static, which a fork() in another thread could leave locked in the child.
const Port& Port::get() {
    static constinit std::atomic<const Port*> known;
    const Port* port = known;

    if (!port) {
        const int saved = errno;
        auto fresh = std::make_unique<const Port>(read_port());

        if (known.compare_exchange_strong(port, fresh.get()))
            port = fresh.release();
        errno = saved;
    }
    return *port;
}

bool Port::is_own(const Gid& address) const {
    return (address.is_ipv4() && address[12] == kIpv4Loopback[12]) || address == kIpv6Loopback ||
           std::ranges::find(host_addresses, address) != host_addresses.end();
}

// Connecting a UDP socket sends nothing.
std::optional<Gid> Port::route_source(const Gid& address) const {
    const long socket = sys(SYS_socket, family_of(address), SOCK_DGRAM | SOCK_CLOEXEC, 0);
    SocketAddress end(address, kRocePort, ifindex);
    socklen_t size = sizeof(end);
    const bool has_route =
        sys(SYS_connect, socket, &end, size) == 0 && sys(SYS_getsockname, socket, &end, &size) == 0;

    sys(SYS_close, socket);
    return has_route ? std::optional(end.gid()) : std::nullopt;
}

unsigned Port::gid_index_for(const Gid& address) const {
    const auto distance = [&](const Gid& gid) {
        return std::tuple(gid != address, gid.is_ipv4() != address.is_ipv4(), is_link_local(gid));
    };

    return std::ranges::min_element(gids, {}, distance) - gids.begin();
}

}  // namespace weft::device
