// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "region.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace verbs {
namespace {

constexpr size_t guard_size = page_size;

// Copying from a pool is many times faster than generating bytes on an emulated CPU. The
// pool's length is prime, so that bytes misplaced by whole pages or packets never match.
void fill_randomly(std::span<uint8_t> bytes) {
    thread_local std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
    static const auto pool = [] {
        std::vector<uint8_t> fresh(65521);
        for (uint8_t& byte : fresh)
            byte = static_cast<uint8_t>(random() >> 8);
        return fresh;
    }();

    while (!bytes.empty()) {
        const size_t from = random() % pool.size();
        const size_t count = std::min(bytes.size(), pool.size() - from);
        std::memcpy(bytes.data(), &pool[from], count);
        bytes = bytes.subspan(count);
    }
}

}  // namespace

Slice Slice::with_key(uint32_t key) const {
    return {region, bytes, model, address, key, key};
}

Slice Slice::with_address(uint64_t other) const {
    return {region, bytes, model, other, lkey, rkey};
}

uint64_t Slice::word() const {
    uint64_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
}

void Slice::set_word(uint64_t value) const {
    std::memcpy(bytes.data(), &value, sizeof(value));
    std::memcpy(model.data(), &value, sizeof(value));
}

void Slice::scramble() const {
    fill_randomly(bytes);
    accept();
}

void Slice::accept() const {
    std::memcpy(model.data(), bytes.data(), bytes.size());
}

size_t total_length(const Slices& slices) {
    size_t total = 0;
    for (const Slice& slice : slices)
        total += slice.bytes.size();
    return total;
}

std::vector<ibv_sge> to_sges(const Slices& slices) {
    std::vector<ibv_sge> sges;
    for (const Slice& slice : slices)
        sges.push_back({slice.address, static_cast<uint32_t>(slice.bytes.size()), slice.lkey});
    return sges;
}

void model_copy(const Slices& from, const Slices& to) {
    std::span<uint8_t> room;
    size_t next = 0;

    for (const Slice& slice : from) {
        for (std::span<uint8_t> left = slice.model; !left.empty();) {
            if (room.empty())
                room = to.at(next++).model;
            const size_t count = std::min(left.size(), room.size());
            std::memmove(room.data(), left.data(), count);
            left = left.subspan(count);
            room = room.subspan(count);
        }
    }
}

void Unmap::operator()(uint8_t* start) const {
    munmap(start, length);
}

Mapping map_anonymous(size_t length, int protection) {
    void* start =
        mmap(nullptr, length, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    check(start == MAP_FAILED ? errno : 0, "mmap");
    return {static_cast<uint8_t*>(start), Unmap{length}};
}

Region::Region(const Owned<ibv_pd>& pd, const RegionSpec& spec)
    : size(spec.size),
      start_(guard_size + spec.page_offset),
      extent_(start_ + size + guard_size),
      mapping_(map_anonymous(2 * extent_, PROT_READ | PROT_WRITE)),
      iova_(spec.iova.value_or(reinterpret_cast<uintptr_t>(mapping_.get() + start_))) {
    at(-static_cast<ptrdiff_t>(start_), extent_).scramble();
    mr = own(ibv_reg_mr_iova2(pd.get(), mapping_.get() + start_, size, iova_, spec.access),
             "ibv_reg_mr_iova2");
}

Region::~Region() {
    mr.reset();
    if (!std::uncaught_exceptions() && !testing::Test::HasFailure())
        verify();
}

Slice Region::at(ptrdiff_t offset, size_t length) const {
    const size_t first = start_ + offset;
    if (first > extent_ || length > extent_ - first)
        throw std::out_of_range("the slice lies outside the region and its guards");

    uint8_t* bytes = mapping_.get() + first;
    return {this,           {bytes, length},   {bytes + extent_, length},
            iova_ + offset, mr ? mr->lkey : 0, mr ? mr->rkey : 0};
}

Slice Region::all() const {
    return at(0, size);
}

void Region::verify() const {
    const uint8_t* bytes = mapping_.get();
    const uint8_t* model = bytes + extent_;
    if (std::memcmp(bytes, model, extent_) == 0)
        return;

    const auto [found, expected] = std::mismatch(bytes, model, model);
    ADD_FAILURE() << "byte " << found - (bytes + start_) << " of a region of " << size << " is "
                  << +*found << ", not " << +*expected;
    // One fault, one report.
    std::memcpy(mapping_.get() + extent_, bytes, extent_);
}

}  // namespace verbs
