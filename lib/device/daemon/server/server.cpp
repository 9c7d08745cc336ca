// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "daemon/server/server.h"

#include <csignal>

#include "base/local_socket.h"
#include "base/system.h"

namespace weft::device {
namespace {

constexpr uint64_t kAcceptPause = 100 * kMillisecond;
constexpr uint64_t kHolderInterval = 2 * kSecond;
// How long a new daemon waits for the nodes of the last one. It is less than a caller's patience.
constexpr uint64_t kReturnTime = 2 * kSecond;

}  // namespace

Server::Server(Loop& loop, PrivateFd listener)
    : loop_(loop),
      listener_(std::move(listener)),
      roster_file_(create_shared_memory("weft-roster", sizeof(Roster))),
      roster_(roster_file_.get(), sizeof(Roster)),
      ports_(now_ns()),
      accept_timer_(loop, [this] { watch_listener(); }),
      holder_timer_(loop, [this] { check_holders(); }),
      await_timer_(loop, [this] { stop_awaiting(); }) {
    watch_listener();
}

bool Server::is_needed() {
    if (clients_.empty())
        accept_clients();
    return !clients_.empty();
}

void Server::watch_listener() {
    listening_.emplace(loop_, listener_.get(), [this] { accept_clients(); });
}

void Server::accept_clients() {
    for (;;) {
        PrivateFd socket = accept_locally(listener_);

        if (!socket) {
            // With no descriptor to spare, the listener stays readable.
            if (socket.error() != EAGAIN) {
                listening_.reset();
                accept_timer_.set(now_ns() + kAcceptPause);
            }
            return;
        }

        const ClientId id = ++last_client_;
        Client& client = clients_[id];
        client.pid = peer_pid(socket);
        client.file = std::move(socket);
        if (client.watch.emplace(loop_, client.file.get(), [this, id] { serve(id); }).error())
            drop(id);
    }
}

void Server::serve(ClientId id) {
    Client& client = clients_.at(id);
    Request request{};
    PrivateFd attached;
    const ssize_t size = receive_message(client.file, room_of(request), &attached);

    if (size == -EAGAIN)
        return;
    if (size != sizeof(request))
        return drop(id);

    // A client that calls again has given up on its last call.
    client.deferred.reset();
    if ((request.call == Operation::kBind || request.call == Operation::kFindListener) &&
        awaits_nodes())
        client.deferred = request;
    else
        answer(id, request, std::move(attached));
}

void Server::answer(ClientId id, const Request& request, PrivateFd attached) {
    Client& client = clients_.at(id);
    Reply reply = {.serial = request.serial};
    int lent = -1;

    switch (request.call) {
    case Operation::kReadRoster:
        lent = roster_file_.get();
        break;
    case Operation::kHold:
        reply.result = hold(client.pid, std::move(attached), request.attachment);
        break;
    case Operation::kAttach:
        lent = attach(id, request.attachment, std::move(attached));
        reply.result = std::min(lent, 0);
        break;
    case Operation::kTap:
        client.tap = std::move(attached);
        break;
    case Operation::kJoin:
        reply.result = join(id, request);
        lent = roster_file_.get();
        break;
    default:
        reply.result = answer_about_ports(id, request);
    }
    if (send_message(client.file, bytes_of(reply), lent) < 0)
        drop(id);
}

int Server::answer_about_ports(ClientId id, const Request& request) {
    // A program's progress loop keeps its socket open for a moment after the program has ended.
    if (request.call == Operation::kBind || request.call == Operation::kFindListener)
        for (const ClientId owner : ports_.owners_of(request.binding))
            if (owner != id)
                drop_if_ended(owner);

    switch (request.call) {
    case Operation::kBind:
        return ports_.bind(id, request.key, request.binding);
    case Operation::kRestore:
        ports_.restore(id, request.key, request.binding);
        return 0;
    case Operation::kUnbind:
        ports_.unbind(id, request.key);
        return 0;
    case Operation::kFindListener:
        return find_listener(request.binding);
    default:
        return -ENOSYS;
    }
}

NodeId Server::find_listener(const Service& service) const {
    const auto owner = ports_.find_listener(service);

    return owner ? clients_.at(*owner).node : 0;
}

int Server::open_gateway(const Attachment& attachment) {
    if (!attachment || attachment.udp_port > UINT16_MAX)
        return -EINVAL;

    const auto [entry, is_new] =
        gateways_.try_emplace(attachment.udp_port, loop_, roster(), attachment.udp_port,
                              std::bind_front(&Server::find_listener, this));
    const int error = entry->second.error();
    if (error)
        gateways_.erase(entry);
    return -error;
}

void Server::close_idle_gateways() {
    std::erase_if(gateways_, [](const auto& entry) { return !entry.second.is_needed(); });
}

// Returns the node's socket, or a negative errno.
int Server::attach(ClientId id, const Attachment& attachment, PrivateFd mailbox) {
    const NodeId node = clients_.at(id).node;

    if (const int error = node && mailbox ? open_gateway(attachment) : -EINVAL)
        return error;

    const int socket = gateways_.at(attachment.udp_port)
                           .attach(id, attachment.ifindex, node, std::move(mailbox),
                                   std::move(clients_.at(id).tap));
    close_idle_gateways();
    return socket;
}

int Server::join(ClientId id, const Request& request) {
    Client& client = clients_.at(id);

    if (client.node || request.key < kFirstNode || request.key >= kEndNode)
        return -EINVAL;
    // The number could be taken only because its last owner has ended.
    if (nodes_[request.key])
        drop(nodes_[request.key]);

    // If the caller's PID is the same on both sides, so is the PID namespace.
    if (client.pid == request.caller_pid)
        client.pid = request.program_pid;
    client.node = request.key;
    nodes_[client.node] = id;
    roster().pids[client.node] = client.pid ? client.pid : request.program_pid;

    if (awaited_ && awaited_->erase(client.node) && awaited_->empty())
        await_timer_.set(now_ns());
    return 0;
}

// Linux has pidfds from 5.3 on. Without one, the holder's PID is looked for now and then.
int Server::hold(pid_t pid, PrivateFd pidfd, const Attachment& attachment) {
    if (!pidfd && !pid)
        return 0;
    if (const int error = attachment ? open_gateway(attachment) : 0)
        return error;

    const ClientId id = ++last_client_;
    Client& holder = clients_[id];
    if (attachment)
        gateways_.at(attachment.udp_port).hold(id, attachment.ifindex);
    holder.pid = pid;
    holder.file = std::move(pidfd);
    if (!holder.file) {
        holder_timer_.set(now_ns());
        return 0;
    }

    const int error =
        holder.watch.emplace(loop_, holder.file.get(), [this, id] { drop(id); }).error();
    if (error)
        drop(id);
    return -error;
}

void Server::check_holders() {
    for (auto next = clients_.begin(); next != clients_.end();) {
        const auto& [id, client] = *next++;

        if (!client.file && !drop_if_ended(id))
            holder_timer_.set(now_ns() + kHolderInterval);
    }
}

bool Server::drop_if_ended(ClientId id) {
    const pid_t pid = clients_.at(id).pid;
    const bool has_ended = pid > 0 && sys(SYS_kill, pid, 0) == -ESRCH;

    if (has_ended)
        drop(id);
    return has_ended;
}

void Server::drop(ClientId id) {
    for (auto& [port, gateway] : gateways_)
        gateway.remove(id);
    close_idle_gateways();

    if (const NodeId node = clients_.at(id).node) {
        for (size_t i = 0; i < WEFT_ROCE_COUNTERS; i++)
            roster().counters[0][i] += roster().counters[node][i].exchange(0);
        roster().groups[node] = 0;
        roster().cm_listeners[node] = 0;
        roster().xrc.release_all(node);
        roster().pids[node] = 0;
        nodes_[node] = 0;
    }
    ports_.unbind_all(id);
    clients_.erase(id);
}

// Until the nodes of a daemon that was killed have returned, their ports would seem to be free.
bool Server::awaits_nodes() {
    if (!awaited_) {
        awaited_.emplace();
        for (NodeId node = kFirstNode; node < kEndNode; node++)
            if (!nodes_[node] && connect_locally(presence_name(node)))
                awaited_->insert(node);
        if (!awaited_->empty())
            await_timer_.set(now_ns() + kReturnTime);
    }
    return !awaited_->empty();
}

void Server::stop_awaiting() {
    awaited_.emplace();
    // An answer may drop any client.
    for (auto next = clients_.begin(); next != clients_.end();) {
        const ClientId id = next->first;

        if (const auto request = std::exchange(next->second.deferred, std::nullopt))
            answer(id, *request, {});
        next = clients_.upper_bound(id);
    }
}

}  // namespace weft::device
