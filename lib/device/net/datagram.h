// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What one read of a UDP socket brings: a packet, or a batch of them.
#pragma once

#include <sys/socket.h>

#include <array>
#include <span>

#include "base/descriptors.h"
#include "net/icrc.h"
#include "net/tap.h"

namespace weft::device {

class Datagram {
public:
    // Reads from a socket of open_for_receiving(). Returns false if nothing waits.
    bool receive(const PrivateFd& socket, uint16_t port);

    // Its traffic class includes the ECN bits.
    const Path& path() const { return path_; }
    uint16_t source_port() const { return source_port_; }
    Envelope envelope() const { return {path_, source_port_, dest_port_}; }
    unsigned ifindex() const { return ifindex_; }
    // How many datagrams the socket had ever dropped when this one came.
    uint32_t overruns() const { return overruns_; }

    bool has_segment() const { return is_at_start_ || offset_ < size_; }
    std::span<const uint8_t> segment() const {
        return {&bytes_[offset_], std::min(segment_size_, size_ - offset_)};
    }
    bool segment_could_be_packet() const {
        return segment().size() >= WEFT_MIN_SEGMENT && segment().size() <= WEFT_MAX_SEGMENT;
    }
    // For such a segment. Copies all but its ICRC, and returns whether that is right.
    bool copy_packet(uint8_t* to) { return copy_and_check(pseudo_, segment(), to); }
    void pop_segment() {
        offset_ += segment().size();
        is_at_start_ = false;
    }

private:
    void note(const cmsghdr& item);

    Path path_{};
    uint16_t source_port_ = 0;
    uint16_t dest_port_ = 0;
    unsigned ifindex_ = 0;
    uint32_t overruns_ = 0;
    weft_pseudo_header pseudo_{};

    size_t size_ = 0;
    size_t segment_size_ = 0;
    size_t offset_ = 0;
    bool is_at_start_ = false;  // an empty datagram has a segment too
    std::array<uint8_t, 1 << 16> bytes_;
};

}  // namespace weft::device
