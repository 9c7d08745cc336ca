// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/query.h"

#include <infiniband/verbs.h>
#include <weft/identity.h>

#include "port/port.h"
#include "verbs/context.h"

namespace weft::device {
namespace {

// The values of enums that older headers end before.
constexpr uint64_t kOnDemandPaging = uint64_t{1} << 31;
constexpr uint64_t kFlushGlobal = uint64_t{1} << 38;
constexpr uint64_t kAtomicWrite = uint64_t{1} << 40;
constexpr uint32_t kOdpFlush = 1 << 6;
constexpr uint32_t kOdpAtomicWrite = 1 << 7;

constexpr uint32_t kOdpUd = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;
constexpr uint32_t kOdpUc = kOdpUd | IBV_ODP_SUPPORT_WRITE;
constexpr uint32_t kOdpRc =
    kOdpUc | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC | kOdpFlush | kOdpAtomicWrite;

constexpr uint32_t kCapabilities = IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
                                   IBV_DEVICE_CURR_QP_STATE_MOD | IBV_DEVICE_SYS_IMAGE_GUID |
                                   IBV_DEVICE_RC_RNR_NAK_GEN | IBV_DEVICE_MEM_WINDOW |
                                   IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_MEM_MGT_EXTENSIONS |
                                   IBV_DEVICE_XRC | IBV_DEVICE_SRQ_RESIZE;

// As in PortInfo.
constexpr uint8_t kWidth4x = 2;
constexpr uint8_t kSpeedEdr = 32;
constexpr uint8_t kDisabled = 3;
constexpr uint8_t kLinkUp = 5;

ib_uverbs_query_device_resp basic_attributes() {
    return {
        .fw_ver = WEFT_FIRMWARE_VERSION,
        .node_guid = Port::get().guid,
        .sys_image_guid = Port::get().guid,
        .max_mr_size = kMaxRegionSize,
        .page_size_cap = (uint64_t{1} << 31) - (1 << 12),
        .vendor_id = WEFT_VENDOR_ID,
        .vendor_part_id = WEFT_PART_ID_ROCE,
        .hw_ver = WEFT_HARDWARE_REVISION,
        .max_qp = kMaxQps,
        .max_qp_wr = WEFT_MAX_WR,
        .device_cap_flags = kCapabilities,
        .max_sge = WEFT_MAX_SGE,
        .max_sge_rd = WEFT_MAX_SGE,
        .max_cq = kMaxObjects,
        .max_cqe = WEFT_MAX_CQE,
        .max_mr = kMaxObjects,
        .max_pd = kMaxObjects,
        .max_qp_rd_atom = WEFT_MAX_READS,
        .max_res_rd_atom = WEFT_MAX_READS * kMaxQps,
        .max_qp_init_rd_atom = WEFT_MAX_READS,
        .atomic_cap = IBV_ATOMIC_HCA,
        .max_mw = kMaxObjects,
        .max_mcast_grp = kMaxMembers,
        .max_mcast_qp_attach = kMaxMembers,
        .max_total_mcast_qp_attach = kMaxMembers,
        .max_ah = kMaxObjects,
        .max_srq = kMaxObjects,
        .max_srq_wr = WEFT_MAX_WR,
        .max_srq_sge = WEFT_MAX_SGE,
        .max_pkeys = 1,
        .local_ca_ack_delay = WEFT_MIN_TIMEOUT,
        .phys_port_cnt = 1,
    };
}

uint32_t read_counter(const Roster& roster, weft_counter counter) {
    uint64_t sum = 0;

    for (NodeId node = 0; node < kEndNode; node++)
        if (!node || roster.pids[node])
            sum += roster.counters[node][counter];
    return static_cast<uint32_t>(sum);
}

}  // namespace

uint32_t completion_vectors() {
    static const auto cpus = static_cast<uint32_t>(sysconf(_SC_NPROCESSORS_CONF));
    return cpus;
}

int query_device(Context& /*context*/, const Call& call) {
    call.respond(ib_uverbs_ex_query_device_resp{
        .base = basic_attributes(),
        .response_length = sizeof(ib_uverbs_ex_query_device_resp),
        .odp_caps = {IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT, {kOdpRc, kOdpUc, kOdpUd}},
        .timestamp_mask = UINT64_MAX,
        .hca_core_clock = kMillisecond,  // in kHz
        .device_cap_flags_ex = kCapabilities | kOnDemandPaging | kFlushGlobal | kAtomicWrite,
        .cq_moderation_caps = {UINT16_MAX, UINT16_MAX},
        .max_dm_size = kMaxDeviceMemory,
        .xrc_odp_caps = kOdpRc & ~uint32_t{IBV_ODP_SUPPORT_RECV},
    });
    return 0;
}

int query_port(Context& context, const Call& call) {
    const Roster& roster = context.device.scheduler.roster();
    const bool is_up = Port::condition == Port::Condition::kUp;

    if (call.request<ib_uverbs_query_port>().port_num != WEFT_PORT_NUM)
        return EINVAL;

    call.respond(ib_uverbs_query_port_resp{
        .port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS,
        .max_msg_sz = WEFT_MAX_MESSAGE,
        .bad_pkey_cntr = read_counter(roster, WEFT_COUNT_RX_BAD_PKEY),
        .qkey_viol_cntr = read_counter(roster, WEFT_COUNT_RX_BAD_QKEY),
        .gid_tbl_len = kGidTableLength,
        .pkey_tbl_len = 1,
        .state = static_cast<uint8_t>(is_up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN),
        .max_mtu = IBV_MTU_4096,
        .active_mtu = Port::get().mtu,
        .max_vl_num = 1,
        .active_width = kWidth4x,
        .active_speed = kSpeedEdr,
        .phys_state = is_up ? kLinkUp : kDisabled,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
        .flags = IBV_QPF_GRH_REQUIRED,
    });
    return 0;
}

}  // namespace weft::device
