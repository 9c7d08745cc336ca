// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "loop.h"

#include <csignal>

namespace weft::fabric {
namespace {

timeval to_timeval(Duration duration) {
    return {.tv_sec = static_cast<time_t>(duration.count() / 1000),
            .tv_usec = static_cast<suseconds_t>(duration.count() % 1000 * 1000)};
}

}  // namespace

Loop::Loop() : base_(allocated(event_base_new())) {
    (void)std::signal(SIGPIPE, SIG_IGN);
}

void Loop::run() {
    check(event_base_dispatch(get()), "waiting for events");
    if (error_)
        std::rethrow_exception(error_);
}

void Loop::stop_after(Duration delay) {
    const timeval time = to_timeval(delay);

    check(event_base_loopexit(get(), &time), "stopping");
}

void Loop::guard(const std::function<void()>& callback) noexcept {
    try {
        callback();
    } catch (...) {
        error_ = std::current_exception();
        event_base_loopbreak(get());
    }
}

Watch::Watch(Loop& loop, short what, int source, Callback callback)
    : loop_(loop), callback_(std::move(callback)) {
    const auto fire = [](int /*source*/, short /*what*/, void* context) {
        const auto* self = static_cast<Watch*>(context);
        self->loop_.guard(self->callback_);
    };

    event_.reset(allocated(
        event_new(loop.get(), source, static_cast<short>(what | EV_PERSIST), fire, this)));
    check(event_add(event_.get(), nullptr), "watching for an event");
}

Watch::Watch(Loop& loop, Duration interval, Callback callback)
    : Watch(loop, 0, -1, std::move(callback)) {
    const timeval time = to_timeval(interval);

    check(event_add(event_.get(), &time), "setting a timer");
}

}  // namespace weft::fabric
