// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A process's part of the device. It is made when the process first opens the device, and lasts
// until the process ends.
#pragma once

#include "cm/carrier.h"
#include "daemon/client.h"
#include "node/faults.h"
#include "sched/background.h"
#include "verbs/device.h"

namespace weft::device {

class Node final : public cm::Carrier {
public:
    // Null until it has been started. It needs no lock.
    static Node* get() { return current_.load(std::memory_order_acquire); }
    // Under the lock. Returns 0 or an errno.
    static int start();

    // Takes the lock if it needs it. Returns false if this process has no such QP, or no device.
    bool ring_doorbell(unsigned long doorbell, unsigned long qpn);
    void before_exit();

    // Whether this is a child of vfork(), with the memory of a process that has the device's files.
    static bool is_in_borrowed_memory() { return owner_ && getpid() != owner_; }
    Device& device() { return device_; }

    NodeId id() const override { return links_.id(); }
    Loop& loop() override { return loop_; }
    DaemonClient& daemon() override { return *daemon_; }
    void set_receiver(cm::Receiver* receiver) override { receiver_ = receiver; }
    bool send(const cm::Route& route, std::span<const std::byte> mad) override;
    void leave_last_words(uint32_t id, const cm::Route& route,
                          std::span<const std::byte> mad) override;

private:
    Node();
    int join();
    void use_roster();
    int attach_to_network();
    void receive_mad(NodeId sender, const Path& path, std::span<const std::byte> mad);
    void receive_hello(const Path& path, const weft_hello& hello, HelloForm form);
    void lose_peer(NodeId peer);
    void publish_held_completions();
    static void forget_parent();

    static constinit inline std::atomic<Node*> current_ = nullptr;
    static constinit inline std::atomic<pid_t> owner_ = 0;

    cm::Receiver* receiver_ = nullptr;
    Loop loop_;
    Links links_;
    Scheduler scheduler_;
    std::optional<DaemonClient> daemon_;
    std::optional<Network> network_;
    Device device_{scheduler_};
    Faults faults_{device_};
    Background background_{scheduler_};
};

}  // namespace weft::device
