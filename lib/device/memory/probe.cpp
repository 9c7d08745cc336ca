// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "memory/probe.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

#include "base/old_libc.h"
#include "base/shared_memory.h"
#include "base/system.h"

namespace weft::device {
namespace {

std::array<void*, 5> recovery_point;
[[gnu::tls_model("initial-exec")]] thread_local volatile std::sig_atomic_t is_touching;
volatile uintptr_t last_touched;
// What the program had for SIGSEGV and for SIGBUS.
std::array<struct sigaction, 2> programs_actions;

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
    const bool is_access = signal == SIGSEGV || signal == SIGBUS;
    const uintptr_t page = reinterpret_cast<uintptr_t>(info->si_addr) / page_size();

    if (is_access && is_touching) {
        is_touching = false;
        __builtin_longjmp(recovery_point.data(), 1);
    }
    sys(SYS_exit, is_access && page == last_touched / page_size() ? kLostPageStatus : 1);
}

void on_fault_in_program(int signal, siginfo_t* info, void* context) {
    const struct sigaction& next = programs_actions[signal == SIGBUS];
    const struct sigaction by_default = {};

    if (is_touching && info->si_code > 0) {
        sys(SYS_rt_sigprocmask, SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask,
            nullptr, sizeof(uint64_t));
        on_fault(signal, info, context);
    }

    if (next.sa_handler == SIG_DFL || next.sa_flags & SA_RESETHAND)
        libc_sigaction(signal, &by_default, nullptr);
    if (next.sa_handler == SIG_DFL) {
        // A fault comes again by itself.
        if (!info || info->si_code <= 0)
            sys(SYS_tgkill, getpid(), sys(SYS_gettid), signal);
    } else if (next.sa_flags & SA_SIGINFO) {
        next.sa_sigaction(signal, info, context);
    } else {
        next.sa_handler(signal);
    }
}

void touch(uintptr_t address, Touch kind) {
    auto* byte = reinterpret_cast<volatile uint8_t*>(address);

    if (kind == Touch::kUpdate)
        __atomic_fetch_or(byte, 0, __ATOMIC_RELAXED);
    else if (kind == Touch::kOverwrite)
        __atomic_store_n(byte, __atomic_load_n(byte, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
    else
        __atomic_load_n(byte, __ATOMIC_RELAXED);
}

// The compiler allows for a jump only out of a call that it cannot see into.
decltype(&touch) const volatile opaque_touch = touch;

// Takes a whole range, and Valgrind does not see it as a use of the bytes. A failure proves
// nothing: kernels before 5.14 refuse it, and so do mappings of devices.
bool populate(uintptr_t start, uint64_t length, bool writing) {
    const uintptr_t offset = start % page_size();

    return sys(SYS_madvise, start - offset, offset + length,
               writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

// A futex operation works on every kernel, and no seccomp profile refuses it. Neither wakes anyone.
bool probe_by_futex(uintptr_t address, bool writing) {
    const uintptr_t word = address & ~uintptr_t{3};
    uint32_t unused = 0;

    if (writing)
        return sys(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x5a5)) != -EFAULT;
    return sys(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused, 0) != -EFAULT;
}

}  // namespace

bool probe_by_system_call(uintptr_t address, bool writing) {
    return probe_range(address, 1, writing);
}

bool probe_range(uintptr_t start, uint64_t length, bool writing) {
    if (populate(start, length, writing))
        return true;
    for (uintptr_t at = start; at - start < length; at = (at | (page_size() - 1)) + 1)
        if (!probe_by_futex(at, writing))
            return false;
    return true;
}

// SIGTRAP comes from a debugger's breakpoint, in code that the program shares.
void catch_faults() {
    struct sigaction action = {};
    uint64_t caught = 0;

    action.sa_sigaction = on_fault;
    action.sa_flags = SA_NODEFER | SA_SIGINFO;
    for (const int signal : {SIGSEGV, SIGBUS, SIGTRAP, SIGILL, SIGFPE}) {
        libc_sigaction(signal, &action, nullptr);
        caught |= uint64_t{1} << (signal - 1);
    }
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &caught, nullptr, sizeof(caught));
}

// Only once, since a later handler of the program's may call this one.
void catch_probes_in_program() {
    static constinit bool is_done = false;

    if (std::exchange(is_done, true))
        return;
    for (const int signal : {SIGSEGV, SIGBUS}) {
        struct sigaction& programs = programs_actions[signal == SIGBUS];

        if (libc_sigaction(signal, nullptr, &programs) != 0 || programs.sa_handler == SIG_IGN)
            continue;

        struct sigaction action = programs;
        action.sa_sigaction = on_fault_in_program;
        action.sa_flags &= SA_NODEFER | SA_ONSTACK | SA_RESTART;
        action.sa_flags |= SA_SIGINFO | (programs.sa_handler == SIG_DFL ? SA_ONSTACK : 0);
        libc_sigaction(signal, &action, nullptr);
    }
}

bool probe_by_touch(uintptr_t address, Touch kind) {
    if (__builtin_setjmp(recovery_point.data()))
        return false;

    is_touching = true;
    opaque_touch(address, kind);
    is_touching = false;
    last_touched = address;
    return true;
}

}  // namespace weft::device
