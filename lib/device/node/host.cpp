// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Implements the calls that the core makes to its host. core/host.h says what each must do.
// The device's one lock is held throughout, so the core's own locks have nothing to do.

#include <cstdlib>

#include "port/port.h"
#include "verbs/address.h"
#include "verbs/key.h"
#include "verbs/qp.h"

using namespace weft::device;

u64 weft_host_now_ns(const weft_qp* /*qp*/) {
    return now_ns();
}

void weft_host_lock_limiter(weft_limiter* /*limiter*/) {}
void weft_host_unlock_limiter(weft_limiter* /*limiter*/) {}
void weft_host_lock_injector(weft_injector* /*injector*/) {}
void weft_host_unlock_injector(weft_injector* /*injector*/) {}
void weft_host_unlock_key(weft_key* /*key*/) {}
void weft_host_unlock_srq(weft_srq* /*srq*/) {}
void weft_host_put_region(weft_region* /*region*/) {}
void weft_host_put_page() {}

void weft_host_lock_key(weft_key* key) {
    static_cast<Key*>(key)->revoke_leases();
}

void weft_host_wake_requester(weft_qp* qp) {
    Qp::of(qp).scheduler.schedule(Qp::of(qp).requester_half);
}

// There is no shortcut here. Two QPs of one process use its link to itself.
weft_visit* weft_host_visit_peer(weft_visit* /*visit*/) {
    return nullptr;
}

bool weft_host_may_hold_two_regions() {
    return false;
}

u32 weft_host_rx_backlog(weft_visit* visit) {
    return Visit::of(visit).rx_backlog();
}

bool weft_host_rx_next(weft_visit* visit, weft_packet* packet, weft_origin* origin) {
    return Visit::of(visit).rx_next(*packet, origin);
}

void weft_host_rx_finish(weft_visit* visit, bool /*was_taken*/) {
    Visit::of(visit).rx_finish();
}

u8* weft_host_reserve(weft_tx* tx, u32 length) {
    return static_cast<Transmitter*>(tx)->reserve(length);
}

void weft_host_commit(weft_tx* tx) {
    static_cast<Transmitter*>(tx)->commit();
}

void weft_host_fill(weft_tx* tx, u8* to, const u8* from, u32 length) {
    static_cast<Transmitter*>(tx)->fill(to, from, length);
}

// A datagram is never sent twice, so its request is the one at the cursor.
u32 weft_host_address(weft_qp* qp, weft_tx* tx, u64 ah) {
    const Ah* handle = Qp::of(qp).device.address_handles.find(ah);
    const weft_send* send = weft_send_at(&qp->requester.sq, qp->requester.cursor);

    if (!handle || handle->pd.get() != qp->pd)
        return 0;
    static_cast<Transmitter*>(tx)->address(handle->path, handle->is_on_host,
                                           send->wqe.datagram.remote_qpn & WEFT_QPN_MASK);
    return Port::get().mtu_bytes();
}

weft_crc_routine weft_host_crc_routine(u32 /*length*/) {
    return widest_crc_routine();
}

weft_crc_routine weft_host_crc32c_routine(u32 /*length*/) {
    return WEFT_CRC_KERNEL;
}

weft_region* weft_host_get_region(weft_qp* qp, u32 key, bool /*second*/) {
    Key* found = find_key(Qp::of(qp).device, key);

    return found && weft_key_matches(found, key) ? &found->region : nullptr;
}

weft_key* weft_host_find_key(weft_qp* qp, u32 value) {
    return find_key(Qp::of(qp).device, value);
}

// Only the kernel's users have fast regions.
bool weft_host_map_fast_region(weft_key* /*key*/) {
    return false;
}

weft_result weft_host_get_page(weft_visit* visit, u64 address, u64 wanted, bool writing,
                               u8** page) {
    return Visit::of(visit).get_page(address, wanted, writing, *page);
}

// A page fault happens within the copy, so no visit awaits a page.
bool weft_host_page_is_late(weft_visit* /*visit*/) {
    return false;
}

bool weft_host_rx_shed(weft_visit* /*visit*/) {
    return false;
}

void* weft_host_alloc(weft_qp* qp, u32 size) {
    constexpr size_t kMostReorderBytes = 64 << 20;
    size_t& total = static_cast<Endpoint*>(qp)->scheduler.reorder_bytes;
    void* memory = total + size <= kMostReorderBytes ? std::malloc(size) : nullptr;

    total += memory ? size : 0;
    return memory;
}

void weft_host_free(weft_qp* qp, void* memory, u32 size) {
    static_cast<Endpoint*>(qp)->scheduler.reorder_bytes -= size;
    std::free(memory);
}

weft_history* weft_host_alloc_history(weft_qp* /*qp*/) {
    return new (std::nothrow) weft_history{};
}

void weft_host_free_history(weft_history* history) {
    delete history;
}

weft_srq* weft_host_lock_srq(weft_qp* qp) {
    return qp->is_xrc ? Qp::of(qp).find_xrc_queue(qp->responder.srq_number) : Qp::of(qp).srq.get();
}

const void* weft_host_srq_domain(weft_qp* qp, u32 srq_number) {
    const Srq* srq = Qp::of(qp).find_xrc_queue(srq_number);

    return srq ? srq->pd.get() : nullptr;
}

bool weft_host_complete(weft_qp* qp, weft_cqe* cqe, bool solicited) {
    return Qp::of(qp).complete(*cqe, solicited);
}

void weft_host_event(weft_qp* qp, ib_event_type event) {
    Qp::of(qp).raise(event);
}

void weft_host_srq_event(weft_srq* srq, ib_event_type event) {
    static_cast<Srq*>(srq)->events.raise(event);
}

void weft_host_count(weft_qp* qp, weft_counter counter) {
    Qp::of(qp).scheduler.count(counter);
    Qp::of(qp).retransmitted += counter == WEFT_COUNT_TX_RETRANSMITTED;
}

void weft_host_explain(weft_qp* qp, const weft_why* why) {
    if (qp->is_strict)
        Audit::review(*why);
    Qp::of(qp).scheduler.explainer.explain(*why);
}
