// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node/faults.h"

#include <infiniband/verbs.h>

#include <charconv>

#include "base/local_socket.h"
#include "cm/channel.h"
#include "port/port.h"
#include "preload/command.h"
#include "verbs/qp.h"

namespace weft::device {
namespace {

// Takes one off the front of `text`.
std::optional<weft_injection> decode_injection(std::string_view& text) {
    weft_injection injection{};

    for (std::byte& byte : room_of(injection)) {
        uint8_t value = 0;

        if (text.size() < 2 ||
            std::from_chars(text.data(), text.data() + 2, value, 16).ptr != text.data() + 2)
            return std::nullopt;
        byte = std::byte{value};
        text.remove_prefix(2);
    }
    return injection;
}

bool break_cq(Qp& qp, Cq* cq) {
    if (!cq || !weft_inject_cq_error(&qp, cq))
        return false;
    cq->events.raise(IBV_EVENT_CQ_ERR);
    return true;
}

bool raise_on(Qp& qp, ib_event_type event) {
    if (event != IB_EVENT_CQ_ERR)
        return weft_inject_qp_event(&qp, event);
    if (qp.state == IB_QPS_RESET)
        return false;

    const bool is_raised = break_cq(qp, qp.send_cq.get());
    return break_cq(qp, qp.recv_cq.get()) || is_raised;
}

// The program's rings stay as they are, and its next post rings the doorbell.
void abandon(Endpoint& endpoint) {
    endpoint.scheduler.prepare_to_change(endpoint);
    weft_qp_release(&endpoint);
    endpoint.state = IB_QPS_RESET;
    endpoint.set_path(std::nullopt);
    for (Half* half : {&endpoint.requester_half, &endpoint.responder_half}) {
        half->timer.set(0);
        half->leave_queue();
    }
    for (const weft_ring* ring : {&endpoint.requester.sq.ring, &endpoint.responder.rq})
        std::atomic_ref(ring->control->need_doorbell).store(1);
}

}  // namespace

void Faults::start() {
    const char* variable = std::getenv(kFaultsVariable);

    for (std::string_view text = variable ? variable : ""; !text.empty();) {
        const auto injection = decode_injection(text);

        if (!injection || !weft_injection_is_valid(&*injection))
            return warn("%s is damaged; only \"weft run --fault\" should set it", kFaultsVariable);

        const auto begin = [this, fault = *injection] {
            if (inject(fault) == ENOSPC)
                warn("a fault is left out, since %d are in force", WEFT_MAX_INJECTIONS);
        };
        if (injection->after_ms)
            timers_.emplace_back(device_.scheduler.loop(), begin)
                .set(now_ns() + injection->after_ms * kMillisecond);
        else
            begin();
    }
}

int Faults::inject(const weft_injection& injection) {
    if (!weft_injection_is_valid(&injection))
        return EINVAL;
    if (Port::condition == Port::Condition::kRemoved)
        return ENODEV;
    if (injection.kind == WEFT_INJECT_EVENT)
        return raise_event(static_cast<ib_event_type>(injection.subject), injection.qpn);
    if (injection.kind != WEFT_INJECT_REMOVE)
        return add_rule(injection);

    remove_device();
    return 0;
}

// A request on a lease would slip past every fault.
int Faults::add_rule(const weft_injection& injection) {
    Scheduler& scheduler = device_.scheduler;
    const int error = scheduler.injector.apply(injection);
    const bool is_down = weft_injector_has(&scheduler.injector, WEFT_INJECT_PORT_DOWN);
    const auto condition = is_down ? Port::Condition::kDown : Port::Condition::kUp;

    scheduler.endpoints.for_each([&](Endpoint& endpoint) {
        scheduler.prepare_to_change(endpoint);
        scheduler.schedule(endpoint.requester_half);
    });
    if (Port::condition.exchange(condition) != condition) {
        if (is_down)
            report(WEFT_REASON_INJECTED_PORT_DOWN);
        tell_contexts(is_down ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
    }
    return error;
}

int Faults::raise_event(ib_event_type event, uint32_t qpn) {
    Scheduler& scheduler = device_.scheduler;
    bool is_raised = false;

    scheduler.endpoints.for_each([&](Endpoint& endpoint) {
        if (qpn && endpoint.qpn != qpn)
            return;
        scheduler.prepare_to_change(endpoint);
        is_raised |= raise_on(Qp::of(&endpoint), event);
        scheduler.schedule(endpoint.requester_half);
        scheduler.schedule(endpoint.responder_half);
    });
    return is_raised ? 0 : ENOENT;
}

void Faults::tell_contexts(uint32_t event) {
    for (const auto& [inode, context] : device_.contexts)
        context.lock()->events.raise(event);
}

void Faults::report(weft_reason reason) {
    device_.scheduler.count(WEFT_COUNT_INJECTED_FAULTS);
    device_.scheduler.explainer.explain({.reason = static_cast<uint16_t>(reason)});
}

void Faults::remove_device() {
    Injector& injector = device_.scheduler.injector;

    injector.apply({.kind = WEFT_INJECT_CLEAR});
    injector.apply({.kind = WEFT_INJECT_PORT_DOWN});
    Port::condition = Port::Condition::kRemoved;
    device_.scheduler.endpoints.for_each(abandon);

    report(WEFT_REASON_INJECTED_REMOVAL);
    tell_contexts(IBV_EVENT_DEVICE_FATAL);
    for (const auto& [inode, context] : device_.contexts)
        context.lock()->disassociate();
    cm::announce_removal();
}

}  // namespace weft::device
