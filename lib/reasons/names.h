// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The names of what a fault can choose, indexed by value. Those that it cannot choose are empty.
#pragma once

#include <weft/reasons.h>

#include <array>

namespace weft::reasons {

#define WEFT_QUOTED_NAME(name) #name

// Without "ibv_".
inline constexpr std::array kVerbNames = WEFT_VERBS(WEFT_QUOTED);

// Without "IBV_WC_".
// clang-format off
inline constexpr std::array kStatusNames = {
    "", "LOC_LEN_ERR", "LOC_QP_OP_ERR", "", "LOC_PROT_ERR", "", "MW_BIND_ERR", "BAD_RESP_ERR",
    "LOC_ACCESS_ERR", "REM_INV_REQ_ERR", "REM_ACCESS_ERR", "REM_OP_ERR", "RETRY_EXC_ERR",
    "RNR_RETRY_EXC_ERR", "", "", "REM_ABORT_ERR", "", "", "FATAL_ERR", "RESP_TIMEOUT_ERR",
    "GENERAL_ERR"};

// Without "IBV_EVENT_".
inline constexpr std::array kEventNames = {
    "CQ_ERR", "QP_FATAL", "QP_REQ_ERR", "QP_ACCESS_ERR", "COMM_EST", "SQ_DRAINED", "", "", "", "",
    "", "", "", "", "SRQ_ERR", "SRQ_LIMIT_REACHED", "QP_LAST_WQE_REACHED"};
// clang-format on

}  // namespace weft::reasons
