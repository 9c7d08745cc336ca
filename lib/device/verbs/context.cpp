// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/context.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "verbs/query.h"

namespace weft::device {

int inode_of(int fd, Device::Inode& inode) {
    struct stat status = {};
    const long error = sys(SYS_fstat, fd, &status);

    inode = {status.st_dev, status.st_ino};
    return static_cast<int>(-error);
}

int Context::open(Device& device) {
    const int fd = static_cast<int>(sys(SYS_memfd_create, "weft-uverbs", MFD_CLOEXEC));
    Device::Inode inode;

    if (fd < 0)
        return fd;

    PrivateFd own(sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 0));
    if (const int error = own ? inode_of(fd, inode) : own.error()) {
        sys(SYS_close, fd);
        return -error;
    }

    const auto context = std::make_shared<Context>(device, inode, std::move(own));
    device.contexts[inode] = context;
    return install_file(fd, context);
}

std::shared_ptr<Context> Context::find(Device& device, int fd) {
    Device::Inode inode;

    if (const auto* parents = dynamic_cast<const Context*>(inherited_file(fd))) {
        if (const int fresh = open(device); fresh >= 0) {
            replace_inherited(fd, fresh);
            find_file<Context>(fd)->take_over(*parents);
        }
    }
    if (role_of(fd) == Role::kFile)
        return find_file<Context>(fd);
    if (role_of(fd) != Role::kNone || inode_of(fd, inode) || !device.contexts.contains(inode))
        return nullptr;

    const std::shared_ptr<Context> context = device.contexts[inode].lock();
    return install_file(fd, context) == fd ? context : nullptr;
}

Context::Context(Device& its_device, Device::Inode inode, PrivateFd file)
    : device(its_device), memory(std::move(file)), inode_(std::move(inode)) {}

// A region stays busy until the windows that are bound to it have gone.
Context::~Context() {
    for (std::shared_ptr<Object>& object : objects_)
        if (object && !object->is_busy())
            object.reset();
    objects_.clear();
    device.contexts.erase(inode_);
}

// A child of fork() can go on with an open device and its protection domains, as a server that
// becomes a daemon does. Queues and regions stay the parent's.
void Context::take_over(const Context& parents) {
    for (const std::shared_ptr<Object>& object : parents.objects_)
        objects_.push_back(object ? object->copy_for_child() : nullptr);
    if (parents.first_async_queue)
        first_async_queue =
            EventQueue::find(parents.first_async_queue->descriptor(), EventQueue::Kind::kAsync);
    events.open(first_async_queue, WEFT_PORT_NUM);
}

void Context::disassociate() {
    for (const std::shared_ptr<Object>& object : objects_)
        if (object)
            object->disassociate();
    events.hang_up();
}

uint32_t Context::add(std::shared_ptr<Object> object) {
    if (free_handles_.empty()) {
        objects_.push_back(std::move(object));
        return static_cast<uint32_t>(objects_.size() - 1);
    }

    const uint32_t handle = free_handles_.back();
    free_handles_.pop_back();
    objects_[handle] = std::move(object);
    return handle;
}

std::shared_ptr<EventQueue> Context::async_queue_for(const Call& call, uint16_t id) const {
    return call.has(id) ? EventQueue::find(call.handle(id), EventQueue::Kind::kAsync)
                        : first_async_queue;
}

int get_context(Context& /*context*/, const Call& call) {
    call.put(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, completion_vectors());
    return 0;
}

int query_context(Context& /*context*/, const Call& call) {
    call.put(UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, completion_vectors());
    return 0;
}

int open_async_queue(Context& context, const Call& call) {
    const auto queue = std::make_shared<EventQueue>(EventQueue::Kind::kAsync);
    const int fd = EventFile::install(queue);

    if (fd < 0)
        return -fd;
    if (!context.first_async_queue) {
        context.first_async_queue = queue;
        context.events.open(queue, WEFT_PORT_NUM);
    }
    call.set_handle(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, fd);
    return 0;
}

int open_completion_channel(Context& /*context*/, const Call& call) {
    const int fd = EventFile::install(std::make_shared<EventQueue>(EventQueue::Kind::kCompletion));

    if (fd < 0)
        return -fd;
    call.respond(ib_uverbs_create_comp_channel_resp{static_cast<uint32_t>(fd)});
    return 0;
}

// A doorbell's ioctl names its QP, so the file need only hold the status.
int open_doorbell(Context& context, const Call& call) {
    const long fd = context.device.scheduler.injector.open_status();

    if (fd < 0)
        return static_cast<int>(-fd);
    call.set_handle(WEFT_ATTR_DOORBELL_OPEN_FD, fd);
    return 0;
}

}  // namespace weft::device
