// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "wr_builder.h"

#include "qp.h"
#include "send_wqe.h"

namespace weft {
namespace {

// Only ibv_wr_complete() can report an error. Until then, the rest of the batch is ignored.
void note(Qp& qp, int error) noexcept {
    if (error && !qp.batch.error) [[unlikely]]
        qp.batch = {.error = error};
}

void finish_request(Qp& qp) noexcept {
    note(qp, qp.batch.lacks_address
                 ? refuse_post(qp.poster(), EINVAL, WEFT_REASON_NO_ADDRESS_HANDLE)
                 : 0);
}

// Returns the new request, or null if the batch has failed.
weft_send_wqe* add_request(ibv_qp_ex* verbs_qp, uint32_t opcode) noexcept {
    Qp& qp = Qp::of(verbs_qp);

    finish_request(qp);
    if (qp.batch.error) [[unlikely]]
        return nullptr;

    auto* wqe = qp.send.next_slot<weft_send_wqe>();
    qp.batch = {.wqe = wqe, .lacks_address = qp.qp_base.qp_type == IBV_QPT_UD};
    note(qp, wqe ? start_wqe(qp, *wqe, opcode, qp.wr_id, qp.wr_flags)
                 : qp.send.refuse_as_full(qp.poster(), opcode));
    qp.send.advance();
    return qp.batch.wqe;
}

// Runs a setter on the last request, which must have one of the opcodes.
template <typename Setter>
void amend(ibv_qp_ex* verbs_qp, Opcodes opcodes, Setter setter) noexcept {
    Qp& qp = Qp::of(verbs_qp);
    weft_send_wqe* wqe = qp.batch.wqe;

    if (wqe && contains(opcodes, wqe->opcode)) [[likely]]
        note(qp, setter(qp, *wqe));
    else if (!qp.batch.error)
        note(qp, refuse_as_malformed(qp));
}

void start(ibv_qp_ex* verbs_qp) noexcept {
    Qp& qp = Qp::of(verbs_qp);

    qp.send.begin();
    qp.batch = {.error = qp.accepts_sends() ? 0 : qp.refuse_all(IBV_WR_SEND)};
}

int complete(ibv_qp_ex* verbs_qp) noexcept {
    Qp& qp = Qp::of(verbs_qp);

    finish_request(qp);
    note(qp, Context::of(qp.qp_base.context).injected_error(WEFT_VERB_post_send));
    if (const int error = qp.batch.error) [[unlikely]] {
        qp.send.abort();
        return error;
    }
    return qp.submit_sends();
}

void abandon(ibv_qp_ex* qp) noexcept {
    Qp::of(qp).send.abort();
}

void send(ibv_qp_ex* qp) noexcept {
    add_request(qp, IBV_WR_SEND);
}

void send_imm(ibv_qp_ex* qp, __be32 immediate) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, IBV_WR_SEND_WITH_IMM))
        wqe->immediate = immediate;
}

template <ibv_wr_opcode Opcode>
void invalidate(ibv_qp_ex* qp, uint32_t key) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, Opcode))
        wqe->invalidate_key = key;
}

template <ibv_wr_opcode Opcode>
void rdma(ibv_qp_ex* qp, uint32_t rkey, uint64_t address) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, Opcode))
        wqe->rdma = {.remote_addr = address, .rkey = rkey};
}

void rdma_write_imm(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, __be32 immediate) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, IBV_WR_RDMA_WRITE_WITH_IMM)) {
        wqe->rdma = {.remote_addr = address, .rkey = rkey};
        wqe->immediate = immediate;
    }
}

void compare_swap(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, uint64_t compare,
                  uint64_t swap) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, IBV_WR_ATOMIC_CMP_AND_SWP))
        wqe->rdma = {.remote_addr = address, .rkey = rkey, .compare_add = compare, .swap = swap};
}

void fetch_add(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, uint64_t addend) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, IBV_WR_ATOMIC_FETCH_AND_ADD))
        wqe->rdma = {.remote_addr = address, .rkey = rkey, .compare_add = addend};
}

void atomic_write(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, const void* bytes) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, WEFT_WR_ATOMIC_WRITE)) {
        wqe->rdma = {.remote_addr = address, .rkey = rkey};
        std::memcpy(&wqe->rdma.swap, bytes, sizeof(wqe->rdma.swap));
    }
}

void flush(ibv_qp_ex* qp, uint32_t rkey, uint64_t address, size_t length, uint8_t placement,
           uint8_t selectivity) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, WEFT_WR_FLUSH)) {
        wqe->flush = {address, rkey, static_cast<uint32_t>(length), placement, selectivity};
        note(Qp::of(qp), length == wqe->flush.length ? 0 : refuse_as_malformed(Qp::of(qp)));
    }
}

void bind_window(ibv_qp_ex* qp, ibv_mw* window, uint32_t new_key,
                 const ibv_mw_bind_info* range) noexcept {
    if (weft_send_wqe* wqe = add_request(qp, IBV_WR_BIND_MW))
        note(Qp::of(qp), set_binding(Qp::of(qp), *wqe, IBV_MW_TYPE_2, window, new_key, *range));
}

void set_ud_addr(ibv_qp_ex* verbs_qp, ibv_ah* ah, uint32_t qp_num, uint32_t qkey) noexcept {
    amend(verbs_qp, kSends, [&](Qp& qp, weft_send_wqe& wqe) {
        qp.batch.lacks_address = false;
        return qp.qp_base.qp_type == IBV_QPT_UD ? set_destination(qp, wqe, ah, qp_num, qkey)
                                                : refuse_as_malformed(qp);
    });
}

void set_xrc_srqn(ibv_qp_ex* verbs_qp, uint32_t number) noexcept {
    amend(verbs_qp, ~Opcodes{0}, [&](const Qp& qp, weft_send_wqe& wqe) {
        wqe.srq_number = number;
        return qp.qp_base.qp_type == IBV_QPT_XRC_SEND ? 0 : refuse_as_malformed(qp);
    });
}

void set_sge_list(ibv_qp_ex* verbs_qp, size_t count, const ibv_sge* sges) noexcept {
    amend(verbs_qp, ~Opcodes{0}, [&](const Qp& qp, weft_send_wqe& wqe) {
        // Some programs give every request a buffer. As in ibv_post_send(), these have no use
        // for one.
        return contains(kWithoutBuffers, wqe.opcode) ? 0 : set_sges(qp, wqe, {sges, count});
    });
}

void set_sge(ibv_qp_ex* qp, uint32_t lkey, uint64_t address, uint32_t length) noexcept {
    const ibv_sge sge = {.addr = address, .length = length, .lkey = lkey};

    set_sge_list(qp, 1, &sge);
}

void set_inline_list(ibv_qp_ex* verbs_qp, size_t count, const ibv_data_buf* buffers) noexcept {
    amend(verbs_qp, kMayBeInline, [&](const Qp& qp, weft_send_wqe& wqe) {
        return set_inline_data(qp, wqe, std::span(buffers, count));
    });
}

void set_inline(ibv_qp_ex* qp, void* address, size_t length) noexcept {
    const ibv_data_buf buffer = {.addr = address, .length = length};

    set_inline_list(qp, 1, &buffer);
}

}  // namespace

Opcodes buildable_opcodes() {
    return ~((abi::has_builder(abi::Builder::kAtomicWrite) ? 0 : kAtomicWrite) |
             (abi::has_builder(abi::Builder::kFlush) ? 0 : kFlush));
}

void install_wr_builder(abi::Qp& qp) {
    qp.wr_start = start;
    qp.wr_complete = complete;
    qp.wr_abort = abandon;
    qp.wr_send = send;
    qp.wr_send_imm = send_imm;
    qp.wr_send_inv = invalidate<IBV_WR_SEND_WITH_INV>;
    qp.wr_local_inv = invalidate<IBV_WR_LOCAL_INV>;
    qp.wr_rdma_read = rdma<IBV_WR_RDMA_READ>;
    qp.wr_rdma_write = rdma<IBV_WR_RDMA_WRITE>;
    qp.wr_rdma_write_imm = rdma_write_imm;
    qp.wr_atomic_cmp_swp = compare_swap;
    qp.wr_atomic_fetch_add = fetch_add;
    qp.wr_bind_mw = bind_window;
    qp.wr_set_ud_addr = set_ud_addr;
    qp.wr_set_xrc_srqn = set_xrc_srqn;
    qp.wr_set_sge = set_sge;
    qp.wr_set_sge_list = set_sge_list;
    qp.wr_set_inline_data = set_inline;
    qp.wr_set_inline_data_list = set_inline_list;
    qp.set_builder(abi::Builder::kAtomicWrite, reinterpret_cast<abi::Function>(atomic_write));
    qp.set_builder(abi::Builder::kFlush, reinterpret_cast<abi::Function>(flush));
}

}  // namespace weft
