// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "transfer.h"

#include <cstring>
#include <set>

namespace verbs {
namespace {

// Wider than 32 bits, to show that the whole identifier comes back.
constexpr uint64_t first_id = 1'000'000'000'000;

void model_atomic(const Request& request) {
    uint8_t* target = request.remote.at(0).model.data();
    uint64_t value = 0;

    model_copy(request.remote, request.local);
    std::memcpy(&value, target, sizeof(value));
    if (request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        value += request.compare_or_add;
    else if (value == request.compare_or_add)
        value = request.swap;
    std::memcpy(target, &value, sizeof(value));
}

bool fetches(const Request& request) {
    return request.is_atomic() || request.opcode == IBV_WR_RDMA_READ;
}

ibv_wc_opcode completion_opcode(const Request& request) {
    switch (request.opcode) {
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        return IBV_WC_RDMA_WRITE;
    case IBV_WR_RDMA_READ:
        return IBV_WC_RDMA_READ;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
        return IBV_WC_COMP_SWAP;
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return IBV_WC_FETCH_ADD;
    case IBV_WR_LOCAL_INV:
        return IBV_WC_LOCAL_INV;
    case IBV_WR_BIND_MW:
        return IBV_WC_BIND_MW;
    default:
        return IBV_WC_SEND;
    }
}

// Names the request at fault, which a region cannot.
void verify_slices(const Request& request, const Slices& slices, const char* side) {
    for (const Slice& slice : slices)
        EXPECT_EQ(std::memcmp(slice.bytes.data(), slice.model.data(), slice.bytes.size()), 0)
            << side << " bytes of request " << request.id << ": "
            << testing::PrintToString(request.opcode) << " of " << total_length(request.local)
            << " in " << request.local.size() << " SGEs, flags " << request.flags;
}

void verify_regions(const Requests& requests) {
    std::set<const Region*> regions;

    for (const Request& request : requests) {
        verify_slices(request, request.local, "local");
        verify_slices(request, request.remote, "remote");
        for (const Slice& slice : request.local)
            regions.insert(slice.region);
        for (const Slice& slice : request.remote)
            regions.insert(slice.region);
    }
    for (const Region* region : regions)
        region->verify();
}

}  // namespace

Request between(const End& from, const End& to, ibv_wr_opcode opcode, size_t length,
                size_t offset) {
    return {
        .opcode = opcode, .local = {from.at(offset, length)}, .remote = {to.at(offset, length)}};
}

void model(const Request& request) {
    if (request.is_atomic())
        model_atomic(request);
    else if (fetches(request))
        model_copy(request.remote, request.local);
    else
        model_copy(request.local, request.remote);
}

Transfer::Transfer(const End& from, const End& to, Requests requests)
    : from_(from), to_(to), requests_(std::move(requests)) {
    uint64_t id = first_id;

    // Otherwise a transfer that moved nothing could pass on the bytes of an earlier one.
    for (const Request& request : requests_)
        for (const Slice& slice : fetches(request) ? request.local : request.remote)
            slice.scramble();

    for (Request& request : requests_) {
        request.id = id++;
        model(request);
        if (request.consumes_receive())
            to.receive(request.id, request.is_send() ? request.remote : Slices{});
    }
}

void Transfer::check_sent(const Request& request) const {
    const ibv_wc wc = from_.sent->expect(request.id);

    EXPECT_EQ(wc.opcode, completion_opcode(request));
    EXPECT_EQ(wc.qp_num, from_.number());
    if (fetches(request)) {
        EXPECT_EQ(wc.byte_len, total_length(request.local));
    }
}

void Transfer::check_received(const Request& request) const {
    const ibv_wc wc = to_.received->expect(request.id);
    const bool datagram = to_.qp->qp_type == IBV_QPT_UD;

    EXPECT_EQ(wc.opcode, request.is_send() ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
    EXPECT_EQ(wc.qp_num, to_.number());
    EXPECT_EQ(wc.byte_len, total_length(request.local) + (datagram ? grh_size : 0));
    EXPECT_EQ((wc.wc_flags & IBV_WC_WITH_IMM) != 0, request.has_immediate());
    EXPECT_EQ((wc.wc_flags & IBV_WC_WITH_INV) != 0, request.opcode == IBV_WR_SEND_WITH_INV);
    if (request.has_immediate()) {
        EXPECT_EQ(wc.imm_data, request.immediate);
    }
    if (request.opcode == IBV_WR_SEND_WITH_INV) {
        EXPECT_EQ(wc.invalidated_rkey, request.key);
    }
    if (datagram) {
        EXPECT_EQ(bool(wc.wc_flags & IBV_WC_GRH), from_.host.sends_grh());
        EXPECT_EQ(wc.src_qp, from_.number());
    }
}

void Transfer::finish() const {
    for (const Request& request : requests_)
        if (request.flags & IBV_SEND_SIGNALED)
            check_sent(request);
    for (const Request& request : requests_)
        if (request.consumes_receive())
            check_received(request);
    if ((from_.qp->qp_type == IBV_QPT_UC || from_.host.is_iwarp()) &&
        !requests_.back().consumes_receive())
        await_arrival(from_, to_);

    from_.sent->expect_empty();
    verify_regions(requests_);
}

void transfer(const End& from, const End& to, const Requests& requests) {
    const Transfer all(from, to, requests);
    from.post(all.requests());
    all.finish();
}

void await_arrival(const End& from, const End& to) {
    const uint64_t id = first_id - 1;

    to.receive(id);
    from.post({{.id = id}});
    from.sent->expect(id);
    to.received->expect(id);
}

}  // namespace verbs
