// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A send work request, described once and posted through either API.
#pragma once

#include "region.h"

namespace verbs {

constexpr uint32_t default_qkey = 0x11223344;

struct Destination {
    ibv_ah* ah = nullptr;
    uint32_t qp_number = 0;
    uint32_t qkey = default_qkey;
    uint32_t srq_number = 0;
};

struct Request {
    Request with_id(uint64_t value) const;
    Request with_flags(unsigned more) const;
    Request unsignalled() const;

    bool is_send() const;
    bool is_atomic() const;
    bool has_immediate() const;
    bool consumes_receive() const;

    ibv_wr_opcode opcode = IBV_WR_SEND;
    Slices local{};
    // The target of an RDMA or atomic operation, or the receive buffers that a SEND will fill.
    Slices remote{};
    uint64_t id = 0;
    unsigned flags = IBV_SEND_SIGNALED;
    uint32_t immediate = 0xc0ffee01;
    uint64_t compare_or_add = 1;
    uint64_t swap = 0;
    // The key to invalidate, or to give to `window`.
    uint32_t key = 0;
    ibv_mw* window = nullptr;
    ibv_mw_bind_info binding{};
    // For datagrams and XRC, in place of the QP's usual peer.
    std::optional<Destination> destination{};
};

using Requests = std::vector<Request>;

struct PostResult {
    int error;
    // The position of the request that `bad_wr` names, or the number of requests.
    size_t posted;
};

PostResult post_classic(ibv_qp* qp, const Requests& requests, const Destination& peer);
// Builds requests between the caller's ibv_wr_start and its ibv_wr_complete or ibv_wr_abort.
void build_extended(ibv_qp_ex* qp, const Requests& requests, const Destination& peer);

}  // namespace verbs
