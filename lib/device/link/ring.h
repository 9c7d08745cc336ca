// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A queue of packets in shared memory, from one node to another. The writer builds each packet in
// place, and the reader parses it there.
//
// Records follow each other from kFirstRecord on. The writer clears the mark of the next record
// before it sets this one's, with release, so the reader waits on a single word. The writer chooses
// where to wrap, and memory beyond that point is never touched.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "link/lease.h"
#include "port/path.h"

namespace weft::device {

constexpr uint32_t kLine = 64;
constexpr uint32_t kRingBytes = 1 << 20;
// Room for a few packets of the largest size.
constexpr uint32_t kMinRingWidth = 24 << 10;

// A record's first word: the packet's length and these flags, or 0 for none yet.
enum Mark : uint32_t {
    kLengthMask = 0xffff,
    kWrap = 1 << 16,      // no packet; go on from the start
    kMad = 1 << 17,       // a bare MAD for the connection manager
    kOneSided = 1 << 18,  // a request that its target's program takes no part in
    kWantsLease = 1 << 19,
    kNotice = 1 << 20,  // a Notice, in place of a packet
};
// The top bits say how many cache lines of small packets were published with this one.
constexpr unsigned kLinesShift = 24;

// Each line would otherwise come from the writer's cache in turn.
inline void prefetch_published(const std::atomic<uint32_t>& first, uint32_t mark) {
    for (uint32_t line = 1; line <= mark >> kLinesShift; line++)
        __builtin_prefetch(reinterpret_cast<const std::byte*>(&first) + size_t{line} * kLine);
}

// How many times an XRC sender has moved on to another process, and the first PSN since.
struct Handover {
    uint32_t count;
    uint32_t psn;
};

struct Record {
    uint8_t* packet() { return reinterpret_cast<uint8_t*>(this + 1); }
    const uint8_t* packet() const { return reinterpret_cast<const uint8_t*>(this + 1); }

    std::atomic<uint32_t> mark;
    Path path;
    Handover handover;
};

// How soon a node must look at a link.
enum class Urgency : uint32_t {
    kNone,
    kAnyThread,   // a program that is polling will do it
    kBackground,  // only the background loop can
};

struct RingControl {
    // Written by the reader. A position is a count of wraps, and an offset in its low 32 bits.
    alignas(kLine) std::atomic<uint64_t> head;

    // Set by the reader. The writer clears the first when it wakes the reader.
    alignas(kLine) std::atomic<bool> reader_sleeps;
    std::atomic<bool> reader_polls;

    // Set by a writer that has found the ring full, and cleared by the reader.
    alignas(kLine) std::atomic<Urgency> wants_room;

    // The writer's copies on the reader's leases.
    alignas(kLine) CopyState copies;
    // Of the writer's latest Assist. Both change it.
    alignas(kLine) std::atomic<uint32_t> assist_stage;
    // The capture that has the writer's packets, or 0. It is set before the first of them.
    std::atomic<uint64_t> writers_capture;
};

constexpr uint32_t kFirstRecord = sizeof(RingControl);

// The mark that follows kWrap.
inline const std::atomic<uint32_t>& first_mark(const RingControl& ring) {
    return reinterpret_cast<const Record*>(&ring + 1)->mark;
}

class RingWriter {
public:
    RingWriter() = default;
    explicit RingWriter(std::byte* ring) : ring_(ring) {}

    RingControl& control() const { return *reinterpret_cast<RingControl*>(ring_); }
    // For the node that has made the ring, before anyone reads it.
    void initialize() const;

    // Returns null if there is no room just now.
    Record* reserve(uint32_t length);
    // The reader may not see the packet until publish(). It would otherwise take each cache line
    // away while the writer still needs it for the next packet.
    void commit(uint32_t length, uint32_t flags);
    void publish();

    uint64_t position() const { return tail_; }
    bool has_unread_before(uint64_t position) const;

    // Uses only the first `width` bytes from now on. Returns whether all the memory beyond them is
    // free; if not, call it again once the reader has caught up.
    bool set_width(uint32_t width);

private:
    bool make_room(uint32_t size);
    bool wrap();
    Record* record_at(uint64_t position) const;

    std::byte* ring_ = nullptr;
    uint64_t tail_ = kFirstRecord;
    uint64_t head_ = kFirstRecord;   // as last read
    Record* unpublished_ = nullptr;  // the oldest
    uint32_t unpublished_mark_ = 0;
    uint32_t width_ = kRingBytes;
    uint32_t touched_ = 0;  // the end of the memory that earlier laps have used
};

struct Packet {
    explicit operator bool() const { return bytes != nullptr; }

    const uint8_t* bytes;
    uint32_t length;
    uint32_t flags;
    const Path* path;
    Handover handover;
};

class RingReader {
public:
    RingReader() = default;
    explicit RingReader(std::byte* ring) : ring_(ring) {}

    RingControl& control() const { return *reinterpret_cast<RingControl*>(ring_); }
    // The word that is not 0 once there is more to read.
    const std::atomic<uint32_t>& next_mark() const { return next_record().mark; }

    // The oldest packet, which is at least as long as a BTH; or none.
    Packet peek();
    // The packet stays in place until release().
    void pop(const Packet& packet);
    void release() const { control().head.store(head_, std::memory_order_release); }

    uint64_t position() const { return head_; }
    // Whether a record has had an impossible length. Nothing is read after it.
    bool is_broken() const { return is_broken_; }

private:
    const Record& next_record() const {
        return *reinterpret_cast<Record*>(ring_ + static_cast<uint32_t>(head_));
    }

    std::byte* ring_ = nullptr;
    uint64_t head_ = kFirstRecord;
    bool is_broken_ = false;
};

}  // namespace weft::device
