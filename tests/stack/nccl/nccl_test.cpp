// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// One of two ranks of NCCL on the first GPU. It checks every word of an all-reduce and an
// all-gather, and then times them.
#include <cuda_runtime_api.h>
#include <nccl.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Word = uint64_t;
using Words = std::vector<Word>;

constexpr int kRanks = 2;
constexpr size_t kWords = 1 << 20;
constexpr size_t kBytes = kWords * sizeof(Word);
constexpr int kTimedRounds = 10;

void check(cudaError_t status) {
    if (status != cudaSuccess)
        throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

void check(ncclResult_t status) {
    if (status != ncclSuccess)
        throw std::runtime_error(std::string("NCCL: ") + ncclGetErrorString(status));
}

Words block(Word rank) {
    Words words(kWords);

    for (size_t i = 0; i < kWords; i++)
        words[i] = (rank + 1) << 32 | i;
    return words;
}

// Rank 0 writes the file, and must have done so before rank 1 starts.
ncclUniqueId share_id(int rank, const std::string& path) {
    ncclUniqueId id{};

    if (rank == 0) {
        check(ncclGetUniqueId(&id));
        std::ofstream(path + ".new", std::ios::binary).write(id.internal, sizeof(id.internal));
        std::filesystem::rename(path + ".new", path);
    } else if (!std::ifstream(path, std::ios::binary).read(id.internal, sizeof(id.internal))) {
        throw std::runtime_error("cannot read " + path);
    }
    return id;
}

// The collective writes to `output`, on the default stream.
void check_and_time(const std::string& name, const void* output, const Words& expected,
                    auto collective) {
    Words found(expected.size());

    check(collective());
    check(cudaMemcpy(found.data(), output, found.size() * sizeof(Word), cudaMemcpyDeviceToHost));
    if (found != expected)
        throw std::runtime_error(name + " gave a wrong word");

    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kTimedRounds; round++)
        check(collective());
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::cout << name << " of 8 MiB is right, and takes " << time.count() / kTimedRounds << " ms\n";
}

void run(int rank, ncclComm_t communicator) {
    Words sums(kWords);
    Words gathered;
    void* input = nullptr;
    void* output = nullptr;

    for (int peer = 0; peer < kRanks; peer++) {
        const Words words = block(peer);

        gathered.insert(gathered.end(), words.begin(), words.end());
        for (size_t i = 0; i < kWords; i++)
            sums[i] += words[i];
    }
    check(cudaMalloc(&input, kBytes));
    check(cudaMalloc(&output, kRanks * kBytes));
    check(cudaMemcpy(input, block(rank).data(), kBytes, cudaMemcpyHostToDevice));
    check_and_time("all-reduce", output, sums, [&] {
        return ncclAllReduce(input, output, kWords, ncclUint64, ncclSum, communicator, nullptr);
    });
    check_and_time("all-gather", output, gathered, [&] {
        return ncclAllGather(input, output, kWords, ncclUint64, communicator, nullptr);
    });
    check(cudaFree(input));
    check(cudaFree(output));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3)
        throw std::runtime_error("Usage: nccl-test 0|1 ID_FILE");

    const int rank = std::stoi(argv[1]);
    ncclComm_t communicator = nullptr;

    check(cudaSetDevice(0));
    check(ncclCommInitRank(&communicator, kRanks, share_id(rank, argv[2]), rank));
    run(rank, communicator);
    check(ncclCommDestroy(communicator));
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
