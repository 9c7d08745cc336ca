// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fake_kernel.h"

#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdarg>
#include <system_error>

namespace weft::test {
namespace {

constexpr size_t kMemorySize = size_t{64} << 20;

FakeKernel* running;

Bytes read_input(const ib_uverbs_attr& attribute) {
    const auto* start = attribute.len <= sizeof(attribute.data)
                            ? reinterpret_cast<const std::byte*>(&attribute.data)
                            : reinterpret_cast<const std::byte*>(attribute.data);
    return {start, start + attribute.len};
}

template <typename T>
T read(const ib_uverbs_attr& attribute) {
    return from_bytes<T>(read_input(attribute));
}

void write_output(const ib_uverbs_attr& attribute, Bytes bytes) {
    bytes.resize(attribute.len);
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(attribute.data));
}

int open_file() {
    return open("/dev/null", O_RDONLY | O_CLOEXEC);
}

weft_ring_layout lay_out(uint32_t& offset, uint32_t requests, size_t stride) {
    const weft_ring_layout layout = {
        .control_offset = offset,
        .slots_offset = offset + uint32_t{sizeof(weft_ring_control)},
        .entries = requests ? std::bit_ceil(requests) : 0,
        .stride = static_cast<uint32_t>(std::bit_ceil(stride)),
    };

    offset = layout.slots_offset + layout.entries * layout.stride;
    return layout;
}

FakeKernel::Ring ring_at(std::byte* start, const weft_ring_layout& layout) {
    return {reinterpret_cast<weft_ring_control*>(start + layout.control_offset),
            start + layout.slots_offset, layout.entries, layout.stride};
}

size_t receive_size(uint32_t sges) {
    return sizeof(weft_recv_wqe) + sges * sizeof(weft_sge);
}

}  // namespace

FakeKernel::FakeKernel() : memory_fd_(memfd_create("rings", MFD_CLOEXEC)) {
    if (ftruncate(memory_fd_, kMemorySize) != 0)
        throw std::system_error(errno, std::generic_category());
    memory_ = static_cast<std::byte*>(on_mmap(kMemorySize, 0));
    running = this;
}

FakeKernel::~FakeKernel() {
    running = nullptr;
    munmap(memory_, kMemorySize);
    close(memory_fd_);
}

void FakeKernel::complete(ibv_qp* qp, weft_cqe entry) {
    const std::lock_guard guard(mutex_);
    Cq& cq = cqs.at((entry.opcode & WEFT_CQE_OPCODE_RECV ? qp->recv_cq : qp->send_cq)->handle);

    if (cq.tail - std::atomic_ref(cq.control->head).load() >= cq.capacity) {
        std::atomic_ref(cq.control->failed).store(1);
        return;
    }
    entry.qp_cookie = qps.at(qp->handle).cookie;
    entry.qp_num = qp->qp_num;

    weft_cqe& slot = cq.entries[cq.tail++ % cq.capacity];
    std::memcpy(&slot, &entry, offsetof(weft_cqe, sequence));
    std::atomic_ref(slot.sequence).store(cq.tail);
}

int FakeKernel::on_ioctl(unsigned long request, void* argument) {
    const std::lock_guard guard(mutex_);

    if (request == WEFT_DOORBELL_EXPLAIN) {
        explanations.push_back(*static_cast<const weft_why*>(argument));
        return 0;
    }
    if (request != RDMA_VERBS_IOCTL) {
        doorbells.emplace_back(request, reinterpret_cast<uintptr_t>(argument));
        return doorbell_error;
    }

    auto& header = *static_cast<ib_uverbs_ioctl_hdr*>(argument);
    if (header.driver_id != WEFT_DRIVER_ID ||
        header.length != sizeof(header) + header.num_attrs * sizeof(ib_uverbs_attr))
        return EINVAL;

    Attributes attributes;
    const std::span list(&header.attrs[0], header.num_attrs);
    for (const ib_uverbs_attr& attribute : list)
        attributes[attribute.attr_id] = attribute;

    // Each of these objects has one method here, whose attribute 0 is what it makes.
    const auto made = std::ranges::find(list, 0, &ib_uverbs_attr::attr_id);
    switch (header.object_id) {
    case UVERBS_OBJECT_DEVICE:
        if (header.method_id == UVERBS_METHOD_INVOKE_WRITE)
            return invoke(attributes);
        write_output(attributes.at(UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS), to_bytes(3));
        return context_error;
    case UVERBS_OBJECT_CQ:
        made->data = create_cq(attributes);
        return 0;
    case UVERBS_OBJECT_QP:
        made->data = create_qp(attributes);
        return 0;
    case UVERBS_OBJECT_SRQ:
        made->data = create_srq(attributes);
        return 0;
    case WEFT_OBJECT_DOORBELL:
        list[0].data = open_file();
        return 0;
    default:
        return EPROTONOSUPPORT;
    }
}

void* FakeKernel::on_mmap(size_t size, off64_t offset) {
    mmaps++;
    if (mmap_error) {
        errno = mmap_error;
        return MAP_FAILED;
    }
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd_, offset);
}

int FakeKernel::invoke(Attributes& attributes) {
    const auto command = static_cast<uint32_t>(attributes.at(UVERBS_ATTR_WRITE_CMD).data);
    if (const int error = command_errors[command])
        return error;
    requests_[command] = read_input(attributes.at(UVERBS_ATTR_CORE_IN));

    const Reply reply = run(command, requests_[command]);
    write_output(attributes[UVERBS_ATTR_CORE_OUT], reply.core);
    write_output(attributes[UVERBS_ATTR_UHW_OUT], reply.weft);
    return 0;
}

FakeKernel::Reply FakeKernel::run(uint32_t command, const Bytes& request) {
    switch (command) {
    case IB_USER_VERBS_CMD_RESIZE_CQ:
        return resize_cq(from_bytes<ib_uverbs_resize_cq>(request));
    case IB_USER_VERBS_CMD_MODIFY_QP:
        if (const auto change = from_bytes<ib_uverbs_modify_qp>(request);
            (change.attr_mask & IBV_QP_STATE) && change.qp_state == IBV_QPS_RESET) {
            *qps.at(change.qp_handle).send.control = {};
            *qps.at(change.qp_handle).recv.control = {};
        }
        return {};

    // Each response begins with the handle. Keys, and an AH's number, are made from it.
    case IB_USER_VERBS_CMD_ALLOC_PD:
    case IB_USER_VERBS_CMD_REG_MR:
    case IB_USER_VERBS_CMD_ALLOC_MW:
    case IB_USER_VERBS_CMD_CREATE_AH: {
        const uint32_t handle = new_handle();
        return {to_bytes(std::array{handle, handle << 8, handle << 8 | 1}),
                to_bytes(weft_create_ah_resp{.ah = handle + 1000})};
    }
    case IB_USER_VERBS_CMD_DEALLOC_PD:
    case IB_USER_VERBS_CMD_DEREG_MR:
    case IB_USER_VERBS_CMD_DEALLOC_MW:
    case IB_USER_VERBS_CMD_DESTROY_AH:
        handles.erase(from_bytes<uint32_t>(request));
        return {};
    case IB_USER_VERBS_CMD_DESTROY_CQ:
    case IB_USER_VERBS_CMD_DESTROY_SRQ:
    case IB_USER_VERBS_CMD_DESTROY_QP:
        // The three requests have one layout.
        handles.erase(from_bytes<ib_uverbs_destroy_qp>(request).qp_handle);
        return {answers_[command]};
    default:
        return {answers_[command]};
    }
}

uint32_t FakeKernel::create_cq(Attributes& attributes) {
    const uint32_t capacity = std::bit_ceil(read<uint32_t>(attributes[UVERBS_ATTR_CREATE_CQ_CQE]));
    const auto command = read<weft_create_cq_cmd>(attributes[UVERBS_ATTR_UHW_IN]);
    const weft_create_cq_resp weft = {allocate(sizeof(weft_cq_control)),
                                      allocate(capacity * sizeof(weft_cqe))};
    const uint32_t handle = new_handle();

    cqs[handle] = {
        .control = reinterpret_cast<weft_cq_control*>(memory_ + weft.control.offset),
        .entries = reinterpret_cast<weft_cqe*>(start_of(weft.entries, command.entries)),
        .capacity = capacity,
    };
    write_output(attributes[UVERBS_ATTR_CREATE_CQ_RESP_CQE], to_bytes(capacity));
    write_output(attributes[UVERBS_ATTR_UHW_OUT], to_bytes(weft));
    return handle;
}

FakeKernel::Reply FakeKernel::resize_cq(const ib_uverbs_resize_cq& request) {
    Cq& cq = cqs.at(request.cq_handle);

    cq.capacity = std::bit_ceil(request.cqe);
    const weft_resize_cq_resp weft = {allocate(cq.capacity * sizeof(weft_cqe))};
    cq.entries = reinterpret_cast<weft_cqe*>(memory_ + weft.entries.offset);
    return {to_bytes(ib_uverbs_resize_cq_resp{.cqe = cq.capacity}), to_bytes(weft)};
}

uint32_t FakeKernel::create_qp(Attributes& attributes) {
    const auto command = read<weft_create_qp_cmd>(attributes[UVERBS_ATTR_UHW_IN]);
    auto limits = read<ibv_qp_cap>(attributes[UVERBS_ATTR_CREATE_QP_CAP]);
    const size_t payload =
        std::max<size_t>(limits.max_send_sge * sizeof(weft_sge), limits.max_inline_data);
    uint32_t size = 0;
    weft_create_qp_resp rings = {
        .send = lay_out(size, limits.max_send_wr, sizeof(weft_send_wqe) + payload),
        .recv = lay_out(size, limits.max_recv_wr, receive_size(limits.max_recv_sge)),
    };
    rings.mapping = allocate(size);
    limits.max_send_wr = rings.send.entries;
    limits.max_recv_wr = rings.recv.entries;

    const uint32_t handle = new_handle();
    std::byte* start = start_of(rings.mapping, command.offer);
    qps[handle] = {command.cookie, ring_at(start, rings.send), ring_at(start, rings.recv)};
    write_output(attributes[UVERBS_ATTR_CREATE_QP_RESP_CAP], to_bytes(limits));
    write_output(attributes[UVERBS_ATTR_CREATE_QP_RESP_QP_NUM], to_bytes(handle));
    write_output(attributes[UVERBS_ATTR_UHW_OUT], to_bytes(rings));
    return handle;
}

uint32_t FakeKernel::create_srq(Attributes& attributes) {
    const auto command = read<weft_create_srq_cmd>(attributes[UVERBS_ATTR_UHW_IN]);
    const auto requests = read<uint32_t>(attributes[UVERBS_ATTR_CREATE_SRQ_MAX_WR]);
    const auto sges = read<uint32_t>(attributes[UVERBS_ATTR_CREATE_SRQ_MAX_SGE]);
    uint32_t size = 0;
    weft_create_srq_resp weft = {.recv = lay_out(size, requests, receive_size(sges))};
    weft.mapping = allocate(size);

    const uint32_t handle = new_handle();
    srqs[handle] = ring_at(start_of(weft.mapping, command.offer), weft.recv);
    if (arena) {
        weft.chunk = {arena, weft.mapping.offset};
        weft.mapping = {0, kMemorySize};
    }
    write_output(attributes[UVERBS_ATTR_CREATE_SRQ_RESP_MAX_WR], to_bytes(weft.recv.entries));
    write_output(attributes[UVERBS_ATTR_CREATE_SRQ_RESP_MAX_SGE], to_bytes(sges));
    write_output(attributes[UVERBS_ATTR_UHW_OUT], to_bytes(weft));
    return handle;
}

uint32_t FakeKernel::new_handle() {
    handles.insert(next_handle_);
    return next_handle_++;
}

weft_mapping FakeKernel::allocate(size_t size) {
    const size_t page = sysconf(_SC_PAGESIZE);
    const weft_mapping mapping = {allocated_, (size + page - 1) / page * page};

    allocated_ += mapping.size;
    if (allocated_ > kMemorySize)
        throw std::bad_alloc();
    return mapping;
}

std::byte* FakeKernel::start_of(const weft_mapping& mapping, const weft_offer& offer) const {
    if (!offer.size)
        return memory_ + mapping.offset;
    return static_cast<std::byte*>(
        std::memset(reinterpret_cast<void*>(offer.address), 0, offer.size));
}

}  // namespace weft::test

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" int __wrap_ioctl(int /*fd*/, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);

    const int error = weft::test::running->on_ioctl(request, argument);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

extern "C" void* __wrap_mmap64(void* /*address*/, size_t size, int protection, int /*flags*/,
                               int /*fd*/, off64_t offset) {
    // The device's status, with no fault injected.
    if (protection == PROT_READ)
        return mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return weft::test::running->on_mmap(size, offset);
}
// NOLINTEND(bugprone-reserved-identifier)
