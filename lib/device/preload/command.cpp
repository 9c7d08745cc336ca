// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/command.h"

#include <fcntl.h>

#include <cstdlib>

#include "base/local_socket.h"
#include "base/system.h"
#include "daemon/client.h"
#include "net/tap.h"
#include "node/inquiry.h"
#include "port/port.h"

namespace weft::device {

int weft_run_hold_daemon(const char* folder) {
    // Reading the port takes time, and most runs need not.
    return hold_daemon(std::string(folder) + '/' + kDaemonFile,
                       std::getenv(kUdpPortVariable) ? Port::get().attachment() : Attachment{});
}

int weft_run_listen_for_taps(const char* capture) {
    const PrivateFd listener = listen_locally(collector_name(capture));

    return listener ? static_cast<int>(sys(SYS_fcntl, listener.get(), F_DUPFD_CLOEXEC, 0))
                    : -listener.error();
}

void weft_run_lend_tap(int listener, int tap) {
    const PrivateFd own(sys(SYS_dup, listener));

    while (const PrivateFd caller = accept_locally(own))
        send_message(caller, bytes_of(std::byte{}), tap);
}

unsigned weft_run_count_listeners() {
    unsigned count = 0;

    read_roster([&](const Roster& roster) {
        for (const auto& of_node : roster.cm_listeners)
            count += of_node;
    });
    return count;
}

void weft_run_list_qps(void* context, QpVisitor visit) {
    inquire([=](pid_t pid, const QpSummary& qp) { visit(context, pid, &qp); });
}

int weft_run_inject(const weft_injection* fault, int pid) {
    return send_fault(*fault, pid);
}

}  // namespace weft::device
