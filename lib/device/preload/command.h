// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the weft command and the library know of each other. The command finds these functions with
// dlsym(), so it holds none of the library's code.
#pragma once

#include <weft/inject.h>

#include <array>
#include <cstdint>

namespace weft::device {

constexpr const char* kLibraryName = "libweft-run.so";
constexpr const char* kInterfaceVariable = "WEFT_INTERFACE";
constexpr const char* kUdpPortVariable = "WEFT_UDP_PORT";
constexpr const char* kExplainVariable = "WEFT_EXPLAIN";
constexpr const char* kExplainAll = "all";
constexpr const char* kStrictVariable = "WEFT_STRICT";
constexpr const char* kPcapVariable = "WEFT_PCAP";
constexpr const char* kFaultsVariable = "WEFT_FAULTS";

// What "weft top" and "weft status" show of a QP.
struct QpSummary {
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t retransmitted;
    uint64_t rtt_ns;
    uint32_t window;
    uint32_t in_flight;
    uint32_t number;
    uint8_t type;   // enum ib_qp_type
    uint8_t state;  // enum ib_qp_state
    bool is_reliable;
    bool has_sack;
    bool is_connected;
    std::array<uint8_t, 16> peer;
};

using QpVisitor = void (*)(void* context, int pid, const QpSummary* qp);

extern "C" {

// Calls hold_daemon() with the daemon in that folder.
[[gnu::visibility("default")]] int weft_run_hold_daemon(const char* folder);

// For the collector of "weft run --pcap". The first returns a listening socket or a negative errno.
// The second gives `tap` to each of the user's processes that is calling there.
[[gnu::visibility("default")]] int weft_run_listen_for_taps(const char* capture);
[[gnu::visibility("default")]] void weft_run_lend_tap(int listener, int tap);

// How many rdma_cm identifiers of the user's programs are listening.
[[gnu::visibility("default")]] unsigned weft_run_count_listeners();

// Visits each QP of the user's programs.
[[gnu::visibility("default")]] void weft_run_list_qps(void* context, QpVisitor visit);

// Calls send_fault().
[[gnu::visibility("default")]] int weft_run_inject(const weft_injection* fault, int pid);
}

}  // namespace weft::device
