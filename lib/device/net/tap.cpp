// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/tap.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/local_socket.h"
#include "base/system.h"
#include "net/icrc.h"
#include "net/ip.h"
#include "port/attachment.h"
#include "preload/command.h"

namespace weft::device {
namespace {

constexpr uint64_t kWaitForCollector = 5 * kSecond;
constexpr uint64_t kDaemonsWaitForRoom = 100 * kMillisecond;
// RoCE's source ports begin here. On a link, the rest is the sender's number.
constexpr uint16_t kFirstSourcePort = 0xc000;

// Returns false at the deadline.
bool await_events(const PrivateFd& socket, short events, uint64_t deadline) {
    for (uint64_t now = now_ns(); now < deadline; now = now_ns()) {
        pollfd file = {socket.get(), events, 0};
        timespec timeout = {static_cast<time_t>((deadline - now) / kSecond),
                            static_cast<long>((deadline - now) % kSecond)};

        if (sys(SYS_ppoll, &file, 1, &timeout, nullptr, 0) > 0)
            return true;
    }
    return false;
}

PrivateFd borrow_from_collector(const char* capture) {
    const PrivateFd collector = connect_locally(collector_name(capture));
    PrivateFd socket(-ECONNRESET);
    std::byte byte{};

    if (!collector)
        return PrivateFd(-collector.error());
    if (!await_events(collector, POLLIN, now_ns() + kWaitForCollector))
        return PrivateFd(-ETIMEDOUT);
    receive_message(collector, room_of(byte), &socket);
    return socket;
}

weft_tap_record record_for(const Envelope& envelope, pid_t receiver) {
    const std::array<uint16_t, 2> ports = {htons(envelope.source_port), htons(envelope.dest_port)};
    weft_tap_record record = {.receiver = static_cast<uint32_t>(receiver)};
    Path path = envelope.path;

    if (!path.hop_limit)
        path.hop_limit = IPDEFTTL;
    if (path.dest.is_ipv4()) {
        iphdr header = ipv4_header(path, 0);

        header.id = htons(envelope.ip_id);
        std::memcpy(record.ip, &header, sizeof(header));
    } else {
        const ip6_hdr header = ipv6_header(path, 0);

        std::memcpy(record.ip, &header, sizeof(header));
    }
    std::memcpy(record.udp, ports.data(), sizeof(ports));
    return record;
}

}  // namespace

void Tap::open_own() {
    const char* capture = std::getenv(kPcapVariable);

    if (own_ || !capture)
        return;

    PrivateFd socket = borrow_from_collector(capture);
    if (socket)
        own_ = new Tap(std::move(socket), std::strtoull(capture, nullptr, 16));
    else
        warn("the packets of %s are not captured: %s", program_invocation_short_name,
             socket.error() == ECONNREFUSED
                 ? "\"weft run --pcap\" has ended, or is in another network namespace"
                 : std::strerror(socket.error()));
}

Tap::~Tap() {
    if (lost_)
        send({}, {});
}

// A collector that cannot write says so itself, and closes its end.
void Tap::send(weft_tap_record record, std::span<const uint8_t> bytes,
               std::span<const uint8_t> icrc) {
    std::array<iovec, 3> parts = {{{&record, sizeof(record)},
                                   {const_cast<uint8_t*>(bytes.data()), bytes.size()},
                                   {const_cast<uint8_t*>(icrc.data()), icrc.size()}}};
    const msghdr header = {.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    // The daemon waits only once for a reader that has stalled, and again for the last count.
    const uint64_t deadline = lost_ && !bytes.empty() ? 0 : now_ns() + kDaemonsWaitForRoom;
    long result = 0;

    if (has_ended_)
        return;

    record.time_ns = now_ns(CLOCK_REALTIME);
    record.lost = lost_;
    record.length = bytes.size() + icrc.size();
    do {
        result = sys(SYS_sendmsg, socket_.get(), &header,
                     MSG_NOSIGNAL | (this == own_ ? 0 : int{MSG_DONTWAIT}));
    } while (result == -EINTR || (result == -EAGAIN && await_events(socket_, POLLOUT, deadline)));

    has_ended_ = result == -EPIPE || result == -ECONNRESET;
    if (result >= 0)
        lost_ = 0;
    else
        lost_ += record.segment_size ? weft_wire_packets(record.length, record.segment_size) : 1;
}

void Tap::sent(const Envelope& envelope, std::span<const uint8_t> bytes, uint16_t segment_size) {
    weft_tap_record record = record_for(envelope, 0);

    record.segment_size = segment_size;
    send(record, bytes);
}

void Tap::received(Envelope envelope, std::span<const uint8_t> bytes) {
    weft_pseudo_header pseudo =
        pseudo_header(envelope.path, envelope.source_port, envelope.dest_port);

    envelope.ip_id = find_ip_id(pseudo, bytes);
    send(record_for(envelope, pid_), bytes);
}

void Tap::packet_on_link(const Path& path, std::span<const uint8_t> packet, NodeId sender,
                         Direction direction) {
    const Envelope envelope = {path, static_cast<uint16_t>(kFirstSourcePort | sender), kRocePort};
    weft_pseudo_header pseudo = pseudo_header(path, envelope.source_port, envelope.dest_port);
    std::array<uint8_t, WEFT_ICRC_SIZE> icrc;

    put_unaligned_le32(weft_icrc(&pseudo, 0, packet.data(), packet.size()), icrc.data());
    send(record_for(envelope, direction == Direction::kIn ? pid_ : 0), packet, icrc);
}

void Tap::mad_on_link(const Path& path, std::span<const std::byte> mad, NodeId sender) {
    std::array<uint8_t, WEFT_MAD_PACKET_SIZE> packet{};

    std::memcpy(weft_wire_build_mad(packet.data()), mad.data(),
                std::min<size_t>(mad.size(), WEFT_MAD_SIZE));
    packet_on_link(path, packet, sender);
}

// The collector closes the descriptor in a message when it gets that far.
void Tap::await_collector() const {
    const uint64_t deadline = now_ns() + kWaitForCollector;
    std::array<int, 2> ends{};

    if (!await_events(socket_, POLLOUT, deadline) || sys(SYS_pipe2, ends.data(), O_CLOEXEC))
        return;

    const PrivateFd watched(ends[0]);
    send_message(socket_, bytes_of(weft_tap_record{}), ends[1]);
    sys(SYS_close, ends[1]);
    if (watched)
        await_events(watched, POLLIN, deadline);
}

}  // namespace weft::device
