// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Connections through rdma_cm, made, used and closed one after another.
#include "support.h"

#include <netdb.h>
#include <rdma/rdma_verbs.h>

#include <future>

namespace verbs {
namespace {

using Id = std::unique_ptr<rdma_cm_id, decltype(&rdma_destroy_ep)>;

class Endpoints {
public:
    explicit Endpoints(int flags) {
        const rdma_addrinfo hints{.ai_flags = flags, .ai_port_space = RDMA_PS_TCP};

        check_errno(rdma_getaddrinfo(setting("VERBS_ADDRESS_B").c_str(), "7471", &hints, &address_),
                    "rdma_getaddrinfo");
    }
    Endpoints(const Endpoints&) = delete;
    Endpoints& operator=(const Endpoints&) = delete;
    ~Endpoints() { rdma_freeaddrinfo(address_); }

    Id make() const {
        ibv_qp_init_attr attr{.cap = {1, 1, 1, 1, sizeof(uint64_t)}, .sq_sig_all = 1};
        rdma_cm_id* id = nullptr;

        check_errno(rdma_create_ep(&id, address_, nullptr, &attr), "rdma_create_ep");
        return {id, rdma_destroy_ep};
    }

private:
    rdma_addrinfo* address_ = nullptr;
};

void await(int (*get)(rdma_cm_id*, ibv_wc*), const Id& id) {
    ibv_wc wc{};

    check_errno(get(id.get(), &wc) != 1, "waiting for a completion");
    if (wc.status != IBV_WC_SUCCESS)
        throw std::runtime_error(ibv_wc_status_str(wc.status));
}

void serve(int cycles, std::promise<void>& listening) {
    enter_namespace("B");
    const Id listener = Endpoints(RAI_PASSIVE).make();

    check_errno(rdma_listen(listener.get(), 8), "rdma_listen");
    listening.set_value();
    for (int cycle = 1; cycle <= cycles; cycle++) {
        rdma_cm_id* request = nullptr;
        int64_t number = 0;

        check_errno(rdma_get_request(listener.get(), &request), "rdma_get_request");
        const Id id(request, rdma_destroy_ep);
        const auto mr = own(rdma_reg_msgs(request, &number, sizeof(number)), "rdma_reg_msgs");
        check_errno(rdma_post_recv(request, nullptr, &number, sizeof(number), mr.get()),
                    "a receive");
        check_errno(rdma_accept(request, nullptr), "rdma_accept");
        await(rdma_get_recv_comp, id);
        EXPECT_EQ(number, cycle);

        // The client hangs up once it has its acknowledgement. The kernel handles connection
        // messages on several CPUs, so that can overtake the one that rdma_accept() waits for.
        if (request->event->event == RDMA_CM_EVENT_DISCONNECTED) {
            std::cout << "connection " << cycle << " ended before it was established\n";
            continue;
        }
        rdma_cm_event* event = nullptr;
        check_errno(rdma_get_cm_event(request->channel, &event), "rdma_get_cm_event");
        EXPECT_EQ(event->event, RDMA_CM_EVENT_DISCONNECTED);
        rdma_ack_cm_event(event);
    }
}

void call(int cycles) {
    enter_namespace("A");
    const Endpoints endpoints(0);

    for (int64_t cycle = 1; cycle <= cycles; cycle++) {
        const Id id = endpoints.make();

        check_errno(rdma_connect(id.get(), nullptr), "rdma_connect");
        check_errno(
            rdma_post_send(id.get(), nullptr, &cycle, sizeof(cycle), nullptr, IBV_SEND_INLINE),
            "a send");
        await(rdma_get_send_comp, id);
        check_errno(rdma_disconnect(id.get()), "rdma_disconnect");
        if (cycle % 5000 == 0)
            std::cout << cycle << " connections" << std::endl;
    }
}

TEST(Churn, EveryConnectionWorks) {
    const int cycles = number_setting("CYCLES", 100);
    std::promise<void> listening;
    // Either side would wait for ever for the other, so an exception ends the process.
    const std::jthread server(serve, cycles, std::ref(listening));

    listening.get_future().wait();
    const std::jthread client(call, cycles);
}

}  // namespace
}  // namespace verbs
