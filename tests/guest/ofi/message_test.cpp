// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Untagged messages. Both sides send at once.
#include "buffer.h"

namespace ofi {
namespace {

struct Messages : LinkTest<FI_MSG> {
    // A datagram's receive buffer starts with room for its routing header.
    Buffer inbox(size_t size) const { return {*this, prefix + size}; }

    fi_cq_err_entry expect_message(const Buffer& buffer, const Bytes& expected) const {
        const fi_cq_err_entry entry = received();

        EXPECT_EQ(entry.op_context, &buffer);
        EXPECT_EQ(entry.len, prefix + expected.size());
        EXPECT_TRUE(same(std::span(buffer.bytes).subspan(prefix, expected.size()), expected));
        return entry;
    }

    const size_t prefix = info->ep_attr->msg_prefix_size;
};

TEST_P(Messages, Sizes) {
    EXPECT_GE(info->ep_attr->max_msg_size, kind == Kind::Dgram ? KiB : sizes.back());
    for (const size_t size : sizes) {
        if (size > info->ep_attr->max_msg_size)
            break;
        Buffer out(*this, ours(size));
        Buffer in = inbox(size);

        post_receive(*this, *endpoint, in);
        barrier();
        post_send(*this, *endpoint, out, peer);
        EXPECT_EQ(sent().op_context, &out);
        expect_message(in, theirs(size));
    }
}

TEST_P(Messages, InjectCopiesUnregisteredMemory) {
    EXPECT_GE(info->tx_attr->inject_size, 64);
    for (const size_t size : {size_t{0}, info->tx_attr->inject_size}) {
        Bytes out = ours(size);
        Buffer in = inbox(size + 1);

        post_receive(*this, *endpoint, in);
        barrier();
        post([&] { return fi_inject(endpoint.get(), out.data(), size, peer); });
        out.assign(size, 0);
        expect_message(in, theirs(size));
    }
}

TEST_P(Messages, GatherAndScatter) {
    constexpr size_t size = 1000;
    Buffer out(*this, ours(size));
    Buffer in = inbox(size);
    const iovec from[]{{out.data(), 1}, {out.data() + 1, 700}, {out.data() + 701, size - 701}};
    const iovec to[]{{in.data(), 333}, {in.data() + 333, in.size() - 333}};
    std::vector from_descriptors(std::size(from), out.descriptor());
    std::vector to_descriptors(std::size(to), in.descriptor());

    post([&] {
        return fi_recvv(endpoint.get(), to, to_descriptors.data(), std::size(to), FI_ADDR_UNSPEC,
                        &in);
    });
    barrier();
    post([&] {
        return fi_sendv(endpoint.get(), from, from_descriptors.data(), std::size(from), peer, &out);
    });
    sent();
    expect_message(in, theirs(size));
}

TEST_P(Messages, CarryCompletionData) {
    constexpr uint32_t data = 0x89abcdef;
    Buffer out(*this, ours(100));
    Buffer in = inbox(100);

    post_receive(*this, *endpoint, in);
    barrier();
    post([&] {
        return fi_senddata(endpoint.get(), out.data(), out.size(), out.descriptor(), data, peer,
                           &out);
    });
    sent();
    const fi_cq_err_entry entry = expect_message(in, theirs(100));
    EXPECT_TRUE(entry.flags & FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.data, data);
}

TEST_P(Messages, BurstArrivesInOrder) {
    constexpr size_t count = 200, size = 600;
    Buffer out(*this, ours(count * size));
    Buffer in(*this, count * (prefix + size));
    const auto slot = [&](size_t i) { return in.data() + i * (prefix + size); };
    Bytes arrived;

    for (size_t i = 0; i < count; i++)
        post([&] {
            return fi_recv(endpoint.get(), slot(i), prefix + size, in.descriptor(), FI_ADDR_UNSPEC,
                           nullptr);
        });
    barrier();
    for (size_t i = 0; i < count; i++)
        post([&] {
            return fi_send(endpoint.get(), out.data() + i * size, size, out.descriptor(), peer,
                           nullptr);
        });
    for (size_t i = 0; i < count; i++) {
        sent();
        EXPECT_EQ(received().len, prefix + size);
    }
    for (size_t i = 0; i < count; i++)
        arrived.insert(arrived.end(), slot(i) + prefix, slot(i + 1));
    EXPECT_TRUE(same(arrived, theirs(count * size)));
}

using ReliableMessages = Messages;

TEST_P(ReliableMessages, WaitForALateReceive) {
    for (const size_t size : {sizes.front(), sizes.back()}) {
        Buffer out(*this, ours(size));
        Buffer in = inbox(size);

        post_send(*this, *endpoint, out, peer);
        barrier();
        post_receive(*this, *endpoint, in);
        expect_message(in, theirs(size));
        sent();
    }
}

INSTANTIATE_TEST_SUITE_P(, Messages, testing::Values(Kind::Msg, Kind::Dgram, Kind::Rxm, Kind::Rxd),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, ReliableMessages, testing::Values(Kind::Msg, Kind::Rxm, Kind::Rxd),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ofi
