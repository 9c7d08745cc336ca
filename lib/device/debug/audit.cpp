// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "debug/audit.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "debug/strict.h"

namespace weft::device {
namespace {

// A program may leave receives posted on a region that is gone, as long as no message takes one.
// So the latest keys are kept, to recognise that failure.
constinit std::array<uint32_t, 1024> deregistered_keys{};
constinit size_t deregistrations = 0;

bool index_precedes(uint32_t index, uint32_t other) {
    return static_cast<int32_t>(index - other) < 0;
}

std::span<const weft_sge> registered_buffers(const weft_send& send) {
    const bool has_any =
        send.traits && send.status == IB_WC_SUCCESS && !(send.wqe.flags & WEFT_SEND_INLINE);

    return {weft_send_sges(&send), has_any ? send.wqe.num_sge : 0U};
}

bool buffers_overlap(const weft_send& one, const weft_send& other) {
    for (const weft_sge& first : registered_buffers(one))
        for (const weft_sge& second : registered_buffers(other))
            if (first.addr < second.addr + second.length && second.addr < first.addr + first.length)
                return true;
    return false;
}

// The values are in the order of the reasons for a bad buffer.
[[noreturn]] void report_buffer(weft_reason reason, const weft_qp& qp, const weft_send& send,
                                const weft_sge& sge) {
    report_mistake({.reason = static_cast<uint16_t>(reason),
                    .qpn = qp.qpn,
                    .values = {send.wqe.opcode, sge.length, sge.addr, sge.lkey}});
}

}  // namespace

Audit::Debt::~Debt() {
    if (cq_)
        cq_->owed -= balance();
}

// A request that fails completes even if it is unsignalled.
uint32_t Audit::Debt::balance() const {
    return index_precedes(paid_, incurred_) ? incurred_ - paid_ : 0;
}

void Audit::Debt::incur(uint32_t count, uint32_t qpn, uint32_t request) {
    if (!cq_ || !count)
        return;

    cq_->owed -= balance();
    incurred_ += count;
    cq_->owed += balance();

    const uint32_t needed = cq_->owed + cq_->tail - std::atomic_ref(cq_->control->head).load();
    if (needed > weft_cq_depth(cq_))
        report_mistake({.reason = WEFT_REASON_CQ_TOO_SMALL,
                        .qpn = qpn,
                        .values = {request, weft_cq_depth(cq_), needed}});
}

void Audit::Debt::pay() {
    if (cq_ && balance())
        cq_->owed--;
    paid_++;
}

Audit::Audit(weft_qp& qp, AuditedCq& send_cq, AuditedCq* recv_cq)
    : qp_(qp),
      send_debt_(&send_cq),
      receive_debt_(recv_cq),
      hashes_(qp.requester.sq.ring.entries) {}

// Gives nothing for a buffer with a bad key or range, since the core fails that request.
std::optional<size_t> Audit::hash_buffers(const weft_send& send) const {
    constexpr size_t kOddFactor = 31;
    std::array<char, 4096> bytes;
    size_t hash = 0;

    for (const weft_sge& sge : registered_buffers(send)) {
        const weft_buffers buffer = {.sge = &sge, .count = 1, .pd = qp_.pd};

        if (!weft_memory_check(visit_, &buffer, 0, sge.length))
            return std::nullopt;
        for (uint32_t offset = 0, length = 0; offset < sge.length; offset += length) {
            length = std::min<uint32_t>(sge.length - offset, bytes.size());
            if (weft_memory_read(visit_, &buffer, offset, bytes.data(), length, nullptr) != WEFT_OK)
                report_buffer(WEFT_REASON_UNMAPPED_IN_USE, qp_, send, sge);
            hash = hash * kOddFactor + std::hash<std::string_view>()({bytes.data(), length});
        }
    }
    return hash;
}

// A response comes only after the earlier requests were executed, so it may fill their buffers.
void Audit::excuse_buffers_filled_by(uint32_t index) {
    const weft_send_queue& queue = qp_.requester.sq;

    for (uint32_t earlier = checked_; index_precedes(earlier, index); earlier++) {
        std::optional<size_t>& hash = hashes_[earlier % hashes_.size()];

        if (hash && buffers_overlap(*weft_send_at(&queue, earlier), *weft_send_at(&queue, index)))
            hash.reset();
    }
}

void Audit::note_send(uint32_t index) {
    const weft_send_queue& queue = qp_.requester.sq;
    const weft_send& send = *weft_send_at(&queue, index);
    const bool is_signalled = weft_send_is_signalled(&qp_, &send);
    std::optional<size_t>& hash = hashes_[index % hashes_.size()];

    if (send.wqe.flags & WEFT_SEND_FENCE)
        after_fenced_read_ = after_last_read_;
    hash.reset();
    // After a fence, a request may send what an earlier READ has yet to bring.
    if (weft_send_wants_response(&send)) {
        after_last_read_ = index + 1;
        excuse_buffers_filled_by(index);
    } else if (after_fenced_read_ - queue.ring.head - 1 >= index - queue.ring.head) {
        hash = hash_buffers(send);
    }

    unsignalled_in_a_row_ = is_signalled ? 0 : unsignalled_in_a_row_ + 1;
    send_debt_.incur(is_signalled, qp_.qpn, send.wqe.opcode);
}

void Audit::note_new_sends() {
    if (!weft_qp_can_send(&qp_))
        return;

    while (weft_send_queue_fetch(visit_))
        ;
    for (; noted_ != qp_.requester.sq.ring.next; noted_++)
        note_send(noted_);
    check_signalling();
}

void Audit::note_new_receives() {
    weft_ring& ring = qp_.responder.rq;

    weft_ring_request_doorbell(&ring);
    if (const int pending = weft_ring_pending(&ring); pending >= 0)
        receive_debt_.incur(ring.next + pending - receive_debt_.incurred(), qp_.qpn,
                            WEFT_WHY_RECEIVE);
}

// A request counts as complete once it has been acknowledged, whenever the program learns of that.
// Many programs learn of it from the peer's reply, and no card could trip them.
void Audit::check_finished_sends() {
    const weft_send_queue& queue = qp_.requester.sq;

    if (!weft_qp_can_send(&qp_))
        noted_ = checked_ = queue.ring.next;

    for (; index_precedes(checked_, queue.ring.head); checked_++) {
        const weft_send& send = *weft_send_at(&queue, checked_);
        const std::optional<size_t>& posted = hashes_[checked_ % hashes_.size()];

        if (posted && hash_buffers(send).value_or(*posted) != *posted)
            report_mistake({.reason = WEFT_REASON_BUFFER_CHANGED,
                            .qpn = qp_.qpn,
                            .values = {send.wqe.opcode, send.length, weft_send_sges(&send)->addr,
                                       send.wqe.wr_id}});
    }
}

// It is no mistake to fill the queue with unsignalled requests, if no other is to follow.
void Audit::check_signalling() const {
    const uint32_t depth = qp_.strict.asked.max_send_wr;

    if (has_been_full_ && depth && unsignalled_in_a_row_ >= depth)
        report_mistake({.reason = WEFT_REASON_NEVER_SIGNALS, .qpn = qp_.qpn, .values = {depth}});
}

void Audit::begin_visit(weft_visit& visit) {
    visit_ = &visit;
    if (visit.is_requester)
        note_new_sends();
    else
        note_new_receives();
}

void Audit::end_visit() {
    if (visit_->is_requester)
        check_finished_sends();
    weft_memory_release(visit_);
    visit_ = nullptr;
}

void Audit::note_completion(const weft_cqe& cqe) {
    if (cqe.opcode & WEFT_CQE_OPCODE_RECV) {
        receive_debt_.pay();
    } else {
        check_finished_sends();
        send_debt_.pay();
    }
}

// The earlier requests of a list are posted only after the refusal, so each visit checks again.
void Audit::note_full_send_queue() {
    has_been_full_ = true;
    check_signalling();
}

void Audit::check_unused(uint32_t key) const {
    const weft_send_queue& queue = qp_.requester.sq;

    if (!weft_qp_can_send(&qp_))
        return;

    for (uint32_t index = queue.ring.head; index != queue.ring.next; index++) {
        const weft_send& send = *weft_send_at(&queue, index);

        for (const weft_sge& sge : registered_buffers(send))
            if (sge.lkey == key && sge.length)
                report_buffer(WEFT_REASON_DEREGISTERED_IN_USE, qp_, send, sge);
    }
}

void Audit::note_deregistered(uint32_t key) {
    deregistered_keys[deregistrations++ % deregistered_keys.size()] = key;
}

void Audit::review(const weft_why& why) {
    constexpr size_t kKeyValue = 3;
    const uint64_t key = why.values[kKeyValue];
    weft_why mistake = why;

    if (why.reason == WEFT_REASON_BAD_LKEY && key && std::ranges::count(deregistered_keys, key))
        mistake.reason = WEFT_REASON_DEREGISTERED_IN_USE;
    else if (why.reason == WEFT_REASON_LOCAL_UNMAPPED || why.reason == WEFT_REASON_REMOTE_UNMAPPED)
        mistake.reason = WEFT_REASON_UNMAPPED_IN_USE;
    else if (why.reason != WEFT_REASON_CQ_OVERFLOW && why.reason != WEFT_REASON_UNACKNOWLEDGED)
        return;
    report_mistake(mistake);
}

}  // namespace weft::device
