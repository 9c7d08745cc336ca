// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The daemon's clients, and its answers to their calls.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>

#include "base/loop.h"
#include "base/shared_memory.h"
#include "daemon/protocol.h"
#include "daemon/server/gateway.h"
#include "daemon/server/port_table.h"

namespace weft::device {

class Server {
public:
    Server(Loop& loop, PrivateFd listener);

    bool is_ready() const { return roster_ && listening_ && !listening_->error(); }
    // Whether it has a client or a holder, or one is calling.
    bool is_needed();

private:
    using ClientId = PortTable::Owner;

    // A holder is a client whose file is its pidfd, or that has no file.
    struct Client {
        PrivateFd file;
        std::optional<Watch> watch;
        pid_t pid = 0;  // 0 if this PID namespace cannot see it
        NodeId node = 0;
        std::optional<Request> deferred;
        PrivateFd tap;  // until it attaches
    };

    Roster& roster() const { return *roster_.at<Roster>(); }

    void watch_listener();
    void accept_clients();
    void serve(ClientId id);
    void answer(ClientId id, const Request& request, PrivateFd attached);
    int answer_about_ports(ClientId id, const Request& request);
    int join(ClientId id, const Request& request);
    int hold(pid_t pid, PrivateFd pidfd, const Attachment& attachment);
    int attach(ClientId id, const Attachment& attachment, PrivateFd mailbox);
    int open_gateway(const Attachment& attachment);
    void close_idle_gateways();
    NodeId find_listener(const Service& service) const;
    void drop(ClientId id);
    bool drop_if_ended(ClientId id);
    void check_holders();
    bool awaits_nodes();
    void stop_awaiting();

    Loop& loop_;
    PrivateFd listener_;
    std::optional<Watch> listening_;
    PrivateFd roster_file_;
    SharedMapping roster_;
    PortTable ports_;
    std::map<ClientId, Client> clients_;
    std::map<uint32_t, Gateway> gateways_;  // by UDP port
    ClientId last_client_ = 0;
    std::array<ClientId, kEndNode> nodes_{};
    std::optional<std::set<NodeId>> awaited_;  // unknown until the first call about ports
    Timer accept_timer_;
    Timer holder_timer_;
    Timer await_timer_;
};

}  // namespace weft::device
