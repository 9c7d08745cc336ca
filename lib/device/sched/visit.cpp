// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/visit.h"

#include <netinet/udp.h>

#include "base/system.h"
#include "memory/probe.h"
#include "net/ip.h"
#include "sched/scheduler.h"

namespace weft::device {
namespace {

// In place of a GRH, the receive buffer gets the IP header that the packet would have had.
weft_origin origin_of(const Packet& packet) {
    const auto udp_length = static_cast<uint16_t>(sizeof(udphdr) + packet.length + WEFT_ICRC_SIZE);
    weft_origin origin = {.cqe_flags = WEFT_CQE_GRH};
    const auto place = [&origin](const auto& header) {
        std::memcpy(origin.grh + WEFT_GRH_SIZE - sizeof(header), &header, sizeof(header));
    };

    if (packet.path->dest.is_ipv4()) {
        place(ipv4_header(*packet.path, udp_length));
        origin.cqe_flags |= WEFT_CQE_IPV4;
    } else {
        place(ipv6_header(*packet.path, udp_length));
    }
    return origin;
}

// Each visit costs an ACK, which takes two system calls on the network.
int weight_of(const Half& half) {
    return half.endpoint.uses_network() ? int{Scheduler::kTurnBytes} : WEFT_VISIT_BUDGET;
}

}  // namespace

bool accepts(const Half& half, const Packet& packet) {
    const Endpoint& endpoint = half.endpoint;

    return !(packet.flags & (kMad | kNotice)) && weft_wire_dest_qpn(packet.bytes) == endpoint.qpn &&
           weft_wire_is_response(packet.bytes) == half.is_requester() &&
           (endpoint.service == WEFT_SERVICE_UD ||
            (endpoint.path && endpoint.path->is_reverse_of(*packet.path)));
}

Visit::Visit(Half& half, Runner runner, Link* source)
    : weft_visit{
          .qp = &half.endpoint,
          .tx = &transmitter_,
          .iovec = &iovec_,
          .injector = half.endpoint.scheduler.injector.if_active(),
          .now_ns = half.is_requester() ? device::now_ns() : 0,
          .weight = weight_of(half),
          .budget = weight_of(half),
          .is_requester = half.is_requester(),
          .is_on_poster_cpu = true,
      },
      half_(half),
      runner_(runner),
      source_(source),
      transmitter_(half) {}

Link* Visit::poll() {
    Endpoint& endpoint = half_.endpoint;

    Extent::begin_copies();
    if (endpoint.audit) [[unlikely]]
        endpoint.audit->begin_visit(*this);
    if (is_requester && endpoint.may_use_leases() && !endpoint.borrower.execute(*this)) {
        // Nothing is in flight, so any response is a duplicate. It must not hold up its ring.
        for (; rx_backlog(); rx_finish())
            endpoint.scheduler.count(WEFT_COUNT_RX_DUPLICATE);
        weft_visit_end(this);
        wants_another = true;
    } else {
        wants_another = weft_poll(this) != WEFT_RESCHED_NONE ||
                        (starts_nothing && weft_bypass_next_request(this));
    }
    if (endpoint.audit) [[unlikely]]
        endpoint.audit->end_visit();
    Extent::end_copies();

    // Valgrind, under which there is no twin, would not see a borrower's writes.
    if (key_to_lend_ && runner_ == Runner::kTwin && source_ && endpoint.may_use_leases())
        endpoint.scheduler.lender.grant(*this, *key_to_lend_, *source_);
    return transmitter_.finish();
}

Packet Visit::peek_ring() {
    if (!source_)
        return {};

    const Packet packet = source_->peek();
    if (!packet || (packet.flags & kOneSided && runner_ == Runner::kProgram))
        return {};
    if (injector && weft_injector_cuts(injector, qp->qpn, packet.path->source.data())) [[unlikely]]
        return {};
    if (node_of(qp->qpn) == kXrcTargets && packet.handover.count != half_.endpoint.handover.count)
        return {};
    return accepts(half_, packet) ? packet : Packet{};
}

uint32_t Visit::rx_backlog() {
    next_ = half_.inbox.empty() ? peek_ring() : half_.inbox.peek();
    return next_.length;
}

void Visit::take(const Packet& packet) {
    half_.endpoint.scheduler.count_received(packet);
    half_.endpoint.bytes_received += packet.length + WEFT_ICRC_SIZE;
    if (half_.inbox.empty())
        source_->in.pop(packet);
    else
        half_.inbox.pop();
}

// What has been taken off a ring stays in place until the visit is over.
void Visit::extend_train(weft_packet& train) {
    for (uint32_t room = weft_train_limit(qp, &train); room > 1; room--) {
        const uint32_t length = next_.length;

        take(next_);
        next_ = peek_ring();
        if (next_.length != length || !weft_wire_continues_train(next_.bytes, &train)) {
            next_ = {};
            return;
        }
        weft_train_extend(&train, iovec, next_.bytes + WEFT_BTH_SIZE,
                          weft_wire_asks_for_ack(next_.bytes));
    }
}

bool Visit::rx_next(weft_packet& packet, weft_origin* origin) {
    if (!weft_wire_parse(&packet, next_.bytes, next_.length) ||
        ((packet.traits & WEFT_IS_RESPONSE) != 0) != is_requester) {
        half_.endpoint.scheduler.drop(WEFT_COUNT_RX_MALFORMED);
        return false;
    }

    if (next_.flags & kWantsLease && packet.traits & WEFT_HAS_RETH &&
        packet.psn == qp->responder.expected_psn) [[unlikely]]
        key_to_lend_ = packet.rkey;
    packet.congested = has_congestion_mark(*next_.path);
    if (origin)
        *origin = origin_of(next_);
    else if (!(packet.traits & WEFT_IS_ONLY) && half_.inbox.empty())
        extend_train(packet);
    return true;
}

// No page is ever awaited here, so every packet is taken.
void Visit::rx_finish() {
    if (next_)
        take(next_);
}

// The C library can unmap memory without notice, so every page is probed. The program can defeat
// a touch in its own threads, so they make a system call where a fault is likely.
bool Visit::probe(const Extent& extent, uint64_t address, uint64_t wanted, bool writing) const {
    // An atomic operation wants just one word.
    const Touch write = wanted > sizeof(uint64_t) ? Touch::kOverwrite : Touch::kUpdate;

    if (runner_ == Runner::kTwin || (runner_ == Runner::kProgram && !extent.needs_probe()))
        return probe_by_touch(address, writing ? write : Touch::kRead);
    return probe_by_system_call(address, writing);
}

weft_result Visit::get_page(uint64_t address, uint64_t wanted, bool writing, uint8_t*& page) {
    auto& extent = static_cast<Extent&>(*region->odp);
    const Probe next = {&extent, address >> region->page_shift << region->page_shift, writing};

    if (address > UINTPTR_MAX || extent.has_lost(address) ||
        (next != last_probe_ && !probe(extent, address, wanted, writing))) [[unlikely]] {
        half_.endpoint.scheduler.count(WEFT_COUNT_BAD_PAGE_FAULTS);
        return WEFT_FAILED;
    }
    last_probe_ = next;
    if (is_requester && !writing)
        extent.note_send(qp->qpn, qp->requester.cursor);
    page = reinterpret_cast<uint8_t*>(next.page);
    return WEFT_OK;
}

}  // namespace weft::device
