// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The linker leads the short cut through here, so that both audits see what passes the link by.

#include "fuzz/end.hpp"

extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier)
void __real_weft_shortcut_deliver(weft_visit* visit, const weft_packet* packet);
void __wrap_weft_shortcut_deliver(weft_visit* visit, const weft_packet* packet);
// NOLINTEND(bugprone-reserved-identifier)
}

namespace fuzz {
namespace {

End& end_of(const weft_visit& visit) {
    return *static_cast<End*>(visit.tx->context);
}

Bytes payload_of(const weft_packet& packet) {
    if (!packet.pieces)
        return {packet.payload, packet.payload + packet.payload_length};

    Bytes bytes;
    for (const auto& piece : std::span(packet.pieces->piece, packet.pieces->count))
        bytes.insert(bytes.end(), piece.bytes, piece.bytes + piece.length);
    check(bytes.size() == packet.payload_length, "a payload's pieces do not add up");
    return bytes;
}

// The packets that the link would have carried.
std::vector<Packet> split(const weft_packet& run) {
    const Bytes payload = payload_of(run);
    std::vector<Packet> packets;
    weft_packet packet = run;

    packet.followers = 0;
    packet.pieces = nullptr;
    packet.payload_length /= 1 + run.followers;
    for (size_t index = 0; index <= run.followers; index++) {
        packet.psn = (run.psn + index) & WEFT_PSN_MASK;
        packet.payload = payload.data() + index * packet.payload_length;
        packets.emplace_back(packet);
    }
    return packets;
}

}  // namespace
}  // namespace fuzz

void __wrap_weft_shortcut_deliver(weft_visit* visit, const weft_packet* packet) {
    fuzz::end_of(*visit).note_lent(fuzz::split(*packet));
    fuzz::end_of(*visit->guest).audited(*visit->guest, packet, [&] {
        __real_weft_shortcut_deliver(visit, packet);
    });
}
