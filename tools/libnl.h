// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// libnl's objects and errors.
#pragma once

#include <netlink/msg.h>
#include <netlink/netlink.h>

#include "system.h"

namespace weft {

using NetlinkSocket = Owned<nl_sock, nl_socket_free>;
using NetlinkMessage = Owned<nl_msg, nlmsg_free>;

inline void check_netlink(int result) {
    if (result < 0)
        throw std::runtime_error(fmt::format("netlink: {}", nl_geterror(result)));
}

}  // namespace weft
