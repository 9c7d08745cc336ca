// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "context.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <ctime>

#include "command.h"
#include "object.h"

namespace weft {
namespace {

static_assert(sizeof(Context) <= abi::kContextDataSize && alignof(Context) <= alignof(ibv_context));

// The kernel's limits are ints, but its response declares them unsigned.
int count(uint32_t value) {
    return static_cast<int>(value);
}

// Leaves out the limits of what Weft never has: reliable datagrams, raw QPs and FMRs.
ibv_device_attr from_kernel(const ib_uverbs_query_device_resp& device) {
    ibv_device_attr attributes = {
        .node_guid = device.node_guid,
        .sys_image_guid = device.sys_image_guid,
        .max_mr_size = device.max_mr_size,
        .page_size_cap = device.page_size_cap,
        .vendor_id = device.vendor_id,
        .vendor_part_id = device.vendor_part_id,
        .hw_ver = device.hw_ver,
        .max_qp = count(device.max_qp),
        .max_qp_wr = count(device.max_qp_wr),
        .device_cap_flags = device.device_cap_flags,
        .max_sge = count(device.max_sge),
        .max_sge_rd = count(device.max_sge_rd),
        .max_cq = count(device.max_cq),
        .max_cqe = count(device.max_cqe),
        .max_mr = count(device.max_mr),
        .max_pd = count(device.max_pd),
        .max_qp_rd_atom = count(device.max_qp_rd_atom),
        .max_res_rd_atom = count(device.max_res_rd_atom),
        .max_qp_init_rd_atom = count(device.max_qp_init_rd_atom),
        .atomic_cap = static_cast<ibv_atomic_cap>(device.atomic_cap),
        .max_mw = count(device.max_mw),
        .max_mcast_grp = count(device.max_mcast_grp),
        .max_mcast_qp_attach = count(device.max_mcast_qp_attach),
        .max_total_mcast_qp_attach = count(device.max_total_mcast_qp_attach),
        .max_ah = count(device.max_ah),
        .max_srq = count(device.max_srq),
        .max_srq_wr = count(device.max_srq_wr),
        .max_srq_sge = count(device.max_srq_sge),
        .max_pkeys = device.max_pkeys,
        .local_ca_ack_delay = device.local_ca_ack_delay,
        .phys_port_cnt = device.phys_port_cnt,
    };

    (void)std::snprintf(attributes.fw_ver, sizeof(attributes.fw_ver), "%llu.%llu.%llu",
                        device.fw_ver >> 32 & 0xffffULL, device.fw_ver >> 16 & 0xffffULL,
                        device.fw_ver & 0xffffULL);
    return attributes;
}

// For a module that has no status to map.
weft_device_status no_status;

weft_device_status* map_status(int doorbell_fd) {
    void* status = mmap(nullptr, sizeof(no_status), PROT_READ, MAP_SHARED, doorbell_fd, 0);

    return status == MAP_FAILED ? &no_status : static_cast<weft_device_status*>(status);
}

// The library goes on to open a file for the context's events.
int set_up(ibv_context* context, uint16_t method_id, uint16_t vectors_id) {
    Method method(UVERBS_OBJECT_DEVICE, method_id);

    method.add_output(vectors_id, context->num_comp_vectors);
    if (const int error = method.call(context))
        return error;

    auto* self = new (abi::context_data(context))
        Context{.is_imported = method_id == UVERBS_METHOD_QUERY_CONTEXT};
    if (const int error = open_doorbell(context, self->doorbell_fd))
        return error;
    self->status = map_status(self->doorbell_fd);
    return 0;
}

}  // namespace

// A device that is being removed destroys its QPs before it disarms the doorbell.
int Context::ring(unsigned long doorbell, uint32_t qp_num) const noexcept {
    if (ioctl(doorbell_fd, doorbell | status->ioctl_direction,
              static_cast<unsigned long>(qp_num)) == 0)
        return 0;
    return errno == EINVAL ? EIO : errno;
}

int Context::ask_about_call(weft_verb verb) const noexcept {
    const unsigned long request = WEFT_DOORBELL_CALL | status->ioctl_direction;

    return std::max(ioctl(doorbell_fd, request, static_cast<unsigned long>(verb)), 0);
}

// On Linux 7 the older command fails if it is sent by ioctl.
int open_context(ibv_context* context) {
    return set_up(context, UVERBS_METHOD_GET_CONTEXT, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS);
}

int import_context(ibv_context* context) {
    return set_up(context, UVERBS_METHOD_QUERY_CONTEXT, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS);
}

void close_context(ibv_context* context) {
    Context::of(context).arenas.abandon();
    if (Context::of(context).status != &no_status)
        munmap(Context::of(context).status, sizeof(no_status));
    close(Context::of(context).doorbell_fd);
}

int query_device(ibv_context* context, const ibv_query_device_ex_input* input,
                 ibv_device_attr_ex* attributes, size_t size) {
    if ((input && input->comp_mask) || size < sizeof(ibv_device_attr))
        return refuse(EINVAL);

    constexpr uint32_t kCommand =
        IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE;
    const ib_uverbs_ex_query_device request{};
    ib_uverbs_ex_query_device_resp response{};
    if (const int error = execute(context, {kCommand, request, response}))
        return error;

    const auto& paged = response.odp_caps.per_transport_caps;
    const ibv_device_attr_ex known = {
        .orig_attr = from_kernel(response.base),
        .odp_caps = {response.odp_caps.general_caps,
                     {paged.rc_odp_caps, paged.uc_odp_caps, paged.ud_odp_caps}},
        .completion_timestamp_mask = response.timestamp_mask,
        .hca_core_clock = response.hca_core_clock,
        .device_cap_flags_ex = response.device_cap_flags_ex,
        .cq_mod_caps = {response.cq_moderation_caps.max_cq_moderation_count,
                        response.cq_moderation_caps.max_cq_moderation_period},
        .max_dm_size = response.max_dm_size,
        .xrc_odp_caps = response.xrc_odp_caps,
        .phys_port_cnt_ex = response.base.phys_port_cnt,
    };
    // The caller's struct may be from an older or a newer release.
    std::memset(attributes, 0, size);
    std::memcpy(attributes, &known, std::min(size, sizeof(known)));
    return 0;
}

// The library has zeroed the struct, whose size is that of its own release.
int query_port(ibv_context* context, uint8_t port, ibv_port_attr* attributes) {
    const ib_uverbs_query_port request{.port_num = port};
    ib_uverbs_query_port_resp response{};

    if (const int error = execute(context, {IB_USER_VERBS_CMD_QUERY_PORT, request, response}))
        return error;
    attributes->state = static_cast<ibv_port_state>(response.state);
    attributes->max_mtu = static_cast<ibv_mtu>(response.max_mtu);
    attributes->active_mtu = static_cast<ibv_mtu>(response.active_mtu);
    attributes->gid_tbl_len = count(response.gid_tbl_len);
    attributes->port_cap_flags = response.port_cap_flags;
    attributes->max_msg_sz = response.max_msg_sz;
    attributes->bad_pkey_cntr = response.bad_pkey_cntr;
    attributes->qkey_viol_cntr = response.qkey_viol_cntr;
    attributes->pkey_tbl_len = response.pkey_tbl_len;
    attributes->lid = response.lid;
    attributes->sm_lid = response.sm_lid;
    attributes->lmc = response.lmc;
    attributes->max_vl_num = response.max_vl_num;
    attributes->sm_sl = response.sm_sl;
    attributes->subnet_timeout = response.subnet_timeout;
    attributes->init_type_reply = response.init_type_reply;
    attributes->active_width = response.active_width;
    attributes->active_speed = response.active_speed;
    attributes->phys_state = response.phys_state;
    attributes->link_layer = response.link_layer;
    attributes->flags = response.flags;
    return 0;
}

// Programs written for mlx5 read all the ticks from tv_nsec, so they go there if they fit.
int query_clock(ibv_context* /*context*/, ibv_values_ex* values) {
    timespec& clock = values->raw_clock;

    if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
        return refuse(EINVAL);
    if (!values->comp_mask)
        return 0;

    clock_gettime(CLOCK_REALTIME, &clock);
    if constexpr (sizeof(clock.tv_nsec) == sizeof(uint64_t))
        clock = {.tv_nsec = clock.tv_nsec + clock.tv_sec * 1'000'000'000};
    return 0;
}

}  // namespace weft
