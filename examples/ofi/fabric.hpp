// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Opens libfabric's endpoints: a connected pair from the verbs provider, and a scalable one from
// psm3. The Java classes of the same names do likewise.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace example {

// Any thread may call it, so it runs no destructors.
[[noreturn]] inline void fail(std::string_view what, std::string_view why) {
    std::cerr << what << ": " << why << '\n';
    std::_Exit(EXIT_FAILURE);
}

inline void check(ssize_t result, std::string_view call) {
    if (result < 0)
        fail(call, fi_strerror(static_cast<int>(-result)));
}

// Returns false if the queue is empty.
inline bool poll(fid_cq* cq, fi_cq_msg_entry& completion) {
    constexpr unsigned kPollsPerYield = 256;
    thread_local unsigned empty_polls = 0;
    const ssize_t result = fi_cq_read(cq, &completion, 1);

    if (result == -FI_EAVAIL) {
        fi_cq_err_entry error{};
        check(fi_cq_readerr(cq, &error, 0), "fi_cq_readerr");
        fail("a transfer failed", fi_strerror(error.err));
    }
    if (result != -FI_EAGAIN) {
        check(result, "fi_cq_read");
        return true;
    }
    // The threads may outnumber the CPUs.
    if (++empty_polls % kPollsPerYield == 0)
        std::this_thread::yield();
    return false;
}

// A provider's fabric and domain. It owns all that is opened in them.
class Domain {
public:
    Domain(const Domain&) = delete;
    Domain& operator=(const Domain&) = delete;

    ~Domain() {
        for (; !opened_.empty(); opened_.pop_back())
            check(fi_close(opened_.back()), "fi_close");
        fi_freeinfo(info_);
    }

    fid_cq* open_cq() {
        fi_cq_attr attributes{};
        fid_cq* cq = nullptr;

        attributes.format = FI_CQ_FORMAT_MSG;
        check(fi_cq_open(domain_, &attributes, &cq, nullptr), "fi_cq_open");
        return own(cq);
    }

    // Registered memory for one transfer at a time, and the scratch space that psm3 needs for it.
    struct Buffer {
        std::span<uint64_t> words;
        void* descriptor;
        fi_context* scratch;
    };

    Buffer allocate(size_t bytes) {
        std::vector<uint64_t>& words = memory_.emplace_back(bytes / sizeof(uint64_t));
        fid_mr* region = nullptr;

        check(fi_mr_reg(domain_, words.data(), bytes, FI_SEND | FI_RECV, 0, memory_.size(), 0,
                        &region, nullptr),
              "fi_mr_reg");
        return {words, fi_mr_desc(own(region)), &scratch_.emplace_back()};
    }

protected:
    Domain(const char* provider, fi_ep_type type, size_t contexts, const char* node,
           const char* service, uint64_t flags) {
        fi_info* hints = fi_allocinfo();

        hints->caps = FI_MSG | (contexts ? FI_NAMED_RX_CTX : 0);
        hints->mode = FI_CONTEXT;
        hints->ep_attr->type = type;
        hints->ep_attr->tx_ctx_cnt = hints->ep_attr->rx_ctx_cnt = contexts;
        hints->domain_attr->threading = FI_THREAD_SAFE;
        hints->domain_attr->mr_mode =
            FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
        hints->fabric_attr->prov_name = strdup(provider);
        check(fi_getinfo(FI_VERSION(1, 17), node, service, flags, hints, &info_), provider);
        fi_freeinfo(hints);
        check(fi_fabric(info_->fabric_attr, &fabric_, nullptr), "fi_fabric");
        own(fabric_);
    }

    void open_domain(fi_info* info) {
        check(fi_domain(fabric_, info, &domain_, nullptr), "fi_domain");
        own(domain_);
    }

    template <class Object>
    Object* own(Object* object) {
        opened_.push_back(&object->fid);
        return object;
    }

    fi_info* info_ = nullptr;
    fid_fabric* fabric_ = nullptr;
    fid_domain* domain_ = nullptr;

private:
    std::vector<fid*> opened_;
    std::vector<std::vector<uint64_t>> memory_;
    std::deque<fi_context> scratch_;
};

// An active endpoint. The server gets it from a passive one, which listens at the address.
class Connection : public Domain {
public:
    Connection(bool is_server, const char* address)
        : Domain("verbs", FI_EP_MSG, 0, address, "47600", is_server ? FI_SOURCE : 0) {
        fi_eq_attr attributes{};

        attributes.wait_obj = FI_WAIT_UNSPEC;
        check(fi_eq_open(fabric_, &attributes, &events_, nullptr), "fi_eq_open");
        own(events_);
        if (is_server) {
            fi_info* request = await_request();
            open_endpoint(request);
            fi_freeinfo(request);
            check(fi_accept(endpoint, nullptr, 0), "fi_accept");
        } else {
            open_endpoint(info_);
            check(fi_connect(endpoint, info_->dest_addr, nullptr, 0), "fi_connect");
        }
        await_event(FI_CONNECTED);
        out_ = allocate(kNoteBytes);
        in_ = allocate(kNoteBytes);
    }

    static constexpr size_t kNoteBytes = 256;

    // Gives the peer a note and returns the peer's, so it is also a barrier.
    std::vector<uint64_t> swap(std::span<const uint64_t> note = {}) {
        fi_cq_msg_entry completion{};

        std::ranges::copy(note, out_.words.begin());
        check(fi_recv(endpoint, in_.words.data(), kNoteBytes, in_.descriptor, 0, in_.scratch),
              "fi_recv");
        check(fi_send(endpoint, out_.words.data(), kNoteBytes, out_.descriptor, 0, out_.scratch),
              "fi_send");
        for (int completed = 0; completed < 2;)
            completed += poll(cq, completion);
        return {in_.words.begin(), in_.words.end()};
    }

    fid_ep* endpoint = nullptr;
    fid_cq* cq = nullptr;

private:
    fi_info* await_request() {
        fid_pep* listener = nullptr;

        check(fi_passive_ep(fabric_, info_, &listener, nullptr), "fi_passive_ep");
        check(fi_pep_bind(own(listener), &events_->fid, 0), "fi_pep_bind");
        check(fi_listen(listener), "fi_listen");
        return await_event(FI_CONNREQ);
    }

    void open_endpoint(fi_info* info) {
        open_domain(info);
        cq = open_cq();
        check(fi_endpoint(domain_, info, &endpoint, nullptr), "fi_endpoint");
        check(fi_ep_bind(own(endpoint), &events_->fid, 0), "fi_ep_bind");
        check(fi_ep_bind(endpoint, &cq->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
        check(fi_enable(endpoint), "fi_enable");
    }

    fi_info* await_event(uint32_t expected) {
        fi_eq_cm_entry entry{};
        uint32_t event = 0;
        const ssize_t result = fi_eq_sread(events_, &event, &entry, sizeof(entry), -1, 0);

        if (result == -FI_EAVAIL) {
            fi_eq_err_entry error{};
            check(fi_eq_readerr(events_, &error, 0), "fi_eq_readerr");
            fail("cannot connect", fi_strerror(error.err));
        }
        check(result, "fi_eq_sread");
        if (event != expected)
            fail("cannot connect", "an unexpected event came");
        return entry.info;
    }

    fid_eq* events_ = nullptr;
    Buffer out_{};
    Buffer in_{};
};

// One address with several transmit and receive contexts, each of which has its own CQ.
class ScalableEndpoint : public Domain {
public:
    struct Context {
        fid_ep* endpoint;
        fid_cq* cq;
    };

    // The two ends learn each other's address over the connection.
    ScalableEndpoint(Connection& connection, int contexts)
        : Domain("psm3", FI_EP_RDM, contexts, nullptr, nullptr, 0) {
        fi_av_attr attributes{};
        fid_av* peers = nullptr;
        fid_ep* endpoint = nullptr;

        open_domain(info_);
        attributes.rx_ctx_bits = kContextBits;
        check(fi_av_open(domain_, &attributes, &peers, nullptr), "fi_av_open");
        own(peers);
        for (int i = 0; i < contexts; i++) {
            transmitters.push_back({nullptr, open_cq()});
            receivers.push_back({nullptr, open_cq()});
        }
        check(fi_scalable_ep(domain_, info_, &endpoint, nullptr), "fi_scalable_ep");
        check(fi_scalable_ep_bind(own(endpoint), &peers->fid, 0), "fi_scalable_ep_bind");
        for (int i = 0; i < contexts; i++) {
            check(fi_tx_context(endpoint, i, nullptr, &transmitters[i].endpoint, nullptr),
                  "fi_tx_context");
            enable(transmitters[i], FI_TRANSMIT);
            check(fi_rx_context(endpoint, i, nullptr, &receivers[i].endpoint, nullptr),
                  "fi_rx_context");
            enable(receivers[i], FI_RECV);
        }
        check(fi_enable(endpoint), "fi_enable");

        std::vector<uint64_t> name(Connection::kNoteBytes / sizeof(uint64_t));
        size_t length = Connection::kNoteBytes;
        check(fi_getname(&endpoint->fid, name.data(), &length), "fi_getname");
        if (fi_av_insert(peers, connection.swap(name).data(), 1, &peer_, 0, nullptr) != 1)
            fail("fi_av_insert", "the peer's address was refused");
    }

    fi_addr_t peers_receiver(int index) const { return fi_rx_addr(peer_, index, kContextBits); }

    std::vector<Context> transmitters;
    std::vector<Context> receivers;

private:
    static constexpr int kContextBits = 8;

    void enable(const Context& context, uint64_t direction) {
        check(fi_ep_bind(own(context.endpoint), &context.cq->fid, direction), "fi_ep_bind");
        check(fi_enable(context.endpoint), "fi_enable");
    }

    fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
};

}  // namespace example
