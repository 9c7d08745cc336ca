// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/events.h"

namespace weft::device {

std::shared_ptr<EventQueue> EventQueue::find(uint64_t fd, Kind kind) {
    const int number = fd <= INT32_MAX ? static_cast<int>(fd) : -1;

    if (const auto* parents = dynamic_cast<const EventQueue*>(inherited_file(number)))
        if (const int fresh = install(std::make_shared<EventQueue>(parents->kind_)); fresh >= 0)
            replace_inherited(number, fresh);

    auto queue = find_file<EventQueue>(number);
    return queue && queue->kind_ == kind ? queue : nullptr;
}

// A completion event is the first word of an asynchronous one.
ssize_t EventQueue::read(std::span<std::byte> buffer) {
    const size_t size = kind_ == Kind::kAsync ? sizeof(ib_uverbs_async_event_desc)
                                              : sizeof(ib_uverbs_comp_event_desc);

    last_reader_ = pthread_self();
    if (events_.empty())
        return has_hung_up_ ? -EIO : -EAGAIN;
    if (buffer.size() < size)
        return -EINVAL;

    const auto [source, type] = events_.front();
    const ib_uverbs_async_event_desc event = {.element = source->user_handle_, .event_type = type};
    std::memcpy(buffer.data(), &event, size);
    source->unread_--;
    source->reported_++;
    events_.pop_front();
    if (events_.empty() && !has_hung_up_)
        clear();
    return static_cast<ssize_t>(size);
}

EventSource::~EventSource() {
    if (!unread_)
        return;
    std::erase_if(queue_->events_, [this](const auto& event) { return event.source == this; });
    if (queue_->events_.empty())
        queue_->clear();
}

void EventSource::open(std::shared_ptr<EventQueue> queue, uint64_t user_handle) {
    queue_ = std::move(queue);
    user_handle_ = user_handle;
}

void EventSource::raise(uint32_t type) {
    if (!queue_ || !queue_->is_open())
        return;
    queue_->events_.push_back({this, type});
    unread_++;
    queue_->signal();
}

void EventSource::hang_up() {
    if (queue_) {
        queue_->has_hung_up_ = true;
        queue_->signal();
    }
}

}  // namespace weft::device
