// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "net/icrc.h"

#include <netinet/udp.h>

#include <array>

#include "net/ip.h"

namespace weft::device {
namespace {

// Polynomials are as a CRC holds them, with x^0 in the top bit.
constexpr uint32_t kOne = 1U << 31;
constexpr uint32_t kPolynomial = 0xedb88320;
constexpr uint32_t kBytesFromId = sizeof(iphdr) - offsetof(iphdr, id) + sizeof(udphdr);

uint32_t multiply(uint32_t one, uint32_t other) {
    uint32_t product = 0;

    for (; one; one <<= 1) {
        product ^= one & kOne ? other : 0;
        other = other >> 1 ^ (other & 1 ? kPolynomial : 0);
    }
    return product;
}

// Undoes what `count` zero bytes do to a CRC. The polynomial is primitive, so 2^32 - 1 of them
// would do nothing.
uint32_t rewind_crc(uint32_t crc, uint32_t count) {
    static constinit std::array<uint32_t, kBytesFromId + WEFT_MAX_SEGMENT> factors{};

    if (!factors[count])
        factors[count] = crc32_combine64(kOne, 0, UINT32_MAX - count);
    return multiply(factors[count], crc);
}

// Whether another IPv4 ID would make this difference to the ICRC. A CRC is linear, so rewinding the
// difference to the ID shows how that and the next two bytes differ. If DF could differ as well,
// some single flipped bits would pass.
bool is_from_ip_id(const weft_pseudo_header& pseudo, uint32_t difference, uint32_t length) {
    return !difference || (pseudo.ip_size == sizeof(iphdr) &&
                           rewind_crc(difference, kBytesFromId + length) <= UINT16_MAX);
}

}  // namespace

weft_crc_routine widest_crc_routine() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2"))
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")
                   ? WEFT_CRC_VPCLMUL512
                   : WEFT_CRC_VPCLMUL;
    if (__builtin_cpu_supports("pclmul") && __builtin_cpu_supports("sse4.2"))
        return WEFT_CRC_PCLMUL;
#endif
    return WEFT_CRC_KERNEL;
}

weft_pseudo_header pseudo_header(const Path& path, uint16_t source_port, uint16_t dest_port) {
    const std::array<uint16_t, 2> ports = {htons(source_port), htons(dest_port)};
    weft_pseudo_header pseudo;
    const auto fill = [&](const auto& ip) { weft_pseudo_header_init_roce(&pseudo, &ip, &ports); };

    if (path.dest.is_ipv4())
        fill(ipv4_header(path, 0));
    else
        fill(ipv6_header(path, 0));
    return pseudo;
}

bool copy_and_check(weft_pseudo_header& pseudo, std::span<const uint8_t> segment, uint8_t* to) {
    const weft_crc_routine routine = widest_crc_routine();
    const uint32_t length = segment.size() - WEFT_ICRC_SIZE;
    const uint32_t found = get_unaligned_le32(&segment[length]);

    std::memcpy(to, segment.data(), WEFT_BTH_SIZE);
    const uint32_t icrc =
        ~weft_copy_crc(routine, weft_icrc_begin(routine, &pseudo, 0, segment.data(), length),
                       to + WEFT_BTH_SIZE, &segment[WEFT_BTH_SIZE], length - WEFT_BTH_SIZE);

    if (weft_wire_has_fixed_id(to))
        return found == icrc;
    return is_from_ip_id(pseudo, found ^ icrc, length) ||
           (length == WEFT_FLUSH_SIZE && segment[0] == WEFT_OP_FLUSH &&
            is_from_ip_id(pseudo, found ^ weft_icrc_as_rxe(icrc, segment.data()), 2 * length));
}

uint16_t find_ip_id(weft_pseudo_header& pseudo, std::span<const uint8_t> segment) {
    if (pseudo.ip_size != sizeof(iphdr) || segment.size() < WEFT_MIN_SEGMENT ||
        segment.size() > WEFT_MAX_SEGMENT)
        return 0;

    const uint32_t length = segment.size() - WEFT_ICRC_SIZE;
    const uint32_t bytes = rewind_crc(
        get_unaligned_le32(&segment[length]) ^ weft_icrc(&pseudo, 0, segment.data(), length),
        kBytesFromId + length);

    // The first byte is the lowest.
    return bytes <= UINT16_MAX ? __builtin_bswap16(bytes) : 0;
}

}  // namespace weft::device
