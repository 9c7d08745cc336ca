// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/sockets.h"

#include <linux/filter.h>
#include <net/if_arp.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>

#include <array>

#include "base/old_libc.h"
#include "port/socket_address.h"

namespace weft::device {
namespace {

// The kernel lowers this to net.core.rmem_max or wmem_max.
constexpr int kBufferSize = 4 << 20;

class ControlMessages {
public:
    template <typename Value>
    void add(int level, int type, const Value& value) {
        const cmsghdr header = {CMSG_LEN(sizeof(value)), level, type};

        std::memcpy(&bytes_[size_], &header, sizeof(header));
        std::memcpy(&bytes_[size_ + CMSG_LEN(0)], &value, sizeof(value));
        size_ += CMSG_SPACE(sizeof(value));
    }

    void* data() { return bytes_.data(); }
    size_t size() const { return size_; }

private:
    alignas(cmsghdr) std::array<std::byte, 128> bytes_{};
    size_t size_ = 0;
};

PrivateFd open_udp(int family) {
    return PrivateFd(sys(SYS_socket, family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

PrivateFd bound(PrivateFd socket, int family, uint16_t port) {
    const SocketAddress any(family == AF_INET ? gid_of(in_addr{}) : Gid{}, port, 0);
    const long error = socket ? sys(SYS_bind, socket.get(), &any, sizeof(any)) : 0;

    return error ? PrivateFd(error) : std::move(socket);
}

// Any user can send from a false IPv6 address, and Linux then reports the interface of the
// destination address. Only a filter sees that the packet never left this host.
long refuse_own_host(const PrivateFd& socket) {
    constexpr auto kAncillary = static_cast<uint32_t>(SKF_AD_OFF);
    std::array<sock_filter, 6> program = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kAncillary + SKF_AD_HATYPE),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARPHRD_LOOPBACK, 3, 0),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kAncillary + SKF_AD_PKTTYPE),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_LOOPBACK, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    }};

    return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER,
                      sock_fprog{program.size(), program.data()});
}

}  // namespace

// An option that the kernel or the family lacks is one that the socket can do without.
PrivateFd open_for_receiving(uint16_t port, Sharing sharing) {
    int family = AF_INET6;
    PrivateFd socket = open_udp(family);

    if (socket.error() == EAFNOSUPPORT)
        socket = open_udp(family = AF_INET);
    if (const long error = socket ? refuse_own_host(socket) : 0)
        return PrivateFd(error);

    for (const int name : {IP_PKTINFO, IP_RECVTOS, IP_RECVTTL, IP_MULTICAST_ALL})
        set_option(socket, SOL_IP, name, 1);
    for (const int name : {IPV6_RECVPKTINFO, IPV6_RECVTCLASS, IPV6_RECVHOPLIMIT})
        set_option(socket, SOL_IPV6, name, 1);
    for (const int name : {UDP_GRO, UDP_NO_CHECK6_RX})
        set_option(socket, SOL_UDP, name, 1);
    set_option(socket, SOL_IPV6, IPV6_V6ONLY, 0);
    // For the answers to queries.
    allow_fragments(socket, AF_INET, false);
    set_option(socket, SOL_SOCKET, SO_RCVBUF, kBufferSize);
    set_option(socket, SOL_SOCKET, SO_RXQ_OVFL, 1);
    set_option(socket, SOL_SOCKET, SO_REUSEPORT, int{sharing == Sharing::kWithOwnUser});
    return bound(std::move(socket), family, port);
}

// On a socket that is not connected and sets DF, the IDs of each call count up from 0.
PrivateFd open_for_sending(int family) {
    sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    PrivateFd socket = open_udp(family);

    // A group's members on this host get their copies through shared memory.
    if (family == AF_INET)
        set_option(socket, SOL_IP, IP_MULTICAST_LOOP, 0);
    else
        set_option(socket, SOL_IPV6, IPV6_MULTICAST_LOOP, 0);
    allow_fragments(socket, family, false);
    set_option(socket, SOL_SOCKET, SO_SNDBUF, kBufferSize);
    set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{1, &drop});
    return bound(std::move(socket), family, 0);
}

void allow_fragments(const PrivateFd& socket, int family, bool is_allowed) {
    if (family == AF_INET)
        set_option(socket, SOL_IP, IP_MTU_DISCOVER, is_allowed ? IP_PMTUDISC_WANT : IP_PMTUDISC_DO);
    else
        set_option(socket, SOL_IPV6, IPV6_MTU_DISCOVER,
                   is_allowed ? IPV6_PMTUDISC_WANT : IPV6_PMTUDISC_DO);
}

long send_datagram(const PrivateFd& socket, const Attachment& to, const Path& path,
                   std::span<uint8_t> bytes, uint16_t segment_size) {
    SocketAddress peer(path.dest, to.udp_port, to.ifindex);
    iovec buffer = {bytes.data(), bytes.size()};
    ControlMessages control;

    if (path.dest.is_ipv4()) {
        control.add(SOL_IP, IP_PKTINFO,
                    in_pktinfo{static_cast<int>(to.ifindex), ipv4_of(path.source)});
        control.add(SOL_IP, IP_TOS, int{path.traffic_class});
    } else {
        control.add(SOL_IPV6, IPV6_PKTINFO, in6_pktinfo{ipv6_of(path.source), to.ifindex});
        control.add(SOL_IPV6, IPV6_TCLASS, int{path.traffic_class});
    }
    // Otherwise the route sets it, as under the RDMA core. Many programs ask for a single hop.
    if (path.dest.is_multicast() && path.dest.is_ipv4())
        control.add(SOL_IP, IP_TTL, int{path.hop_limit});
    else if (path.dest.is_multicast())
        control.add(SOL_IPV6, IPV6_HOPLIMIT, int{path.hop_limit});
    if (segment_size)
        control.add(SOL_UDP, UDP_SEGMENT, segment_size);

    const msghdr header = {.msg_name = &peer,
                           .msg_namelen = sizeof(peer),
                           .msg_iov = &buffer,
                           .msg_iovlen = 1,
                           .msg_control = control.data(),
                           .msg_controllen = control.size()};
    return std::min(sys(SYS_sendmsg, socket.get(), &header, 0), 0L);
}

// Linux lets one socket join only 20 IPv4 groups.
PrivateFd join_group(const Gid& group, unsigned ifindex) {
    const SocketAddress address(group, 0, ifindex);
    PrivateFd socket = open_udp(family_of(group));
    group_req request = {.gr_interface = ifindex};

    if (!socket)
        return socket;
    std::memcpy(&request.gr_group, &address, sizeof(address));
    const long error =
        set_option(socket, group.is_ipv4() ? SOL_IP : SOL_IPV6, MCAST_JOIN_GROUP, request);
    return error ? PrivateFd(error) : std::move(socket);
}

}  // namespace weft::device
