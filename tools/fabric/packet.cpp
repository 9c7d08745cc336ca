// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "packet.h"

#include <zlib.h>

namespace weft::fabric {
namespace {

struct Field {
    size_t offset;
    size_t size;
};

constexpr Field kVersion{0, 1}, kSlot{2, 2}, kFabricId{4, 4};
constexpr Field kLane{8, 1}, kLevelAndNext{9, 1}, kDlid{10, 2}, kWords{12, 2}, kSlid{14, 2};
constexpr Field kOpcode{16, 1}, kPkey{18, 2}, kCongestion{20, 1}, kDestQp{21, 3};
constexpr Field kQkey{28, 4}, kSourceQp{33, 3};

constexpr size_t kShimSize = 8, kVcrcSize = 2, kIcrcSize = 4, kBthEnd = 28, kMadStart = 36;
constexpr size_t kIcrcStart = kMadStart + IB_MAD_SIZE;
constexpr size_t kMadPacketSize = kIcrcStart + kIcrcSize + kVcrcSize;

constexpr uint8_t kShimVersion = 1, kNextIsBth = 2, kDatagramSend = 0x64, kManagementLane = 0xf0;

uint32_t get(std::span<const uint8_t> datagram, Field field) {
    uint32_t value = 0;

    for (const uint8_t byte : datagram.subspan(field.offset, field.size))
        value = value << 8 | byte;
    return value;
}

void set(std::span<uint8_t> datagram, Field field, uint32_t value) {
    for (size_t i = field.size; i--; value >>= 8)
        datagram[field.offset + i] = value & 0xff;
}

// It takes the lane and the congestion bits for ones, and travels low byte first.
std::array<uint8_t, kIcrcSize> icrc_of(std::span<const uint8_t> datagram) {
    Bytes covered(datagram.begin(), datagram.begin() + kIcrcStart);
    std::array<uint8_t, kIcrcSize> icrc{};

    covered[kLane.offset] |= 0xf0;
    covered[kCongestion.offset] = 0xff;
    uint32_t crc = crc32(0, &covered[kShimSize], kIcrcStart - kShimSize);
    for (uint8_t& byte : icrc) {
        byte = crc & 0xff;
        crc >>= 8;
    }
    return icrc;
}

}  // namespace

std::optional<Frame> Frame::parse(std::span<const uint8_t> datagram) {
    if (datagram.size() < kBthEnd + kIcrcSize + kVcrcSize ||
        get(datagram, kVersion) != kShimVersion ||
        kShimSize + size_t{4} * get(datagram, kWords) + kVcrcSize != datagram.size())
        return std::nullopt;

    return Frame{
        .fabric_id = get(datagram, kFabricId),
        .slot = static_cast<uint16_t>(get(datagram, kSlot)),
        .dlid = static_cast<uint16_t>(get(datagram, kDlid)),
        .slid = static_cast<uint16_t>(get(datagram, kSlid)),
        .service_level = static_cast<uint8_t>(get(datagram, kLevelAndNext) >> 4),
    };
}

void set_slot(std::span<uint8_t> datagram, uint16_t slot) {
    set(datagram, kSlot, slot);
}

std::optional<MadPacket> MadPacket::parse(std::span<const uint8_t> datagram) {
    const std::optional<Frame> frame = Frame::parse(datagram);

    if (!frame || datagram.size() != kMadPacketSize ||
        (get(datagram, kLevelAndNext) & 3) != kNextIsBth ||
        get(datagram, kOpcode) != kDatagramSend || get(datagram, kDestQp) > 1 ||
        get(datagram, kLane) != (get(datagram, kDestQp) ? 0 : kManagementLane))
        return std::nullopt;

    const auto icrc = icrc_of(datagram);
    if (!std::equal(icrc.begin(), icrc.end(), &datagram[kIcrcStart]))
        return std::nullopt;

    MadPacket packet{
        .frame = *frame,
        .pkey = static_cast<uint16_t>(get(datagram, kPkey)),
        .dest_qp = get(datagram, kDestQp),
        .source_qp = get(datagram, kSourceQp),
        .qkey = get(datagram, kQkey),
        .mad = {},
    };
    std::copy_n(&datagram[kMadStart], IB_MAD_SIZE, packet.mad.bytes.begin());
    return packet;
}

Bytes MadPacket::build() const {
    Bytes datagram(kMadPacketSize);

    set(datagram, kVersion, kShimVersion);
    set(datagram, kSlot, frame.slot);
    set(datagram, kFabricId, frame.fabric_id);
    set(datagram, kLane, dest_qp ? 0 : kManagementLane);
    set(datagram, kLevelAndNext, frame.service_level << 4 | kNextIsBth);
    set(datagram, kDlid, frame.dlid);
    set(datagram, kWords, (kMadPacketSize - kShimSize - kVcrcSize) / 4);
    set(datagram, kSlid, frame.slid);
    set(datagram, kOpcode, kDatagramSend);
    set(datagram, kPkey, pkey);
    set(datagram, kDestQp, dest_qp);
    set(datagram, kQkey, qkey);
    set(datagram, kSourceQp, source_qp);
    std::copy_n(mad.bytes.begin(), IB_MAD_SIZE, &datagram[kMadStart]);
    std::copy_n(icrc_of(datagram).begin(), kIcrcSize, &datagram[kIcrcStart]);
    return datagram;
}

}  // namespace weft::fabric
