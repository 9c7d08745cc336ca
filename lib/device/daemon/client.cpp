// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "daemon/client.h"

#include <dlfcn.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/local_socket.h"
#include "base/system.h"
#include "daemon/start.h"

namespace weft::device {
namespace {

constexpr uint64_t kPatience = 5 * kSecond;
constexpr uint64_t kRejoinInterval = 5 * kSecond;
// The pauses add up to about this. It is short, since QPs stand still while the lock is held.
constexpr uint64_t kPatienceWithRivals = 100 * kMillisecond;

std::string daemon_beside_library() {
    Dl_info library{};

    dladdr(reinterpret_cast<void*>(&daemon_beside_library), &library);
    const std::string path = library.dli_fname ? library.dli_fname : "";
    return path.substr(0, path.rfind('/') + 1) + kDaemonFile;
}

void await(int fd, uint64_t delay) {
    pollfd file = {fd, POLLIN, 0};
    timespec timeout = {static_cast<time_t>(delay / kSecond), static_cast<long>(delay % kSecond)};

    sys(SYS_ppoll, &file, 1, &timeout, nullptr, 0);
}

// Returns the reply's result, -ECONNRESET if the daemon has gone, or -ETIMEDOUT.
int exchange(const PrivateFd& socket, Request request, uint64_t deadline,
             PrivateFd* received = nullptr, int sent = -1) {
    static constinit std::atomic<uint32_t> serial = 0;

    request.serial = ++serial;
    ssize_t size = send_message(socket, bytes_of(request), sent);
    if (size < 0)
        return size == -EAGAIN ? -ETIMEDOUT : -ECONNRESET;

    for (;;) {
        const uint64_t now = now_ns();
        Reply reply{};

        await(socket.get(), deadline - std::min(deadline, now));
        size = receive_message(socket, room_of(reply), received);
        if (size == sizeof(reply) && reply.serial == request.serial)
            return reply.result;
        if (size != sizeof(reply) && size != -EAGAIN)
            return -ECONNRESET;
        if (size == -EAGAIN && now >= deadline)
            return -ETIMEDOUT;
    }
}

// A daemon may be leaving just as it is called, so `greet` runs until one stays to answer it.
template <typename Greet>
PrivateFd reach_daemon(const std::string& executable, Greet greet) {
    const uint64_t deadline = now_ns() + kPatience;

    for (uint64_t pause = 100 * kMicrosecond;; pause *= 2) {
        PrivateFd socket = find_or_start_daemon(executable);
        const int result = socket ? greet(socket, deadline) : -socket.error();

        // The user's own starters may hold every name for a moment, and then all give way. And
        // a program that is ending may still have the UDP port.
        const bool may_pass =
            result == -ECONNRESET ||
            ((result == -EADDRINUSE || result == -EBUSY) && pause < kPatienceWithRivals);

        if (result >= 0)
            return socket;
        if (!may_pass || now_ns() + pause >= deadline)
            return PrivateFd(result);
        await(-1, pause);
    }
}

void explain(int error, const std::string& executable) {
    if (error == ETIMEDOUT)
        warn("%s has not answered for %d seconds. If it is stopped, continue it or kill it",
             kDaemonFile, static_cast<int>(kPatience / kSecond));
    else if (error == EADDRINUSE)
        warn("cannot start %s: other users hold all of its socket names", kDaemonFile);
    else
        warn("cannot start %s: %s", executable.c_str(), std::strerror(error));
}

}  // namespace

bool read_roster(const std::function<void(const Roster&)>& read) {
    const PrivateFd socket = find_daemon();
    PrivateFd file;

    if (!socket ||
        exchange(socket, {.call = Operation::kReadRoster}, now_ns() + kPatience, &file) < 0)
        return false;

    const SharedMapping roster(file.get(), sizeof(Roster));
    if (roster)
        read(*roster.at<Roster>());
    return static_cast<bool>(roster);
}

int hold_daemon(const std::string& executable, const Attachment& attachment) {
    const PrivateFd self(sys(SYS_pidfd_open, getpid(), 0));
    const auto hold = [&](const PrivateFd& socket, uint64_t deadline) {
        return exchange(socket, {.call = Operation::kHold, .attachment = attachment}, deadline,
                        nullptr, self.get());
    };

    return reach_daemon(executable, hold).error();
}

DaemonClient::DaemonClient(Loop& loop, NodeId node, std::function<void()> roster_changed)
    : loop_(loop),
      node_(node),
      pid_(getpid()),
      roster_changed_(std::move(roster_changed)),
      executable_(daemon_beside_library()),
      presence_(listen_locally(presence_name(node))),
      retry_(loop, [this] { rejoin(); }),
      error_(join()) {}

int DaemonClient::join() {
    socket_ = reach_daemon(executable_, [this](const PrivateFd& socket, uint64_t deadline) {
        return introduce(socket, deadline);
    });
    const int error = socket_
                          ? watch_.emplace(loop_, socket_.get(), [this] { socket_ready(); }).error()
                          : socket_.error();

    if (error && !has_warned_)
        explain(error, executable_);
    has_warned_ = error != 0;
    return error;
}

int DaemonClient::introduce(const PrivateFd& socket, uint64_t deadline) {
    const Request join = {.call = Operation::kJoin,
                          .key = node_,
                          .program_pid = pid_,
                          .caller_pid = static_cast<int32_t>(sys(SYS_getpid))};
    PrivateFd file;

    for (const auto& [key, binding] : bindings_) {
        const Request restore = {.call = Operation::kRestore, .key = key, .binding = binding};

        if (const int result = exchange(socket, restore, deadline); result < 0)
            return result;
    }
    if (const int result = exchange(socket, join, deadline, &file); result < 0)
        return result;

    SharedMapping mapping(file.get(), sizeof(Roster));
    if (!mapping)
        return file ? -ENOMEM : -EMFILE;
    for (size_t i = 0; roster_ && i < WEFT_ROCE_COUNTERS; i++)
        mapping.at<Roster>()->counters[node_][i] = roster().counters[node_][i].load();
    // A daemon that has dropped this node has cleared its count.
    mapping.at<Roster>()->cm_listeners[node_] =
        std::ranges::count_if(bindings_, [](const auto& held) { return held.second.listening; });
    std::swap(roster_, mapping);
    if (mapping)
        roster_changed_();
    return 0;
}

void DaemonClient::rejoin() {
    watch_.reset();
    socket_ = {};
    retry_.set(join() ? now_ns() + kRejoinInterval : 0);
}

// The daemon says nothing unasked, so this is a reply that came too late, or the daemon's end.
void DaemonClient::socket_ready() {
    Reply late{};
    const ssize_t size = receive_message(socket_, room_of(late));

    if (size != sizeof(late) && size != -EAGAIN)
        rejoin();
}

int DaemonClient::call(const Request& request, PrivateFd* received, int sent) {
    int result =
        socket_ ? exchange(socket_, request, now_ns() + kPatience, received, sent) : -ECONNRESET;

    if (result == -ECONNRESET) {
        rejoin();
        if (!socket_)
            return -socket_.error();
        result = exchange(socket_, request, now_ns() + kPatience, received, sent);
    }
    if (result == -ETIMEDOUT)
        explain(ETIMEDOUT, executable_);
    return result;
}

int DaemonClient::bind(uint32_t key, const Binding& binding) {
    const int port = call({.call = Operation::kBind, .key = key, .binding = binding});

    if (port >= 0) {
        roster().cm_listeners[node_] += binding.listening - bindings_[key].listening;
        bindings_[key] = binding;
        bindings_[key].port = port;
    } else if (port == -ETIMEDOUT) {
        // The daemon will grant it when it runs again, and must then take it back.
        const auto held = bindings_.find(key);
        const Request undo =
            held == bindings_.end()
                ? Request{.call = Operation::kUnbind, .key = key}
                : Request{.call = Operation::kRestore, .key = key, .binding = held->second};

        send_message(socket_, bytes_of(undo));
    }
    return port;
}

// This waits for the reply, so that whoever binds next finds the port free.
void DaemonClient::unbind(uint32_t key) {
    const auto held = bindings_.extract(key);

    if (held)
        roster().cm_listeners[node_] -= held.mapped().listening;
    if (held && socket_)
        call({.call = Operation::kUnbind, .key = key});
}

PrivateFd DaemonClient::borrow_socket(const Attachment& attachment, const PrivateFd& mailbox) {
    PrivateFd socket(-EMFILE);
    const int result =
        call({.call = Operation::kAttach, .attachment = attachment}, &socket, mailbox.get());

    return result < 0 ? PrivateFd(result) : std::move(socket);
}

void DaemonClient::share_tap(const PrivateFd& socket) {
    call({.call = Operation::kTap}, nullptr, socket.get());
}

int DaemonClient::find_listener(const Service& service) {
    return call({.call = Operation::kFindListener, .binding = {service}});
}

}  // namespace weft::device
