// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The two devices under test, ownership of verbs objects, and waiting.
// Set-up that fails throws, which GoogleTest reports as the test's failure.
#pragma once

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

void PrintTo(ibv_wc_status status, std::ostream* out);
void PrintTo(ibv_event_type type, std::ostream* out);
void PrintTo(ibv_qp_type type, std::ostream* out);
void PrintTo(ibv_wr_opcode opcode, std::ostream* out);

namespace verbs {

constexpr uint8_t port_number = 1;
constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;
constexpr size_t page_size = 4 * KiB;

// Reads the environment. Throws if there is neither a value nor a fallback.
std::string setting(const std::string& name, const char* fallback = nullptr);

// Throws if a verb returned an error number.
void check(int error, const char* verb);

struct Release {
    void operator()(ibv_context* context) const;
    void operator()(ibv_pd* pd) const;
    void operator()(ibv_mr* mr) const;
    void operator()(ibv_mw* mw) const;
    void operator()(ibv_comp_channel* channel) const;
    void operator()(ibv_cq* cq) const;
    void operator()(ibv_srq* srq) const;
    void operator()(ibv_qp* qp) const;
    void operator()(ibv_ah* ah) const;
    void operator()(ibv_xrcd* xrcd) const;
    void operator()(ibv_dm* dm) const;
};

template <class Object>
using Owned = std::unique_ptr<Object, Release>;

// The error number left by a verb that returned `object`, or 0 if it succeeded.
int error_of(const void* object);

template <class Object>
Owned<Object> own(Object* object, const char* verb) {
    check(error_of(object), verb);
    return Owned<Object>(object);
}

// The same, having released what the verb should not have made.
template <class Object>
int refusal(Object* object) {
    const int error = error_of(object);
    const Owned<Object> unwanted(object);
    return error;
}

// Throws if `done` is still false after a generous time.
void wait_until(const std::function<bool()>& done, const char* what);

// Gives something that must not happen the time to happen.
void settle();

bool is_readable(int fd);

constexpr uint32_t mtu_bytes(ibv_mtu mtu) {
    return 128U << mtu;
}

// A context of its own on one device, so that no event outlives its test.
struct Host {
    // `letter` completes the names VERBS_DEVICE_ and VERBS_GID_ in the environment.
    explicit Host(std::string letter);
    // Imports the context of `owner`, and a PD of it.
    Host(const Host& owner, uint32_t pd_handle);
    ~Host();

    Owned<ibv_pd> new_pd() const;
    // Shared by all who name the same file.
    Owned<ibv_xrcd> open_xrcd(int fd = -1) const;
    ibv_device_attr_ex abilities() const;
    // On InfiniBand it has a GRH only if VERBS_GRH is set, and leads to a Host of this process.
    ibv_ah_attr route_to(const ibv_gid& destination) const;
    bool sends_grh() const;
    Owned<ibv_ah> new_ah(ibv_ah_attr route) const;
    bool uses_ipv4() const;
    bool is_iwarp() const { return context->device->transport_type == IBV_TRANSPORT_IWARP; }

    // The next asynchronous event must be this one, about this CQ, QP or SRQ.
    void expect_event(ibv_event_type type, const void* object) const;
    void expect_no_event() const;

    std::string side;
    Owned<ibv_context> context;
    Owned<ibv_pd> pd;
    ibv_device_attr device{};
    ibv_port_attr port{};
    int gid_index;
    ibv_gid gid{};
    bool is_imported = false;
};

}  // namespace verbs
