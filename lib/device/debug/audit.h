// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Watches a strict QP for mistakes that a card might let pass, and ends the program at the first.
// Such a QP rings its doorbell for every post, so a request is seen before the verb returns.
#pragma once

#include <optional>
#include <vector>

#include "base/core.h"

namespace weft::device {

struct AuditedCq : weft_cq {
    uint32_t owed = 0;  // the completions that requests of audited QPs will still bring
};

// It is used under the lock, and is made anew when its QP is reset.
class Audit {
public:
    // `recv_cq` is null if the QP has no receive queue of its own.
    Audit(weft_qp& qp, AuditedCq& send_cq, AuditedCq* recv_cq);

    void begin_visit(weft_visit& visit);
    void end_visit();
    // During a visit, before the program can see `cqe`.
    void note_completion(const weft_cqe& cqe);
    // The provider has refused a send request for lack of room.
    void note_full_send_queue();
    void check_unused(uint32_t key) const;

    static void note_deregistered(uint32_t key);
    // For each explanation. Some of the ordinary errors come from the same mistakes.
    static void review(const weft_why& why);

private:
    // The completions that one queue owes to its CQ.
    class Debt {
    public:
        explicit Debt(AuditedCq* cq) : cq_(cq) {}
        Debt(const Debt&) = delete;
        Debt& operator=(const Debt&) = delete;
        ~Debt();

        uint32_t incurred() const { return incurred_; }
        void incur(uint32_t count, uint32_t qpn, uint32_t request);
        void pay();

    private:
        uint32_t balance() const;

        AuditedCq* cq_;
        uint32_t incurred_ = 0;
        uint32_t paid_ = 0;
    };

    void note_new_sends();
    void note_new_receives();
    void note_send(uint32_t index);
    void excuse_buffers_filled_by(uint32_t index);
    void check_finished_sends();
    void check_signalling() const;
    std::optional<size_t> hash_buffers(const weft_send& send) const;

    weft_qp& qp_;
    weft_visit* visit_ = nullptr;
    Debt send_debt_;
    Debt receive_debt_;

    // These are indices in the send queue.
    uint32_t noted_ = 0;
    uint32_t checked_ = 0;
    uint32_t after_last_read_ = 0;    // or atomic
    uint32_t after_fenced_read_ = 0;  // the last that a fence has followed

    std::vector<std::optional<size_t>> hashes_;  // for each slot, of its buffers as posted
    uint32_t unsignalled_in_a_row_ = 0;
    bool has_been_full_ = false;
};

}  // namespace weft::device
