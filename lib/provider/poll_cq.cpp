// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "poll_cq.h"

#include <mutex>
#include <tuple>

#include "context.h"
#include "cq.h"

namespace weft {
namespace {

unsigned int verbs_flags(const weft_cqe& entry) noexcept {
    return entry.flags & 0xffU;
}

// RoCE carries no service level, so adapters report a datagram's IP version in its place. UCX
// before 1.19 relies on that, and drops every IPv4 datagram without it.
uint8_t service_level(const weft_cqe& entry) noexcept {
    constexpr uint8_t kIpv6Packet = 1;
    constexpr uint8_t kIpv4Packet = 2;

    if ((entry.flags & (WEFT_CQE_GRH | WEFT_CQE_LRH)) != WEFT_CQE_GRH)
        return entry.sl;
    return entry.flags & WEFT_CQE_IPV4 ? kIpv4Packet : kIpv6Packet;
}

ibv_wc to_verbs(const weft_cqe& entry) noexcept {
    return {
        .wr_id = entry.wr_id,
        .status = static_cast<ibv_wc_status>(entry.status),
        .opcode = static_cast<ibv_wc_opcode>(entry.opcode),
        .vendor_err = entry.vendor_err,
        .byte_len = entry.byte_len,
        .imm_data = entry.immediate,
        .qp_num = entry.qp_num,
        .src_qp = entry.src_qp,
        .wc_flags = verbs_flags(entry),
        .pkey_index = entry.pkey_index,
        .slid = entry.slid,
        .sl = service_level(entry),
        .dlid_path_bits = entry.dlid_path_bits,
    };
}

// A program that busy-polls takes CPU time from the kernel worker that it is waiting for, so it
// lends its CPU to the module instead. The next poll finds any completions that result.
void help_if_busy(Cq& cq) noexcept {
    if (cq.ring.take_busy())
        std::ignore = Context::of(cq.context).ring(WEFT_DOORBELL_PROGRESS, 0);
}

int take_many(Cq& cq, int capacity, ibv_wc* completions) noexcept {
    const std::lock_guard guard(cq.lock);
    int count = 0;

    for (; count < capacity; count++) {
        weft_cqe entry;
        if (const int error = cq.ring.take(entry))
            return count == 0 && error != ENOENT ? -error : count;
        completions[count] = to_verbs(entry);
    }
    return count;
}

int next_poll(ibv_cq_ex* verbs_cq) noexcept {
    Cq& cq = Cq::of(verbs_cq);
    weft_cqe entry;

    if (const int error = cq.ring.take(entry))
        return error;
    cq.current = entry;
    cq.wr_id = entry.wr_id;
    cq.status = static_cast<ibv_wc_status>(entry.status);
    return 0;
}

void end_poll(ibv_cq_ex* cq) noexcept {
    Cq::of(cq).lock.unlock();
}

// The program calls end_poll() only if this succeeds.
int start_poll(ibv_cq_ex* cq, ibv_poll_cq_attr* attributes) noexcept {
    if (attributes && attributes->comp_mask) [[unlikely]]
        return EINVAL;

    Cq::of(cq).lock.lock();
    const int error = next_poll(cq);
    if (error)
        end_poll(cq);
    if (error == ENOENT)
        help_if_busy(Cq::of(cq));
    return error;
}

template <typename Result, auto Field>
Result read(ibv_cq_ex* cq) noexcept {
    return static_cast<Result>(Cq::of(cq).current.*Field);
}

}  // namespace

int poll_cq(ibv_cq* cq, int capacity, ibv_wc* completions) noexcept {
    const int count = take_many(Cq::of(cq), capacity, completions);

    if (count == 0)
        help_if_busy(Cq::of(cq));
    return count;
}

int req_notify_cq(ibv_cq* verbs_cq, int solicited_only) noexcept {
    Cq& cq = Cq::of(verbs_cq);

    cq.ring.arm(solicited_only ? WEFT_CQ_ARM_SOLICITED : WEFT_CQ_ARM_NEXT);
    if (cq.ring.is_always_busy())
        std::ignore = Context::of(cq.context).ring(WEFT_DOORBELL_ARMED, 0);
    return 0;
}

void install_extended_polling(ibv_cq_ex& cq) {
    cq.start_poll = start_poll;
    cq.next_poll = next_poll;
    cq.end_poll = end_poll;
    cq.read_opcode = read<ibv_wc_opcode, &weft_cqe::opcode>;
    cq.read_byte_len = read<uint32_t, &weft_cqe::byte_len>;
    cq.read_qp_num = read<uint32_t, &weft_cqe::qp_num>;
    cq.read_src_qp = read<uint32_t, &weft_cqe::src_qp>;
    cq.read_slid = read<uint32_t, &weft_cqe::slid>;
    cq.read_dlid_path_bits = read<uint8_t, &weft_cqe::dlid_path_bits>;
    // The device's clock is the wall clock.
    cq.read_completion_ts = read<uint64_t, &weft_cqe::timestamp>;
    cq.read_completion_wallclock_ns = cq.read_completion_ts;
    cq.read_imm_data = [](ibv_cq_ex* self) { return Cq::of(self).current.immediate; };
    cq.read_sl = [](ibv_cq_ex* self) { return service_level(Cq::of(self).current); };
    cq.read_wc_flags = [](ibv_cq_ex* self) { return verbs_flags(Cq::of(self).current); };
    cq.read_vendor_err = read<uint32_t, &weft_cqe::vendor_err>;
}

}  // namespace weft
