// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// weft-daemon holds what one user's programs must share. The first of them starts it, with its
// listening socket as standard input, and it leaves with the last.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>

#include "base/lock.h"
#include "base/old_libc.h"
#include "base/system.h"
#include "daemon/server/server.h"

namespace weft::device {
namespace {

bool is_listening(int fd) {
    int listening = 0;
    socklen_t size = sizeof(listening);

    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening;
}

void reset_signals() {
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        (void)std::signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

// Returns the listener. Anything else that stayed open, such as a pipe, would keep others waiting.
PrivateFd replace_descriptors() {
    rlimit limit{};

    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    close_from(STDOUT_FILENO);
    PrivateFd listener(STDIN_FILENO);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
    return listener;
}

int run() {
    if (!is_listening(STDIN_FILENO)) {
        warn("\"weft run\" starts this daemon when it is needed");
        return 2;
    }
    // From now on callers see this process at the other end, and not the one that started it.
    listen(STDIN_FILENO, SOMAXCONN);
    PrivateFd listener = replace_descriptors();
    reset_signals();

    const Guard guard;
    Loop loop;
    Server server(loop, std::move(listener));
    if (chdir("/") != 0 || !server.is_ready())
        return 1;
    while (server.is_needed()) {
        loop.wait(UINT64_MAX);
        loop.run_timers(now_ns());
    }
    return 0;
}

}  // namespace
}  // namespace weft::device

// The daemon sends only MADs, for which any routine will do.
weft_crc_routine weft_host_crc_routine(u32 /*length*/) {
    return WEFT_CRC_KERNEL;
}

int main() {
    return weft::device::run();
}
