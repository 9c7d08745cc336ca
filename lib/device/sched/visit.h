// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// One visit to a half, and the packets that it takes in: first those of the half's inbox, and then
// those for it at the head of one link's ring.
#pragma once

#include "memory/extent.h"
#include "sched/transmit.h"

namespace weft::device {

// Who is running the core.
enum class Runner {
    kProgram,  // a thread of the program, within a verb
    kThread,   // the background loop, as a thread
    kTwin,     // the background loop, as a process with signal handlers of its own
};

class Visit : public weft_visit {
public:
    Visit(Half& half, Runner runner, Link* source);

    static Visit& of(weft_visit* visit) { return *static_cast<Visit*>(visit); }

    // Makes the visit. Returns the link whose lack of room has stalled it, or null.
    Link* poll();

    // As the weft_host_ calls of these names.
    uint32_t rx_backlog();
    bool rx_next(weft_packet& packet, weft_origin* origin);
    void rx_finish();
    weft_result get_page(uint64_t address, uint64_t wanted, bool writing, uint8_t*& page);

    bool wants_another = false;

private:
    Packet peek_ring();
    bool probe(const Extent& extent, uint64_t address, uint64_t wanted, bool writing) const;
    void take(const Packet& packet);
    void extend_train(weft_packet& train);

    Half& half_;
    Runner runner_;
    Link* source_;
    Transmitter transmitter_;
    weft_iovec iovec_;
    Packet next_{};
    std::optional<uint32_t> key_to_lend_;

    struct Probe {
        bool operator==(const Probe&) const = default;

        const weft_odp* extent;
        uint64_t page;
        bool writing;
    };
    Probe last_probe_{};  // that succeeded
};

// Whether `packet` is for this half, and comes from where it should.
bool accepts(const Half& half, const Packet& packet);

}  // namespace weft::device
