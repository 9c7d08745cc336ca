// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Registered memory, and the patterns that the sides send each other.
#pragma once

#include "node.h"

namespace ofi {

constexpr size_t KiB = 1024;
// From one byte, past the limits of inline data, of a packet, and of rxm's eager
// and segmented protocols.
constexpr std::array<size_t, 9> sizes{1, 64, 513, KiB, KiB + 1, 5000, 20'000, 100'001, 300 * KiB};

// Bytes that differ with the seed, and between the sides.
Bytes ours(size_t size, size_t seed = 0);
Bytes theirs(size_t size, size_t seed = 0);

testing::AssertionResult same(std::span<const uint8_t> actual, const Bytes& expected);

// How the other side names a buffer.
struct Remote {
    uint64_t address;
    uint64_t key;
};

struct Buffer {
    Buffer(const Node& node, Bytes content);
    Buffer(const Node& node, size_t size) : Buffer(node, Bytes(size)) {}

    uint8_t* data() { return bytes.data(); }
    size_t size() const { return bytes.size(); }
    void* descriptor() const { return fi_mr_desc(region.get()); }

    Bytes bytes;
    Owned<fid_mr> region;
    Remote remote{};
};

// The buffer is the operation's context.
void post_send(const Node& node, fid_ep& endpoint, Buffer& buffer, fi_addr_t to = FI_ADDR_UNSPEC);
void post_receive(const Node& node, fid_ep& endpoint, Buffer& buffer);

// A fixture for each kind of endpoint that has these capabilities.
template <uint64_t wanted>
struct LinkTest : testing::TestWithParam<Kind>, Link {
    LinkTest() : Link(GetParam(), wanted) {}

    // The other side may still need an acknowledgement from this one.
    void TearDown() override { barrier(); }
};

}  // namespace ofi
