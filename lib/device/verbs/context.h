// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// An open /dev/infiniband/uverbs0, and the objects that have been made through it.
#pragma once

#include <vector>

#include "verbs/call.h"
#include "verbs/device.h"
#include "verbs/events.h"
#include "verbs/queue_memory.h"

namespace weft::device {

// An object holds a shared_ptr to each that it needs, and so keeps those from being destroyed.
class Object {
public:
    Object() = default;
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    virtual ~Object() = default;

    // Whether something other than a shared_ptr keeps it.
    virtual bool is_busy() const { return false; }
    // The device has been removed.
    virtual void disassociate() {}
    // What its handle names in a child of fork().
    virtual std::shared_ptr<Object> copy_for_child() const { return nullptr; }
};

// Counts the process's objects of a kind that no table bounds.
template <typename Kind>
class Counted {
public:
    Counted() { count_++; }
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;
    ~Counted() { count_--; }

    static bool is_over_limit() { return count_ > kMaxObjects; }

private:
    static constinit inline uint32_t count_ = 0;
};

class Context : public File {
public:
    // Returns the program's new descriptor, or a negative errno.
    static int open(Device& device);
    // Also knows a duplicate of such a descriptor, and one that fork() has passed on. Returns null
    // for any other.
    static std::shared_ptr<Context> find(Device& device, int fd);

    Context(Device& its_device, Device::Inode inode, PrivateFd file);
    ~Context() override;

    uint32_t add(std::shared_ptr<Object> object);

    // Null unless `handle` names an object of this kind.
    template <typename Kind>
    std::shared_ptr<Kind> get(uint64_t handle) const {
        return handle < objects_.size() ? std::dynamic_pointer_cast<Kind>(objects_[handle])
                                        : nullptr;
    }

    // Returns 0 or an errno. Calls `before` with the object if it is about to go.
    template <typename Kind>
    int destroy(uint64_t handle, auto before) {
        const Kind* object = get<Kind>(handle).get();

        if (!object)
            return EINVAL;
        if (objects_[handle].use_count() > 1 || object->is_busy())
            return EBUSY;
        before(*object);
        objects_[handle].reset();
        free_handles_.push_back(static_cast<uint32_t>(handle));
        return 0;
    }

    template <typename Kind>
    int destroy(uint64_t handle) {
        return destroy<Kind>(handle, [](const Kind& /*object*/) {});
    }

    // The queue for a new object's events: the one that the attribute names, or else the first.
    std::shared_ptr<EventQueue> async_queue_for(const Call& call, uint16_t id) const;

    // When the device is removed. Wakes whoever waits for an event or a completion.
    void disassociate();

    Device& device;
    QueueMemory memory;
    std::shared_ptr<EventQueue> first_async_queue;
    EventSource events;  // of the port and the device

private:
    void take_over(const Context& parents);

    Device::Inode inode_;
    std::vector<std::shared_ptr<Object>> objects_;
    std::vector<uint32_t> free_handles_;
};

// Returns 0 or an errno.
int inode_of(int fd, Device::Inode& inode);

// Each command returns 0 or an errno.
int get_context(Context& context, const Call& call);
int query_context(Context& context, const Call& call);
int open_async_queue(Context& context, const Call& call);
int open_completion_channel(Context& context, const Call& call);
int open_doorbell(Context& context, const Call& call);

}  // namespace weft::device
