// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cm/manager.h"

#include <cerrno>

#include "base/system.h"
#include "port/port.h"

namespace weft::device::cm {

Manager::Manager(Carrier& carrier)
    : agent_(carrier,
             [this](const Route& route, const Mad& request) { requested(route, request); }) {}

Id* Manager::create(uint16_t space, uint8_t qp_type) {
    if (free_handles_.empty()) {
        if (ids_.size() == kMaxIds)
            return nullptr;
        free_handles_.push_back(ids_.size());
        ids_.emplace_back();
    }

    const uint32_t handle = free_handles_.back();
    free_handles_.pop_back();
    ids_[handle] = std::make_unique<Id>(*this, handle, space, qp_type);
    return ids_[handle].get();
}

void Manager::destroy(Id& id) {
    const uint32_t handle = id.handle();

    ids_[handle].reset();
    free_handles_.push_back(handle);
}

void Manager::announce_removal() {
    for (const std::unique_ptr<Id>& id : ids_)
        if (id && id->has_device())
            id->post_for_program(make_event(kDeviceRemoval));
}

void Manager::remove_listener(Id& id) {
    auto entry = listeners_.lower_bound(id.source().port);

    while (entry->second != &id)
        ++entry;
    listeners_.erase(entry);
}

int Manager::add_membership(Id& member) {
    if (members_.size() == kMaxMemberships)
        return -ENOMEM;
    do
        last_membership_ = (last_membership_ + 1) % INT32_MAX;
    while (!members_.emplace(last_membership_, &member).second);
    return static_cast<int>(last_membership_);
}

Id* Manager::find_member(uint32_t membership) const {
    const auto found = members_.find(membership);

    return found == members_.end() ? nullptr : found->second;
}

void Manager::explain_unreachable(const Address& address) {
    if (std::exchange(last_unreachable_, address.ip) == address.ip)
        return;
    if (Port::get().udp_port)
        warn("no route leads to %s from an address of %s", address.to_string().c_str(),
             Port::get().interface.c_str());
    else
        warn("%s is not an address of this host. %s", address.to_string().c_str(),
             kHowToReachOtherHosts);
}

void Manager::requested(const Route& route, const Mad& request) {
    const auto ends = RequestEnds::parse(request);

    // Another host must not reach a listener on another interface by naming its address.
    if (ends && (route.node == kOtherHosts ? ends->destination.ip == route.local
                                           : Port::get().is_own(ends->destination.ip))) {
        const Service service = ends->destination.to_service(ends->space);

        for (auto [entry, end] = listeners_.equal_range(service.port); entry != end; ++entry)
            if (entry->second->listens_for(service))
                return entry->second->take_request(route, request, *ends);
    }
    agent_.refuse(route, request, rej::kInvalidServiceId);
}

}  // namespace weft::device::cm
