// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Regions whose pages come on demand, while the program changes its mappings.
#include "support/fixtures.h"

#include "support/background.h"
#include "support/mix.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

namespace verbs {
namespace {

constexpr size_t GiB = 1024 * MiB;

// A region whose mapping the test changes, and whose bytes no model follows.
struct Sparse {
    Sparse(const Host& host, size_t length, unsigned access = paged_access)
        : mapping(static_cast<uint8_t*>(mmap(nullptr, length, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
                  Unmap{length}),
          mr(own(ibv_reg_mr(host.pd.get(), mapping.get(), length, access), "ibv_reg_mr")) {}

    Slice at(size_t offset, size_t length) const {
        uint8_t* start = mapping.get() + offset;
        return {nullptr,  {start, length}, {}, reinterpret_cast<uintptr_t>(start),
                mr->lkey, mr->rkey};
    }

    bool is_present(size_t offset) const {
        uint8_t state = 0;
        check(mincore(mapping.get() + offset, 1, &state) ? errno : 0, "mincore");
        return state & 1;
    }

    const Mapping mapping;
    const Owned<ibv_mr> mr;
};

bool same_bytes(const Slice& one, const Slice& other) {
    return std::ranges::equal(one.bytes, other.bytes);
}

struct PagedTransport : With<Connected, ibv_qp_type> {
    PagedTransport() : With({.type = GetParam(), .memory = 64 * KiB, .access = paged_access}) {}
};

TEST_P(PagedTransport, EveryOperation) {
    const size_t length = GetParam() == IBV_QPT_UD ? mtu() : 3 * page_size;
    size_t offset = page_size - 100;

    for (const ibv_wr_opcode opcode : data_opcodes(GetParam())) {
        run({request(opcode, length, offset)});
        offset += 3 * page_size;
    }
}

INSTANTIATE_TEST_SUITE_P(, PagedTransport, every_type(), by_name);

struct Paging : Connected {
    void complete(ibv_wr_opcode opcode, const Slice& local, const Slice& remote,
                  ibv_wc_status status = IBV_WC_SUCCESS) const {
        near.post({{.opcode = opcode, .local = {local}, .remote = {remote}}});
        near.sent->expect(0, status);
    }

    // Writes new bytes there, and checks them.
    void write_to(const Slice& target) const {
        const Slice source = near.at(0, target.bytes.size());

        source.scramble();
        complete(IBV_WR_RDMA_WRITE, source, target);
        EXPECT_TRUE(same_bytes(source, target));
    }

    int advise(const Slice& range, ibv_advise_mr_advice advice) const {
        ibv_sge sge = to_sges({range})[0];
        return ibv_advise_mr(b.pd.get(), advice, IBV_ADVISE_MR_FLAG_FLUSH, &sge, 1);
    }
};

TEST_F(Paging, IsAdvertisedForEveryTransport) {
    const ibv_device_attr_ex device = a.abilities();
    const uint32_t datagrams = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_SRQ_RECV;
    const auto& paged = device.odp_caps.per_transport_caps;

    EXPECT_EQ(device.odp_caps.general_caps, IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT);
    for (const uint32_t abilities :
         {paged.rc_odp_caps, paged.uc_odp_caps, paged.ud_odp_caps, device.xrc_odp_caps})
        EXPECT_EQ(abilities & datagrams, datagrams);
}

TEST_F(Paging, SparseRegionNeedsNoLockedMemory) {
    Child child([] {
        const Host host("B");
        End one(host), other(host);
        const rlimit limit{8 * MiB, 8 * MiB};

        connect(one, other);
        ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit) || setuid(65534), 0);
        EXPECT_THROW(Sparse(host, 16 * MiB, full_access), std::system_error);

        const Sparse huge(host, 64 * GiB);
        for (const size_t offset : {size_t{0}, 33 * GiB + 1, 64 * GiB - KiB}) {
            const Slice target = huge.at(offset, KiB);
            one.post(
                {{.opcode = IBV_WR_RDMA_WRITE, .local = {one.at(0, KiB)}, .remote = {target}}});
            one.sent->expect(0);
            EXPECT_TRUE(same_bytes(one.at(0, KiB), target));
        }
        EXPECT_FALSE(huge.is_present(GiB));
    });
    EXPECT_EQ(child.wait(), 0);
}

TEST_F(Paging, ImplicitRegionCoversWhatIsMappedLater) {
    const auto all = own(ibv_reg_mr(b.pd.get(), nullptr, SIZE_MAX, paged_access), "ibv_reg_mr");
    const Region later(b.pd);

    run({{.opcode = IBV_WR_RDMA_WRITE,
          .local = {near.at(0, 9000)},
          .remote = {later.at(5, 9000).with_key(all->rkey)}}});
}

TEST_F(Paging, ImplicitRegionExcludesTheKernel) {
    const auto all = own(ibv_reg_mr(b.pd.get(), nullptr, SIZE_MAX, paged_access), "ibv_reg_mr");

    expect_failure({.opcode = IBV_WR_RDMA_READ,
                    .local = {near.at(0, 8)},
                    .remote = {far.at(0, 8).with_key(all->rkey).with_address(~uint64_t{0xfff})}},
                   IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Paging, FollowsDiscardedAndRemappedPages) {
    const Sparse region(b, 4 * page_size);
    const Slice target = region.at(100, 3 * page_size);

    write_to(target);
    ASSERT_EQ(madvise(region.mapping.get(), 4 * page_size, MADV_DONTNEED), 0);
    complete(IBV_WR_RDMA_READ, near.at(0, 8), region.at(page_size, 8));
    near.at(0, 8).accept();
    EXPECT_EQ(near.at(0, 8).word(), 0U);
    write_to(target);

    ASSERT_NE(mmap(region.mapping.get(), 4 * page_size, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
              MAP_FAILED);
    write_to(target);
}

TEST_F(Paging, ForkedChildKeepsItsOwnBytes) {
    const Sparse region(b, 2 * page_size);
    const Slice target = region.at(0, 2 * page_size);
    std::array<int, 2> written{};

    write_to(target);
    const std::vector before(target.bytes.begin(), target.bytes.end());
    ASSERT_EQ(pipe(written.data()), 0);
    Child child([&] {
        wait_until([&] { return is_readable(written[0]); }, "the parent's WRITE");
        EXPECT_TRUE(std::ranges::equal(before, target.bytes));
    });

    write_to(target);
    EXPECT_EQ(write(written[1], "", 1), 1);
    EXPECT_EQ(child.wait(), 0);
    for (const int fd : written)
        close(fd);
}

// Each fork takes every page away, and the next write copies it.
TEST_F(Paging, MixSurvivesForks) {
    Mix mix(a, b, GTEST_FLAG_GET(random_seed), Api::classic, {}, paged_access);
    const Repeater forks([] { Child(settle).kill(); });

    for (int round = 0; round < 2 && !HasFailure(); round++)
        mix.run_round();
    forks.await_step();
}

TEST_F(Paging, UnmappedTargetIsAnAccessError) {
    const Sparse region(b, 2 * page_size);

    write_to(region.at(0, 2 * page_size));
    ASSERT_EQ(mprotect(region.mapping.get(), page_size, PROT_READ), 0);
    complete(IBV_WR_RDMA_READ, near.at(0, 8), region.at(0, 8));
    complete(IBV_WR_RDMA_WRITE, near.at(0, 8), region.at(0, 8), IBV_WC_REM_ACCESS_ERR);

    reconnect();
    ASSERT_EQ(munmap(region.mapping.get() + page_size, page_size), 0);
    complete(IBV_WR_RDMA_READ, near.at(0, 8), region.at(page_size, 8), IBV_WC_REM_ACCESS_ERR);
}

TEST_F(Paging, UnmappedLocalBufferIsAProtectionError) {
    const Sparse region(a, page_size);

    ASSERT_EQ(mprotect(region.mapping.get(), page_size, PROT_NONE), 0);
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        complete(opcode, region.at(0, 8), far.at(0, 8), IBV_WC_LOC_PROT_ERR);
        reconnect();
    }
}

TEST_F(Paging, Prefetch) {
    const Sparse region(b, 8 * MiB), read_only(b, page_size, IBV_ACCESS_ON_DEMAND);
    const Slice range = region.at(4 * MiB, 2 * page_size);

    EXPECT_EQ(advise(range, IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT), 0);
    EXPECT_FALSE(region.is_present(4 * MiB));
    EXPECT_EQ(advise(range, IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE), 0);
    EXPECT_TRUE(region.is_present(4 * MiB + page_size));

    settle();
    const uint64_t faults = counter(b, "page_faults");
    write_to(range);
    settle();
    EXPECT_EQ(counter(b, "page_faults"), faults);

    EXPECT_EQ(advise(read_only.at(0, 1), IBV_ADVISE_MR_ADVICE_PREFETCH), 0);
    EXPECT_EQ(advise(read_only.at(0, 1), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE), EPERM);
    EXPECT_EQ(advise(region.at(8 * MiB - 1, 2), IBV_ADVISE_MR_ADVICE_PREFETCH), EFAULT);
    EXPECT_EQ(advise(range.with_key(0), IBV_ADVISE_MR_ADVICE_PREFETCH), ENOENT);
    EXPECT_EQ(advise(near.at(0, 1), IBV_ADVISE_MR_ADVICE_PREFETCH), ENOENT);
    EXPECT_EQ(advise(far.at(0, 1), IBV_ADVISE_MR_ADVICE_PREFETCH), EINVAL);
    ASSERT_EQ(mprotect(range.bytes.data() + page_size, page_size, PROT_NONE), 0);
    EXPECT_EQ(advise(range, IBV_ADVISE_MR_ADVICE_PREFETCH), EFAULT);
}

// Left alone, it would outlast the test.
TEST_F(Paging, PrefetchCanBeKilled) {
    Child child([] {
        const Host host("B");
        const auto all =
            own(ibv_reg_mr(host.pd.get(), nullptr, SIZE_MAX, paged_access), "ibv_reg_mr");
        std::vector<ibv_sge> ranges(4000, {64 * GiB, UINT32_MAX, all->lkey});

        ibv_advise_mr(host.pd.get(), IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT, 0, ranges.data(),
                      ranges.size());
    });

    for (int i = 0; i < 10; i++)
        settle();
    EXPECT_TRUE(WIFSIGNALED(child.kill()));
}

TEST_F(Paging, ReregistrationUnpins) {
    const Sparse region(b, page_size, full_access);

    ASSERT_EQ(ibv_rereg_mr(region.mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0,
                           paged_access),
              0);
    ASSERT_EQ(madvise(region.mapping.get(), page_size, MADV_DONTNEED), 0);
    write_to(region.at(0, page_size));
}

// Compaction moves pages into holes above them. These leave more holes than others can fill.
struct Migration : Paging {
    static constexpr size_t size = 256 * MiB;
    static constexpr size_t stride = 64;

    std::vector<uint64_t> frames() const {
        std::vector<uint64_t> entries(size / page_size);
        const size_t first = region.at(0, 0).address / page_size;
        const int map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);

        EXPECT_GT(pread(map, entries.data(), entries.size() * sizeof(uint64_t),
                        static_cast<off_t>(first * sizeof(uint64_t))),
                  0);
        close(map);
        return entries;
    }

    static void compact() {
        ASSERT_TRUE(std::ofstream("/proc/sys/vm/compact_memory") << 1 << std::flush);
    }

    void scatter() const {
        // Otherwise a large page cache can lie below these pages, and take all of their holes.
        compact();
        madvise(region.mapping.get(), size, MADV_NOHUGEPAGE);
        check(advise(region.at(0, size), IBV_ADVISE_MR_ADVICE_PREFETCH_WRITE), "ibv_advise_mr");
        for (size_t offset = page_size; offset < size; offset += stride * page_size)
            madvise(region.mapping.get() + offset, (stride - 1) * page_size, MADV_DONTNEED);
    }

    const Sparse region{b, size};
};

TEST_F(Migration, WriteReachesTheNewPage) {
    scatter();
    const std::vector<uint64_t> before = frames();
    compact();
    const std::vector<uint64_t> after = frames();
    int moved = 0;

    for (size_t page = 0; page < before.size() && moved < 50; page += stride) {
        if (before[page] != after[page]) {
            moved++;
            write_to(region.at(page * page_size, page_size));
        }
    }
    EXPECT_GT(moved, 0);
}

}  // namespace
}  // namespace verbs
