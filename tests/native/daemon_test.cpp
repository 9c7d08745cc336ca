// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// How the daemon starts, ends and answers. Run this without "weft run", in a network namespace of
// its own. It must be in the daemon's folder.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <thread>

#include "base/local_socket.h"
#include "base/lock.h"
#include "base/system.h"
#include "daemon/client.h"
#include "daemon/start.h"
#include "processes.hpp"

namespace native {
namespace {

namespace fs = std::filesystem;
using namespace weft::device;

constexpr Binding kListener = {{.space = 0x106, .port = 7000, .family = AF_INET}, 0, 1, 1};

int hold() {
    return hold_daemon(fs::read_symlink("/proc/self/exe").replace_filename(kDaemonFile));
}

void hold_and_sleep() {
    say_and_sleep(std::to_string(hold()));
}

bool daemon_leaves() {
    return eventually([] { return find_daemons().empty(); });
}

std::string status_line(pid_t pid, const std::string& name) {
    const std::string status = read_proc(pid, "status");
    const size_t start = status.find('\n' + name + ":\t") + name.size() + 3;

    return status.substr(start, status.find('\n', start) - start);
}

// It does not listen, so to a caller it is like another user's: not a daemon, and not to be had.
PrivateFd squat(int number) {
    PrivateFd socket(::socket(AF_UNIX, SOCK_SEQPACKET, 0));
    sockaddr_un address = {.sun_family = AF_UNIX};
    const int length = std::snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
                                     "weft/%d/%u/daemon/%d", kLocalProtocol, geteuid(), number);

    // A process that is exiting may still hold the name.
    EXPECT_TRUE(eventually([&] {
        return !bind(socket.get(), reinterpret_cast<sockaddr*>(&address),
                     offsetof(sockaddr_un, sun_path) + 1 + length);
    }));
    return socket;
}

std::vector<PrivateFd> squat_all() {
    std::vector<PrivateFd> sockets(kDaemonNames);

    for (int number = 0; number < kDaemonNames; number++)
        sockets[number] = squat(number);
    return sockets;
}

void lose_pidfds() {
    sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const sock_fprog program = {std::size(filter), filter};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        throw std::runtime_error("cannot filter system calls");
}

class Daemon : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(find_daemons().empty()); }
    void TearDown() override { EXPECT_TRUE(daemon_leaves()); }

    Guard guard;
    Loop loop;
};

TEST_F(Daemon, IsNotStartedByAReader) {
    EXPECT_FALSE(read_roster([](const Roster& /*roster*/) { ADD_FAILURE(); }));
}

TEST_F(Daemon, StartsOnceForManyAtATime) {
    std::list<Child> starters;

    for (int i = 0; i < 16; i++)
        starters.emplace_back(hold_and_sleep);
    for (const Child& starter : starters)
        EXPECT_EQ(starter.read_line(), "0");
    EXPECT_EQ(find_daemons().size(), 1U);
}

TEST_F(Daemon, InheritsNothingAndIsNobodysChild) {
    const Child starter([] {
        sigset_t signals;

        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        (void)std::signal(SIGTERM, SIG_IGN);
        dup2(STDOUT_FILENO, 100);
        say(std::to_string(hold()));
        sigpending(&signals);
        say(sigismember(&signals, SIGCHLD) ? "signalled" : "quiet");
        say_and_sleep(waitpid(-1, nullptr, WNOHANG | __WALL) < 0 ? "childless" : "parent");
    });

    ASSERT_EQ(starter.read_line(), "0");
    EXPECT_EQ(starter.read_line(), "quiet");
    EXPECT_EQ(starter.read_line(), "childless");

    const pid_t daemon = the_daemon();
    const fs::path proc = "/proc/" + std::to_string(daemon);
    EXPECT_NE(getsid(daemon), getsid(0));
    EXPECT_EQ(fs::read_symlink(proc / "cwd"), "/");
    EXPECT_EQ(read_proc(daemon, "environ"), "");
    EXPECT_EQ(std::stoull(status_line(daemon, "SigBlk"), nullptr, 16), 0U);
    EXPECT_EQ(std::stoull(status_line(daemon, "SigIgn"), nullptr, 16) & 1U << (SIGTERM - 1), 0U);
    EXPECT_FALSE(fs::is_symlink(proc / "fd/100"));
    for (const char* standard : {"fd/0", "fd/1", "fd/2"})
        EXPECT_EQ(fs::read_symlink(proc / standard), "/dev/null");
}

TEST_F(Daemon, SleepsWhenIdle) {
    const DaemonClient client(loop, 1, [] {});
    const pid_t daemon = the_daemon();

    ASSERT_TRUE(eventually([&] { return status_line(daemon, "State").starts_with('S'); }));
    const std::string wakings = status_line(daemon, "voluntary_ctxt_switches");
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    EXPECT_EQ(status_line(daemon, "voluntary_ctxt_switches"), wakings);
    EXPECT_TRUE(status_line(daemon, "State").starts_with('S'));
}

TEST_F(Daemon, StaysForItsHolderAcrossExec) {
    for (const bool has_pidfds : {true, false}) {
        SCOPED_TRACE(has_pidfds);
        Child holder([=] {
            if (!has_pidfds)
                lose_pidfds();
            if (!hold())
                execlp("sh", "sh", "-c", "echo held; exec sleep 60", nullptr);
        });

        ASSERT_EQ(holder.read_line(), "held");
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        EXPECT_TRUE(read_roster([](const Roster& /*roster*/) {}));
        holder.kill();
        EXPECT_TRUE(daemon_leaves());
    }
}

TEST_F(Daemon, IsFoundUnderALaterNameWhenTheFirstIsFreeAgain) {
    std::optional<PrivateFd> squatter = squat(0);
    const DaemonClient first(loop, 1, [] {});

    squatter.reset();
    const DaemonClient second(loop, 2, [] {});
    ASSERT_EQ(first.error() | second.error(), 0);
    EXPECT_EQ(find_daemons().size(), 1U);
    EXPECT_EQ(second.roster().pids[1], getpid());
}

TEST_F(Daemon, SaysWhyItCannotStart) {
    EXPECT_EQ(hold_daemon("/no/such/daemon"), ENOENT);

    const auto squatters = squat_all();
    testing::internal::CaptureStderr();
    EXPECT_EQ(DaemonClient(loop, 1, [] {}).error(), EADDRINUSE);
    EXPECT_EQ(testing::internal::GetCapturedStderr(),
              "weft: cannot start weft-daemon: other users hold all of its socket names\n");
}

// Rival starters may hold every name for a moment, and then all give way.
TEST_F(Daemon, StartsWhenANameIsFreedInAMoment) {
    const Child starter([] {
        static const auto rivals = squat_all();

        (void)std::signal(SIGALRM, [](int /*number*/) { close(rivals[0].get()); });
        ualarm(20000, 0);
        hold_and_sleep();
    });

    EXPECT_EQ(starter.read_line(), "0");
}

TEST_F(Daemon, KeepsTheCountersOfANodeThatHasEnded) {
    const DaemonClient watcher(loop, 1, [] {});
    const Roster& roster = watcher.roster();

    {
        const DaemonClient ending(loop, 2, [] {});
        ending.roster().counters[2][3] = 40;
        ending.roster().groups[2] = 1;
    }
    ASSERT_TRUE(eventually([&] { return roster.pids[2] == 0; }));
    EXPECT_EQ(roster.counters[0][3], 40U);
    EXPECT_EQ(roster.counters[2][3], 0U);
    EXPECT_EQ(roster.groups[2], 0U);
}

TEST_F(Daemon, IsReplacedWhenKilled) {
    int changes = 0;
    DaemonClient client(loop, 1, [&] { changes++; });

    ASSERT_EQ(client.bind(1, kListener), 7000);
    client.roster().counters[1][3] = 40;
    ASSERT_EQ(kill(the_daemon(), SIGKILL), 0);
    ASSERT_TRUE(eventually([&] {
        loop.run_watches();
        return changes == 1;
    }));
    EXPECT_EQ(client.roster().counters[1][3], 40U);
    EXPECT_EQ(DaemonClient(loop, 2, [] {}).find_listener(kListener), 1);
}

TEST_F(Daemon, CountsTheListenersOfANodeThatJoinsItAgain) {
    const Child holder(hold_and_sleep);
    int changes = 0;

    ASSERT_EQ(holder.read_line(), "0");
    DaemonClient client(loop, 1, [&] { changes++; });
    ASSERT_EQ(client.bind(1, kListener), 7000);
    // The daemon drops a client when another joins with its number.
    ASSERT_EQ(DaemonClient(loop, 1, [] {}).error(), 0);
    ASSERT_TRUE(eventually([&] {
        loop.run_watches();
        return changes == 1;
    }));
    EXPECT_EQ(client.roster().cm_listeners[1], 1U);
    client.unbind(1);
    EXPECT_EQ(client.roster().cm_listeners[1], 0U);
}

TEST_F(Daemon, WaitsForTheNodesOfTheLastOne) {
    const Child survivor([] {
        Loop own;
        DaemonClient client(own, 1, [] {});

        say(std::to_string(client.bind(1, kListener)));
        // It returns only once another node has started the next daemon.
        for (bool has_started = false; !has_started; usleep(10000))
            read_roster([&](const Roster& roster) { has_started = roster.pids[2] != 0; });
        usleep(100000);
        own.run_watches();
        pause();
    });

    ASSERT_EQ(survivor.read_line(), "7000");
    ASSERT_EQ(kill(the_daemon(), SIGKILL), 0);
    ASSERT_TRUE(daemon_leaves());
    EXPECT_EQ(DaemonClient(loop, 2, [] {}).find_listener(kListener), 1);
}

TEST_F(Daemon, FailsACallInTimeWhenStopped) {
    DaemonClient client(loop, 1, [] {});
    const pid_t daemon = the_daemon();

    ASSERT_EQ(kill(daemon, SIGSTOP), 0);
    testing::internal::CaptureStderr();
    EXPECT_EQ(client.bind(1, kListener), -ETIMEDOUT);
    EXPECT_TRUE(
        testing::internal::GetCapturedStderr().starts_with("weft: weft-daemon has not answered"));
    ASSERT_EQ(kill(daemon, SIGCONT), 0);
    EXPECT_EQ(client.find_listener(kListener), 0);
}

TEST_F(Daemon, DropsOnlyTheClientThatSendsNonsense) {
    DaemonClient client(loop, 1, [] { ADD_FAILURE(); });
    const PrivateFd socket = find_daemon();
    Reply reply{};

    ASSERT_GT(send_message(socket, bytes_of(Request{.call = Operation::kJoin, .key = kEndNode})),
              0);
    ASSERT_TRUE(eventually([&] { return receive_message(socket, room_of(reply)) > 0; }));
    EXPECT_EQ(reply.result, -EINVAL);
    ASSERT_GT(send_message(socket, bytes_of("short")), 0);
    EXPECT_TRUE(eventually([&] { return receive_message(socket, room_of(reply)) == 0; }));
    EXPECT_EQ(client.bind(1, kListener), 7000);
}

}  // namespace
}  // namespace native
