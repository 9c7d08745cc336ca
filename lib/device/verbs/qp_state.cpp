// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Checks and applies changes to a QP's state and attributes, and reports them.

#include "debug/strict.h"
#include "port/port.h"
#include "verbs/address.h"
#include "verbs/qp.h"

namespace weft::device {
namespace {

constexpr uint32_t kStandardAttributes = 2 * IB_QP_DEST_QPN - 1;

// The verbs say that an XRC QP ignores the attributes of the half that it lacks.
int mask_for(ib_qp_type type, uint32_t mask) {
    if (type == IB_QPT_XRC_INI)
        mask &= ~(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
    if (type == IB_QPT_XRC_TGT)
        mask &= ~(IB_QP_MAX_QP_RD_ATOMIC | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY);
    return static_cast<int>(mask);
}

// The request's enums are bytes, and C++ allows an enum only the bits that its values need.
bool has_possible_enums(const ib_uverbs_modify_qp& request) {
    return request.qp_state <= IB_QPS_ERR && request.cur_qp_state <= IB_QPS_ERR &&
           request.path_mtu <= IB_MTU_4096 && request.path_mig_state <= IB_MIG_ARMED;
}

ib_qp_attr attributes_in(const ib_uverbs_modify_qp& request) {
    return {
        .qp_state = static_cast<ib_qp_state>(request.qp_state),
        .cur_qp_state = static_cast<ib_qp_state>(request.cur_qp_state),
        .path_mtu = static_cast<ib_mtu>(request.path_mtu),
        .path_mig_state = static_cast<ib_mig_state>(request.path_mig_state),
        .qkey = request.qkey,
        .rq_psn = request.rq_psn & WEFT_PSN_MASK,
        .sq_psn = request.sq_psn & WEFT_PSN_MASK,
        .dest_qp_num = request.dest_qp_num,
        .qp_access_flags = static_cast<int>(request.qp_access_flags),
        .pkey_index = request.pkey_index,
        .en_sqd_async_notify = request.en_sqd_async_notify,
        .max_rd_atomic = request.max_rd_atomic,
        .max_dest_rd_atomic = request.max_dest_rd_atomic,
        .min_rnr_timer = request.min_rnr_timer,
        .port_num = request.port_num,
        .timeout = request.timeout,
        .retry_cnt = request.retry_cnt,
        .rnr_retry = request.rnr_retry,
    };
}

// A missing peer may still come. A lack of descriptors or memory is better reported now.
int prepare_link(const Qp& qp, const Path& path, uint32_t dest_qpn) {
    const bool is_on_host = Port::get().is_own(path.dest);

    // A sender on another host does not know which of this host's processes has an SRQ.
    if (!is_on_host && qp.type == IB_QPT_XRC_TGT && qp.scheduler.network) {
        warn_once("under \"weft run\", an XRC target QP cannot connect to another host");
        return EOPNOTSUPP;
    }

    const int error = is_on_host ? qp.scheduler.links().connect(node_of(dest_qpn)) : 0;
    if (error != EMFILE && error != ENFILE && error != ENOMEM)
        return 0;
    warn_once("cannot reach another process: %s", std::strerror(error));
    return error;
}

}  // namespace

int modify_qp(Context& context, const Call& call) {
    const weft_qp_limits limits = {
        .pkeys = 1,
        .max_reads = WEFT_MAX_READS,
        .strict_mtu = runs_strictly() ? Port::get().mtu_bytes() : 0,
    };
    const auto request = call.request<ib_uverbs_modify_qp>();
    Qp* qp = find_qp(context, request.qp_handle);
    Path path{};

    if (request.attr_mask & ~kStandardAttributes)
        return EOPNOTSUPP;
    if (!qp || !has_possible_enums(request))
        return EINVAL;

    const ib_qp_attr attributes = attributes_in(request);
    const int mask = mask_for(qp->type, request.attr_mask);
    if (mask & IB_QP_ALT_PATH)
        return EINVAL;
    if (weft_why why; !weft_qp_attr_is_in_range(&attributes, mask, &limits, &why) ||
                      !weft_qp_may_modify(qp, qp->type, &attributes, mask, &why)) {
        why.qpn = qp->qpn;
        qp->scheduler.explainer.explain(why);
        return EINVAL;
    }
    if (const int error = mask & IB_QP_AV ? make_path(request.dest, path) : 0)
        return error;
    if (const int error = mask & IB_QP_DEST_QPN ? prepare_link(*qp, path, request.dest_qp_num) : 0)
        return error;

    qp->scheduler.prepare_to_change(*qp);
    weft_qp_modify(qp, &attributes, mask);
    if (mask & IB_QP_AV) {
        qp->set_path(path);
        qp->address = request.dest;
    } else if (qp->state == IB_QPS_RESET) {
        qp->set_path(std::nullopt);
        qp->address = {};
        qp->restart_audit();
    }
    if (qp->type == IB_QPT_XRC_TGT)
        context.device.xrc_targets.publish(*qp);
    qp->scheduler.ring(qp->requester_half);
    qp->scheduler.ring(qp->responder_half);
    return 0;
}

int query_qp(Context& context, const Call& call) {
    const Qp* qp = find_qp(context, call.request<ib_uverbs_query_qp>().qp_handle);
    ib_qp_attr attributes{};
    ib_qp_cap cap{};

    if (!qp)
        return EINVAL;

    weft_layout_capacities(qp, &cap);
    weft_qp_query(qp, &attributes);
    call.respond(ib_uverbs_query_qp_resp{
        .dest = qp->address,
        .max_send_wr = cap.max_send_wr,
        .max_recv_wr = cap.max_recv_wr,
        .max_send_sge = cap.max_send_sge,
        .max_recv_sge = cap.max_recv_sge,
        .max_inline_data = cap.max_inline_data,
        .qkey = attributes.qkey,
        .rq_psn = attributes.rq_psn,
        .sq_psn = attributes.sq_psn,
        .dest_qp_num = attributes.dest_qp_num,
        .qp_access_flags = static_cast<uint32_t>(attributes.qp_access_flags),
        .pkey_index = attributes.pkey_index,
        .qp_state = static_cast<uint8_t>(attributes.qp_state),
        .cur_qp_state = static_cast<uint8_t>(attributes.cur_qp_state),
        .path_mtu = static_cast<uint8_t>(attributes.path_mtu),
        .sq_draining = attributes.sq_draining,
        .max_rd_atomic = attributes.max_rd_atomic,
        .max_dest_rd_atomic = attributes.max_dest_rd_atomic,
        .min_rnr_timer = attributes.min_rnr_timer,
        .port_num = WEFT_PORT_NUM,
        .timeout = attributes.timeout,
        .retry_cnt = attributes.retry_cnt,
        .rnr_retry = attributes.rnr_retry,
        .sq_sig_all = qp->signal_all,
    });
    return 0;
}

}  // namespace weft::device
