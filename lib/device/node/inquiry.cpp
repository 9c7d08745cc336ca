// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node/inquiry.h"

#include <poll.h>

#include <vector>

#include "base/local_socket.h"
#include "base/shared_memory.h"
#include "base/system.h"
#include "daemon/client.h"
#include "link/links.h"
#include "verbs/qp.h"

namespace weft::device {
namespace {

QpSummary summarize(const Qp& qp) {
    const weft_recovery& recovery = qp.requester.recovery;

    return {
        .bytes_sent = qp.bytes_sent,
        .bytes_received = qp.bytes_received,
        .retransmitted = qp.retransmitted,
        .rtt_ns = recovery.srtt_ns,
        .window = recovery.cwnd,
        .in_flight = weft_requester_flight(&qp),
        .number = qp.qpn,
        .type = static_cast<uint8_t>(qp.type),
        .state = static_cast<uint8_t>(qp.state),
        .is_reliable = qp.service == WEFT_SERVICE_RC,
        .has_sack = qp.has_sack,
        .is_connected = qp.path.has_value(),
        .peer = qp.path ? qp.path->dest : Gid{},
    };
}

void await_answer(const PrivateFd& socket, uint64_t deadline) {
    const uint64_t delay = deadline - std::min(deadline, now_ns());
    timespec timeout = {static_cast<time_t>(delay / kSecond), static_cast<long>(delay % kSecond)};
    pollfd wanted = {socket.get(), POLLIN, 0};

    sys(SYS_ppoll, &wanted, 1, &timeout, nullptr, 0);
}

void read_answer(const PrivateFd& socket, uint64_t deadline,
                 const std::function<void(const QpSummary&)>& visit) {
    uint32_t count = 0;
    PrivateFd file;

    await_answer(socket, deadline);
    if (receive_message(socket, room_of(count), &file) != sizeof(count))
        return;
    if (const SharedMapping summaries(file.get(), count * sizeof(QpSummary)); summaries)
        std::for_each_n(summaries.at<QpSummary>(), count, visit);
}

// All are asked before any is awaited, so that stopped nodes cost one wait between them.
std::vector<std::pair<pid_t, PrivateFd>> ask_nodes(const weft_injection& fault, pid_t only) {
    std::vector<std::pair<pid_t, PrivateFd>> asked;

    read_roster([&](const Roster& roster) {
        for (NodeId node = kFirstNode; node < kEndNode; node++)
            if (const pid_t pid = roster.pids[node]; pid && (!only || pid == only))
                if (PrivateFd socket = inquire_of_node(node, fault))
                    asked.emplace_back(pid, std::move(socket));
    });
    return asked;
}

}  // namespace

void answer_inquiry(const Endpoints& endpoints, const PrivateFd& socket) {
    std::vector<QpSummary> summaries;

    endpoints.for_each(
        [&](Endpoint& endpoint) { summaries.push_back(summarize(Qp::of(&endpoint))); });

    const auto bytes = std::as_bytes(std::span(summaries));
    const PrivateFd file = create_shared_memory("weft-qps", bytes.size());
    if (sys(SYS_pwrite64, file.get(), bytes.data(), bytes.size(), 0L) == std::ssize(bytes))
        send_message(socket, bytes_of(static_cast<uint32_t>(summaries.size())), file.get());
}

void inquire(const std::function<void(pid_t, const QpSummary&)>& visit) {
    const uint64_t deadline = now_ns() + kSecond;

    for (const auto& node : ask_nodes({}, 0))
        read_answer(node.second, deadline, [&](const QpSummary& qp) { visit(node.first, qp); });
}

int send_fault(const weft_injection& fault, pid_t only) {
    constexpr uint64_t kPatience = 5 * kSecond;
    const uint64_t deadline = now_ns() + kPatience;
    int outcome = ESRCH;

    for (const auto& [pid, socket] : ask_nodes(fault, only)) {
        int error = ETIMEDOUT;

        await_answer(socket, deadline);
        if (const ssize_t size = receive_message(socket, room_of(error));
            size <= 0 && size != -EAGAIN)
            continue;
        if (error && error != ENOENT && error != ENODEV)
            return error;
        if (outcome)
            outcome = error;
    }
    return outcome;
}

}  // namespace weft::device
