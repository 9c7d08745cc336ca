// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "routes.h"

#include <weft/fabric.h>

#include "packet.h"

namespace weft::fabric {

std::map<uint16_t, std::vector<Route>> RouteTable::apply(const Routes& change, const Ip& own) {
    std::map<uint16_t, std::vector<Route>> changed;

    for (const Route& route : change.removed)
        if (routes_.contains(route.lid) && std::erase(routes_[route.lid], route))
            changed.try_emplace(route.lid);

    for (const Route& route : change.added) {
        const bool is_unicast = route.lid != WEFT_ALL_MEMBERS_LID && route.lid < kFirstMlid;
        if (route.lid >= kFirstMlid + WEFT_MAX_MLIDS || route.address.is_ipv4() != own.is_ipv4())
            throw Malformed("a route is out of range");

        std::vector<Route>& list = routes_[route.lid];
        const auto place = std::lower_bound(list.begin(), list.end(), route);
        if (place != list.end() && *place == route)
            continue;
        if (list.size() == (is_unicast ? 1 : WEFT_MAX_NEIGHBOURS))
            throw Malformed("a LID has too many routes");
        list.insert(place, route);
        changed.try_emplace(route.lid);
    }

    for (auto& [lid, list] : changed)
        list = routes_[lid];
    return changed;
}

}  // namespace weft::fabric
