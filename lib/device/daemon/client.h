// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A program's connection to the user's daemon. It links with start.cpp and base/.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/loop.h"
#include "base/shared_memory.h"
#include "daemon/binding.h"
#include "daemon/protocol.h"
#include "port/roster.h"

namespace weft::device {

// The daemon's executable, which is in the library's folder.
constexpr const char* kDaemonFile = "weft-daemon";

// For a process that only reads counters. It needs no lock, and starts no daemon. Calls `read`
// and returns true if there is one.
bool read_roster(const std::function<void(const Roster&)>& read);

// For "weft run". Starts the daemon from `executable` if there is none, and keeps it and its
// counters and the UDP port for as long as the calling process lives, across exec(). Returns 0 or
// an errno, which is EBUSY if something else has that port.
int hold_daemon(const std::string& executable, const Attachment& attachment = {});

// Under the lock. If the daemon dies, this starts another and tells it what it must know. Each
// failure to reach the daemon is explained on standard error.
class DaemonClient : public PortRegister {
public:
    // Starts the daemon if there is none. `roster_changed` is called after each later start, when
    // the node's counters have been carried over and its groups have not.
    DaemonClient(Loop& loop, NodeId node, std::function<void()> roster_changed);

    int error() const { return error_; }
    // Valid if there is no error, until the next `roster_changed`.
    Roster& roster() const { return *roster_.at<Roster>(); }

    int bind(uint32_t key, const Binding& binding) override;
    void unbind(uint32_t key) override;
    int find_listener(const Service& service) override;
    // Fails with EBUSY if something else has the port.
    PrivateFd borrow_socket(const Attachment& attachment, const PrivateFd& mailbox);
    // Before each borrow_socket(), so that the daemon captures what it handles for this node.
    void share_tap(const PrivateFd& socket);

private:
    int join();
    int introduce(const PrivateFd& socket, uint64_t deadline);
    void rejoin();
    void socket_ready();
    int call(const Request& request, PrivateFd* received = nullptr, int sent = -1);

    Loop& loop_;
    NodeId node_;
    pid_t pid_;
    std::function<void()> roster_changed_;
    std::string executable_;
    PrivateFd presence_;
    PrivateFd socket_;
    std::optional<Watch> watch_;
    Timer retry_;
    SharedMapping roster_;
    std::unordered_map<uint32_t, Binding> bindings_;
    bool has_warned_ = false;
    int error_;
};

}  // namespace weft::device
