// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// rdma_cm, for QPs that it has not made.
#pragma once

#include <rdma/rdma_cma.h>

#include "host.h"

namespace verbs {

// Throws if a call that sets errno has failed.
void check_errno(int result, const char* call);

// An identifier or a socket belongs to the namespace of the thread that makes it.
void enter_namespace(const std::string& side);
void in_namespace(const std::string& side, const std::function<void()>& make);

struct Address {
    // Of a host, with the port in the machine's own order.
    explicit Address(const std::string& side, uint16_t port = 0);

    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

    sockaddr_storage storage{};
};

struct CmEvent;

// Copies share one identifier.
class CmId {
public:
    // In this thread's namespace, or in the host's.
    CmId();
    explicit CmId(const Host& host);

    rdma_cm_id* get() const { return id_.get(); }
    void resolve(Address peer) const;
    int try_connect(uint32_t qp_number, uint8_t reads, const std::string& greeting = {}) const;
    void connect(const Address& peer, uint32_t qp_number, uint8_t reads,
                 const std::string& greeting = {}) const;
    int try_accept(uint32_t qp_number, uint8_t reads, const std::string& greeting = {}) const;
    void accept(uint32_t qp_number, uint8_t reads, const std::string& greeting = {}) const;
    // A listener shares its channel with the identifiers that it has brought.
    CmEvent expect(rdma_cm_event_type type) const;
    bool has_event() const { return is_readable(channel_->fd); }

private:
    CmId(std::shared_ptr<rdma_event_channel> channel, rdma_cm_id* id);
    void create();

    std::shared_ptr<rdma_event_channel> channel_;
    std::shared_ptr<rdma_cm_id> id_;
};

struct CmEvent {
    CmId id;
    int status;
    std::string greeting;
    uint8_t initiator_depth;
};

class Listener : public CmId {
public:
    explicit Listener(const Host& host, int backlog = 8);

    Address address() const;
    CmEvent next_request() const { return expect(RDMA_CM_EVENT_CONNECT_REQUEST); }

private:
    std::string side_;
};

}  // namespace verbs
