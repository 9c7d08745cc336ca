// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// The parts of a send request, for both posting APIs. Each returns 0 or an errno, which is mlx5's
// where the man pages name none.
#pragma once

#include <infiniband/verbs.h>
#include <weft/rings.h>

#include <cstring>
#include <span>

#include "address.h"
#include "qp.h"

namespace weft {

inline int refuse_as_malformed(const Qp& qp) noexcept {
    return refuse_post(qp.poster(), EINVAL, WEFT_REASON_BAD_POST);
}

inline int start_wqe(const Qp& qp, weft_send_wqe& wqe, uint32_t opcode, uint64_t wr_id,
                     unsigned int flags) noexcept {
    constexpr unsigned int kCopied = WEFT_SEND_FENCE | WEFT_SEND_SIGNALED | WEFT_SEND_SOLICITED;

    if (!contains(qp.opcodes, opcode)) [[unlikely]]
        return refuse_post(qp.poster(), EINVAL, WEFT_REASON_OPCODE_NOT_OFFERED, opcode,
                           qp.qp_base.qp_type);
    wqe = {
        .wr_id = wr_id,
        .opcode = static_cast<uint8_t>(opcode),
        .flags = static_cast<uint8_t>(flags & kCopied),
    };
    return 0;
}

inline int set_sges(const Qp& qp, weft_send_wqe& wqe, std::span<const ibv_sge> sges) noexcept {
    if (sges.size() > qp.limits.max_send_sge) [[unlikely]]
        return refuse_post(qp.poster(), ENOMEM, WEFT_REASON_TOO_MANY_SGES, wqe.opcode, sges.size(),
                           qp.limits.max_send_sge);
    write_sges(wqe, sges);
    return 0;
}

inline std::span<const std::byte> bytes_of(const ibv_data_buf& buffer) noexcept {
    return {static_cast<const std::byte*>(buffer.addr), buffer.length};
}

inline std::span<const std::byte> bytes_of(const ibv_sge& sge) noexcept {
    return {reinterpret_cast<const std::byte*>(sge.addr), sge.length};
}

template <typename Segment>
int set_inline_data(const Qp& qp, weft_send_wqe& wqe, std::span<const Segment> segments) noexcept {
    auto* data = reinterpret_cast<std::byte*>(&wqe + 1);
    size_t length = 0;

    for (const Segment& segment : segments) {
        const std::span<const std::byte> bytes = bytes_of(segment);
        if (bytes.size() > qp.limits.max_inline_data - length) [[unlikely]]
            return refuse_post(qp.poster(), ENOMEM, WEFT_REASON_INLINE_TOO_LONG, wqe.opcode,
                               length + bytes.size(), qp.limits.max_inline_data);
        if (!bytes.empty())
            std::memcpy(data + length, bytes.data(), bytes.size());
        length += bytes.size();
    }
    wqe.flags |= WEFT_SEND_INLINE;
    wqe.inline_length = static_cast<uint32_t>(length);
    return 0;
}

inline int set_destination(const Qp& qp, weft_send_wqe& wqe, const ibv_ah* ah, uint32_t qp_num,
                           uint32_t qkey) noexcept {
    if (!ah) [[unlikely]]
        return refuse_post(qp.poster(), EINVAL, WEFT_REASON_NO_ADDRESS_HANDLE);
    wqe.datagram = {
        .ah = static_cast<const Ah*>(ah)->number,
        .remote_qpn = qp_num,
        .remote_qkey = qkey,
    };
    return 0;
}

// Each type of window has its own verb, and the kernel cannot tell which one was used.
inline int set_binding(const Qp& qp, weft_send_wqe& wqe, ibv_mw_type allowed, const ibv_mw* window,
                       uint32_t new_key, const ibv_mw_bind_info& range) noexcept {
    if (!window || window->type != allowed || (!range.mr && range.length != 0))
        return refuse_as_malformed(qp);
    wqe.bind = {
        .addr = range.addr,
        .length = range.length,
        .window_key = window->rkey,
        .new_key = new_key,
        .region_key = range.mr ? range.mr->lkey : 0,
        .access = range.mw_access_flags,
    };
    return 0;
}

}  // namespace weft
