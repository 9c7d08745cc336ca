// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Weft's CRC beside the fastest libraries, on one buffer that stays in the cache.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <cstring>

#include "host/core.hpp"
#include "rows.hpp"

// Declared here, so that the linters need none of these libraries.
extern "C" {
uint32_t zng_crc32_z(uint32_t crc, const uint8_t* bytes, size_t length);
uint32_t libdeflate_crc32(uint32_t crc, const void* bytes, size_t length);
uint32_t crc32_gzip_refl(uint32_t crc, const uint8_t* bytes, uint64_t length);
unsigned crc32_iscsi(const uint8_t* bytes, int length, unsigned crc);
}

namespace {

enum class Kind { copy, crc32, crc32c };

uint32_t right_result(Kind kind, const uint8_t* bytes, size_t size) {
    if (kind == Kind::copy)
        return 0;
    return kind == Kind::crc32 ? crc32_z(0, bytes, size) : ~crc32c(~0U, bytes, size);
}

// `crc` takes a target, a source and a length. As with packets, no call waits for the last.
template <typename Crc>
void add_row(size_t size, const std::string& what, Crc crc, Kind kind = Kind::crc32) {
    const std::string name =
        fmt::format("{}/{}/{}", kind == Kind::crc32c ? "crc32c" : "crc", size_name(size), what);

    benchmark::RegisterBenchmark(name.c_str(), [=](benchmark::State& state) {
        const uint8_t* from = source(size).data();
        uint8_t* to = target(size).data();

        if (crc(to, from, size) != right_result(kind, from, size))
            state.SkipWithError("the CRC is wrong");
        while (state.KeepRunning()) {
            benchmark::DoNotOptimize(crc(to, from, size));
            benchmark::ClobberMemory();
        }
        state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(size));
    });
}

void add_weft_rows(size_t size, weft_crc_routine routine) {
    const char* const names[] = WEFT_CRC_NAMES;

    add_row(size, names[routine], [=](uint8_t*, const uint8_t* from, size_t length) {
        return ~weft_crc(routine, ~0U, from, length);
    });
    add_row(size, fmt::format("{}+copy", names[routine]),
            [=](uint8_t* to, const uint8_t* from, size_t length) {
                return ~weft_copy_crc(routine, ~0U, to, from, length);
            });
    add_row(
        size, names[routine],
        [=](uint8_t*, const uint8_t* from, size_t length) {
            return ~weft_crc32c(routine, ~0U, from, length);
        },
        Kind::crc32c);
    add_row(
        size, fmt::format("{}+copy", names[routine]),
        [=](uint8_t* to, const uint8_t* from, size_t length) {
            return ~weft_copy_crc32c(routine, ~0U, to, from, length);
        },
        Kind::crc32c);
}

}  // namespace

void register_crc_rows() {
    const auto copy = [](uint8_t* to, const uint8_t* from, size_t length) {
        std::memcpy(to, from, length);
        return 0U;
    };

    for (const size_t size : {1 * KiB, 4 * KiB, 64 * KiB}) {
        add_row(size, "memcpy", copy, Kind::copy);
        add_row(size, "zlib-ng", [](uint8_t*, const uint8_t* from, size_t length) {
            return zng_crc32_z(0, from, length);
        });
        add_row(size, "libdeflate", [](uint8_t*, const uint8_t* from, size_t length) {
            return libdeflate_crc32(0, from, length);
        });
        add_row(size, "isa-l", [](uint8_t*, const uint8_t* from, size_t length) {
            return crc32_gzip_refl(0, from, length);
        });
        add_row(
            size, "isa-l",
            [](uint8_t*, const uint8_t* from, size_t length) {
                return ~crc32_iscsi(from, static_cast<int>(length), ~0U);
            },
            Kind::crc32c);
        for (const weft_crc_routine routine :
             {WEFT_CRC_SCALAR, WEFT_CRC_PCLMUL, WEFT_CRC_VPCLMUL, WEFT_CRC_VPCLMUL512})
            if (host_crc_is_offered(routine))
                add_weft_rows(size, routine);
    }
}
