// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Decides which half is visited next, and by whom.
//
// The program's threads run the core when they post or poll. They never serve a one-sided request,
// since a signal or a debugger can stop them at any moment, with the lock held.
#pragma once

#include <functional>

#include "debug/explainer.h"
#include "debug/injector.h"
#include "link/links.h"
#include "net/network.h"
#include "sched/endpoints.h"
#include "sched/lender.h"
#include "sched/visit.h"

namespace weft::device {

class Scheduler {
public:
    struct Handlers {
        std::function<void(NodeId, const Packet&)> mad;
        std::function<void(NodeId)> node_lost;
        std::function<Endpoint*(uint32_t qpn)> find_xrc_target;
    };

    // What one queue, link or doorbell gets at a time.
    static constexpr uint32_t kTurnBytes = 4 * WEFT_VISIT_BUDGET;

    Scheduler(Loop& loop, Links& links, Handlers handlers);

    Loop& loop() const { return loop_; }
    Links& links() const { return links_; }
    Roster& roster() const { return *roster_; }
    // Before anything else, and whenever it changes.
    void set_roster(Roster& roster);

    void count(weft_counter counter, uint64_t amount = 1) {
        std::atomic<uint64_t>& value = (*counters_)[counter];
        value.store(value.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
    }
    // Counts packets, and explains them if `counter` is for a drop. `qpn` is where they were going.
    void drop(weft_counter counter, uint64_t packets = 1, uint32_t qpn = 0);
    void count_received(const Packet& packet) {
        count(WEFT_COUNT_RX_PACKETS);
        count(WEFT_COUNT_RX_BYTES, packet.length + WEFT_ICRC_SIZE);
    }

    // Asks for a visit to `half` soon.
    void schedule(Half& half);
    void expire(Half& half);
    // For a verb that has changed `half`. Makes a few visits, and hands over the rest.
    void ring(Half& half);
    // Before a verb changes or destroys the QP.
    void prepare_to_change(Endpoint& endpoint);
    // Does a bounded amount of all that is due. Returns about how many bytes that moved.
    size_t run(Runner runner);
    // When a program's thread leaves. Wakes the background loop for what no poll is expected to do.
    void hand_over();

    // After a runner has died in the midst of a visit. Whatever it left undone becomes due.
    void recover();

    // For the background loop. Asks the peers to wake it, and returns false if there is more to do.
    bool prepare_to_sleep();

    // Whether there is work for the background loop. It leaves all that it can to a program that
    // polls, since the two may share a CPU.
    bool needs_background() const;
    // Needs no lock. Who must read the oldest datagram.
    Urgency waiting_in_socket() const { return network ? network->waiting() : Urgency::kNone; }
    // When the background loop last took a one-sided request from the socket.
    uint64_t one_sided_ns() const { return one_sided_ns_; }
    // Needs no lock. Whether a program that polls should call run(), besides for a packet.
    bool wants_help() const { return wants_help_.load(std::memory_order_relaxed); }

    // Whether the program is expected to poll again at once. Reading it needs no lock.
    bool is_polled() const { return is_polled_.load(std::memory_order_relaxed); }
    void set_polled(bool is_polled);

    // An ACK to another host waits for the program's reply, if that usually comes at once.
    // Needs no lock.
    bool has_delayed_ack() const { return delayed_ack_.load(std::memory_order_relaxed); }
    // For when no reply has come after all.
    void send_delayed_ack(Runner runner);
    // Needs no lock. Whether a reply has carried an ACK since the background loop last ran.
    bool expects_datagram() const { return expects_datagram_.load(std::memory_order_relaxed); }
    bool may_delay_acks = false;
    // Set for a visit whose last batch is to stay open for the ACK.
    bool is_corked = false;

    // Set for debugging, which needs every request to go as packets.
    bool avoids_leases;

    Explainer explainer;
    Injector injector;
    Endpoints endpoints;
    Lender lender;
    Network* network = nullptr;  // set before the background loop starts, if ever
    size_t inbox_bytes = 0;
    size_t reorder_bytes = 0;
    std::array<uint8_t, WEFT_MAX_SEGMENT> scratch;  // for a packet that no ring takes

private:
    bool has_visits_due() const {
        return !for_anyone_.empty() || !for_background_.empty() ||
               (network && network->is_behind());
    }
    bool visit(Half& half, Runner runner, Link* source = nullptr);
    bool should_delay_ack(const Half& half) const;
    void run_queue(Queue<Half>& queue, Runner runner);
    void serve_waiting(Link& link, Queue<Half>& waiting, Urgency urgency, Runner runner);
    void receive(Link& link, Runner runner);
    void deliver(Link& link, const Packet& packet, Runner runner);
    void drop_stranger(const Endpoint& endpoint, const Packet& packet);
    void deliver_to_members(const Packet& packet);
    void keep_for_later(Half& half, const Packet& packet);
    bool schedule_if_room();
    void drop_link(size_t index);

    Loop& loop_;
    Links& links_;
    Handlers handlers_;
    Roster* roster_ = nullptr;
    Counters* counters_ = nullptr;

    Queue<Half> for_anyone_;
    Queue<Half> for_background_;
    size_t bytes_moved_ = 0;
    uint64_t one_sided_ns_ = 0;
    std::atomic<Half*> delayed_ack_ = nullptr;
    std::atomic<bool> expects_datagram_ = false;
    std::atomic<bool> wants_help_ = false;
    std::atomic<bool> is_polled_ = false;
};

}  // namespace weft::device
