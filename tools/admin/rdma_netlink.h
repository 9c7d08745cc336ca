// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The RDMA core's netlink interface, which "rdma" also uses.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "../libnl.h"

namespace weft::admin {

struct QueuePair {
    // A detail that does not apply to the QP reads as zero.
    uint64_t detail(const std::string& name) const;

    uint32_t number = 0;
    uint8_t type = 0;
    uint8_t state = 0;
    // Zero for a QP of the kernel's.
    uint32_t pid = 0;
    std::string owner;
    // An address or "LID n". Empty if it is not connected.
    std::string peer;
    // As kernel/verbs/qp_details.c names them.
    std::map<std::string, uint64_t> details;
};

// A refusal by the kernel is thrown as std::system_error.
class RdmaNetlink {
public:
    RdmaNetlink();

    void add_link(const std::string& name, std::string_view type, const std::string& interface);
    void delete_link(uint32_t index);
    // The index of each RDMA device that this namespace can see, whatever its driver.
    std::map<std::string, uint32_t> devices();
    // By port, the interfaces of a device that are in this namespace.
    std::map<uint32_t, std::string> interfaces(uint32_t index);
    std::vector<QueuePair> queue_pairs(uint32_t index);
    // Those of its first port. sysfs has them only in the device's own RDMA namespace.
    std::map<std::string, uint64_t> counters(uint32_t index);

private:
    void execute(const NetlinkMessage& request, std::function<void(nlmsghdr*)> on_reply = {});

    NetlinkSocket socket_;
};

}  // namespace weft::admin
