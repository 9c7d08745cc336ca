// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What a program reads from an event channel.
#pragma once

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include <algorithm>

#include "cm/mad.h"

namespace weft::device::cm {

// These are librdmacm's numbers. Its header cannot be included beside the kernel's.
enum EventType : uint32_t {
    kAddrResolved = 0,
    kAddrError = 1,
    kRouteResolved = 2,
    kConnectRequest = 4,
    kConnectResponse = 5,
    kUnreachable = 7,
    kRejected = 8,
    kEstablished = 9,
    kDisconnected = 10,
    kDeviceRemoval = 11,
    kMulticastJoin = 12,
    kTimewaitExit = 15,
    kUserEvent = 18,
    kInternalEvent = 19,
};

using Event = rdma_ucm_event_resp;

// `status` is a negative errno, or the reason in a message.
inline Event make_event(EventType type, int status = 0) {
    Event event{};

    event.event = type;
    event.status = status;
    return event;
}

// `Parameters` is the part of an event that is for connections, or the part for datagrams.
template <typename Parameters>
void set_private_data(Parameters& parameters, Bytes data) {
    std::ranges::copy(data, parameters.private_data);
    parameters.private_data_len = data.size();
}

template <typename Parameters>
Bytes private_data_of(const Parameters& parameters) {
    return {parameters.private_data, parameters.private_data_len};
}

}  // namespace weft::device::cm
