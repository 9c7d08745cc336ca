// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/command.h"

#include <cstdlib>

#include "daemon/client.h"
#include "node/inquiry.h"
#include "port/port.h"

namespace weft::device {

int weft_run_hold_daemon(const char* folder) {
    // Reading the port takes time, and most runs need not.
    return hold_daemon(std::string(folder) + '/' + kDaemonFile,
                       std::getenv(kUdpPortVariable) ? Port::get().attachment() : Attachment{});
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
