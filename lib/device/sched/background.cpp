// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sched/background.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/lock.h"
#include "base/system.h"
#include "debug/strict.h"
#include "memory/probe.h"

// clone() under the name that sanitizers leave alone. They would take it for a fork().
extern "C" int libc_clone(int (*function)(void*), void* stack, int flags, void* argument,
                          ...) asm("__clone");

namespace weft::device {
namespace {

constexpr size_t kTwinStack = 256 << 10;
// A program counts as polling after this many empty polls, and until a tick passes without one.
constexpr uint64_t kPollsToTrust = 16;
constexpr uint64_t kTick = kMillisecond;
// After this many bytes more is likely to follow, and worth a short wait with no sleep.
constexpr size_t kBusyBytes = 4096;
constexpr uint64_t kSpin = 30 * kMicrosecond;
// So is a packet that ends a sleep this soon. If such a wait fails, the next few are left out,
// since the program may need this CPU in order to go on.
constexpr uint64_t kShortSleep = 50 * kMicrosecond;
constexpr unsigned kSpinsToSkip = 32;
// After a one-sided request from the network, the loop watches the socket for this long.
constexpr uint64_t kOneSidedMemory = 20 * kMillisecond;
// A program that has several CQs may find some of them empty before it replies.
constexpr unsigned kPollsBeforeAck = 4;
constexpr suseconds_t kTwinGraceMicroseconds = 50'000;

constexpr long kLongestGivingWay = 200 * kMicrosecond;

// sched_getcpu() would give the twin the CPU of the thread whose storage it uses.
int current_cpu() {
    unsigned cpu = 0;

    sys(SYS_getcpu, &cpu, nullptr, nullptr);
    return static_cast<int>(cpu);
}

struct Credentials {
    static Credentials current() {
        Credentials now{};

        getresuid(&now.users[0], &now.users[1], &now.users[2]);
        getresgid(&now.groups[0], &now.groups[1], &now.groups[2]);
        now.other_group_count = getgroups(0, nullptr);
        return now;
    }

    bool operator==(const Credentials&) const = default;

    std::array<uid_t, 3> users;
    std::array<gid_t, 3> groups;
    int other_group_count;
};

// Valgrind ends a program that makes such a clone. ThreadSanitizer could not check this library.
bool may_have_twin() {
#ifdef __SANITIZE_THREAD__
    return false;
#else
    return !is_under_valgrind();
#endif
}

}  // namespace

int Background::start() {
    const auto keep = [](void* self) -> void* {
        static_cast<Background*>(self)->keep();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigset_t old;

    program_ = getpid();
    has_twin_ = may_have_twin();
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    const int error = pthread_create(&thread, &attributes, keep, this);
    pthread_sigmask(SIG_SETMASK, &old, nullptr);
    pthread_attr_destroy(&attributes);
    if (error)
        has_twin_ = false;
    else if (has_twin_)
        await_twin();
    return error;
}

void Background::keep() {
    prctl(PR_SET_NAME, "weft-progress");
    while (has_twin_ && run_twin())
        ;
    has_twin_ = false;
    serve(Runner::kThread);
}

// A program can end as soon as it has seen a message, and the twin must still send the ACK. It gets
// only a short time for that, since the program may have ended with the lock held. SIGCONT is the
// signal because it also reaches a twin that is stopped.
void Background::end_twin_with_program() {
    static constinit Background* self = nullptr;
    const uint64_t signals = uint64_t{1} << (SIGCONT - 1) | uint64_t{1} << (SIGALRM - 1);
    struct sigaction action = {};

    self = this;
    libc_sigaction(SIGALRM, &action, nullptr);
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
        const itimerval grace = {.it_value = {.tv_usec = kTwinGraceMicroseconds}};

        if (info->si_pid != self->program_ && sys(SYS_getppid) == self->program_)
            return;
        sys(SYS_setitimer, ITIMER_REAL, &grace, nullptr);
        self->order_ = Order::kRetire;
        self->scheduler_.loop().interrupt();
    };
    libc_sigaction(SIGCONT, &action, nullptr);
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, nullptr, sizeof(signals));
    sys(SYS_prctl, PR_SET_PDEATHSIG, SIGCONT);
}

// Returns whether to start another.
bool Background::run_twin() {
    const auto twin_main = [](void* argument) {
        auto* self = static_cast<Background*>(argument);

        self->end_twin_with_program();
        if (sys(SYS_getppid) != self->program_)
            return 0;
        // A terminal stops a whole process group.
        sys(SYS_setsid);
        catch_faults();
        self->twin_runs_ = true;
        self->serve(Runner::kTwin);
        return 0;
    };
    alignas(16) std::array<std::byte, kTwinStack> stack;
    std::atomic<int> is_alive = 1;
    const Credentials twins = Credentials::current();

    // With no exit signal, the program's own wait() does not see it.
    const int twin =
        libc_clone(twin_main, stack.data() + stack.size(),
                   CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_UNTRACED | CLONE_CHILD_CLEARTID, this,
                   nullptr, nullptr, &is_alive);
    if (twin < 0)
        return false;

    // The one signal that this thread takes is the C library's, when the program changes its user
    // or groups. The twin must not keep the old ones. Only a wait with a timeout is interrupted.
    // A signal that came during the clone interrupts nothing, so they are compared as well.
    const timespec forever = {.tv_sec = INT32_MAX};
    while (is_alive) {
        Order serving = Order::kServe;
        const bool is_stale = order_ == Order::kServe && Credentials::current() != twins;

        if ((is_stale || sys(SYS_futex, &is_alive, FUTEX_WAIT, 1, &forever) == -EINTR) &&
            order_.compare_exchange_strong(serving, Order::kRestart))
            scheduler_.loop().interrupt();
    }
    int status = 0;
    sys(SYS_wait4, twin, &status, __WCLONE, nullptr);
    exit_after_mistake();

    // It has been killed, or has faulted. What it had begun is done again.
    Lock::recover();
    Order restarting = Order::kRestart;
    return order_.compare_exchange_strong(restarting, Order::kServe) ||
           (WIFEXITED(status) && WEXITSTATUS(status) == kLostPageStatus);
}

// The program may be stopped as soon as it has opened the device.
void Background::await_twin() const {
    while (has_twin_ && !twin_runs_)
        pause_for(20 * kMicrosecond);
}

void Background::retire_twin() {
    if (getpid() != program_ || Lock::is_held())
        return;

    order_ = Order::kRetire;
    scheduler_.loop().interrupt();
    for (const uint64_t limit = now_ns() + 100 * kMillisecond; has_twin_ && now_ns() < limit;)
        pause_for(50 * kMicrosecond);
}

// Returns when the loop must next look whether the program still polls.
uint64_t Background::tick(uint64_t now) {
    if (has_begun_polling_.load(std::memory_order_relaxed) && has_begun_polling_.exchange(false) &&
        empty_polls_.load(std::memory_order_relaxed) >= kPollsToTrust) {
        scheduler_.set_polled(true);
        polls_at_tick_ = 0;
    }
    if (scheduler_.is_polled() && now >= next_tick_ns_) {
        const uint64_t polls = empty_polls_.load(std::memory_order_relaxed);

        next_tick_ns_ = now + kTick;
        if (std::exchange(polls_at_tick_, polls) == polls) {
            empty_polls_.store(0, std::memory_order_relaxed);
            scheduler_.set_polled(false);
        }
    }
    return scheduler_.is_polled() ? next_tick_ns_ : UINT64_MAX;
}

// Releases the lock for a short time. Returns whether a packet has come.
bool Background::spin() const {
    const uint64_t limit = now_ns() + kSpin;
    const Unlocked unlocked;

    while (scheduler_.links().waiting() == Urgency::kNone &&
           scheduler_.waiting_in_socket() == Urgency::kNone)
        if (now_ns() >= limit || is_awaited_)
            return false;
    return true;
}

// To be woken for each datagram would cost a program that polls more than the datagram does. But a
// program may stop polling while it waits for a one-sided request.
void Background::sleep(uint64_t until) {
    const Network* network = scheduler_.network;
    const bool watches_socket =
        !scheduler_.is_polled() || now_ns() < scheduler_.one_sided_ns() + kOneSidedMemory;

    watches_socket_ = watches_socket;
    running_on_ = kNoCpu;
    if (is_awaited_.exchange(false))
        sys(SYS_futex, &running_on_, FUTEX_WAKE_PRIVATE, INT_MAX);
    scheduler_.loop().wait(until, network && watches_socket ? network->socket() : -1);
    running_on_ = current_cpu();
    watches_socket_ = true;
}

// To yield is not enough if the loop has been preempted, since it has then had its share of the
// CPU.
void Background::give_way() {
    const timespec limit = {.tv_nsec = kLongestGivingWay};
    const int cpu = running_on_;

    if (cpu == kNoCpu || cpu != current_cpu()) {
        sys(SYS_sched_yield);
        return;
    }
    is_awaited_ = true;
    sys(SYS_futex, &running_on_, FUTEX_WAIT_PRIVATE, cpu, &limit);
}

void Background::serve(Runner runner) {
    Loop& loop = scheduler_.loop();
    uint64_t next_look_at_sockets = 0;
    size_t bytes_since_sleep = 0;
    bool expects_more = false;
    unsigned spins_to_skip = 0;
    const Guard guard;

    forget_thread_id();
    scheduler_.may_delay_acks = runner == Runner::kTwin;
    scheduler_.recover();
    while (runner == Runner::kThread || order_ == Order::kServe) {
        const uint64_t now = now_ns();
        const uint64_t next_tick = tick(now);

        // An ACK that has come must be seen before its timer.
        bytes_since_sleep += scheduler_.run(runner);
        loop.run_timers(now);

        if (scheduler_.needs_background()) {
            Lock::let_others_in();
        } else if (!scheduler_.is_polled() &&
                   bytes_since_sleep >= (expects_more ? 1 : kBusyBytes)) {
            const bool is_guess = bytes_since_sleep < kBusyBytes;

            if (!spin()) {
                spins_to_skip = is_guess ? kSpinsToSkip : 0;
                bytes_since_sleep = 0;
            }
        } else if (scheduler_.prepare_to_sleep()) {
            const uint64_t start = now_ns();

            sleep(next_tick);
            const uint64_t end = now_ns();
            spins_to_skip -= spins_to_skip != 0;
            expects_more = end < start + kShortSleep && !spins_to_skip;
            bytes_since_sleep = 0;
            next_look_at_sockets = end + kTick;
        }

        if (now >= next_look_at_sockets) {
            loop.run_watches();
            next_look_at_sockets = now + kTick;
        }
    }
    scheduler_.may_delay_acks = false;
    scheduler_.send_delayed_ack(runner);
}

// Whether the program has polled so often since an ACK was delayed that no reply is coming.
bool Background::ack_is_overdue() {
    const unsigned polls = polls_with_delayed_ack_.load(std::memory_order_relaxed) + 1;

    if (!scheduler_.has_delayed_ack())
        return false;
    polls_with_delayed_ack_.store(polls, std::memory_order_relaxed);
    return polls >= kPollsBeforeAck;
}

// A program that has only one-sided traffic never takes the lock here, so it can be stopped
// anywhere.
void Background::poll() {
    const uint64_t polls = empty_polls_.load(std::memory_order_relaxed) + 1;
    const bool sends_ack = ack_is_overdue();
    Urgency waiting = scheduler_.links().waiting();

    empty_polls_.store(polls, std::memory_order_relaxed);
    if (polls >= kPollsToTrust && !scheduler_.is_polled() && !has_begun_polling_.exchange(true))
        scheduler_.loop().interrupt();
    if (waiting == Urgency::kNone) {
        // To look first would add a fifth to the latency.
        waiting = scheduler_.expects_datagram() && !Lock::is_wanted()
                      ? Urgency::kAnyThread
                      : scheduler_.waiting_in_socket();
        if (waiting == Urgency::kBackground && !watches_socket_.exchange(true))
            scheduler_.loop().interrupt();
    }

    if (waiting != Urgency::kAnyThread && !scheduler_.wants_help() && !sends_ack) {
        // The background loop may be waiting for this very CPU.
        if (waiting == Urgency::kBackground)
            give_way();
        return;
    }
    if (!Lock::try_lock()) {
        give_way();
        return;
    }

    const Guard guard(std::adopt_lock);
    if (sends_ack)
        scheduler_.send_delayed_ack(Runner::kProgram);
    if (!scheduler_.has_delayed_ack())
        polls_with_delayed_ack_.store(0, std::memory_order_relaxed);
    scheduler_.run(Runner::kProgram);
}

void Background::stop_polling() {
    empty_polls_.store(0, std::memory_order_relaxed);
    if (scheduler_.is_polled()) {
        const Guard guard;

        scheduler_.set_polled(false);
        scheduler_.loop().wake();
    }
}

}  // namespace weft::device
