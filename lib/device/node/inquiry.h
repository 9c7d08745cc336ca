// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// How "weft top" and "weft status" learn of each node's QPs. The reply to an inquiry is their
// number, and a file with a summary of each.
#pragma once

#include <functional>

#include "base/descriptors.h"
#include "preload/command.h"

namespace weft::device {

class Endpoints;

// Under the lock.
void answer_inquiry(const Endpoints& endpoints, const PrivateFd& socket);

// It needs no lock, and no node of its own. A node that does not answer in a second is left out.
void inquire(const std::function<void(pid_t, const QpSummary&)>& visit);

// For "weft fault". Gives it to each node, or only to that process. Returns 0 or an errno, which is
// ESRCH if there is no such node.
int send_fault(const weft_injection& fault, pid_t only);

}  // namespace weft::device
