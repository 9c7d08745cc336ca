// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// One side's libfabric objects. What fails or takes too long throws, which
// GoogleTest reports as the test's failure.
#pragma once

#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "side.h"

namespace ofi {

// Verbs' message and datagram endpoints, and the reliable datagrams built on each.
enum class Kind { Msg, Dgram, Rxm, Rxd };

void PrintTo(Kind kind, std::ostream* out);

// Throws if a call returned an error.
void check(ssize_t result, const char* call);

struct Close {
    void operator()(fi_info* info) const { fi_freeinfo(info); }
    void operator()(auto* object) const { EXPECT_EQ(fi_close(&object->fid), 0); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Close>;

using Bytes = std::vector<uint8_t>;
using Name = std::array<uint8_t, FI_NAME_MAX>;

Name name_of(fid& endpoint);

struct Event {
    uint32_t type;
    int error;
    const fid* source;
    Owned<fi_info> request;
    Bytes private_data;
};

class Node {
public:
    Node(Kind endpoint_kind, uint64_t wanted);

    Owned<fi_info> route_to(const Name& server) const;
    Owned<fid_pep> listen() const;
    Owned<fid_ep> new_endpoint(fi_info& description, fid_ep* shared_receives = nullptr) const;

    // Repeats a call while it asks for that.
    void post(const std::function<ssize_t()>& call) const;
    Event next_event() const;
    Event expect_event(uint32_t type) const;
    // The next completion, which must be a success.
    fi_cq_err_entry sent() const;
    fi_cq_err_entry received() const;
    // The next completion, whatever its outcome.
    fi_cq_err_entry next_completion(fid_cq& queue) const;

    // Gives the other side a value, and returns the one that it gave.
    template <class Value>
    Value exchange(Value value) const {
        side.send(std::as_bytes(std::span(&value, 1)));
        wait_until([&] { return side.try_receive(std::as_writable_bytes(std::span(&value, 1))); },
                   "the other side");
        return value;
    }

    void barrier() const { exchange(true); }

    const Kind kind;
    const uint64_t capabilities;
    Owned<fi_info> info;
    Owned<fid_fabric> fabric;
    Owned<fid_eq> events;
    Owned<fid_domain> domain;
    Owned<fid_cq> sends;
    Owned<fid_cq> receives;
    Owned<fid_av> addresses;

private:
    void wait_until(const std::function<bool()>& done, const char* what) const;
    fi_cq_err_entry next_success(fid_cq& queue) const;
};

// A node with one endpoint that reaches the other side's.
struct Link : Node {
    Link(Kind endpoint_kind, uint64_t wanted);

    Owned<fid_ep> endpoint;
    fi_addr_t peer = FI_ADDR_UNSPEC;
};

// Connects a new message endpoint to the other side's. Only the server has a listener.
Owned<fid_ep> connect(const Node& node, fid_pep* listener, fid_ep* shared_receives = nullptr);

// Tells the client where the server listens.
Name server_name(const Node& node, fid_pep* listener);

}  // namespace ofi
