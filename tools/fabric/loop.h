// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// libevent's loop, with callbacks that may throw.
#pragma once

#include <event2/event.h>

#include <exception>
#include <functional>

#include "../system.h"
#include "message.h"

namespace weft::fabric {

class Loop {
public:
    Loop();

    event_base* get() const { return base_.get(); }
    // Until it is stopped. Throws what a callback threw.
    void run();
    void stop_after(Duration delay);
    // For a function that libevent calls, through which no exception may pass.
    void guard(const std::function<void()>& callback) noexcept;

private:
    Owned<event_base, event_base_free> base_;
    std::exception_ptr error_;
};

// Calls back each time, for as long as it exists.
class Watch {
public:
    using Callback = std::function<void()>;

    // `what` is EV_READ for a descriptor, or EV_SIGNAL for a signal.
    Watch(Loop& loop, short what, int source, Callback callback);
    // Ticks that a stalled process has missed are not made up, so timeouts counted in ticks do
    // not blame a peer for the stall.
    Watch(Loop& loop, Duration interval, Callback callback);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

private:
    Loop& loop_;
    Callback callback_;
    Owned<event, event_free> event_;
};

}  // namespace weft::fabric
