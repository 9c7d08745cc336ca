// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "node.h"

#include <rdma/fi_errno.h>

#include <chrono>
#include <cstring>
#include <stdexcept>
#include <thread>

using namespace std::chrono_literals;

namespace ofi {
namespace {

struct Traits {
    const char* name;
    const char* provider;
    fi_ep_type type;
    const char* domain_suffix;
};

const Traits& traits(Kind kind) {
    static const Traits all[]{{"Msg", "verbs", FI_EP_MSG, ""},
                              {"Dgram", "verbs", FI_EP_DGRAM, "-dgram"},
                              {"Rxm", "verbs;ofi_rxm", FI_EP_RDM, ""},
                              {"Rxd", "verbs;ofi_rxd", FI_EP_RDM, "-dgram"}};
    return all[static_cast<int>(kind)];
}

// Calls one of the functions that end with the new object and a context.
template <class Object>
Owned<Object> open(const char* name, auto function, auto... arguments) {
    Object* object = nullptr;

    check(function(arguments..., &object, nullptr), name);
    return Owned<Object>(object);
}

// Asks for this side's device and address, and leaves every size at its default.
Owned<fi_info> find(Kind kind, uint64_t capabilities) {
    const Owned<fi_info> hints(fi_allocinfo());
    fi_info* found = nullptr;

    hints->caps = capabilities;
    hints->mode = kind == Kind::Dgram ? FI_RX_CQ_DATA | FI_MSG_PREFIX : FI_RX_CQ_DATA;
    hints->ep_attr->type = traits(kind).type;
    hints->fabric_attr->prov_name = strdup(traits(kind).provider);
    hints->domain_attr->name = strdup((side.device + traits(kind).domain_suffix).c_str());
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    check(fi_getinfo(FI_VERSION(1, 17), side.address.c_str(), nullptr, FI_SOURCE, hints.get(),
                     &found),
          "fi_getinfo");
    EXPECT_STREQ(found->fabric_attr->prov_name, traits(kind).provider);
    return Owned<fi_info>(found);
}

}  // namespace

void PrintTo(Kind kind, std::ostream* out) {
    *out << traits(kind).name;
}

void check(ssize_t result, const char* call) {
    if (result < 0)
        throw std::runtime_error(side.device + ": " + call + ": " +
                                 fi_strerror(static_cast<int>(-result)));
}

Name name_of(fid& endpoint) {
    Name name{};
    size_t size = name.size();

    check(fi_getname(&endpoint, name.data(), &size), "fi_getname");
    return name;
}

Node::Node(Kind endpoint_kind, uint64_t wanted)
    : kind(endpoint_kind), capabilities(wanted), info(find(kind, capabilities)) {
    fi_eq_attr event_attr{};
    fi_cq_attr queue_attr{};
    fi_av_attr address_attr{};

    event_attr.wait_obj = FI_WAIT_UNSPEC;
    queue_attr.format = capabilities & FI_TAGGED ? FI_CQ_FORMAT_TAGGED : FI_CQ_FORMAT_DATA;
    address_attr.type = info->domain_attr->av_type;

    fabric = open<fid_fabric>("fi_fabric", fi_fabric, info->fabric_attr);
    domain = open<fid_domain>("fi_domain", fi_domain, fabric.get(), info.get());
    sends = open<fid_cq>("fi_cq_open", fi_cq_open, domain.get(), &queue_attr);
    receives = open<fid_cq>("fi_cq_open", fi_cq_open, domain.get(), &queue_attr);
    if (kind == Kind::Msg)
        events = open<fid_eq>("fi_eq_open", fi_eq_open, fabric.get(), &event_attr);
    else
        addresses = open<fid_av>("fi_av_open", fi_av_open, domain.get(), &address_attr);
}

Owned<fi_info> Node::route_to(const Name& server) const {
    Owned<fi_info> route(fi_dupinfo(info.get()));

    route->dest_addrlen = info->src_addrlen;
    route->dest_addr = std::memcpy(malloc(server.size()), server.data(), server.size());
    return route;
}

Owned<fid_pep> Node::listen() const {
    if (!side.is_server)
        return nullptr;

    auto listener = open<fid_pep>("fi_passive_ep", fi_passive_ep, fabric.get(), info.get());
    check(fi_pep_bind(listener.get(), &events->fid, 0), "fi_pep_bind");
    check(fi_listen(listener.get()), "fi_listen");
    return listener;
}

Owned<fid_ep> Node::new_endpoint(fi_info& description, fid_ep* shared_receives) const {
    if (shared_receives)
        description.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;

    auto endpoint = open<fid_ep>("fi_endpoint", fi_endpoint, domain.get(), &description);
    const auto bind = [&](fid& object, uint64_t flags) {
        check(fi_ep_bind(endpoint.get(), &object, flags), "fi_ep_bind");
    };
    bind(events ? events->fid : addresses->fid, 0);
    if (shared_receives)
        bind(shared_receives->fid, 0);
    bind(sends->fid, FI_TRANSMIT);
    bind(receives->fid, FI_RECV);
    check(fi_enable(endpoint.get()), "fi_enable");
    return endpoint;
}

// rxm and rxd serve the other side only while their queues are read.
void Node::wait_until(const std::function<bool()>& done, const char* what) const {
    const auto deadline = std::chrono::steady_clock::now() + 20s;

    while (!done()) {
        if (std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error(side.device + ": timed out waiting for " + what);
        if (traits(kind).type == FI_EP_RDM)
            fi_cq_read(receives.get(), nullptr, 0);
        std::this_thread::sleep_for(50us);
    }
}

void Node::post(const std::function<ssize_t()>& call) const {
    ssize_t result = 0;

    wait_until([&] { return (result = call()) != -FI_EAGAIN; }, "room to post");
    check(result, "posting");
}

Event Node::next_event() const {
    alignas(fi_eq_cm_entry) uint8_t space[sizeof(fi_eq_cm_entry) + UINT8_MAX];
    auto* entry = reinterpret_cast<fi_eq_cm_entry*>(space);
    uint32_t type = 0;

    const ssize_t size = fi_eq_sread(events.get(), &type, entry, sizeof(space), 20'000, 0);
    if (size != -FI_EAVAIL) {
        check(size, "fi_eq_sread");
        return {type, 0, entry->fid, Owned<fi_info>(entry->info), {entry->data, space + size}};
    }

    fi_eq_err_entry error{};
    error.err_data = space;
    error.err_data_size = sizeof(space);
    check(fi_eq_readerr(events.get(), &error, 0), "fi_eq_readerr");
    return {0, error.err, error.fid, nullptr, {space, space + error.err_data_size}};
}

Event Node::expect_event(uint32_t type) const {
    Event event = next_event();

    check(-event.error, "waiting for an event");
    if (event.type != type)
        throw std::runtime_error(std::string("unexpected event ") +
                                 fi_tostr(&event.type, FI_TYPE_EQ_EVENT));
    return event;
}

// Every format of completion is a prefix of the one for errors.
fi_cq_err_entry Node::next_completion(fid_cq& queue) const {
    struct {
        fi_cq_err_entry entry;
        // Later releases of libfabric append the source's address.
        fi_addr_t source;
    } space{};
    ssize_t result = 0;

    wait_until([&] { return (result = fi_cq_read(&queue, &space, 1)) != -FI_EAGAIN; },
               "a completion");
    check(result == -FI_EAVAIL ? fi_cq_readerr(&queue, &space.entry, 0) : result, "fi_cq_read");
    return space.entry;
}

fi_cq_err_entry Node::next_success(fid_cq& queue) const {
    const fi_cq_err_entry entry = next_completion(queue);

    check(-std::abs(entry.err), "a completion");
    return entry;
}

fi_cq_err_entry Node::sent() const {
    return next_success(*sends);
}

fi_cq_err_entry Node::received() const {
    return next_success(*receives);
}

Name server_name(const Node& node, fid_pep* listener) {
    return node.exchange(listener ? name_of(listener->fid) : Name{});
}

Owned<fid_ep> connect(const Node& node, fid_pep* listener, fid_ep* shared_receives) {
    const Name server = server_name(node, listener);
    const auto info = listener ? node.expect_event(FI_CONNREQ).request : node.route_to(server);
    auto endpoint = node.new_endpoint(*info, shared_receives);

    if (listener)
        check(fi_accept(endpoint.get(), nullptr, 0), "fi_accept");
    else
        check(fi_connect(endpoint.get(), server.data(), nullptr, 0), "fi_connect");
    EXPECT_EQ(node.expect_event(FI_CONNECTED).source, &endpoint->fid);
    return endpoint;
}

Link::Link(Kind endpoint_kind, uint64_t wanted) : Node(endpoint_kind, wanted) {
    if (kind == Kind::Msg) {
        endpoint = connect(*this, listen().get());
        return;
    }
    endpoint = new_endpoint(*info);
    const Name name = exchange(name_of(endpoint->fid));
    if (fi_av_insert(addresses.get(), name.data(), 1, &peer, 0, nullptr) != 1)
        throw std::runtime_error("fi_av_insert failed");
}

}  // namespace ofi
