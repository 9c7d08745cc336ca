// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Runs MPI's all-to-all, one-sided and non-blocking operations, and checks every word. MPI calls
// go unchecked, since their default error handler ends the job.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <iterator>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

using Word = uint64_t;
using Words = std::vector<Word>;

// Words in a block: sent inline, through a copy, and by rendezvous.
constexpr int kLarge = 20'000;
constexpr std::array kSizes = {1, 500, kLarge};

// No two blocks of a run are alike, so stale or misplaced data shows.
enum class Step : uint8_t { kAllToAll, kPut, kGet, kAccumulate, kExchange, kBroadcast, kReduce };

Words block(Step step, int from, int to, int size) {
    constexpr Word kOddMultiplier = 0x9e3779b97f4a7c15;
    Word serial = static_cast<Word>(step) << 60 | static_cast<Word>(from) << 50 |
                  static_cast<Word>(to) << 40 | static_cast<Word>(size) << 20;
    Words words(size);

    // Short enough for sums not to overflow.
    std::ranges::generate(words, [&] { return ++serial * kOddMultiplier >> 8; });
    return words;
}

// Memory that every rank exposes. It starts as a copy of the contents.
class Window {
public:
    explicit Window(const Words& contents) : size_(contents.size()) {
        MPI_Win_allocate(static_cast<MPI_Aint>(size_ * sizeof(Word)), sizeof(Word), MPI_INFO_NULL,
                         MPI_COMM_WORLD, &base_, &handle_);
        MPI_Win_fence(0, handle_);
        std::ranges::copy(contents, base_);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, handle_);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() { MPI_Win_free(&handle_); }

    MPI_Win handle() const { return handle_; }

    // Collective. Ends an epoch of fences, and sees what passive ones did.
    Words contents() const {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, handle_);
        return {base_, base_ + size_};
    }

private:
    size_t size_;
    Word* base_ = nullptr;
    MPI_Win handle_ = MPI_WIN_NULL;
};

class Rank {
public:
    Rank() {
        MPI_Comm_rank(MPI_COMM_WORLD, &self_);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    }

    void run() const {
        for (const int size : kSizes) {
            all_to_all(size);
            non_blocking_collectives(size);
            put(size);
            get(size);
            accumulate(size);
        }
        fetch_and_add();
        compare_and_swap();

        MPI_Barrier(MPI_COMM_WORLD);
        if (self_ == 0)
            std::cout << ranks_ << " ranks found their data right\n";
    }

private:
    void expect(std::string_view operation, const Words& found, const Words& expected) const {
        if (found == expected)
            return;
        std::cerr << "rank " << self_ << ": " << operation << " gave a wrong word at "
                  << std::ranges::mismatch(found, expected).in1 - found.begin() << " of "
                  << found.size() << '\n';
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }

    Words join(auto block_of_peer) const {
        Words words;

        for (int peer = 0; peer < ranks_; peer++)
            std::ranges::copy(block_of_peer(peer), std::back_inserter(words));
        return words;
    }

    Words outgoing(Step step, int size) const {
        return join([&](int peer) { return block(step, self_, peer, size); });
    }

    Words incoming(Step step, int size) const {
        return join([&](int peer) { return block(step, peer, self_, size); });
    }

    Words sum_of_blocks(Step step, int to, int size) const {
        Words sum(size);

        for (int peer = 0; peer < ranks_; peer++)
            std::ranges::transform(sum, block(step, peer, to, size), sum.begin(), std::plus{});
        return sum;
    }

    static MPI_Aint offset(int rank, int size) { return MPI_Aint{rank} * size; }

    void all_to_all(int size) const {
        const Words sent = outgoing(Step::kAllToAll, size);
        Words received(sent.size());

        MPI_Alltoall(sent.data(), size, MPI_UINT64_T, received.data(), size, MPI_UINT64_T,
                     MPI_COMM_WORLD);
        expect("MPI_Alltoall", received, incoming(Step::kAllToAll, size));
    }

    // All four are under way at once.
    void non_blocking_collectives(int size) const {
        const int root = ranks_ - 1;
        const Words sent = outgoing(Step::kExchange, size);
        const Words news = block(Step::kBroadcast, root, 0, size);
        const Words term = block(Step::kReduce, self_, 0, size);
        Words received(sent.size());
        Words heard = self_ == root ? news : Words(size);
        Words sum(size);
        std::array<MPI_Request, 4> requests{};

        MPI_Ialltoall(sent.data(), size, MPI_UINT64_T, received.data(), size, MPI_UINT64_T,
                      MPI_COMM_WORLD, &requests[0]);
        MPI_Ibcast(heard.data(), size, MPI_UINT64_T, root, MPI_COMM_WORLD, &requests[1]);
        MPI_Iallreduce(term.data(), sum.data(), size, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD,
                       &requests[2]);
        MPI_Ibarrier(MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);

        expect("MPI_Ialltoall", received, incoming(Step::kExchange, size));
        expect("MPI_Ibcast", heard, news);
        expect("MPI_Iallreduce", sum, sum_of_blocks(Step::kReduce, 0, size));
    }

    void put(int size) const {
        const Words sent = outgoing(Step::kPut, size);
        const Window window{Words(sent.size())};

        MPI_Win_fence(0, window.handle());
        for (int peer = 0; peer < ranks_; peer++)
            MPI_Put(&sent[offset(peer, size)], size, MPI_UINT64_T, peer, offset(self_, size), size,
                    MPI_UINT64_T, window.handle());
        expect("MPI_Put", window.contents(), incoming(Step::kPut, size));
    }

    void get(int size) const {
        const Window window{outgoing(Step::kGet, size)};
        Words received(offset(ranks_, size));

        MPI_Win_lock_all(0, window.handle());
        for (int peer = 0; peer < ranks_; peer++)
            MPI_Get(&received[offset(peer, size)], size, MPI_UINT64_T, peer, offset(self_, size),
                    size, MPI_UINT64_T, window.handle());
        MPI_Win_unlock_all(window.handle());
        expect("MPI_Get", received, incoming(Step::kGet, size));
    }

    void accumulate(int size) const {
        const Words sent = outgoing(Step::kAccumulate, size);
        const Window window{Words(size)};

        MPI_Win_fence(0, window.handle());
        for (int peer = 0; peer < ranks_; peer++)
            MPI_Accumulate(&sent[offset(peer, size)], size, MPI_UINT64_T, peer, 0, size,
                           MPI_UINT64_T, MPI_SUM, window.handle());
        expect("MPI_Accumulate", window.contents(), sum_of_blocks(Step::kAccumulate, self_, size));
    }

    Words gather(const Words& own) const {
        const int size = static_cast<int>(own.size());
        Words all(offset(ranks_, size));

        MPI_Allgather(own.data(), size, MPI_UINT64_T, all.data(), size, MPI_UINT64_T,
                      MPI_COMM_WORLD);
        return all;
    }

    // All ranks draw from one counter, and no ticket may be lost or drawn twice.
    void fetch_and_add() const {
        const Window window{Words(1)};
        const Word one = 1;
        Words tickets(4);

        MPI_Win_lock_all(0, window.handle());
        for (Word& ticket : tickets)
            MPI_Fetch_and_op(&one, &ticket, MPI_UINT64_T, ranks_ - 1, 0, MPI_SUM, window.handle());
        MPI_Win_unlock_all(window.handle());

        Words drawn = gather(tickets);
        Words expected(drawn.size());
        std::ranges::sort(drawn);
        std::iota(expected.begin(), expected.end(), 0);
        expect("MPI_Fetch_and_op", drawn, expected);
    }

    // All ranks claim one word. One finds it free, and the others find that one's claim.
    void compare_and_swap() const {
        const Window window{Words(1)};
        const Word unclaimed = 0;
        const Word claim = self_ + 1;
        Words found(1);

        MPI_Win_lock_all(0, window.handle());
        MPI_Compare_and_swap(&claim, &unclaimed, found.data(), MPI_UINT64_T, ranks_ - 1, 0,
                             window.handle());
        MPI_Win_unlock_all(window.handle());

        const Word winner = gather(window.contents()).back();
        Words expected(ranks_, winner);
        expected.at(winner - 1) = unclaimed;
        expect("MPI_Compare_and_swap", gather(found), expected);
    }

    int self_ = 0;
    int ranks_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    Rank().run();
    MPI_Finalize();
}
