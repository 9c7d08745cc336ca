// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What a reliable connection promises about the order of its requests.
#include "support/fixtures.h"

namespace verbs {
namespace {

constexpr size_t length = 40 * KiB;

struct Ordering : With<Connected, Api> {
    Ordering() : With({.api = GetParam(), .send_depth = 64, .memory = 2 * length}) {}

    Requests reads(size_t count) const {
        Requests requests;
        for (size_t i = 0; i < count; i++)
            requests.push_back(request(IBV_WR_RDMA_READ, 1201, 1250 * i));
        return requests;
    }
};

TEST_P(Ordering, FencedSendCarriesWhatAReadFetched) {
    run({request(IBV_WR_RDMA_READ, length),
         {.local = {near.at(length - 100, 100)},
          .remote = {far.at(length, 100)},
          .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE}});
}

TEST_P(Ordering, FencedWriteDoesNotOvertakeARead) {
    run({request(IBV_WR_RDMA_READ, length),
         {.opcode = IBV_WR_RDMA_WRITE,
          .local = {near.at(length, 100)},
          .remote = {far.at(length - 100, 100)},
          .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE}});
}

TEST_P(Ordering, FenceWaitsForAnAtomic) {
    run({request(IBV_WR_ATOMIC_FETCH_AND_ADD, 8),
         {.local = {near.at(0, 8)},
          .remote = {far.at(64, 8)},
          .flags = IBV_SEND_SIGNALED | IBV_SEND_FENCE}});
}

TEST_P(Ordering, ReadSeesTheWriteBeforeIt) {
    run({request(IBV_WR_RDMA_WRITE, length),
         {.opcode = IBV_WR_RDMA_READ,
          .local = {near.at(length, length)},
          .remote = {far.at(0, length)}}});
}

TEST_P(Ordering, LastWriteWins) {
    Requests writes;
    for (size_t i = 0; i < 32; i++)
        writes.push_back({.opcode = IBV_WR_RDMA_WRITE,
                          .local = {near.at(i * 100, 3000 - i)},
                          .remote = {far.at(0, 3000 - i)}});
    run(writes);
}

TEST_P(Ordering, ReceiveCompletionMeansEarlierWritesHaveLanded) {
    const Transfer both(near, far,
                        {request(IBV_WR_RDMA_WRITE, length), request(IBV_WR_SEND, 8, length)});

    near.post(both.requests());
    far.received->expect(both.requests().back().id);
    far.memory.verify();
}

TEST_P(Ordering, ReadsBeyondTheLimitWaitTheirTurn) {
    run(reads(64));
    reconnect({.reads = 1});
    run(reads(16));
}

INSTANTIATE_TEST_SUITE_P(, Ordering, both_apis(), by_name);

}  // namespace
}  // namespace verbs
