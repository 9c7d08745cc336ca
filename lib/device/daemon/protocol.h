// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The messages between a program and the daemon. Each request has one reply.
#pragma once

#include <cstdint>
#include <string>

#include "daemon/binding.h"

namespace weft::device {

enum class Operation : uint32_t {
    kReadRoster,  // the reply carries the roster
    kHold,        // the request may carry a pidfd
    kJoin,        // the reply carries the roster
    kBind,        // the result is the port
    kRestore,     // a binding that an earlier daemon granted; these come before kJoin
    kUnbind,
    kFindListener,  // the result is the node, or 0
    kAttach,        // the request carries a mailbox, and the reply a UDP socket
    kTap,           // the request carries the socket of a tap, for the next kAttach
};

struct Request {
    Operation call;
    uint32_t serial;
    uint32_t key;  // of a binding; for kJoin, the node
    Binding binding;
    // For kJoin. The two differ when the progress loop, which is a process, is the caller.
    int32_t program_pid;
    int32_t caller_pid;
    Attachment attachment;  // for kHold and kAttach
};

struct Reply {
    uint32_t serial;
    int32_t result;  // or a negative errno
};

// Each node holds this name and never answers on it. It tells a new daemon whom to expect.
inline std::string presence_name(NodeId node) {
    return "presence/" + std::to_string(node);
}

}  // namespace weft::device
