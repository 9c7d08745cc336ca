// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// An InfiniBand device of the kernel module, as include/weft/fabric.h lets one process steer it.
#pragma once

#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <weft/fabric.h>

#include "message.h"
#include "system.h"

namespace weft::fabric {

// Every function throws once the device is gone.
class Device {
public:
    struct Status {
        // With the address by which it is attached, if it is.
        Join join;
        unsigned int ifindex = 0;
        // Of the fabric that it is attached to, if it is.
        std::optional<uint32_t> fabric_id;
    };

    struct Attachment {
        uint32_t fabric_id;
        Ip address;
        Ip switch_address;
        uint16_t udp_port;
        Welcome welcome;
    };

    // Claims it.
    explicit Device(std::string name);

    Status status();
    void attach(const Attachment& attachment);
    void set_link(weft_link_state link);
    void set_route(uint16_t lid, const std::vector<Route>& routes);
    void prune();
    void detach();

private:
    using Request = Owned<nl_msg, nlmsg_free>;

    Request begin(weft_genl_command command) const;
    void execute(const Request& request);

    std::string name_;
    Owned<nl_sock, nl_socket_free> socket_;
    int family_ = 0;
    int error_ = 0;
    Status status_;
};

}  // namespace weft::fabric
