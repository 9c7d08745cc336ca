// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// What the provider learns from the loaded libibverbs. LD_LIBRARY_PATH selects another release.
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <filesystem>

#include "../../lib/provider/abi/layout.h"
#include "fixture.h"

namespace weft::test {
namespace {

// The file is named libibverbs.so.1.SYMBOLS.RELEASE.PATCH.
int loaded_release() {
    Dl_info file{};

    dladdr(dlsym(RTLD_DEFAULT, "ibv_fork_init"), &file);
    return std::stoi(
        std::filesystem::canonical(file.dli_fname).stem().extension().string().substr(1));
}

// The row of the newest release that is no newer than the loaded one.
template <typename T>
T for_this_release(const std::map<int, T>& since) {
    return std::prev(since.upper_bound(loaded_release()))->second;
}

abi::Library library() {
    return abi::Library::find(abi::kKnownAbis).value();
}

// Any distinct addresses serve, as nothing calls through the table.
abi::Operations numbered_operations() {
    std::array<uintptr_t, sizeof(abi::Operations) / sizeof(uintptr_t)> numbers{};

    for (size_t i = 0; i < numbers.size(); i++)
        numbers[i] = i + 1;
    return std::bit_cast<abi::Operations>(numbers);
}

TEST(Binding, FindsTheAbiOfTheRelease) {
    EXPECT_EQ(library().abi,
              for_this_release<int>({{39, 34}, {57, 57}, {59, 59}, {64, 64}, {65, 65}}));
}

TEST(Binding, DeclinesAnUnknownAbi) {
    std::vector<int> others(abi::kKnownAbis.begin(), abi::kKnownAbis.end());

    std::erase(others, library().abi);
    EXPECT_FALSE(abi::Library::find(others));
}

TEST(Binding, FindsTheSlotsOfTheRelease) {
    const abi::Operations verbs = numbered_operations();
    const abi::Table table = abi::arrange(library(), verbs).value();
    const auto slot = [&](auto* verb) {
        return std::ranges::find(table, reinterpret_cast<abi::Function>(verb)) - table.begin();
    };
    using Slots = std::array<ptrdiff_t, 6>;

    const Slots found = {slot(verbs.alloc_pd),  slot(verbs.create_cq),  slot(verbs.close),
                         slot(verbs.modify_qp), slot(verbs.query_port), slot(verbs.reg_mr)};
    EXPECT_EQ(found, for_this_release<Slots>({
                         {39, {5, 15, 39, 47, 60, 68}},
                         {59, {6, 16, 41, 49, 62, 70}},
                         {62, {6, 16, 42, 50, 63, 72}},
                         {64, {7, 17, 44, 52, 65, 74}},
                         {65, {7, 18, 46, 56, 71, 82}},
                     }));
}

TEST(Binding, GivesEveryVerbASlot) {
    const abi::Table table = abi::arrange(library(), numbered_operations()).value();

    // All but open and import, which belong to the driver record, and reg_mr_ex before it came.
    EXPECT_EQ(table.size() - std::ranges::count(table, nullptr),
              sizeof(abi::Operations) / sizeof(abi::Function) -
                  for_this_release<size_t>({{39, 3}, {59, 2}}));
}

// Arranges the verbs for a library that sees the table after Distort.
template <void (*Distort)(abi::Table&)>
bool binds_despite() {
    abi::Library strange = library();

    strange.set_operations = [](void* block, const abi::Table* table) {
        abi::Table seen = *table;
        Distort(seen);
        library().set_operations(block, &seen);
    };
    return abi::arrange(strange, numbered_operations()).has_value();
}

void keep_all(abi::Table& /*table*/) {}

void lose_all(abi::Table& table) {
    table = {};
}

void merge_all(abi::Table& table) {
    table.fill(table[0]);
}

void reverse_all(abi::Table& table) {
    std::reverse(table.begin(), table.end());
}

TEST(Binding, DeclinesATableThatItCannotFollow) {
    EXPECT_TRUE(binds_despite<keep_all>());
    EXPECT_FALSE(binds_despite<lose_all>());
    EXPECT_FALSE(binds_despite<merge_all>());
    EXPECT_FALSE(binds_despite<reverse_all>());
}

TEST(Binding, FindsTheExtendedFlagAfterTheLastBuilder) {
    // Releases 44 and 45 each added one.
    const auto added = for_this_release<size_t>({{39, 0}, {44, 1}, {45, 2}});

    EXPECT_EQ(abi::find_extended_flag_offset(),
              offsetof(ibv_qp_ex, wr_abort) + (1 + added) * sizeof(abi::Function));
}

}  // namespace
}  // namespace weft::test
