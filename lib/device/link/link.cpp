// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "link/link.h"

#include <algorithm>

#include "base/local_socket.h"
#include "base/system.h"

namespace weft::device {
namespace {

constexpr uint64_t kStuckAfter = kSecond;

}  // namespace

Link::Link(Loop& loop, NodeId peer, PrivateFd socket, std::byte* memory, Side side)
    : out(memory + (side == Side::kCallee ? kRingBytes : 0)),
      in(memory + (side == Side::kCaller ? kRingBytes : 0)),
      loop_(loop),
      peer_(peer),
      memory_(memory),
      socket_(std::move(socket)),
      peer_pid_(socket_ ? peer_pid(socket_) : getpid()),
      // Valgrind would report each undefined byte of a WRITE.
      may_borrow_(peer_pid_ && !is_under_valgrind()) {
    if (socket_)
        watch_.emplace(loop, socket_.get(), [this] { read_socket(); });
    if (const Tap* tap = Tap::own())
        out.control().writers_capture = tap->capture();
}

// A packet can be looked at many times.
void Link::copy_to_tap(const Packet& packet) {
    Tap& tap = *Tap::own();
    const std::span bytes(packet.bytes, packet.length);

    if (!packet || packet.flags & kNotice || in.control().writers_capture == tap.capture() ||
        std::exchange(tapped_position_, in.position()) == in.position())
        return;
    if (packet.flags & kMad)
        tap.mad_on_link(*packet.path, std::as_bytes(bytes), peer_);
    else
        tap.packet_on_link(*packet.path, bytes, peer_, Tap::Direction::kIn);
}

void Link::read_socket() {
    std::byte byte{};
    const ssize_t size = receive_message(socket_, room_of(byte));

    if (size <= 0 && size != -EAGAIN) {
        has_hung_up_ = true;
        watch_.reset();
    }
}

void Link::notify(Urgency urgency) {
    RingControl& peer = out.control();

    out.publish();
    // Pairs with the fence that the peer makes between setting its flags and looking at the ring.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (urgency == Urgency::kAnyThread && peer.reader_polls.load(std::memory_order_relaxed))
        return;
    if (!socket_)
        loop_.wake();
    else if (peer.reader_sleeps.load(std::memory_order_relaxed) &&
             peer.reader_sleeps.exchange(false))
        send_message(socket_, bytes_of(std::byte{}));
}

void Link::release() {
    std::atomic<Urgency>& wanted = in.control().wants_room;

    in.release();
    // Pairs with the fence in has_room_or_asks().
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (wanted.load(std::memory_order_relaxed) != Urgency::kNone)
        notify(wanted.exchange(Urgency::kNone));
}

bool Link::has_room_or_asks(Urgency urgency) {
    std::atomic<Urgency>& wanted = out.control().wants_room;

    if (out.reserve(WEFT_MAX_SEGMENT))
        return true;
    if (wanted.load(std::memory_order_relaxed) >= urgency)
        return false;

    wanted.store(urgency, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return out.reserve(WEFT_MAX_SEGMENT);
}

bool Link::is_stuck() {
    const uint64_t head = out.control().head.load(std::memory_order_relaxed);

    if (std::exchange(full_at_position_, head) != head)
        full_since_ns_ = now_ns();
    return now_ns() - full_since_ns_ > kStuckAfter;
}

void Link::address(Lease& lease) const {
    const CopyState& state = in.control().copies;

    lease.revocations = state.revocations;
    lease.under_way_flag = reinterpret_cast<uintptr_t>(&state.is_under_way);
}

bool Link::send_notice(const Notice& notice, Urgency urgency, const Path& path) {
    Record* record = out.reserve(sizeof(notice));

    if (!record)
        return false;
    record->path = path;
    std::memcpy(record->packet(), &notice, sizeof(notice));
    out.commit(sizeof(notice), urgency == Urgency::kBackground ? kNotice | kOneSided : kNotice);
    notify(urgency);
    return true;
}

bool Link::offer(Assist& assist, Urgency urgency) {
    std::atomic<uint32_t>& stage = out.control().assist_stage;

    if (stage % Assist::kStages != Assist::kOver || !out.reserve(sizeof(Notice)))
        return false;

    assist.number = stage / Assist::kStages + 1;
    address(assist.buffer);
    stage = assist.at(Assist::kOffered);
    return send_notice({.kind = Notice::Kind::kAssist, .assist = assist}, urgency);
}

// EFAULT means that the lease has been revoked, or that a page is missing.
bool Link::copy_on_lease(const Lease& lease, const Transfer& transfer) {
    const int error = device::copy_on_lease(peer_pid_, lease, transfer, out.control().copies);

    if (error && error != EFAULT)
        may_borrow_ = false;
    return !error;
}

void Link::send_mad(const Path& path, std::span<const std::byte> mad) {
    Mad& last = unsent_mads_.emplace_back(Mad{.path = path});

    std::copy_n(mad.begin(), std::min(mad.size(), last.bytes.size()), last.bytes.begin());
    flush_mads();
}

void Link::flush_mads() {
    for (; !unsent_mads_.empty() && has_room_or_asks(Urgency::kBackground);
         unsent_mads_.pop_front()) {
        const Mad& mad = unsent_mads_.front();
        Record* record = out.reserve(mad.bytes.size());

        record->path = mad.path;
        std::memcpy(record->packet(), mad.bytes.data(), mad.bytes.size());
        out.commit(mad.bytes.size(), kMad);
        notify(Urgency::kBackground);
    }
}

}  // namespace weft::device
