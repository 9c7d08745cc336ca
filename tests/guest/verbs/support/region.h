// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Registered memory beside a model of what it must hold. Tests apply each operation to the
// model; comparing the two then finds missing, misplaced and stray bytes alike.
#pragma once

#include "host.h"

#include <optional>
#include <span>
#include <vector>

namespace verbs {

constexpr unsigned remote_access =
    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned full_access = IBV_ACCESS_LOCAL_WRITE | remote_access;
constexpr unsigned paged_access = full_access | IBV_ACCESS_ON_DEMAND;

class Region;

// Part of a region, as a work request names it. Tests of errors spoil the keys or the address.
struct Slice {
    Slice with_key(uint32_t key) const;
    Slice with_address(uint64_t other) const;

    uint64_t word() const;
    void set_word(uint64_t value) const;
    // Gives the bytes and their model new random contents.
    void scramble() const;
    // Takes whatever the device left here as right.
    void accept() const;

    const Region* region;
    std::span<uint8_t> bytes;
    std::span<uint8_t> model;
    uint64_t address;
    uint32_t lkey;
    uint32_t rkey;
};

using Slices = std::vector<Slice>;

size_t total_length(const Slices& slices);
std::vector<ibv_sge> to_sges(const Slices& slices);
// Gathers `from` and scatters it over `to`, in the model.
void model_copy(const Slices& from, const Slices& to);

struct Unmap {
    void operator()(uint8_t* start) const;
    size_t length;
};

using Mapping = std::unique_ptr<uint8_t, Unmap>;

Mapping map_anonymous(size_t length, int protection);

struct RegionSpec {
    size_t size = 16 * KiB;
    unsigned access = full_access;
    size_t page_offset = 0;
    std::optional<uint64_t> iova{};
};

// Unregistered guard bytes lie on both sides. The destructor verifies once more.
class Region {
public:
    explicit Region(const Owned<ibv_pd>& pd, const RegionSpec& spec = {});
    Region(const Region&) = delete;
    Region& operator=(const Region&) = delete;
    ~Region();

    // The slice may reach into the guards.
    Slice at(ptrdiff_t offset, size_t length) const;
    Slice all() const;
    void verify() const;

    const size_t size;

private:
    const size_t start_;
    const size_t extent_;
    // The bytes with their guards, then the model of the same.
    const Mapping mapping_;
    const uint64_t iova_;

public:
    Owned<ibv_mr> mr;
};

}  // namespace verbs
