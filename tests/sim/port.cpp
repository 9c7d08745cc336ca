// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/port.hpp"

#include <algorithm>

namespace sim {

Time Port::time_for(u32 bytes) const {
    return u64{bytes + packet_overhead} * 8000 / plan_.megabits;
}

Time Port::one_way_delay() {
    const Time extra = plan_.jitter ? world_.random.between(0, 2 * plan_.jitter) : 0;

    return plan_.round_trip / 2 - plan_.jitter + extra;
}

void Port::enter(u32 bytes, Arrival arrival) {
    busy_until_ = std::max(busy_until_, world_.now());
    const u64 queued = (busy_until_ - world_.now()) * plan_.megabits / 8000;
    Time delay = one_way_delay();
    Fate fate = Fate::delivered;

    if (queued > plan_.buffer || world_.random.chance(plan_.loss))
        fate = Fate::dropped;
    else if (plan_.mark_above && queued > plan_.mark_above)
        fate = Fate::marked;
    entered++;
    dropped += fate == Fate::dropped;
    if (fate != Fate::dropped)
        busy_until_ += time_for(bytes);
    if (world_.now() >= plan_.slow_spell && world_.now() < 2 * plan_.slow_spell)
        delay += plan_.slow_spell / 10;
    if (world_.random.chance(plan_.reordering))
        delay += world_.random.between(0, 2 * plan_.round_trip);
    if (world_.random.chance(plan_.duplication))
        world_.at(busy_until_ + one_way_delay(), [fate, arrival] { arrival(fate); });
    world_.at(busy_until_ + delay, [fate, arrival = std::move(arrival)] { arrival(fate); });
}

// Without some jitter, whichever flow fell in step with a full queue would take every free place.
void Uplink::send(u32 bytes, Port::Arrival arrival) {
    const Time duration = port_.time_for(bytes) / port_.plan().uplink_speedup;
    free_at_ = std::max(free_at_, world_.now()) + duration;
    last_entry_ = std::max(last_entry_, free_at_ + world_.random.between(0, duration));
    world_.at(last_entry_, [this, bytes, arrival = std::move(arrival)]() mutable {
        port_.enter(bytes, std::move(arrival));
    });
}

}  // namespace sim
