// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/sender.h"

#include <linux/sockios.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>

#include <numeric>

#include "net/icrc.h"
#include "net/sockets.h"
#include "port/port.h"
#include "port/socket_address.h"

namespace weft::device {
namespace {

// More than the kernel charges to a socket for one datagram of this size.
constexpr long buffer_cost(size_t size) {
    return static_cast<long>(2 * size + 2048);
}

}  // namespace

bool Sender::Socket::open(int family) {
    SocketAddress address;
    socklen_t address_size = sizeof(address);
    socklen_t option_size = sizeof(buffer_size);

    file = open_for_sending(family);
    if (!file) {
        warn_once("cannot open a socket to reach other hosts: %s", std::strerror(file.error()));
        return false;
    }
    sys(SYS_getsockname, file.get(), &address, &address_size);
    sys(SYS_getsockopt, file.get(), SOL_SOCKET, SO_SNDBUF, &buffer_size, &option_size);
    port = address.port();
    room = buffer_size;
    return true;
}

// The kernel takes a datagram of any size while the buffer is not full.
bool Sender::Socket::has_room() {
    int queued = 0;

    if (room <= 0) {
        sys(SYS_ioctl, file.get(), SIOCOUTQ, &queued);
        room = buffer_size - queued;
    }
    return room > 0;
}

Sender::Socket& Sender::socket_for(const Path& path, bool is_data) {
    const unsigned sum = std::accumulate(path.dest.end() - 4, path.dest.end(), 0U);

    return sockets_[path.dest.is_ipv4()][is_data ? sum % kDataSockets : kDataSockets];
}

uint8_t* Sender::reserve(const Attachment& from, const Path& path, uint32_t length,
                         bool has_fixed_id) {
    return reserve(socket_for(path, true), from, path, length, has_fixed_id);
}

uint8_t* Sender::reserve(Socket& socket, const Attachment& from, const Path& path, uint32_t length,
                         bool has_fixed_id) {
    const bool goes_the_same_way =
        &socket == socket_ && from == from_ && path == path_ && has_fixed_id == has_fixed_id_;

    if (!goes_the_same_way || !weft_batch_fits(&batch_, length + WEFT_ICRC_SIZE))
        flush();
    if (!socket.file && !socket.open(family_of(path.dest))) {
        count_(WEFT_COUNT_TX_NO_MEMORY, 1);
        return nullptr;
    }
    if (!socket.has_room())
        return nullptr;

    if (!goes_the_same_way) {
        socket_ = &socket;
        from_ = from;
        path_ = path;
        has_fixed_id_ = has_fixed_id;
        pseudo_ = pseudo_header(path, socket.port, from.udp_port);
    }
    batch_.has_fixed_id = has_fixed_id && path.dest.is_ipv4();
    weft_batch_begin(&batch_, &bytes_[batch_.bytes], length + WEFT_ICRC_SIZE);
    return batch_.segment;
}

long Sender::transmit(std::span<uint8_t> bytes, uint16_t segment_size) {
    socket_->room -= buffer_cost(bytes.size());
    return send_datagram(socket_->file, from_, path_, bytes, segment_size);
}

void Sender::count_failure(long error, unsigned packets) {
    if (error == -EMSGSIZE) {
        warn_once(
            "a QP's packets are too large for the path to its peer; lower the QP's path MTU, or "
            "with rdma_cm the MTU of both hosts' interfaces");
        count_(WEFT_COUNT_TX_TOO_BIG, packets);
    } else if (error == -EAGAIN || error == -ENOBUFS || error == -EPERM) {
        count_(WEFT_COUNT_TX_DROPPED, packets);
    } else if (error) {
        count_(error == -ENOMEM ? WEFT_COUNT_TX_NO_MEMORY : WEFT_COUNT_TX_NO_ROUTE, packets);
    }
}

// For a packet that fits the interface, but not some later hop.
long Sender::transmit_in_fragments(std::span<uint8_t> packet) {
    const int family = family_of(path_.dest);

    if (!has_fixed_id_ ||
        packet.size() > WEFT_MAX_HEADERS + Port::get().mtu_bytes() + WEFT_ICRC_SIZE)
        return -EMSGSIZE;

    allow_fragments(socket_->file, family, true);
    const long error = transmit(packet, 0);
    allow_fragments(socket_->file, family, false);
    count_(WEFT_COUNT_TX_FRAGMENTED, !error);
    return error;
}

void Sender::send_packet(std::span<uint8_t> packet) {
    const long error = transmit(packet, 0);

    count_failure(error == -EMSGSIZE ? transmit_in_fragments(packet) : error, 1);
}

// Each packet then has the ID 0, and so another ICRC.
void Sender::send_singly() {
    for (uint32_t offset = 0; offset < batch_.bytes; offset += batch_.segment_size) {
        const uint32_t size = std::min<uint32_t>(batch_.segment_size, batch_.bytes - offset);
        const uint32_t length = size - WEFT_ICRC_SIZE;

        put_unaligned_le32(weft_icrc(&pseudo_, 0, &bytes_[offset], length),
                           &bytes_[offset + length]);
        send_packet({&bytes_[offset], size});
    }
}

void Sender::send_batch() {
    const long error = transmit({bytes_.data(), batch_.bytes}, batch_.segment_size);

    // Linux refuses a batch over IPsec, on some interfaces, and if its packets are too large.
    if (error == -EIO || error == -EINVAL || error == -EMSGSIZE)
        send_singly();
    else if (error)
        count_failure(error, batch_.packets);
    else
        count_(WEFT_COUNT_TX_BATCHES, 1);
}

// Before they are sent, since the daemon may report their answer at once.
void Sender::copy_to_tap(std::span<const uint8_t> bytes, uint16_t segment_size) const {
    Envelope envelope = {path_, socket_->port, static_cast<uint16_t>(from_.udp_port)};

    // The route chooses it.
    if (!path_.dest.is_multicast())
        envelope.path.hop_limit = 0;
    tap->sent(envelope, bytes, segment_size);
}

[[gnu::noinline]] void Sender::flush() {
    if (tap && batch_.packets) [[unlikely]]
        copy_to_tap({bytes_.data(), batch_.bytes}, batch_.segment_size);
    if (batch_.packets > 1)
        send_batch();
    else if (batch_.packets)
        send_packet({bytes_.data(), batch_.bytes});
    batch_ = {};
}

void Sender::send_mad(const Attachment& from, const Path& path, std::span<const std::byte> mad) {
    uint8_t* packet = reserve(socket_for(path, false), from, path, WEFT_MAD_PACKET_SIZE);

    if (!packet)
        return count_(WEFT_COUNT_TX_DROPPED, 1);
    std::memcpy(weft_wire_build_mad(packet), mad.data(), WEFT_MAD_SIZE);
    commit();
    flush();
    count_(WEFT_COUNT_TX_PACKETS, 1);
    count_(WEFT_COUNT_TX_BYTES, WEFT_MAD_PACKET_SIZE + WEFT_ICRC_SIZE);
}

void Sender::send_hello(const Attachment& from, const Path& path, const weft_hello& hello,
                        HelloForm form) {
    Socket& socket = socket_for(path, false);

    if (form == HelloForm::kMad) {
        if (uint8_t* packet = reserve(socket, from, path, WEFT_MAD_PACKET_SIZE)) {
            weft_hello_build_mad(&hello, packet);
            commit();
            flush();
        }
    } else if (uint8_t* bytes =
                   reserve(socket, {from.ifindex, WEFT_HELLO_UDP_PORT}, path, WEFT_HELLO_SIZE)) {
        weft_hello_build(&hello, bytes);
        if (tap)
            copy_to_tap({bytes, WEFT_HELLO_SIZE}, 0);
        transmit({bytes, WEFT_HELLO_SIZE}, 0);
    }
}

}  // namespace weft::device
