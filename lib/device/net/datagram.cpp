// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/datagram.h"

#include <netinet/udp.h>

#include "base/old_libc.h"
#include "base/system.h"
#include "port/socket_address.h"

namespace weft::device {
namespace {

template <typename Value>
Value value_of(const cmsghdr& item) {
    Value value;

    std::memcpy(&value, CMSG_DATA(&item), sizeof(value));
    return value;
}

}  // namespace

void Datagram::note(const cmsghdr& item) {
    const auto is = [&item](int level, int type) {
        return item.cmsg_level == level && item.cmsg_type == type;
    };

    if (is(SOL_IP, IP_PKTINFO)) {
        path_.dest = gid_of(value_of<in_pktinfo>(item).ipi_addr);
        ifindex_ = value_of<in_pktinfo>(item).ipi_ifindex;
    } else if (is(SOL_IPV6, IPV6_PKTINFO)) {
        path_.dest = gid_of(value_of<in6_pktinfo>(item).ipi6_addr);
        ifindex_ = value_of<in6_pktinfo>(item).ipi6_ifindex;
    } else if (is(SOL_IP, IP_TOS)) {
        path_.traffic_class = value_of<uint8_t>(item);
    } else if (is(SOL_IPV6, IPV6_TCLASS)) {
        path_.traffic_class = value_of<int>(item);
    } else if (is(SOL_IP, IP_TTL) || is(SOL_IPV6, IPV6_HOPLIMIT)) {
        path_.hop_limit = value_of<int>(item);
    } else if (is(SOL_UDP, UDP_GRO)) {
        segment_size_ = value_of<int>(item);
    } else if (is(SOL_SOCKET, SO_RXQ_OVFL)) {
        overruns_ = value_of<uint32_t>(item);
    }
}

bool Datagram::receive(const PrivateFd& socket, uint16_t port) {
    alignas(cmsghdr) std::array<std::byte, 256> control;
    iovec buffer = {bytes_.data(), bytes_.size()};
    SocketAddress sender;
    msghdr header = {.msg_name = &sender,
                     .msg_namelen = sizeof(sender),
                     .msg_iov = &buffer,
                     .msg_iovlen = 1,
                     .msg_control = control.data(),
                     .msg_controllen = control.size()};
    const long size = sys(SYS_recvmsg, socket.get(), &header, 0);

    if (size < 0)
        return false;

    path_ = {.source = sender.gid()};
    ifindex_ = overruns_ = 0;
    offset_ = 0;
    segment_size_ = size_ = size;
    is_at_start_ = true;
    for (cmsghdr* item = CMSG_FIRSTHDR(&header); item; item = CMSG_NXTHDR(&header, item))
        note(*item);
    source_port_ = sender.port();
    dest_port_ = port;
    pseudo_ = pseudo_header(path_, source_port_, port);
    return true;
}

}  // namespace weft::device
