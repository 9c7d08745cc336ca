// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "sim/workload.hpp"

#include <algorithm>
#include <utility>

namespace sim {
namespace {

constexpr u32 max_length = 256 << 10;

void aim(Message& message, const Buffer& target) {
    message.wqe.rdma.remote_addr = target.sges()[0].addr;
    message.wqe.rdma.rkey = target.sges()[0].lkey;
}

}  // namespace

Workload::Workload(Random& random, const EndPlan& plan, host_node& local, host_node& remote)
    : word(random, remote, sizeof(u64), 1, true),
      final_word(random.next()),
      random_(random),
      plan_(plan),
      local_(local),
      remote_(remote) {
    word.fill({reinterpret_cast<const u8*>(&final_word), sizeof(final_word)});

    while (messages.size() < plan.messages) {
        const ib_wr_opcode opcode = plan.opcodes[random.next() % plan.opcodes.size()];
        if (opcode == IB_WR_ATOMIC_CMP_AND_SWP || opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
            add_atomic(opcode);
            continue;
        }
        if (opcode == atomic_write || opcode == flush) {
            add_without_buffer(opcode);
            continue;
        }
        add_transfer(opcode);
        if (plan.shape.service == WEFT_SERVICE_RC && plan.opcodes.size() > 1 && random.chance(0.2))
            add_dependent();
    }
}

// Lengths at and around multiples of the MTU are the likeliest to go wrong.
u32 Workload::draw_length(ib_wr_opcode opcode) {
    const u32 mtu = ib_mtu_enum_to_int(plan_.attr.path_mtu);
    const bool one_sided = opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_WRITE ||
                           opcode == IB_WR_RDMA_WRITE_WITH_IMM;
    const u32 most = std::min(plan_.max_packets * mtu, one_sided ? max_length : max_send_length);

    switch (random_.between(0, 5)) {
    case 0:
        return random_.between(0, 9);
    case 1:
    case 2:
        return std::min(most, random_.between(1, most / mtu) * mtu + random_.between(0, 2) - 1);
    default:
        return random_.between(0, most);
    }
}

Message Workload::begin(ib_wr_opcode opcode) {
    Message message;
    message.wqe.wr_id = messages.size();
    message.wqe.opcode = opcode;
    message.wqe.flags = (random_.chance(plan_.signalled) ? WEFT_SEND_SIGNALED : 0) |
                        (random_.chance(0.2) ? WEFT_SEND_SOLICITED : 0) |
                        (random_.chance(0.02) ? WEFT_SEND_FENCE : 0);
    if (plan_.shape.is_xrc)
        message.wqe.srq_number = HOST_SRQ_NUMBER + random_.between(0, 1);
    if (message.has_immediate())
        message.wqe.immediate = random_.next();
    return message;
}

void Workload::add_atomic(ib_wr_opcode opcode) {
    Message message = begin(opcode);
    weft_wqe_rdma& rdma = message.wqe.rdma;
    message.local = std::make_shared<Buffer>(random_, local_, sizeof(u64), 2);
    message.original = final_word;
    aim(message, word);

    rdma.compare_add = random_.next();
    if (opcode == IB_WR_ATOMIC_FETCH_AND_ADD) {
        final_word += rdma.compare_add;
    } else {
        rdma.swap = random_.next();
        if (random_.chance(0.7))
            rdma.compare_add = std::exchange(final_word, rdma.swap);
    }
    messages.push_back(message);
}

// The atomics that follow show whether an atomic write was executed once, and in its turn.
void Workload::add_without_buffer(ib_wr_opcode opcode) {
    Message message = begin(opcode);
    aim(message, word);

    if (opcode == atomic_write) {
        final_word = message.wqe.rdma.swap = random_.next();
    } else {
        message.wqe.flush.length = sizeof(u64);
        message.wqe.flush.placement = WEFT_FLUSH_GLOBAL;
        message.wqe.flush.selectivity = random_.between(WEFT_FLUSH_RANGE, WEFT_FLUSH_REGION);
    }
    messages.push_back(message);
}

void Workload::add_transfer(ib_wr_opcode opcode) {
    Message message = begin(opcode);
    const u32 length = draw_length(opcode);
    message.content = draw_content(random_, length);
    message.local = std::make_shared<Buffer>(random_, local_, length, HOST_MAX_SGE);

    if (!message.is_send() || message.invalidates_remote()) {
        message.remote =
            std::make_shared<Buffer>(random_, remote_, message.is_send() ? 0 : length, 1);
        aim(message, *message.remote);
    }
    if (message.invalidates_remote())
        message.wqe.invalidate_key = message.remote->sges()[0].lkey;
    if (plan_.shape.service == WEFT_SERVICE_UD)
        message.wqe.datagram = {.ah = static_cast<u64>(ib_mtu_enum_to_int(plan_.attr.path_mtu)),
                                .remote_qpn = plan_.attr.dest_qp_num,
                                .remote_qkey = plan_.attr.qkey,
                                .pkey = 0,
                                .reserved = {}};

    if (opcode == IB_WR_RDMA_READ)
        message.remote->fill(message.content);
    else if (length <= HOST_MAX_INLINE && random_.chance(0.3))
        message.wqe.flags |= WEFT_SEND_INLINE;
    else
        message.local->fill(message.content);
    messages.push_back(message);
}

// Adds a request whose result is right only if it keeps its order with the one before.
void Workload::add_dependent() {
    Message& before = messages.back();
    const u32 length = before.content.size();
    Message message;

    if (before.is(IB_WR_RDMA_READ)) {
        message = begin(IB_WR_RDMA_WRITE);
        message.wqe.flags |= WEFT_SEND_FENCE;
        if (random_.chance(0.5)) {  // Passes on what was read.
            before.passes_on_local = true;
            message.content = before.content;
            message.local = before.local;
            message.remote = std::make_shared<Buffer>(random_, remote_, length, 1);
        } else {  // Overwrites what was read.
            before.passes_on_remote = true;
            message.content = draw_content(random_, length);
            message.local = std::make_shared<Buffer>(random_, local_, length, HOST_MAX_SGE);
            message.local->fill(message.content);
            message.remote = before.remote;
        }
        aim(message, *message.remote);
    } else if (before.is_write() && random_.chance(0.5)) {  // Reads back what was written.
        before.passes_on_remote = true;
        message = begin(IB_WR_RDMA_READ);
        message.content = before.content;
        message.local = std::make_shared<Buffer>(random_, local_, length, HOST_MAX_SGE);
        message.remote = before.remote;
        aim(message, *message.remote);
    } else {  // Takes away a key that a retransmission would need.
        message = begin(IB_WR_LOCAL_INV);
        message.wqe.invalidate_key = before.local->sges()[0].lkey;
    }
    messages.push_back(message);
}

}  // namespace sim
