// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "frames.h"

#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include <algorithm>
#include <array>

extern "C" {
#include "core/wire/icrc.h"
}

namespace weft::debug {
namespace {

using Bytes = std::span<const uint8_t>;

struct ErfHeader {
    uint64_t time;         // in seconds, with 32 bits of fraction; alone in being little-endian
    uint8_t type = 21;     // InfiniBand
    uint8_t flags = 0x04;  // records vary in length
    uint16_t record_size;
    uint16_t lost = 0;
    uint16_t packet_size;
};

template <typename Header>
Header header_in(const uint8_t* bytes) {
    Header header;

    memcpy(&header, bytes, sizeof(header));
    return header;
}

template <typename Header>
Bytes bytes_in(const Header& header) {
    return {reinterpret_cast<const uint8_t*>(&header), sizeof(header)};
}

void append(std::vector<uint8_t>& frame, Bytes bytes) {
    frame.insert(frame.end(), bytes.begin(), bytes.end());
}

bool is_ipv4(const weft_tap_record& record) {
    return record.ip[0] >> 4 == 4;
}

// The source address, and then the destination.
Bytes addresses_in(const weft_tap_record& record) {
    return is_ipv4(record) ? Bytes(record.ip + offsetof(iphdr, saddr), 2 * sizeof(in_addr))
                           : Bytes(record.ip + offsetof(ip6_hdr, ip6_src), 2 * sizeof(in6_addr));
}

// RFC 1071's, in network order. Only the last part may have an odd size.
uint16_t internet_checksum(std::initializer_list<Bytes> parts) {
    uint64_t sum = 0;

    for (const Bytes part : parts)
        for (size_t i = 0; i < part.size(); i += 2)
            sum += part[i] << 8 | (i + 1 < part.size() ? part[i + 1] : 0);
    while (sum >> 16)
        sum = (sum & UINT16_MAX) + (sum >> 16);
    return htons(~sum);
}

// Neither host sees Ethernet addresses, so these are made from the ends of the IP addresses.
ether_header ethernet_header(const Batch& batch) {
    const Bytes addresses = addresses_in(batch.record);
    const Bytes source = addresses.first(addresses.size() / 2).last(4);
    const Bytes dest = addresses.last(4);
    ether_header header = {
        .ether_dhost = {0x02, 0, dest[0], dest[1], dest[2], dest[3]},
        .ether_shost = {0x02, 0, source[0], source[1], source[2], source[3]},
        .ether_type = htons(is_ipv4(batch.record) ? ETHERTYPE_IP : ETHERTYPE_IPV6),
    };

    if (batch.is_multicast() && is_ipv4(batch.record))
        put_unaligned_be32(0x01005e00 | (dest[1] & 0x7f), header.ether_dhost);
    else if (batch.is_multicast())
        put_unaligned_be16(0x3333, header.ether_dhost);
    return header;
}

bool has_right_icrc(const iphdr& ip, const udphdr& udp, Bytes segment) {
    const uint32_t length = segment.size() - WEFT_ICRC_SIZE;
    weft_pseudo_header pseudo;

    weft_pseudo_header_init_roce(&pseudo, &ip, &udp);
    return weft_icrc(&pseudo, ntohs(ip.id), segment.data(), length) ==
           get_unaligned_le32(&segment[length]);
}

// The ICRC covers the ID. A batch's IDs count up, unless GRO has merged packets that all had one.
iphdr ipv4_header(const Batch& batch, size_t index, const udphdr& udp) {
    const Bytes segment = batch.segment(index);
    const bool is_packet = segment.size() >= WEFT_BTH_SIZE + WEFT_ICRC_SIZE;
    auto ip = header_in<iphdr>(batch.record.ip);

    ip.ihl = sizeof(ip) / 4;
    ip.tot_len = htons(sizeof(ip) + ntohs(udp.len));
    if (is_packet && weft_wire_has_fixed_id(segment.data())) {
        ip.id = 0;
        ip.frag_off = htons(IP_DF);
    } else if (index && !(is_packet && has_right_icrc(ip, udp, segment))) {
        ip.id = htons(ntohs(ip.id) + index);
    }
    ip.check = 0;
    ip.check = internet_checksum({bytes_in(ip)});
    return ip;
}

ip6_hdr ipv6_header(const Batch& batch, const udphdr& udp) {
    auto ip = header_in<ip6_hdr>(batch.record.ip);

    ip.ip6_nxt = IPPROTO_UDP;
    ip.ip6_plen = udp.len;
    return ip;
}

udphdr udp_header(const weft_tap_record& record, Bytes segment) {
    auto udp = header_in<udphdr>(record.udp);

    udp.len = htons(sizeof(udp) + segment.size());
    udp.check = 0;

    const std::array<uint16_t, 2> rest_of_pseudo_header = {htons(IPPROTO_UDP), udp.len};
    const uint16_t checksum = internet_checksum(
        {addresses_in(record), bytes_in(rest_of_pseudo_header), bytes_in(udp), segment});
    udp.check = checksum ? checksum : UINT16_MAX;
    return udp;
}

ErfHeader erf_header(uint64_t time_ns, size_t packet_size) {
    const uint64_t fraction = (time_ns % kNanosecondsPerSecond << 32) / kNanosecondsPerSecond;

    return {.time = htole64(time_ns / kNanosecondsPerSecond << 32 | fraction),
            .record_size = htons(sizeof(ErfHeader) + packet_size),
            .packet_size = htons(packet_size)};
}

}  // namespace

// An empty datagram counts as one.
size_t Batch::count() const {
    if (!record.ip[0])
        return 0;
    return record.segment_size ? weft_wire_packets(payload.size(), record.segment_size) : 1;
}

Bytes Batch::segment(size_t index) const {
    const Bytes rest = payload.subspan(index * record.segment_size);

    return index + 1 < count() ? rest.first(record.segment_size) : rest;
}

bool Batch::is_multicast() const {
    const Bytes addresses = addresses_in(record);
    const uint8_t first = addresses[addresses.size() / 2];

    return is_ipv4(record) ? first >> 4 == 0xe : first == 0xff;
}

std::vector<uint8_t> build_frame(LinkType type, const Batch& batch, size_t index) {
    const Bytes segment = batch.segment(index);
    std::vector<uint8_t> frame;

    // The shim has the fabric's token, which a capture must not give away.
    if (type == LinkType::kInfiniBandInErf) {
        const Bytes packet = segment.subspan(std::min<size_t>(WEFT_SHIM_SIZE, segment.size()));

        append(frame, bytes_in(erf_header(batch.record.time_ns, packet.size())));
        append(frame, packet);
        return frame;
    }

    const udphdr udp = udp_header(batch.record, segment);
    append(frame, bytes_in(ethernet_header(batch)));
    if (is_ipv4(batch.record))
        append(frame, bytes_in(ipv4_header(batch, index, udp)));
    else
        append(frame, bytes_in(ipv6_header(batch, udp)));
    append(frame, bytes_in(udp));
    append(frame, segment);
    return frame;
}

}  // namespace weft::debug
