// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What every example needs: a device, registered buffers, and RC QPs that are connected to each
// other. There is no mistake in this file. A verb that fails ends the program with status 1.
//
// The examples use the first device, or the one in $EXAMPLE_DEVICE, and the GID in $EXAMPLE_GID.
#pragma once

#include <infiniband/verbs.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace example {

constexpr uint8_t kPort = 1;
constexpr int kAllAccess =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;

inline void expect(bool is_true, const char* complaint) {
    if (is_true)
        return;
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, complaint);
    std::exit(1);
}

inline void check(int error, const char* verb) {
    if (!error)
        return;
    std::fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, verb, std::strerror(error));
    std::exit(1);
}

template <typename Object>
Object* made(Object* object, const char* verb) {
    check(object ? 0 : errno, verb);
    return object;
}

struct Device {
    Device() {
        const char* name = std::getenv("EXAMPLE_DEVICE");
        const char* index = std::getenv("EXAMPLE_GID");
        ibv_device** next = made(ibv_get_device_list(nullptr), "ibv_get_device_list");

        while (*next && name && std::strcmp(ibv_get_device_name(*next), name) != 0)
            next++;
        expect(*next != nullptr, "there is no device. Try \"weft run\"");
        context = made(ibv_open_device(*next), "ibv_open_device");
        pd = made(ibv_alloc_pd(context), "ibv_alloc_pd");
        gid_index = index ? std::atoi(index) : 0;
        check(ibv_query_port(context, kPort, &port), "ibv_query_port");
        check(ibv_query_gid(context, kPort, gid_index, &gid) ? errno : 0, "ibv_query_gid");
    }

    ibv_context* context;
    ibv_pd* pd;
    ibv_port_attr port{};
    ibv_gid gid{};
    uint8_t gid_index;
};

inline const Device& device() {
    static const Device opened;

    return opened;
}

struct Buffer {
    Buffer(uint32_t length, char filling) : size(length) {
        void* memory =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        check(memory == MAP_FAILED ? errno : 0, "mmap");
        bytes = static_cast<char*>(memory);
        fill(filling);
        mr = made(ibv_reg_mr(device().pd, bytes, size, kAllAccess), "ibv_reg_mr");
    }

    void fill(char filling) const { std::memset(bytes, filling, size); }
    ibv_sge sge() const { return {reinterpret_cast<uintptr_t>(bytes), size, mr->lkey}; }

    bool is_all(char filling) const {
        return bytes[0] == filling && !std::memcmp(bytes, bytes + 1, size - 1);
    }

    uint32_t size;
    char* bytes;
    ibv_mr* mr;
};

struct Shape {
    ibv_qp_cap cap = {.max_send_wr = 16, .max_recv_wr = 16, .max_send_sge = 1, .max_recv_sge = 1};
    int cq_entries = 32;
    ibv_mtu path_mtu = device().port.active_mtu;
    ibv_comp_channel* channel = nullptr;
};

// A QP, with one CQ for both of its queues.
struct End {
    explicit End(const Shape& shape)
        : cq(made(ibv_create_cq(device().context, shape.cq_entries, nullptr, shape.channel, 0),
                  "ibv_create_cq")) {
        ibv_qp_init_attr wanted = {
            .send_cq = cq, .recv_cq = cq, .cap = shape.cap, .qp_type = IBV_QPT_RC};

        qp = made(ibv_create_qp(device().pd, &wanted), "ibv_create_qp");
    }

    void modify(ibv_qp_attr attributes, int mask) const {
        check(ibv_modify_qp(qp, &attributes, IBV_QP_STATE | mask), "ibv_modify_qp");
    }

    void connect(const End& peer, ibv_mtu path_mtu) const {
        const ibv_ah_attr address = {
            .grh = {.dgid = device().gid, .sgid_index = device().gid_index, .hop_limit = 1},
            .dlid = device().port.lid,
            .is_global = device().port.link_layer == IBV_LINK_LAYER_ETHERNET,
            .port_num = kPort,
        };

        modify({.qp_state = IBV_QPS_INIT, .qp_access_flags = kAllAccess, .port_num = kPort},
               IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT);
        modify({.qp_state = IBV_QPS_RTR,
                .path_mtu = path_mtu,
                .dest_qp_num = peer.qp->qp_num,
                .ah_attr = address,
                .max_dest_rd_atomic = 4,
                .min_rnr_timer = 12},
               IBV_QP_PATH_MTU | IBV_QP_RQ_PSN | IBV_QP_DEST_QPN | IBV_QP_AV |
                   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
        modify({.qp_state = IBV_QPS_RTS,
                .max_rd_atomic = 4,
                .timeout = 18,
                .retry_cnt = 7,
                .rnr_retry = 7},
               IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                   IBV_QP_RNR_RETRY);
    }

    void post(ibv_send_wr request) const {
        ibv_send_wr* refused = nullptr;

        check(ibv_post_send(qp, &request, &refused), "ibv_post_send");
    }

    void transfer(ibv_wr_opcode opcode, const Buffer& local, const Buffer& remote,
                  unsigned flags) const {
        ibv_sge sge = local.sge();

        post({.sg_list = &sge,
              .num_sge = 1,
              .opcode = opcode,
              .send_flags = flags,
              .wr = {.rdma = {remote.sge().addr, remote.mr->rkey}}});
    }

    void write(const Buffer& from, const Buffer& to, unsigned flags = IBV_SEND_SIGNALED) const {
        transfer(IBV_WR_RDMA_WRITE, from, to, flags);
    }

    void read(const Buffer& from, const Buffer& to, unsigned flags = IBV_SEND_SIGNALED) const {
        transfer(IBV_WR_RDMA_READ, to, from, flags);
    }

    void send(const Buffer& from, unsigned flags = IBV_SEND_SIGNALED) const {
        ibv_sge sge = from.sge();

        post({.sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = flags});
    }

    void receive(const Buffer& to) const {
        ibv_sge sge = to.sge();
        ibv_recv_wr request = {.sg_list = &sge, .num_sge = 1};
        ibv_recv_wr* refused = nullptr;

        check(ibv_post_recv(qp, &request, &refused), "ibv_post_recv");
    }

    // Polls until that many completions have come.
    void await(int count = 1) const {
        while (count) {
            ibv_wc completion{};
            const int polled = ibv_poll_cq(cq, 1, &completion);

            expect(polled >= 0, "ibv_poll_cq has failed");
            expect(completion.status == IBV_WC_SUCCESS, ibv_wc_status_str(completion.status));
            count -= polled;
        }
    }

    ibv_cq* cq;
    ibv_qp* qp;
};

struct Connection {
    explicit Connection(const Shape& shape = {}) : client(shape), server(shape) {
        client.connect(server, shape.path_mtu);
        server.connect(client, shape.path_mtu);
    }

    End client;
    End server;
};

}  // namespace example
