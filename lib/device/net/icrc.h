// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The ICRC on UDP sockets, which do not show all of the IP header that it covers.
#pragma once

#include <span>

#include "base/core.h"
#include "port/path.h"

namespace weft::device {

weft_crc_routine widest_crc_routine();
weft_pseudo_header pseudo_header(const Path& path, uint16_t source_port, uint16_t dest_port);

// `segment` is a packet and its ICRC, of a size that a segment may have. Copies the packet, and
// returns whether it is intact. Unless its ID is fixed, an IPv4 packet's ID is worked out from its
// ICRC, which leaves 16 bits to check. Before Linux 6.9, GRO merged packets whatever their IDs
// were.
bool copy_and_check(weft_pseudo_header& pseudo, std::span<const uint8_t> segment, uint8_t* to);
// The IPv4 ID that fits the ICRC of `segment`, which may be of any size; or 0.
uint16_t find_ip_id(weft_pseudo_header& pseudo, std::span<const uint8_t> segment);

}  // namespace weft::device
