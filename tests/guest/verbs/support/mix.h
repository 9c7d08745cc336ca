// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Deep queues of random requests over one RC connection, in both directions at once.
#pragma once

#include "transfer.h"

#include <random>

namespace verbs {

// Makes the requests of one direction. Within a round no two share a byte, except that all
// atomics act on the first word of the remote arena.
class Mixer {
public:
    Mixer(const Host& from, const Host& to, uint32_t seed, unsigned access = full_access);

    Requests next_round();
    size_t below(size_t limit) { return random_() % limit; }

private:
    struct Arena {
        Region region;
        size_t used = 0;
    };

    Slices take(Arena& arena, size_t length, size_t pieces);
    size_t next_length();
    Request next_request();

    Arena local_;
    Arena remote_;
    std::mt19937_64 random_;
};

class Mix {
public:
    Mix(const Host& a, const Host& b, uint32_t seed, Api api = Api::classic, const Path& path = {},
        unsigned access = full_access);

    // Checks every completion and every byte.
    void run_round();

private:
    // The QPs go first, so that no request outlives its memory.
    Mixer outward_;
    Mixer inward_;
    End near_;
    End far_;
};

}  // namespace verbs
