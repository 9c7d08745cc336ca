// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Sends copies of packets to the collector that "weft run --pcap" has started. All the processes
// of one capture write to one socket, so a packet's record comes before that of its answer.
#pragma once

#include <unistd.h>
#include <weft/tap.h>

#include <span>
#include <string>

#include "base/descriptors.h"
#include "port/node_id.h"
#include "port/path.h"

namespace weft::device {

// The socket on which the collector lends out the other. `capture` is the value of kPcapVariable.
inline std::string collector_name(const char* capture) {
    return std::string("pcap/") + capture;
}

// What the IP and UDP headers of a packet say.
struct Envelope {
    Path path;
    uint16_t source_port;
    uint16_t dest_port;
    uint16_t ip_id = 0;
};

class Tap {
public:
    enum class Direction { kOut, kIn };

    // This process's. Null unless it has been asked to capture.
    static Tap* own() { return own_; }
    // Under the lock, before the node has any link.
    static void open_own();
    // In a child of fork().
    static void forget_own() { own_ = nullptr; }

    // For the daemon, which takes a node's socket. It serves other runs too, so it soon gives up
    // on a collector that is behind. A node waits.
    explicit Tap(PrivateFd socket, uint64_t capture = 0)
        : socket_(std::move(socket)), capture_(capture) {}
    Tap(const Tap&) = delete;
    Tap& operator=(const Tap&) = delete;
    ~Tap();

    // The same in all processes that write to one file.
    uint64_t capture() const { return capture_; }
    const PrivateFd& socket() const { return socket_; }

    // With a `segment_size`, the bytes are a batch.
    void sent(const Envelope& envelope, std::span<const uint8_t> bytes, uint16_t segment_size = 0);
    // For one packet from a socket, whose IPv4 ID is worked out here.
    void received(Envelope envelope, std::span<const uint8_t> bytes);
    // These get the headers and the ICRC that they would have had on a network.
    void packet_on_link(const Path& path, std::span<const uint8_t> packet, NodeId sender,
                        Direction direction = Direction::kOut);
    void mad_on_link(const Path& path, std::span<const std::byte> mad, NodeId sender);

    // Needs no lock. Waits for a short time until the file has all that was sent.
    void await_collector() const;

private:
    void send(weft_tap_record record, std::span<const uint8_t> bytes,
              std::span<const uint8_t> icrc = {});

    static constinit inline Tap* own_ = nullptr;

    PrivateFd socket_;
    uint64_t capture_;
    pid_t pid_ = getpid();
    uint64_t lost_ = 0;
    bool has_ended_ = false;
};

}  // namespace weft::device
