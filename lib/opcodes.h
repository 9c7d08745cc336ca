// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
//
// Sets of send opcodes, with the bits of enum ibv_qp_create_send_ops_flags.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace weft {

using Opcodes = uint32_t;

constexpr bool contains(Opcodes set, uint32_t opcode) noexcept {
    return opcode < 32 && (set >> opcode & 1) != 0;
}

inline constexpr Opcodes kSends = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
inline constexpr Opcodes kWrites = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
inline constexpr Opcodes kFetches = IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                                    IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
inline constexpr Opcodes kLocal = IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW;
inline constexpr Opcodes kMayBeInline = kSends | kWrites | IBV_QP_EX_WITH_SEND_WITH_INV;

// None for a type that Weft lacks. UC has no packet for a send with invalidate.
constexpr Opcodes opcodes_of(ibv_qp_type type) noexcept {
    switch (type) {
    case IBV_QPT_RC:
        return kSends | kWrites | kFetches | kLocal | IBV_QP_EX_WITH_SEND_WITH_INV;
    case IBV_QPT_UC:
        return kSends | kWrites | kLocal;
    case IBV_QPT_UD:
        return kSends;
    default:
        return 0;
    }
}

}  // namespace weft
