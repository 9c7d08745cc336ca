// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "link/links.h"

#include <sys/mman.h>

#include <algorithm>
#include <string>

#include "base/local_socket.h"
#include "base/random.h"
#include "base/shared_memory.h"

namespace weft::device {
namespace {

// What all the rings from one node may use together, unless each is as narrow as can be.
constexpr uint32_t kRingBudget = 2 << 20;
constexpr uint64_t kRetryPause = 20 * kMillisecond;
constexpr unsigned kTrimAttempts = 5;

std::string name_of(NodeId node) {
    return "node/" + std::to_string(node);
}

// Where a node takes calls. Holding that name is what makes the number its own.
PrivateFd connect_to_node(NodeId node) {
    return connect_locally(name_of(node));
}

}  // namespace

PrivateFd inquire_of_node(NodeId node, const weft_injection& fault) {
    PrivateFd socket = connect_to_node(node);
    const long sent = socket ? send_message(socket, bytes_of(Greeting{.fault = fault})) : 0;

    return sent < 0 ? PrivateFd(sent) : std::move(socket);
}

Links::Links(Loop& loop, InquiryHandler on_inquiry)
    : loop_(loop),
      on_inquiry_(std::move(on_inquiry)),
      resume_listening_(loop, [this] { accept_callers(); }),
      error_(claim_number()),
      trim_(loop, [this] { share_out_memory(); }) {
    if (!error_)
        accept_callers();
}

// From a random start, so that a new program does not get the QP numbers of one that has just
// ended.
int Links::claim_number() {
    constexpr unsigned kCount = kEndNode - kFirstNode;
    const unsigned start = random_u32() % kCount;

    for (unsigned i = 0; i < kCount; i++) {
        id_ = kFirstNode + (start + i) % kCount;
        listener_ = listen_locally(name_of(id_));
        if (listener_.error() != EADDRINUSE)
            return listener_.error();
    }
    warn("%u of this user's processes have the device open, which is the limit", kCount);
    return EUSERS;
}

// A caller that cannot be accepted keeps the listener readable, so that is left alone for a while.
void Links::accept_callers() {
    PrivateFd socket = accept_locally(listener_);

    for (; socket; socket = accept_locally(listener_)) {
        const auto caller = callers_.emplace(callers_.end());

        caller->socket = std::move(socket);
        caller->watch.emplace(loop_, caller->socket.get(), [this, caller] { answer(caller); });
        answer(caller);
    }

    if (socket.error() != EAGAIN) {
        warn_once("cannot take a call from another process: %s", std::strerror(socket.error()));
        listening_.reset();
        resume_listening_.set(now_ns() + kRetryPause);
    } else if (!listening_) {
        listening_.emplace(loop_, listener_.get(), [this] { accept_callers(); });
    }
}

void Links::answer(std::list<Caller>::iterator caller) {
    Greeting greeting{};
    PrivateFd memory;
    const ssize_t size = receive_message(caller->socket, room_of(greeting), &memory);

    if (size == -EAGAIN)
        return;

    caller->watch.reset();
    if (size == sizeof(greeting) && greeting.caller < kFirstNode)
        on_inquiry_(caller->socket, greeting.fault);
    else if (size == sizeof(greeting) && greeting.caller < kEndNode && greeting.caller != id_)
        add(greeting.caller, std::move(caller->socket), memory, Link::Side::kCallee);
    callers_.erase(caller);
}

int Links::connect(NodeId node) {
    if (find(node))
        return 0;
    if (node < kFirstNode || node >= kEndNode)
        return ECONNREFUSED;

    PrivateFd socket = node == id_ ? PrivateFd() : connect_to_node(node);
    if (!socket && node != id_)
        return socket.error() == EACCES ? ECONNREFUSED : socket.error();

    const PrivateFd memory = create_shared_memory("weft-link", Link::kMemorySize);
    if (!memory)
        return memory.error();
    return add(node, std::move(socket), memory,
               node == id_ ? Link::Side::kBoth : Link::Side::kCaller);
}

int Links::add(NodeId peer, PrivateFd socket, const PrivateFd& memory, Link::Side side) {
    if (links_.size() == marks_.size() ||
        sys(SYS_lseek, memory.get(), 0L, SEEK_END) != Link::kMemorySize)
        return ENOSPC;

    std::byte* spare = spare_addresses_.empty() ? nullptr : spare_addresses_.back();
    const long mapped = sys(SYS_mmap, spare, Link::kMemorySize, PROT_READ | PROT_WRITE,
                            MAP_SHARED | (spare ? MAP_FIXED : 0), memory.get(), 0L);
    if (mapped < 0)
        return static_cast<int>(-mapped);
    if (spare)
        spare_addresses_.pop_back();

    auto* start = reinterpret_cast<std::byte*>(mapped);
    long sent = 0;
    sys(SYS_madvise, start, Link::kMemorySize, MADV_DONTFORK);
    if (side != Link::Side::kCallee) {
        RingWriter(start).initialize();
        RingWriter(start + kRingBytes).initialize();
    }
    if (side == Link::Side::kCaller)
        sent = send_message(socket, bytes_of(Greeting{id_}), memory.get());

    Link& link =
        *links_.emplace_back(std::make_unique<Link>(loop_, peer, std::move(socket), start, side));
    if (const int error = sent < 0 ? static_cast<int>(-sent) : link.error()) {
        remove(links_.size() - 1);
        return error == EPIPE || error == ECONNRESET ? ECONNREFUSED : error;
    }

    link.in.control().reader_polls = is_polling_;
    note_read(links_.size() - 1);
    mark_count_.store(links_.size(), std::memory_order_release);
    if (!by_node_[peer])
        by_node_[peer] = &link;
    trims_left_ = kTrimAttempts;
    share_out_memory();
    return 0;
}

bool Links::remove(size_t index) {
    const NodeId peer = links_[index]->peer();
    std::byte* memory = links_[index]->memory();

    if (by_node_[peer] == links_[index].get())
        by_node_[peer] = nullptr;
    links_[index] = std::move(links_.back());
    links_.pop_back();
    if (index < links_.size())
        note_read(index);
    mark_count_.store(links_.size(), std::memory_order_release);

    sys(SYS_mmap, memory, Link::kMemorySize, PROT_READ | PROT_WRITE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0L);
    spare_addresses_.push_back(memory);
    share_out_memory();
    return std::ranges::none_of(links_, [peer](const auto& link) { return link->peer() == peer; });
}

// The more peers a node has, the less of each ring it uses.
void Links::share_out_memory() {
    const auto is_sent_on = [this](const auto& link) { return find(link->peer()) == link.get(); };
    const auto peers = static_cast<uint32_t>(std::ranges::count_if(links_, is_sent_on));
    const uint32_t width =
        std::clamp(kRingBudget / std::max(peers, 1U) / 4096 * 4096, kMinRingWidth, kRingBytes);
    bool is_trimmed = true;

    for (const auto& link : links_) {
        if (!link->out.set_width(width)) {
            link->notify(Urgency::kAnyThread);
            is_trimmed = false;
        }
    }
    if (!is_trimmed && trims_left_) {
        trims_left_--;
        trim_.set(now_ns() + kRetryPause);
    }
}

void Links::set_polling(bool is_polling) {
    is_polling_ = is_polling;
    for (const auto& link : links_)
        link->in.control().reader_polls.store(is_polling, std::memory_order_relaxed);
    // Pairs with the fence in Link::notify().
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Links::prepare_to_sleep() {
    for (const auto& link : links_) {
        std::atomic<bool>& sleeps = link->in.control().reader_sleeps;

        if (!sleeps.load(std::memory_order_relaxed))
            sleeps.store(true, std::memory_order_relaxed);
    }
    // Pairs with the fence in Link::notify().
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

// Without the lock, a mark may have been passed and overwritten since. That costs only a needless
// look, or a second call.
[[gnu::no_sanitize_thread]] Urgency Links::waiting(Urgency preferred) const {
    const size_t count = mark_count_.load(std::memory_order_acquire);
    Urgency urgency = Urgency::kNone;

    for (size_t i = 0; i < count; i++) {
        const Marks& marks = marks_[i];
        const std::atomic<uint32_t>* next = marks.next.load(std::memory_order_relaxed);
        uint32_t mark = next->load(std::memory_order_acquire);
        const bool wraps = mark == kWrap;

        if (wraps)
            mark = first_mark(*marks.ring.load(std::memory_order_relaxed))
                       .load(std::memory_order_relaxed);
        if (!mark && !wraps)
            continue;

        prefetch_published(*next, mark);
        urgency = mark & kOneSided || !mark ? Urgency::kBackground : Urgency::kAnyThread;
        if (urgency == preferred)
            break;
    }
    return urgency;
}

// A link that is removed meanwhile moves the last into its place, so this goes backwards.
void Links::revoke_all_leases() {
    for (size_t i = mark_count_; i--;)
        revoke_leases(marks_[i].ring.load()->copies);
}

}  // namespace weft::device
