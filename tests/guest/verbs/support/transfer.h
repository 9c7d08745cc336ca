// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Runs requests that must succeed, and checks every completion and every byte.
#pragma once

#include "end.h"

namespace verbs {

// A request between the same range of both ends' memory.
Request between(const End& from, const End& to, ibv_wr_opcode opcode, size_t length,
                size_t offset = 0);

// Applies a request's effect to the model.
void model(const Request& request);

// A transfer in steps, for tests that overlap several or post in their own way.
class Transfer {
public:
    // Numbers the requests, scrambles their destinations, models them and posts their receives.
    Transfer(const End& from, const End& to, Requests requests);

    const Requests& requests() const { return requests_; }
    // The last request must be signalled.
    void finish() const;

private:
    void check_sent(const Request& request) const;
    void check_received(const Request& request) const;

    const End& from_;
    const End& to_;
    Requests requests_;
};

void transfer(const End& from, const End& to, const Requests& requests);

// Returns once all that `from` has sent has arrived. UC's and iWARP's completions do not say so.
void await_arrival(const End& from, const End& to);

}  // namespace verbs
