// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The verbs that NCCL's and RCCL's InfiniBand transports use, in their order and with their
// sizes. The libraries themselves need a GPU.
#include "support/fixtures.h"

#include <algorithm>
#include <atomic>
#include <fstream>

namespace verbs {
namespace {

struct Library {
    const char* name;
    uint32_t send_depth;
    uint32_t receive_depth;
    uint8_t timeout;
    // Above this size the data goes in a WRITE, and an empty WRITE carries the immediate.
    size_t split_above;
    unsigned access;
};

void PrintTo(const Library& library, std::ostream* out) {
    *out << library.name;
}

constexpr Library nccl{"Nccl", 512, 256, 20, 8 * KiB, full_access | IBV_ACCESS_RELAXED_ORDERING};
constexpr Library rccl{"Rccl", 256, 128, 14, SIZE_MAX, full_access & ~IBV_ACCESS_REMOTE_ATOMIC};

constexpr size_t slice_size = 512 * KiB;
constexpr size_t slot_size = 64;

// The receiver advertises each buffer by writing a slot of the sender's FIFO. The sender watches
// that memory, then writes the data, with its size as the immediate.
struct Collectives : With<TwoHosts, Library> {
    Collectives() { connect(sender, receiver, path); }

    // Both queues of a QP complete into one CQ.
    EndSpec spec_on(const Host& host) const {
        const auto cq = std::make_shared<Cq>(host, library.send_depth + library.receive_depth);
        return {.send_depth = library.send_depth,
                .receive_depth = library.receive_depth,
                .sges = 1,
                .memory = library.receive_depth * slot_size,
                .send_cq = cq,
                .receive_cq = cq};
    }

    size_t slot_of(uint64_t step) const { return step % library.receive_depth * slot_size; }

    void advertise(uint64_t step, const Slice& buffer) const {
        const size_t slot = slot_of(step);
        const Request write = between(receiver, sender, IBV_WR_RDMA_WRITE, slot_size, slot);

        receiver.receive(step);
        receiver.at(slot, 8).set_word(buffer.address);
        receiver.at(slot + 8, 8).set_word(buffer.rkey);
        receiver.at(slot + slot_size - 8, 8).set_word(step + 1);
        model(write);
        // One signalled write for each turn of the FIFO keeps the send queue from filling.
        receiver.post({slot ? write.unsignalled() : write});
        if (!slot)
            receiver.sent->expect(0);
    }

    void send(uint64_t step, const Slice& data, Slice target) const {
        const size_t slot = slot_of(step);
        const auto size = static_cast<uint32_t>(data.bytes.size());

        wait_until([&] { return sender.at(slot + slot_size - 8, 8).word() == step + 1; },
                   "a FIFO slot");
        std::atomic_thread_fence(std::memory_order_acquire);
        target.address = sender.at(slot, 8).word();
        target.rkey = static_cast<uint32_t>(sender.at(slot + 8, 8).word());

        Request last{.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                     .remote = {target},
                     .id = step,
                     .immediate = size};
        if (size > library.split_above) {
            sender.post(
                {{.opcode = IBV_WR_RDMA_WRITE, .local = {data}, .remote = {target}, .flags = 0},
                 last});
            return;
        }
        if (size)
            last.local = {data};
        sender.post({last});
    }

    void exchange(uint64_t step, size_t size) const {
        source.at(0, size).scramble();
        advertise(step, sink.at(0, size));
        send(step, source.at(0, size), sink.at(0, size));
        model_copy({source.at(0, size)}, {sink.all()});

        const ibv_wc wc = receiver.received->expect(step);
        EXPECT_EQ(wc.opcode, IBV_WC_RECV_RDMA_WITH_IMM);
        EXPECT_EQ(wc.imm_data, size);
        EXPECT_TRUE(std::ranges::equal(sink.at(0, size).bytes, sink.at(0, size).model));
        sender.sent->expect(step);
    }

    const Library library = GetParam();
    const Path path{.psn = 0, .reads = 1, .timeout = library.timeout, .rnr_timer = 12};
    const Region source{a.pd, {.size = slice_size, .access = library.access}};
    const Region sink{b.pd, {.size = slice_size, .access = library.access}};
    End sender{a, spec_on(a)};
    End receiver{b, spec_on(b)};
};

TEST_P(Collectives, SlicesOfEverySize) {
    uint64_t step = 0;
    for (const size_t size : {size_t{0}, size_t{4}, 8 * KiB, 8 * KiB + 128, 128 * KiB, slice_size})
        exchange(step++, size);
}

TEST_P(Collectives, FifoTurnsMoreOftenThanTheSendQueueIsDeep) {
    for (uint64_t step = 0; step < library.send_depth + 8; step++)
        exchange(step, 128);
}

TEST_P(Collectives, FlushReadsThroughAQpConnectedToItself) {
    End flush(b, spec_on(b));

    connect(flush, flush, path);
    exchange(0, 64 * KiB);
    transfer(flush, flush,
             {{.opcode = IBV_WR_RDMA_READ, .local = {flush.at(0, 1)}, .remote = {sink.at(0, 1)}}});
}

TEST_P(Collectives, DiscoveryFindsRoceV2AndNoEce) {
    std::ifstream file(std::string(a.context->device->ibdev_path) + "/ports/1/gid_attrs/types/" +
                       std::to_string(a.gid_index));
    std::string type;
    ibv_ece ece{};

    std::getline(file, type);
    EXPECT_EQ(type, "RoCE v2");
    EXPECT_EQ(ibv_query_ece(sender.qp.get(), &ece), EOPNOTSUPP);
}

INSTANTIATE_TEST_SUITE_P(, Collectives, testing::Values(nccl, rccl), by_name);

using GpuInitiated = TwoHosts;

TEST_F(GpuInitiated, PutThenSignalWithNoReceiveQueue) {
    const EndSpec spec{.send_depth = nccl.send_depth, .receive_depth = 0, .sges = 1};
    const Region window(b.pd, {.access = nccl.access});
    End near(a, spec);
    End far(b, spec);

    connect(near, far, {.psn = 0, .reads = 1});
    for (int i = 0; i < 8; i++)
        transfer(near, far,
                 {{.opcode = IBV_WR_RDMA_WRITE,
                   .local = {near.at(8, 9000)},
                   .remote = {window.at(8, 9000)},
                   .flags = 0},
                  {.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
                   .local = {near.at(0, 8)},
                   .remote = {window.at(0, 8)}}});
}

}  // namespace
}  // namespace verbs
