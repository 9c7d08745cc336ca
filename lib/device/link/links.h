// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A node's number, and its links. A link is made when its first packet needs it.
#pragma once

#include <array>
#include <list>
#include <memory>
#include <vector>

#include "link/link.h"

namespace weft::device {

// Gives a node a fault, or with none asks for its QPs. It answers on the socket that this returns.
PrivateFd inquire_of_node(NodeId node, const weft_injection& fault);

// The first message on a node's socket. The link's memory comes with it.
struct Greeting {
    NodeId caller;  // 0 for an inquiry, which has no memory
    weft_injection fault;
};

class Links {
public:
    using InquiryHandler =
        std::function<void(const PrivateFd& socket, const weft_injection& fault)>;

    Links(Loop& loop, InquiryHandler on_inquiry);

    int error() const { return error_; }
    NodeId id() const { return id_; }

    Link* find(NodeId node) const { return node < kEndNode ? by_node_[node] : nullptr; }
    // Makes the link if there is none. Returns 0, ECONNREFUSED if there is no such node, or
    // another errno if this host lacks the resources.
    int connect(NodeId node);

    // Two nodes that call each other at once have two links, and each sends on one.
    size_t count() const { return links_.size(); }
    Link& operator[](size_t index) const { return *links_[index]; }
    // Returns whether that was the last link to its peer.
    bool remove(size_t index);

    // Tells the peers whether the program is polling, so that they need not wake this node.
    void set_polling(bool is_polling);
    // Asks the peers to wake this node. Call waiting() afterwards.
    void prepare_to_sleep();

    // Call it after reading from the link at `index`.
    void note_read(size_t index) {
        marks_[index].next.store(&links_[index]->in.next_mark(), std::memory_order_relaxed);
        marks_[index].ring.store(&links_[index]->in.control(), std::memory_order_relaxed);
    }
    // Needs no lock. Who must read the oldest packets that wait. If there are both kinds, it is
    // the `preferred`.
    Urgency waiting(Urgency preferred = Urgency::kAnyThread) const;
    // Needs no lock. Returns when no peer's copy is under way.
    void revoke_all_leases();

private:
    struct Caller {
        PrivateFd socket;
        std::optional<Watch> watch;
    };

    struct Marks {
        std::atomic<const std::atomic<uint32_t>*> next;
        std::atomic<RingControl*> ring;
    };

    int claim_number();
    void accept_callers();
    void answer(std::list<Caller>::iterator caller);
    int add(NodeId peer, PrivateFd socket, const PrivateFd& memory, Link::Side side);
    void share_out_memory();

    Loop& loop_;
    InquiryHandler on_inquiry_;
    NodeId id_ = 0;
    PrivateFd listener_;
    std::optional<Watch> listening_;
    Timer resume_listening_;
    std::list<Caller> callers_;
    int error_;

    std::vector<std::unique_ptr<Link>> links_;
    std::array<Link*, kEndNode> by_node_{};
    bool is_polling_ = false;
    Timer trim_;
    unsigned trims_left_ = 0;

    // A polling thread reads these without the lock, so a link's addresses are never unmapped.
    std::array<Marks, size_t{2} * kEndNode> marks_{};
    std::atomic<size_t> mark_count_ = 0;
    std::vector<std::byte*> spare_addresses_;
};

}  // namespace weft::device
