// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// One rank of an all-reduce and an all-gather over gloo's ibverbs transport. It checks every word.
#include <gloo/allgather_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/ibverbs/device.h>

#include <cstdint>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Word = uint64_t;

constexpr int kWords = 100'000;
constexpr int kRounds = 3;

Word word(Word round, Word rank, Word index) {
    return (round + 1) << 48 | (rank + 1) << 32 | index;
}

void expect(bool is_right, const std::string& operation) {
    if (!is_right)
        throw std::runtime_error(operation + " gave a wrong word");
}

// gloo's own barriers do not wait for their sends, and abort if one completes after they are gone.
void meet(gloo::rendezvous::Store& store, const gloo::Context& context, int round) {
    const auto key = [&](int rank) { return std::to_string(round) + "/" + std::to_string(rank); };

    store.set(key(context.rank), {1});
    for (int rank = 0; rank < context.size; rank++)
        store.wait({key(rank)});
}

void run(const std::shared_ptr<gloo::Context>& context, gloo::rendezvous::Store& store) {
    std::vector<Word> own(kWords);
    std::vector<Word> sums(kWords);
    std::vector<Word> gathered(own.size() * context->size);
    gloo::AllreduceRingChunked<Word> all_reduce(context, {sums.data()}, kWords);
    gloo::AllgatherRing<Word> all_gather(context, {own.data()}, gathered.data(), kWords);

    for (int round = 0; round < kRounds; round++) {
        for (int i = 0; i < kWords; i++)
            sums[i] = own[i] = word(round, context->rank, i);
        all_reduce.run();
        all_gather.run();
        for (int i = 0; i < kWords; i++) {
            Word sum = 0;

            for (int rank = 0; rank < context->size; rank++) {
                sum += word(round, rank, i);
                expect(gathered[rank * kWords + i] == word(round, rank, i), "the all-gather");
            }
            expect(sums[i] == sum, "the all-reduce");
        }
        // A neighbour's next round writes straight into the memory that was just checked.
        meet(store, *context, round);
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 6)
        throw std::runtime_error("Usage: gloo-test RANK RANKS DEVICE GID_INDEX SHARED_FOLDER");

    auto device = gloo::transport::ibverbs::CreateDevice({argv[3], 1, std::stoi(argv[4])});
    auto context =
        std::make_shared<gloo::rendezvous::Context>(std::stoi(argv[1]), std::stoi(argv[2]));
    gloo::rendezvous::FileStore store(argv[5]);

    context->connectFullMesh(store, device);
    run(context, store);
    std::cout << "rank " << context->rank << " found its data right\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
