// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The way between two nodes: a ring for each direction, and a socket. A byte on the socket wakes
// the other node, and its closing tells that the node has ended. A node's link to itself has one
// ring and no socket.
#pragma once

#include <deque>
#include <optional>
#include <span>

#include "base/core.h"
#include "base/loop.h"
#include "base/queue.h"
#include "link/ring.h"
#include "net/tap.h"
#include "port/roster.h"

namespace weft::device {

struct Half;

// The program's threads serve no one-sided request.
inline Urgency urgency_of(uint8_t opcode) {
    const uint32_t traits = weft_wire_traits(opcode);

    return traits & (WEFT_IS_WRITE | WEFT_WANTS_RESPONSE) && !(traits & WEFT_HAS_IMMEDIATE)
               ? Urgency::kBackground
               : Urgency::kAnyThread;
}

class Link {
public:
    static constexpr size_t kMemorySize = 2 * size_t{kRingBytes};

    enum class Side { kCaller, kCallee, kBoth };

    Link(Loop& loop, NodeId peer, PrivateFd socket, std::byte* memory, Side side);

    NodeId peer() const { return peer_; }
    std::byte* memory() const { return memory_; }
    int error() const { return watch_ ? watch_->error() : 0; }
    // The peer has ended. What it sent can still be read.
    bool has_hung_up() const { return has_hung_up_; }

    // Commits the packet in `record`, and returns how to notify the peer of it.
    Urgency commit_packet(const Record& record, uint32_t length, uint32_t flags = 0) {
        const Urgency urgency = urgency_of(*record.packet());

        out.commit(length, urgency == Urgency::kBackground ? flags | kOneSided : flags);
        return urgency;
    }
    // After a commit. Publishes the packets, and wakes the peer unless it is sure to look soon.
    void notify(Urgency urgency);
    // As in.peek(), and captures the packet unless its sender has.
    Packet peek() {
        const Packet packet = in.peek();

        if (Tap::own()) [[unlikely]]
            copy_to_tap(packet);
        return packet;
    }
    // Gives back the room of what has been read.
    void release();

    // Whether the largest packet fits. If not, the peer notifies this node when it has read more.
    bool has_room_or_asks(Urgency urgency);
    // Whether the peer has left the ring full for so long that unreliable packets should not wait.
    bool is_stuck();

    // A MAD that finds no room waits here, and flush_mads() sends it.
    void send_mad(const Path& path, std::span<const std::byte> mad);
    void flush_mads();

    bool peer_polls() const { return out.control().reader_polls.load(std::memory_order_relaxed); }
    bool peer_sleeps() const { return out.control().reader_sleeps.load(std::memory_order_relaxed); }

    // Returns false if there is no room.
    bool send_notice(const Notice& notice, Urgency urgency, const Path& path = {});
    // Makes it a lease to this link's peer.
    void address(Lease& lease) const;
    bool sees_peer() const { return peer_pid_ != 0; }
    // False once the kernel has refused this process the peer's memory.
    bool may_borrow() const { return may_borrow_; }
    // Returns whether the key has been noted lately. One that is used once is not worth a lease.
    bool note_key(uint32_t rkey) {
        return std::exchange(recent_keys_[(rkey >> 8) % recent_keys_.size()], rkey) == rkey;
    }
    bool copy_on_lease(const Lease& lease, const Transfer& transfer);
    // Numbers the offer. Returns false if there is no room, or if an earlier one is still open.
    bool offer(Assist& assist, Urgency urgency);

    RingWriter out;
    RingReader in;
    // The halves that wait for room, by who may visit them.
    Queue<Half> waiting_for_anyone;
    Queue<Half> waiting_for_background;

private:
    struct Mad {
        Path path;
        std::array<std::byte, WEFT_MAD_SIZE> bytes;
    };

    void read_socket();
    void copy_to_tap(const Packet& packet);

    Loop& loop_;
    NodeId peer_;
    std::byte* memory_;
    PrivateFd socket_;
    std::optional<Watch> watch_;
    bool has_hung_up_ = false;
    uint64_t tapped_position_ = 0;
    uint64_t full_at_position_ = 0;
    uint64_t full_since_ns_ = 0;
    std::deque<Mad> unsent_mads_;
    pid_t peer_pid_;
    bool may_borrow_;
    std::array<uint32_t, 256> recent_keys_{};
};

}  // namespace weft::device
