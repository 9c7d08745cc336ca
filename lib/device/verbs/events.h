// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A context's file of asynchronous events, and its completion channels.
#pragma once

#include <pthread.h>

#include <deque>

#include "base/event_file.h"
#include "verbs/call.h"

namespace weft::device {

class EventSource;

class EventQueue : public EventFile {
public:
    enum class Kind { kAsync, kCompletion };

    explicit EventQueue(Kind kind) : kind_(kind) {}

    // The open queue of this kind that `fd` stands for, or null. An inherited one becomes this
    // process's own, and empty.
    static std::shared_ptr<EventQueue> find(uint64_t fd, Kind kind);

    ssize_t read(std::span<std::byte> buffer) override;

private:
    friend EventSource;

    struct Event {
        EventSource* source;
        uint32_t type;
    };

    Kind kind_;
    bool has_hung_up_ = false;
    pthread_t last_reader_ = 0;
    std::deque<Event> events_;
};

// An object's events in one queue. Those that are unread go with it.
class EventSource {
public:
    EventSource() = default;
    EventSource(const EventSource&) = delete;
    EventSource& operator=(const EventSource&) = delete;
    ~EventSource();

    // With no queue, events are dropped.
    void open(std::shared_ptr<EventQueue> queue, uint64_t user_handle);
    bool is_read_by_another_thread() const {
        return queue_ && queue_->last_reader_ && queue_->last_reader_ != pthread_self();
    }
    void raise(uint32_t type = 0);
    // The queue stays readable, and once it is empty, a read fails with EIO.
    void hang_up();
    // How many the program has read, and so must acknowledge.
    uint32_t reported() const { return reported_; }

private:
    friend EventQueue;

    std::shared_ptr<EventQueue> queue_;
    uint64_t user_handle_ = 0;
    uint32_t unread_ = 0;
    uint32_t reported_ = 0;
};

}  // namespace weft::device
