// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Every transmit context of a scalable endpoint sends to every receive context of its peer's, in
// both directions at once. Each context has a thread of its own, and every word is checked.
#include <array>
#include <atomic>

#include "../../examples/ofi/fabric.hpp"

namespace {

using namespace example;
using Context = ScalableEndpoint::Context;

constexpr int kContexts = 4;
// In words: one packet, a few, and a rendezvous.
constexpr std::array<size_t, 3> kSizes = {2, 1'000, 40'000};
constexpr size_t kMessagesPerPair = 2 * kSizes.size();
constexpr size_t kBufferBytes = kSizes.back() * sizeof(uint64_t);

// The first word of a message is its sender's index, and the rest are these.
uint64_t word(bool from_server, uint64_t from, uint64_t to, uint64_t message, uint64_t index) {
    return uint64_t{from_server} << 56 | from << 48 | to << 40 | message << 32 | index;
}

fi_cq_msg_entry await(const Context& context) {
    fi_cq_msg_entry completion{};

    while (!poll(context.cq, completion)) {
    }
    return completion;
}

void transmit(const ScalableEndpoint& endpoint, bool is_server, int self, Domain::Buffer buffer) {
    const Context& context = endpoint.transmitters[self];

    for (size_t message = 0; message < kMessagesPerPair; message++) {
        for (int to = 0; to < kContexts; to++) {
            const size_t size = kSizes[message % kSizes.size()];

            buffer.words[0] = self;
            for (size_t i = 1; i < size; i++)
                buffer.words[i] = word(is_server, self, to, message, i);
            check(fi_send(context.endpoint, buffer.words.data(), size * sizeof(uint64_t),
                          buffer.descriptor, endpoint.peers_receiver(to), buffer.scratch),
                  "fi_send");
            await(context);
        }
    }
}

// Returns the number of messages that it has checked.
size_t receive(const Context& context, bool is_server, int self, Domain::Buffer buffer) {
    std::array<size_t, kContexts> next_message{};
    size_t count = 0;

    for (; count < kContexts * kMessagesPerPair; count++) {
        check(fi_recv(context.endpoint, buffer.words.data(), kBufferBytes, buffer.descriptor,
                      FI_ADDR_UNSPEC, buffer.scratch),
              "fi_recv");
        const size_t bytes = await(context).len;
        const uint64_t from = buffer.words[0];
        if (from >= kContexts)
            fail("a message", "it names no sender");

        const size_t message = next_message[from]++;
        const size_t size = kSizes[message % kSizes.size()];
        if (bytes != size * sizeof(uint64_t))
            fail("a message", "its length is wrong");
        for (size_t i = 1; i < size; i++) {
            if (buffer.words[i] != word(!is_server, from, self, message, i))
                fail("a message", "its data is wrong");
        }
    }
    return count;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3)
        fail("Usage", "scalable-test server|client SERVER_ADDRESS");

    const bool is_server = std::string_view(argv[1]) == "server";
    Connection connection(is_server, argv[2]);
    ScalableEndpoint endpoint(connection, kContexts);
    std::atomic<size_t> checked = 0;
    std::vector<std::jthread> threads;

    for (int i = 0; i < kContexts; i++) {
        const Domain::Buffer out = endpoint.allocate(kBufferBytes);
        const Domain::Buffer in = endpoint.allocate(kBufferBytes);

        threads.emplace_back([&, i, out] { transmit(endpoint, is_server, i, out); });
        threads.emplace_back(
            [&, i, in] { checked += receive(endpoint.receivers[i], is_server, i, in); });
    }
    threads.clear();
    connection.swap();
    std::cout << kContexts << " contexts found " << checked << " messages right\n";
}
