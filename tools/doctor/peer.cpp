// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Whether RDMA packets, and the largest of them, reach a peer; and if not, why.

#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "../admin/text.h"
#include "../run/library.h"
#include "doctor.h"
#include "probes.h"

namespace weft::doctor {
namespace {

// BTH, XRCETH, RETH, immediate data and ICRC.
constexpr size_t kRoceOverhead = 12 + 4 + 16 + 4 + 4;

struct Peer {
    std::string name;
    SocketAddress address;
};

uint16_t roce_port() {
    const char* port = run::is_preloaded() ? std::getenv(device::kUdpPortVariable) : nullptr;

    return port ? std::stoi(port) : kRocePort;
}

// "Port unreachable" shows that a datagram has arrived.
bool has_arrived(int result) {
    return !result || result == ECONNREFUSED;
}

bool small_packets_arrive(const Peer& peer) {
    return has_arrived(UdpProbe(peer.address, kProbePort).exchange(std::vector<uint8_t>(1)));
}

void check_path_mtu(Report& report, const Peer& peer, const admin::Device& device, size_t mtu) {
    const size_t ip_header = peer.address.family() == AF_INET ? 20 : sizeof(ip6_hdr);
    const std::string packets = fmt::format("packets of {} bytes, for an RDMA MTU of {},",
                                            ip_header + sizeof(udphdr) + kRoceOverhead + mtu, mtu);
    UdpProbe probe(peer.address, kProbePort);
    const int result = probe.exchange(std::vector<uint8_t>(kRoceOverhead + mtu));

    if (has_arrived(result))
        report.ok("path-mtu", packets + " reach it");
    else if (result == EMSGSIZE)
        report.fail("path-mtu",
                    fmt::format("{} exceed the path's MTU of {}, so they go in fragments or fail",
                                packets, probe.route_mtu()),
                    fmt::format("on both hosts: ip link set {} mtu {}",
                                admin::shell_quoted(device.interface()), probe.route_mtu()));
    else if (small_packets_arrive(peer))
        report.fail("path-mtu", packets + " do not reach it, though small ones do",
                    fmt::format("give {}, the peer's interface and all between them one MTU; "
                                "\"tracepath {}\" shows where it drops",
                                device.interface(), peer.address.ip().text()));
    else
        report.note("path-mtu",
                    fmt::format("unknown, since probes to UDP {} draw no ICMP answer", kProbePort));
}

void check_fast_path(Report& report, const Peer& peer, Attempt& attempt) {
    if (attempt.has_fast_path())
        report.ok("fast-path", peer.name + " is Weft, so connections get batches and SACK");
    else
        report.advise(
            "fast-path",
            fmt::format("{} answers no hello, so it is not Weft or is release 0.1.0; with "
                        "no fast path, a lost or reordered packet is costly",
                        peer.name),
            "replace rxe there with Weft, or upgrade Weft 0.1.0, whose fast path needs "
            "UDP 4792; with a card, keep the network free of loss");
}

void report_nat(Report& report, const Peer& peer, const Echo& sent, const Echo& seen) {
    const auto describe = [](const Echo& echo) {
        return fmt::format("from {} port {} to {}", echo.source.text(), echo.source_port,
                           echo.dest.text());
    };

    report.fail("nat",
                fmt::format("a NAT lies on the way to {}: a packet {} arrives {}", peer.name,
                            describe(sent), describe(seen)),
                "RoCE cannot cross a NAT; use addresses that are not translated, a tunnel such as "
                "WireGuard, or the module's iWARP mode");
}

// A Weft device answers a query even through a NAT.
void explain_silence(Report& report, const Peer& peer, const admin::Device& device) {
    const uint16_t port = roce_port();
    UdpProbe probe(peer.address, port);
    const int result = probe.exchange(build_query());
    const auto seen = result ? std::nullopt : parse_answer(probe.reply());
    const auto fail = [&](const std::string& reason, const std::string& fix) {
        report.fail("peer",
                    fmt::format("{} does not answer {}{}", peer.name, device.name(), reason),
                    or_clear_faults(device, fix));
    };
    const std::string open_port = fmt::format("let UDP {} pass both ways, with no NAT", port);
    const std::string add_device =
        "see that it has a device, or a \"weft run --interface\" on the same UDP port";

    if (seen && *seen != probe.addresses()) {
        fail("", open_port);
        report_nat(report, peer, probe.addresses(), *seen);
    } else if (seen) {
        fail(fmt::format(", though it hears this host: UDP {} is blocked on the way back", port),
             open_port);
    } else if (result == ECONNREFUSED) {
        fail(fmt::format(": its UDP {} is closed", port), add_device + ", and " + open_port);
    } else if (small_packets_arrive(peer)) {
        fail(fmt::format(", though other UDP reaches it: UDP {} seems to be blocked", port),
             open_port);
    } else {
        fail("", add_device + ", and " + open_port);
    }
}

// Each iWARP program has a TCP port of its own, so all that can be tried is TCP itself.
void check_tcp(Report& report, const Peer& peer) {
    if (answers_by_tcp(peer.address))
        report.ok("peer", peer.name + " answers by TCP; it needs an iWARP device too");
    else
        report.note("peer", fmt::format("{} does not answer on TCP port {}; see that your "
                                        "program's own port is open",
                                        peer.name, kConnectionPort));
}

void report_no_route(Report& report, const Peer& peer) {
    const std::string interface =
        "the interface that this names: ip route get " + peer.address.ip().text();

    if (run::is_preloaded())
        report.fail("peer", "\"weft run\" has no way to " + peer.name,
                    "give it --interface and " + interface);
    else
        report.fail("peer", "no RDMA device here has a way to " + peer.name,
                    "see that it answers ping, and add a device on " + interface);
}

}  // namespace

void check_peer(Report& report, const std::string& name) {
    const Peer peer = {name, SocketAddress::resolve(name, kConnectionPort).front()};
    Attempt attempt;

    if (!attempt.find_route(peer.address))
        return report_no_route(report, peer);
    if (attempt.is_iwarp())
        return check_tcp(report, peer);

    const auto device = admin::Device::find(attempt.device());
    const bool is_roce = device && device->is_roce();
    const size_t mtu = attempt.mtu();
    const bool is_answered = attempt.is_answered();
    const std::string open_fabric = "let the fabric's UDP pass between its members, with no NAT";

    if (is_answered)
        report.ok("peer", fmt::format("{} answers {}", name, attempt.device()));
    else if (is_roce)
        explain_silence(report, peer, *device);
    else
        report.fail("peer", fmt::format("{} does not answer {}", name, attempt.device()),
                    device ? or_clear_faults(*device, open_fabric) : open_fabric);

    // Only RoCE to another host is left: a fabric refuses a member whose MTU is too small.
    if (!is_roce || attempt.is_to_own_host())
        return;
    if (is_answered)
        check_fast_path(report, peer, attempt);
    check_path_mtu(report, peer, *device, mtu);
}

}  // namespace weft::doctor
