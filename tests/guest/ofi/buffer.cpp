// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "buffer.h"

#include <algorithm>
#include <cstring>

namespace ofi {
namespace {

Bytes pattern(size_t size, size_t seed, bool from_server) {
    Bytes bytes(size);
    uint64_t state = (size << 32) + 2 * seed + from_server;

    for (uint8_t *byte = bytes.data(), *end = byte + size; byte != end; byte++) {
        state = state * 0x9e3779b97f4a7c15 + 1;
        *byte = state >> 56;
    }
    return bytes;
}

}  // namespace

Bytes ours(size_t size, size_t seed) {
    return pattern(size, seed, side.is_server);
}

Bytes theirs(size_t size, size_t seed) {
    return pattern(size, seed, !side.is_server);
}

testing::AssertionResult same(std::span<const uint8_t> actual, const Bytes& expected) {
    if (actual.size() == expected.size() &&
        !std::memcmp(actual.data(), expected.data(), actual.size()))
        return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << side.device << ": " << actual.size() << " bytes differ from the " << expected.size()
           << " expected at " << std::ranges::mismatch(actual, expected).in1 - actual.begin();
}

Buffer::Buffer(const Node& node, Bytes content) : bytes(std::move(content)) {
    static uint64_t next_key;
    uint64_t access = FI_SEND | FI_RECV;
    fid_mr* registered = nullptr;

    if (node.capabilities & (FI_RMA | FI_ATOMIC))
        access |= FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    check(fi_mr_reg(node.domain.get(), data(), size(), access, 0, ++next_key, 0, &registered,
                    nullptr),
          "fi_mr_reg");
    region.reset(registered);
    if (node.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR)
        remote.address = reinterpret_cast<uintptr_t>(data());
    remote.key = fi_mr_key(registered);
}

void post_send(const Node& node, fid_ep& endpoint, Buffer& buffer, fi_addr_t to) {
    node.post([&] {
        return fi_send(&endpoint, buffer.data(), buffer.size(), buffer.descriptor(), to, &buffer);
    });
}

void post_receive(const Node& node, fid_ep& endpoint, Buffer& buffer) {
    node.post([&] {
        return fi_recv(&endpoint, buffer.data(), buffer.size(), buffer.descriptor(), FI_ADDR_UNSPEC,
                       &buffer);
    });
}

}  // namespace ofi
