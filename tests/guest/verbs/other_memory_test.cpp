// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Regions in device memory and in dma-bufs.
#include "support/fixtures.h"

#include <fcntl.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace verbs {
namespace {

constexpr size_t size = 16 * KiB;
constexpr size_t span = 2 * page_size + 8;

struct OtherMemory : Connected {
    // Writes to a region of host B's, and reads it back. Returns what must now be there.
    std::vector<uint8_t> write_and_read(const ibv_mr* mr, uint64_t address) const {
        const Slice source = near.at(0, span);
        const Slice target = far.at(0, span).with_key(mr->rkey).with_address(address);
        const Region copy(a.pd);

        model_copy({source}, {copy.all()});
        near.post({{.opcode = IBV_WR_RDMA_WRITE, .local = {source}, .remote = {target}},
                   {.opcode = IBV_WR_RDMA_READ, .local = {copy.at(0, span)}, .remote = {target}}});
        near.sent->expect(0);
        near.sent->expect(0);
        return {source.bytes.begin(), source.bytes.end()};
    }
};

struct DeviceMemory : OtherMemory {
    ibv_dm* allocate(size_t bytes) const {
        ibv_alloc_dm_attr attr{bytes, 3, 0};
        return ibv_alloc_dm(b.context.get(), &attr);
    }

    ibv_mr* cover(uint64_t offset, size_t bytes) const {
        return ibv_reg_dm_mr(b.pd.get(), dm.get(), offset, bytes,
                             full_access | IBV_ACCESS_ZERO_BASED);
    }

    const Owned<ibv_dm> dm = own(allocate(size), "ibv_alloc_dm");
};

TEST_F(DeviceMemory, CarriesData) {
    const auto mr = own(cover(64, span + 8), "ibv_reg_dm_mr");
    const std::vector<uint8_t> written = write_and_read(mr.get(), 8);
    std::vector<uint8_t> found(span);

    check(ibv_memcpy_from_dm(found.data(), dm.get(), 72, span), "ibv_memcpy_from_dm");
    EXPECT_EQ(found, written);

    check(ibv_memcpy_to_dm(dm.get(), 64, far.at(0, 0).bytes.data(), span), "ibv_memcpy_to_dm");
    transfer(far, near,
             {{.local = {far.at(0, span).with_key(mr->lkey).with_address(0)},
               .remote = {near.at(0, span)}}});
}

TEST_F(DeviceMemory, CarriesNothingPastItsEnd) {
    const auto mr = own(cover(64, span + 8), "ibv_reg_dm_mr");

    expect_failure({.opcode = IBV_WR_RDMA_READ,
                    .local = {near.at(0, 8)},
                    .remote = {far.at(0, 8).with_key(mr->rkey).with_address(span + 1)}},
                   IBV_WC_REM_ACCESS_ERR);
}

TEST_F(DeviceMemory, Limits) {
    const auto mr = own(cover(0, size), "ibv_reg_dm_mr");
    const size_t most = b.abilities().max_dm_size;
    uint64_t word = 1;

    EXPECT_EQ(refusal(allocate(most)), 0);
    EXPECT_EQ(refusal(allocate(most + 1)), EINVAL);
    EXPECT_EQ(refusal(cover(8, size)), EINVAL);
    EXPECT_EQ(ibv_free_dm(dm.get()), EBUSY);
    EXPECT_EQ(ibv_memcpy_to_dm(dm.get(), size - 4, &word, 8), EFAULT);
    EXPECT_EQ(ibv_memcpy_to_dm(dm.get(), 1, &word, 8), EINVAL);
    EXPECT_EQ(ibv_memcpy_from_dm(&word, dm.get(), size - 8, 8), 0);
    EXPECT_EQ(word, 0U);
}

// These need the device's switch, and a kernel with udmabuf.
struct Dmabuf : OtherMemory {
    explicit Dmabuf(unsigned flags = 0)
        : file(memfd_create("dmabuf", flags | MFD_ALLOW_SEALING | MFD_CLOEXEC)) {
        const int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
        const udmabuf_create request{static_cast<uint32_t>(file), 0, 0, size};

        if (!ftruncate(file, 2 * MiB) && !fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK))
            buffer = ioctl(device, UDMABUF_CREATE, &request);
        check(buffer < 0 ? errno : 0, "udmabuf");
        close(device);
    }
    ~Dmabuf() override {
        close(buffer);
        close(file);
    }

    ibv_mr* cover(int fd, uint64_t offset, size_t bytes) const {
        return ibv_reg_dmabuf_mr(b.pd.get(), offset, bytes, 0x10000 + offset, fd, full_access);
    }

    void expect_to_carry_data(const ibv_mr* mr) const {
        const std::vector<uint8_t> written = write_and_read(mr, 0x10000 + 100);
        std::vector<uint8_t> found(span);

        ASSERT_EQ(pread(file, found.data(), span, 100), ssize_t{span});
        EXPECT_EQ(found, written);
    }

    const int file;
    int buffer = -1;
};

struct DmabufOfHugePages : Dmabuf {
    DmabufOfHugePages() : Dmabuf(MFD_HUGETLB) {}
};

// Some kernels map these wrongly.
TEST_F(DmabufOfHugePages, IsRefusedOrRight) {
    const Owned<ibv_mr> mr(cover(buffer, 100, span));

    if (mr)
        expect_to_carry_data(mr.get());
    else
        EXPECT_EQ(errno, EOPNOTSUPP);
}

TEST_F(Dmabuf, CarriesDataAfterItsFdIsClosed) {
    const auto mr = own(cover(buffer, 100, span), "ibv_reg_dmabuf_mr");

    close(std::exchange(buffer, -1));
    expect_to_carry_data(mr.get());
}

TEST_F(Dmabuf, Refusals) {
    EXPECT_EQ(refusal(cover(-1, 0, 1)), EBADF);
    EXPECT_EQ(refusal(cover(file, 0, 1)), EINVAL);
    EXPECT_EQ(refusal(cover(buffer, 1, size)), EINVAL);
    EXPECT_EQ(refusal(cover(buffer, 0, 0)), EINVAL);
}

}  // namespace
}  // namespace verbs
