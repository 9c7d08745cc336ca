// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/scheduler.h"

#include "base/system.h"
#include "preload/command.h"
#include "sched/notices.h"

namespace weft::device {
namespace {

// How often a half is looked at while it waits for its peer to read.
constexpr uint64_t kRecheckPeriod = 20 * kMillisecond;

}  // namespace

Scheduler::Scheduler(Loop& loop, Links& links, Handlers handlers)
    : avoids_leases(std::getenv(kStrictVariable) || std::getenv(kPcapVariable)),
      endpoints(links.id()),
      lender(links),
      loop_(loop),
      links_(links),
      handlers_(std::move(handlers)) {}

void Scheduler::set_roster(Roster& roster) {
    roster_ = &roster;
    counters_ = &roster.counters[links_.id()];
    endpoints.announce_groups_in(roster.groups[links_.id()]);
}

[[gnu::noinline]] void Scheduler::drop(weft_counter counter, uint64_t packets, uint32_t qpn) {
    weft_why why = weft_why_dropped(counter);

    count(counter, packets);
    why.values[0] = qpn;
    if (why.reason)
        explainer.explain(why, packets);
}

void Scheduler::drop_stranger(const Endpoint& endpoint, const Packet& packet) {
    count(endpoint.path ? WEFT_COUNT_RX_WRONG_ADDRESS : WEFT_COUNT_RX_WRONG_STATE);
    explainer.explain(weft_why_stranger(&endpoint, packet.path->source.data(),
                                        endpoint.path ? endpoint.path->dest.data() : nullptr));
}

void Scheduler::set_polled(bool is_polled) {
    is_polled_.store(is_polled, std::memory_order_relaxed);
    links_.set_polling(is_polled);
}

void Scheduler::schedule(Half& half) {
    if (half.is_queued() && !half.waits_for_room)
        return;
    half.waits_for_room = false;
    (half.needs_background() ? for_background_ : for_anyone_).push(half);
}

// A ring loses nothing. So while a live peer has not read a QP's packets, they are not sent again,
// and use up no retry.
void Scheduler::expire(Half& half) {
    const Endpoint& endpoint = half.endpoint;
    const Link* link = links_.find(endpoint.peer_node);

    if (endpoint.service == WEFT_SERVICE_RC && link && link->out.has_unread_before(half.sent_until))
        half.timer.set(now_ns() + kRecheckPeriod);
    else
        schedule(half);
}

bool Scheduler::should_delay_ack(const Half& half) const {
    const Endpoint& endpoint = half.endpoint;

    return endpoint.reply_habit.is_prompt() && !endpoint.responder.ack_owed && may_delay_acks &&
           is_polled() && !has_delayed_ack();
}

void Scheduler::send_delayed_ack(Runner runner) {
    if (has_delayed_ack()) {
        Half* half = delayed_ack_.exchange(nullptr);

        half->endpoint.reply_habit.note_ack_sent();
        if (runner == Runner::kProgram && !is_corked)
            half->endpoint.reply_habit.note_no_reply();
        is_corked = false;
        visit(*half, runner);
    }
}

// Returns whether the half wants another visit at once.
bool Scheduler::visit(Half& half, Runner runner, Link* source) {
    Visit visit(half, runner, source);

    if (source && runner == Runner::kProgram && !half.is_requester() &&
        half.endpoint.uses_network()) {
        half.endpoint.reply_habit.note_request();
        visit.delays_ack = should_delay_ack(half);
        if (visit.delays_ack)
            delayed_ack_.store(&half, std::memory_order_relaxed);
    }

    half.leave_queue();
    Link* full_link = visit.poll();
    bytes_moved_ += std::max<int>(visit.weight - visit.budget, WEFT_MIN_PACKET_COST);

    half.waits_for_room = full_link != nullptr;
    if (!full_link) {
        half.timer.set(visit.deadline_ns);
        if (visit.wants_another)
            schedule(half);
    } else {
        half.timer.set(now_ns() + kRecheckPeriod);
        (half.needs_background() ? full_link->waiting_for_background
                                 : full_link->waiting_for_anyone)
            .push(half);
        wants_help_.store(true, std::memory_order_relaxed);
    }

    if (visit.wake_other)
        schedule(half.is_requester() ? half.endpoint.responder_half : half.endpoint.requester_half);
    return visit.wants_another && !full_link;
}

void Scheduler::ring(Half& half) {
    const size_t limit = bytes_moved_ + kTurnBytes;
    const bool carries_ack = delayed_ack_ == &half.endpoint.responder_half;

    half.endpoint.reply_habit.note_post();
    is_corked = carries_ack;
    if (half.needs_background())
        schedule(half);
    else
        while (visit(half, Runner::kProgram) && bytes_moved_ < limit)
            ;

    send_delayed_ack(Runner::kProgram);
    if (carries_ack) {
        network->sender.flush();
        expects_datagram_.store(true, std::memory_order_relaxed);
    }
    hand_over();
}

void Scheduler::prepare_to_change(Endpoint& endpoint) {
    lender.revoke(endpoint);
    endpoint.borrower.end_assist();
    send_delayed_ack(Runner::kProgram);
}

void Scheduler::run_queue(Queue<Half>& queue, Runner runner) {
    for (const size_t limit = bytes_moved_ + kTurnBytes; !queue.empty() && bytes_moved_ < limit;) {
        Half& half = queue.pop();

        if (runner == Runner::kProgram && half.needs_background())
            schedule(half);
        else
            visit(half, runner);
    }
}

void Scheduler::serve_waiting(Link& link, Queue<Half>& waiting, Urgency urgency, Runner runner) {
    for (const size_t limit = bytes_moved_ + kTurnBytes;
         !waiting.empty() && link.has_room_or_asks(urgency);) {
        Half& half = waiting.pop();

        if (bytes_moved_ >= limit || (runner == Runner::kProgram && half.needs_background()))
            return schedule(half);
        visit(half, runner);
    }
}

void Scheduler::keep_for_later(Half& half, const Packet& packet) {
    if (!half.inbox.push(packet))
        drop(WEFT_COUNT_RX_OVERRUN);
    else if (!half.is_queued())
        schedule(half);
}

void Scheduler::deliver_to_members(const Packet& packet) {
    const std::vector<Endpoint*> members = endpoints.members(packet.path->dest);

    // From the network, it reaches every node of a host that has a member.
    if (members.empty() && !network)
        drop(WEFT_COUNT_RX_UNKNOWN_QP, 1, WEFT_MULTICAST_QPN);
    for (Endpoint* member : members)
        keep_for_later(member->responder_half, packet);
}

// Takes at least `packet` off the ring, unless its half is still busy with earlier ones.
void Scheduler::deliver(Link& link, const Packet& packet, Runner runner) {
    const uint32_t qpn = weft_wire_dest_qpn(packet.bytes);
    Endpoint* endpoint =
        node_of(qpn) == kXrcTargets ? handlers_.find_xrc_target(qpn) : endpoints.find(qpn);
    Half* half = !endpoint                             ? nullptr
                 : weft_wire_is_response(packet.bytes) ? &endpoint->requester_half
                                                       : &endpoint->responder_half;

    if (!(packet.flags & (kMad | kNotice)) && injector.cuts(qpn, packet.path->source))
        [[unlikely]] {
        drop(WEFT_COUNT_INJECTED_FAULTS);
    } else if (packet.flags & kMad) {
        handlers_.mad(link.peer(), packet);
    } else if (packet.flags & kNotice) {
        bytes_moved_ += heed_notice(*this, link, packet, runner);
    } else if (qpn == WEFT_MULTICAST_QPN) {
        deliver_to_members(packet);
    } else if (!half) {
        drop(WEFT_COUNT_RX_UNKNOWN_QP, 1, qpn);
    } else if (!accepts(*half, packet)) {
        drop_stranger(*endpoint, packet);
    } else {
        const uint64_t position = link.in.position();

        if (node_of(qpn) == kXrcTargets && endpoint->handover.count != packet.handover.count) {
            endpoint->handover = packet.handover;
            weft_responder_start(endpoint, packet.handover.psn);
        }
        if ((runner != Runner::kProgram || !half->needs_background()) &&
            (visit(*half, runner, &link) || link.in.position() != position))
            return;
        keep_for_later(*half, packet);
    }
    link.in.pop(packet);
    bytes_moved_ += weft_visit_cost(packet.length);
}

void Scheduler::receive(Link& link, Runner runner) {
    for (const size_t limit = bytes_moved_ + kTurnBytes; bytes_moved_ < limit; link.in.release()) {
        const Packet packet = link.peek();

        if (!packet || (packet.flags & kOneSided && runner == Runner::kProgram))
            break;
        deliver(link, packet, runner);
    }
    link.release();
    count(WEFT_COUNT_RX_BATCHES);
}

void Scheduler::drop_link(size_t index) {
    Link& link = links_[index];
    const NodeId peer = link.peer();

    if (link.in.is_broken())
        drop(WEFT_COUNT_RX_MALFORMED);
    for (Queue<Half>* waiting : {&link.waiting_for_anyone, &link.waiting_for_background})
        while (!waiting->empty())
            schedule(waiting->pop());
    if (links_.remove(index))
        handlers_.node_lost(peer);
}

size_t Scheduler::run(Runner runner) {
    const bool is_background = runner != Runner::kProgram;
    const size_t before = bytes_moved_;

    if (is_background) {
        send_delayed_ack(runner);
        expects_datagram_.store(false, std::memory_order_relaxed);
    }
    // A program that polls comes back for the next datagram, and so need not look for it now.
    if (network &&
        network->receive(*roster_, is_background ? kTurnBytes : 1) == Urgency::kBackground &&
        is_background)
        one_sided_ns_ = now_ns();
    for (size_t i = 0; i < links_.count(); i++) {
        Link& link = links_[i];

        if (link.in.next_mark().load(std::memory_order_relaxed)) {
            receive(link, runner);
            links_.note_read(i);
        }
        if (is_background) {
            link.flush_mads();
            serve_waiting(link, link.waiting_for_background, Urgency::kBackground, runner);
        }
        serve_waiting(link, link.waiting_for_anyone, Urgency::kAnyThread, runner);

        if (link.in.is_broken() || (link.has_hung_up() && !link.in.next_mark()))
            drop_link(i--);
    }

    if (is_background)
        run_queue(for_background_, runner);
    run_queue(for_anyone_, runner);
    hand_over();
    return bytes_moved_ - before;
}

// Schedules a half for each link on which room has come, and asks the other links' peers to tell
// when it does. Returns whether a half that anyone may visit still waits.
bool Scheduler::schedule_if_room() {
    bool awaits_room = false;

    for (size_t i = 0; i < links_.count(); i++) {
        Link& link = links_[i];

        if (!link.waiting_for_background.empty() && link.has_room_or_asks(Urgency::kBackground))
            schedule(link.waiting_for_background.pop());
        if (!link.waiting_for_anyone.empty() && link.has_room_or_asks(Urgency::kAnyThread))
            schedule(link.waiting_for_anyone.pop());
        awaits_room |= !link.waiting_for_anyone.empty();
    }
    return awaits_room;
}

void Scheduler::hand_over() {
    const bool awaits_room = wants_help() && schedule_if_room();

    wants_help_.store(awaits_room || !for_anyone_.empty() || (network && network->is_behind()),
                      std::memory_order_relaxed);
    if (!for_background_.empty() || (!is_polled() && has_visits_due()))
        loop_.wake();
}

// A peer sends nothing again until it sees that its packets have been read.
void Scheduler::recover() {
    for (size_t i = 0; i < links_.count(); i++) {
        links_[i].release();
        links_.note_read(i);
        links_[i].notify(Urgency::kBackground);
    }
    endpoints.for_each([this](Endpoint& endpoint) {
        schedule(endpoint.requester_half);
        schedule(endpoint.responder_half);
    });
}

// A peer that made room while the loop was awake has not woken it.
bool Scheduler::prepare_to_sleep() {
    links_.prepare_to_sleep();
    for (size_t i = 0; i < links_.count(); i++) {
        if (links_[i].has_hung_up())
            return false;
        links_[i].flush_mads();
    }
    schedule_if_room();
    return !needs_background();
}

bool Scheduler::needs_background() const {
    const Urgency waiting = links_.waiting(Urgency::kBackground);

    if (is_polled())
        return waiting == Urgency::kBackground || !for_background_.empty();
    return waiting != Urgency::kNone || has_visits_due();
}

}  // namespace weft::device
