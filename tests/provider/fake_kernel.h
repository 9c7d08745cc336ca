// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The kernel's side of the commands and the rings, behind the provider's ioctl() and mmap64().
// It moves no data: a test reads the requests and makes up the completions.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <weft/commands.h>
#include <weft/rings.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

namespace weft::test {

using Bytes = std::vector<std::byte>;

template <typename T>
T from_bytes(std::span<const std::byte> bytes) {
    T value{};
    std::memcpy(&value, bytes.data(), std::min(sizeof(T), bytes.size()));
    return value;
}

template <typename T>
Bytes to_bytes(const T& value) {
    const auto* start = reinterpret_cast<const std::byte*>(&value);
    return {start, start + sizeof(T)};
}

class FakeKernel {
public:
    struct Ring {
        template <typename Wqe>
        const Wqe& at(uint32_t index) const {
            return *reinterpret_cast<Wqe*>(slots + size_t{index % entries} * stride);
        }
        uint32_t tail() const { return std::atomic_ref(control->tail).load(); }

        weft_ring_control* control;
        std::byte* slots;
        uint32_t entries;
        uint32_t stride;
    };

    struct Qp {
        uint64_t cookie;
        Ring send;
        Ring recv;
    };

    struct Cq {
        weft_cq_control* control;
        weft_cqe* entries;
        uint32_t capacity;
        uint32_t tail;
    };

    using Doorbell = std::pair<unsigned long, uint32_t>;

    FakeKernel();
    FakeKernel(const FakeKernel&) = delete;
    FakeKernel& operator=(const FakeKernel&) = delete;
    ~FakeKernel();

    // Adds an entry to a QP's send or receive CQ, as its opcode says, or fails a full CQ.
    void complete(ibv_qp* qp, weft_cqe entry);

    template <typename Request>
    Request last(uint32_t command) const {
        return from_bytes<Request>(requests_.at(command));
    }

    // For a command that makes no ring.
    template <typename Response>
    void answer(uint32_t command, const Response& response) {
        answers_[command] = to_bytes(response);
    }

    int on_ioctl(unsigned long request, void* argument);
    void* on_mmap(size_t size, off64_t offset);

    // By handle. A QP's number is its handle.
    std::map<uint32_t, Qp> qps;
    std::map<uint32_t, Cq> cqs;
    std::map<uint32_t, Ring> srqs;
    std::set<uint32_t> handles;

    std::vector<Doorbell> doorbells;
    std::vector<weft_why> explanations;
    std::map<uint32_t, int> command_errors;
    int context_error = 0;
    int doorbell_error = 0;
    int mmap_error = 0;
    // If set, each new SRQ is a chunk of the arena with this id, which is all of the memory.
    uint64_t arena = 0;
    int mmaps = 0;

private:
    struct Reply {
        Bytes core;
        Bytes weft;
    };

    using Attributes = std::map<uint16_t, ib_uverbs_attr>;

    int invoke(Attributes& attributes);
    Reply run(uint32_t command, const Bytes& request);
    uint32_t create_cq(Attributes& attributes);
    Reply resize_cq(const ib_uverbs_resize_cq& request);
    uint32_t create_qp(Attributes& attributes);
    uint32_t create_srq(Attributes& attributes);
    uint32_t new_handle();
    weft_mapping allocate(size_t size);
    std::byte* start_of(const weft_mapping& mapping, const weft_offer& offer) const;

    std::mutex mutex_;
    int memory_fd_;
    std::byte* memory_;
    size_t allocated_ = 0;
    uint32_t next_handle_ = 100;
    std::map<uint32_t, Bytes> requests_;
    std::map<uint32_t, Bytes> answers_;
};

}  // namespace weft::test
