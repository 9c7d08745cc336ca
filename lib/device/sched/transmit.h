// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Where the packets of one visit go.
#pragma once

#include <vector>

#include "link/links.h"
#include "sched/endpoint.h"

struct weft_tx {};

namespace weft::device {

class Transmitter : public weft_tx {
public:
    explicit Transmitter(Half& half);

    // For a datagram. A connected QP's packets take its own path.
    void address(const Path& path, bool is_on_host, uint32_t dest_qpn);

    // As the weft_host_ calls of these names.
    uint8_t* reserve(uint32_t length);
    void fill(uint8_t* to, const uint8_t* from, uint32_t length);
    void commit();

    // Tells the peer of the packets. Returns the link whose lack of room has stalled the visit.
    Link* finish();

private:
    enum class Way { kUnknown, kLink, kNetwork, kGroup, kNowhere };

    bool sends_to_xrc_target() const { return node_of(dest_qpn_) == kXrcTargets && is_on_host_; }
    bool is_for_network() const;
    uint8_t* reserve_on_network();
    bool follow_srq();
    bool find_way();
    bool find_members();
    bool must_wait_for(Link& link);
    void copy_to_members();
    void copy_to_tap(const uint8_t* packet) const;
    void notify();

    Half& half_;
    Scheduler& scheduler_;
    const Path* path_;
    bool is_on_host_;
    uint32_t dest_qpn_;

    Way way_ = Way::kUnknown;
    weft_counter drop_reason_ = WEFT_COUNT_TX_NO_ROUTE;
    Link* link_ = nullptr;
    std::vector<Link*> members_;
    Link* full_link_ = nullptr;

    Record* record_ = nullptr;
    uint8_t* unlinked_packet_ = nullptr;  // if there is no record
    bool has_used_network_ = false;
    uint32_t length_ = 0;
    Urgency urgency_ = Urgency::kNone;
};

}  // namespace weft::device
