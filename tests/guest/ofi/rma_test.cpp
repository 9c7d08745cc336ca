// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Reads and writes of the other side's memory. Both sides act at once.
#include <rdma/fi_rma.h>

#include "buffer.h"

namespace ofi {
namespace {

struct Rma : LinkTest<FI_MSG | FI_RMA> {
    void write(Buffer& from, Remote to) const {
        post([&] {
            return fi_write(endpoint.get(), from.data(), from.size(), from.descriptor(), peer,
                            to.address, to.key, &from);
        });
    }
};

TEST_P(Rma, WriteTouchesOnlyItsRange) {
    constexpr size_t margin = 3;

    for (const size_t size : sizes) {
        Buffer source(*this, ours(size)), target(*this, size + 2 * margin);
        const Remote remote = exchange(target.remote);
        Bytes expected = theirs(size);

        expected.insert(expected.begin(), margin, 0);
        expected.resize(target.size());
        write(source, {remote.address + margin, remote.key});
        EXPECT_EQ(sent().op_context, &source);
        barrier();
        EXPECT_TRUE(same(target.bytes, expected));
    }
}

TEST_P(Rma, Read) {
    for (const size_t size : sizes) {
        Buffer source(*this, ours(size)), target(*this, size);
        const Remote remote = exchange(source.remote);

        post([&] {
            return fi_read(endpoint.get(), target.data(), size, target.descriptor(), peer,
                           remote.address, remote.key, &target);
        });
        EXPECT_EQ(sent().op_context, &target);
        EXPECT_TRUE(same(target.bytes, theirs(size)));
        barrier();
    }
}

TEST_P(Rma, WriteWithDataCompletesAtTheTarget) {
    constexpr uint32_t data = 0xfedcba98;
    constexpr size_t size = 5000;
    Buffer source(*this, ours(size)), target(*this, size), consumed(*this, 1);

    if (info->mode & FI_RX_CQ_DATA)
        post_receive(*this, *endpoint, consumed);
    const Remote remote = exchange(target.remote);
    post([&] {
        return fi_writedata(endpoint.get(), source.data(), size, source.descriptor(), data, peer,
                            remote.address, remote.key, &source);
    });
    const fi_cq_err_entry entry = received();
    EXPECT_TRUE(same(target.bytes, theirs(size)));
    EXPECT_TRUE(entry.flags & FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.data, data);
    sent();
}

// Only here does the device check the key and report to the program: rxd checks it itself.
using DeviceRma = Rma;

TEST_P(DeviceRma, WrongKeyFailsAndWritesNothing) {
    Buffer source(*this, ours(100)), target(*this, 100);
    const Remote remote = exchange(target.remote);

    if (!side.is_server) {
        write(source, {remote.address, remote.key ^ 1});
        const fi_cq_err_entry entry = next_completion(*sends);
        EXPECT_EQ(entry.op_context, &source);
        EXPECT_STREQ(fi_cq_strerror(sends.get(), entry.prov_errno, nullptr, nullptr, 0),
                     "remote access error");
    }
    barrier();
    EXPECT_TRUE(same(target.bytes, Bytes(100)));
}

INSTANTIATE_TEST_SUITE_P(, Rma, testing::Values(Kind::Msg, Kind::Rxm, Kind::Rxd),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, DeviceRma, testing::Values(Kind::Msg),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ofi
