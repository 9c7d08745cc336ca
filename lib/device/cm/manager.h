// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A node's connection manager: the tables of its ids, listeners and multicast memberships.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "cm/agent.h"
#include "cm/id.h"

namespace weft::device::cm {

// librdmacm can index no higher handle.
constexpr uint32_t kMaxIds = 65536;
constexpr uint32_t kMaxMemberships = 8192;

// Its channels must be closed before it is destroyed.
class Manager {
public:
    explicit Manager(Carrier& carrier);

    Agent& agent() { return agent_; }
    PortRegister& ports() const { return agent_.carrier().daemon(); }

    // Null at the limit.
    Id* create(uint16_t space, uint8_t qp_type);
    Id* find(uint32_t handle) const { return handle < ids_.size() ? ids_[handle].get() : nullptr; }
    void destroy(Id& id);
    void announce_removal();

    void add_listener(Id& id) { listeners_.emplace(id.source().port, &id); }
    void remove_listener(Id& id);

    // Returns a handle, or -ENOMEM at the limit.
    int add_membership(Id& member);
    Id* find_member(uint32_t membership) const;
    void remove_membership(uint32_t membership) { members_.erase(membership); }

    // Says nothing of the address that it named last, since programs try again and again.
    void explain_unreachable(const Address& address);

private:
    void requested(const Route& route, const Mad& request);

    Agent agent_;
    std::vector<std::unique_ptr<Id>> ids_;
    std::vector<uint32_t> free_handles_;
    std::multimap<uint16_t, Id*> listeners_;  // by port
    std::unordered_map<uint32_t, Id*> members_;
    uint32_t last_membership_ = 0;
    Gid last_unreachable_{};
};

}  // namespace weft::device::cm
