// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Opens the device's files, and takes the calls that libibverbs and librdmacm make on them.

#include "preload/devices.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstdarg>

#include "base/lock.h"
#include "cm/channel.h"
#include "debug/strict.h"
#include "node/node.h"
#include "port/port.h"
#include "preload/next.h"
#include "verbs/commands.h"

// What read() becomes in a program that is built with _FORTIFY_SOURCE.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room);

namespace weft::device {
namespace {

// For a signal handler that has interrupted this library, and so can never get the lock.
int refuse_nested() {
    static constinit std::atomic<bool> has_warned = false;

    if (!has_warned.exchange(true))
        warn("a signal handler uses the device in the midst of a verb, and is refused");
    return -EDEADLK;
}

int open_with(auto open) {
    if (Lock::is_held())
        return refuse_nested();

    const Guard guard;
    const int error = Node::start();

    return error ? -error : open(*Node::get());
}

bool is_removed() {
    return Port::condition == Port::Condition::kRemoved;
}

int refuse_inherited() {
    const Guard guard;

    warn_once(
        "a process uses a queue or a channel that another has made. Under \"weft run\", make them "
        "after fork()");
    return -EIO;
}

int run_command(int fd, ib_uverbs_ioctl_hdr* header) {
    if (Lock::is_held())
        return refuse_nested();
    if (Node::get() || role_of(fd) == Role::kInherited) {
        const Guard guard;

        if (const int error = Node::start())
            return -error;
        if (const auto context = Context::find(Node::get()->device(), fd))
            return is_removed() ? -EIO : header ? -execute(*context, *header) : -EFAULT;
    }
    return sys(SYS_fcntl, fd, F_GETFD) < 0 ? -EBADF : refuse_inherited();
}

void audit_refusal(const Endpoints& endpoints, const weft_why& why) {
    const Endpoint* endpoint = endpoints.find(why.qpn);

    if (why.reason == WEFT_REASON_QUEUE_FULL && why.values[0] != WEFT_WHY_RECEIVE && endpoint &&
        endpoint->audit)
        endpoint->audit->note_full_send_queue();
    Audit::review(why);
}

int explain_refusal(const weft_why& why) {
    if (!weft_reason_is_refusal(why.reason) || why.flags & ~WEFT_WHY_ROUTINE)
        return -EINVAL;
    if (Lock::is_held() || !Node::get())
        return 0;

    const Guard guard;
    Scheduler& scheduler = Node::get()->device().scheduler;
    if (runs_strictly())
        audit_refusal(scheduler.endpoints, why);
    scheduler.explainer.explain(why);
    return 0;
}

int note_call(unsigned long verb) {
    if (Lock::is_held() || !Node::get())
        return 0;

    const Guard guard;
    Scheduler& scheduler = Node::get()->device().scheduler;
    weft_why why{};
    const int error = scheduler.injector.next_call(verb, why);

    if (error) {
        scheduler.count(WEFT_COUNT_INJECTED_FAULTS);
        scheduler.explainer.explain(why);
    }
    return error;
}

// A thread that waits on one of the kernel's files goes on waiting when another closes it, and
// rping counts on that. Unlike pause(), this heeds SA_RESTART.
int wait_for_nothing() {
    sem_t never;

    sem_init(&never, 0, 0);
    return sem_wait(&never);
}

// The wait is a call of the C library's, so that signals and cancellation act as on the kernel's
// file.
ssize_t transfer(int fd, auto call) {
    const File* awaited = nullptr;

    if (Lock::is_held())
        return to_libc(refuse_nested());
    if (role_of(fd) == Role::kInherited)
        return to_libc(refuse_inherited());
    for (char byte = 0;;) {
        {
            const Guard guard;
            const std::shared_ptr<File> file = find_file(fd);

            if (awaited && awaited != file.get())
                break;
            const ssize_t result = file ? call(*file) : -EBADF;
            if (result != -EAGAIN || sys(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK) {
                if (awaited)
                    file->reader.leave();
                return to_libc(result);
            }
            awaited = file.get();
            file->reader.arrive();
        }

        const ssize_t peeked = recv(fd, &byte, 1, MSG_PEEK);
        if (peeked < 0 && errno == EINTR)
            return -1;
        if (!peeked)
            break;
    }
    return wait_for_nothing();
}

bool is_ours(int fd) {
    return role_of(fd) >= Role::kFile;
}

[[gnu::destructor]] void at_exit() {
    if (Node* node = Node::get())
        node->before_exit();
    exit_after_mistake();
}

}  // namespace

int open_uverbs() {
    return open_with(
        [](Node& node) { return is_removed() ? -ENODEV : Context::open(node.device()); });
}

int open_rdma_cm() {
    return open_with([](Node& node) { return cm::open_channel(node); });
}

}  // namespace weft::device

using namespace weft::device;

// The kernel's own devices are hidden, so every such request is for this one.
WEFT_INTERPOSE int ioctl(int fd, unsigned long request, ...) noexcept {
    va_list arguments;

    va_start(arguments, request);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);

    if (request >= WEFT_DOORBELL_SEND && request <= WEFT_DOORBELL_ARMED) {
        if (Lock::is_held()) [[unlikely]]
            return to_libc(refuse_nested());

        Node* node = Node::get();
        const bool is_known =
            node && node->ring_doorbell(request, reinterpret_cast<uintptr_t>(argument));
        return is_known ? 0 : to_libc(is_removed() ? -EIO : refuse_inherited());
    }
    if (request == WEFT_DOORBELL_CALL)
        return note_call(reinterpret_cast<uintptr_t>(argument));
    if (request == WEFT_DOORBELL_EXPLAIN)
        return to_libc(explain_refusal(*static_cast<const weft_why*>(argument)));
    if (request == RDMA_VERBS_IOCTL)
        return to_libc(run_command(fd, static_cast<ib_uverbs_ioctl_hdr*>(argument)));
    return WEFT_NEXT(ioctl)(fd, request, argument);
}

WEFT_INTERPOSE ssize_t read(int fd, void* buffer, size_t size) {
    if (!is_ours(fd)) [[likely]]
        return WEFT_NEXT(read)(fd, buffer, size);
    return transfer(fd, [=](File& file) {
        return file.read({static_cast<std::byte*>(buffer), size});
    });
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
WEFT_INTERPOSE ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room) {
    return is_ours(fd) && size <= room ? read(fd, buffer, size)
                                       : WEFT_NEXT(__read_chk)(fd, buffer, size, room);
}

WEFT_INTERPOSE ssize_t write(int fd, const void* buffer, size_t size) {
    if (!is_ours(fd)) [[likely]]
        return WEFT_NEXT(write)(fd, buffer, size);
    return transfer(fd, [=](File& file) {
        return file.write({static_cast<const std::byte*>(buffer), size});
    });
}
