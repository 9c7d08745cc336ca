// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "refusal.h"

#include <endian.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <weft/commands.h>
#include <weft/rings.h>

#include <initializer_list>

#include "command.h"
#include "context.h"

namespace weft {
namespace {

constexpr uint8_t kPort = 1;

struct Limit {
    weft_field field;
    int64_t value;
    uint32_t least;
    uint32_t most;
};

weft_why check_limits(const Refusal& refusal, std::initializer_list<Limit> limits) {
    for (const Limit& limit : limits)
        if (refusal.error == EINVAL && (limit.value < limit.least || limit.value > limit.most))
            return because(WEFT_REASON_OVER_LIMIT, refusal.verb, limit.field, limit.value,
                           limit.least, limit.most);
    return plain_reason(refusal);
}

weft_why check_cq(const Refusal& refusal, int64_t entries, int64_t vector) {
    const auto vectors = static_cast<uint32_t>(refusal.context->num_comp_vectors);

    return check_limits(refusal, {{WEFT_FIELD_cqe, entries, 1, WEFT_MAX_CQE},
                                  {WEFT_FIELD_comp_vector, vector, 0, vectors - 1}});
}

weft_why check_srq(const Refusal& refusal, const ibv_srq_attr& wanted) {
    return check_limits(refusal, {{WEFT_FIELD_max_wr, wanted.max_wr, 1, WEFT_MAX_WR},
                                  {WEFT_FIELD_max_sge, wanted.max_sge, 0, WEFT_MAX_SGE}});
}

template <typename Attributes>
weft_why check_qp(const Refusal& refusal, const Attributes& wanted) {
    const bool receives = wanted.qp_type != IBV_QPT_XRC_SEND;
    const ibv_qp_cap& cap = wanted.cap;
    const ibv_qp_cap own = receives && !wanted.srq ? cap : ibv_qp_cap{};

    if (refusal.error == EINVAL && wanted.qp_type != IBV_QPT_XRC_RECV &&
        (!wanted.send_cq || (receives && !wanted.recv_cq)))
        return because(WEFT_REASON_NO_CQ, refusal.verb);

    weft_why why = check_limits(
        refusal, {{WEFT_FIELD_max_send_wr, cap.max_send_wr, 0, WEFT_MAX_WR},
                  {WEFT_FIELD_max_recv_wr, own.max_recv_wr, 0, WEFT_MAX_WR},
                  {WEFT_FIELD_max_send_sge, cap.max_send_sge, 0, WEFT_MAX_SGE},
                  {WEFT_FIELD_max_recv_sge, own.max_recv_sge, 0, WEFT_MAX_SGE},
                  {WEFT_FIELD_max_inline_data, cap.max_inline_data, 0, WEFT_MAX_INLINE}});
    // No query gives that limit, so libfabric finds it by asking for more until it is refused.
    if (why.reason == WEFT_REASON_OVER_LIMIT && why.values[1] == WEFT_FIELD_max_inline_data &&
        Context::of(refusal.context).has_made_qp)
        why.flags = WEFT_WHY_ROUTINE;
    return why;
}

bool is_zero(const ibv_gid& gid) {
    return !gid.global.subnet_prefix && !gid.global.interface_id;
}

bool is_ipv4(const ibv_gid& gid) {
    return !gid.global.subnet_prefix && be64toh(gid.global.interface_id) >> 32 == 0xffff;
}

// Returns a reason of 0 if it finds nothing wrong.
weft_why check_address(const Refusal& refusal, const ibv_ah_attr& address) {
    const ibv_global_route& route = address.grh;
    ibv_port_attr port{};
    ibv_gid source{};

    if (address.port_num != kPort)
        return because(WEFT_REASON_NO_PORT, refusal.verb, address.port_num);
    if (query_port(refusal.context, kPort, &port))
        return {};

    const bool is_roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
    if (!address.is_global)
        return is_roce ? because(WEFT_REASON_NO_GRH, refusal.verb) : weft_why{};
    if (ibv_query_gid(refusal.context, kPort, route.sgid_index, &source) || is_zero(source))
        return because(WEFT_REASON_EMPTY_GID, refusal.verb, route.sgid_index);
    if (is_roce && is_zero(route.dgid))
        return because(WEFT_REASON_NO_DESTINATION, refusal.verb);
    if (is_roce && is_ipv4(source) != is_ipv4(route.dgid))
        return because(WEFT_REASON_MIXED_GIDS, refusal.verb, route.sgid_index,
                       is_ipv4(source) ? 4 : 6, is_ipv4(source) ? 6 : 4);
    if (refusal.error == ETIMEDOUT || refusal.error == ENETUNREACH || refusal.error == EHOSTUNREACH)
        return because(WEFT_REASON_UNREACHABLE, refusal.verb, refusal.error,
                       be64toh(route.dgid.global.subnet_prefix),
                       be64toh(route.dgid.global.interface_id));
    return {};
}

// The checks that the RDMA core makes before the module can.
weft_why check_modification(const Refusal& refusal, const ibv_qp& qp, const ibv_qp_attr& attributes,
                            int mask) {
    if (mask & IBV_QP_STATE && qp.state == IBV_QPS_RESET && attributes.qp_state == IBV_QPS_RTR &&
        mask & IBV_QP_AV)
        return because(WEFT_REASON_BAD_TRANSITION, IBV_QPS_RESET, IBV_QPS_RTR);
    if (mask & IBV_QP_PORT && attributes.port_num != kPort)
        return because(WEFT_REASON_NO_PORT, refusal.verb, attributes.port_num);
    if (mask & IBV_QP_STATE && attributes.qp_state > IBV_QPS_ERR)
        return because(WEFT_REASON_ATTRIBUTE_RANGE, IBV_QP_STATE, attributes.qp_state,
                       IBV_QPS_RESET, IBV_QPS_ERR);
    return mask & IBV_QP_AV ? check_address(refusal, attributes.ah_attr) : weft_why{};
}

}  // namespace

void explain(ibv_context* context, const weft_why& why) noexcept {
    const int saved = errno;

    if (why.reason)
        ioctl(Context::of(context).doorbell_fd, WEFT_DOORBELL_EXPLAIN, &why);
    errno = saved;
}

// Programs find out what a device offers by trying it.
weft_why plain_reason(const Refusal& refusal) {
    weft_why why = because(WEFT_REASON_VERB_FAILED, refusal.verb, refusal.error);

    if (refusal.error == EBUSY)
        return because(WEFT_REASON_OBJECT_BUSY, refusal.verb);
    if (refusal.error == EOPNOTSUPP || refusal.verb == WEFT_VERB_reg_dmabuf_mr)
        why.flags = WEFT_WHY_ROUTINE;
    return why;
}

weft_why diagnose(const Refusal& refusal, ibv_context* /*context*/, uint8_t port,
                  ibv_port_attr* /*attributes*/) {
    return port == kPort ? plain_reason(refusal) : because(WEFT_REASON_NO_PORT, refusal.verb, port);
}

weft_why diagnose(const Refusal& refusal, ibv_pd* /*pd*/, void* address, size_t length,
                  uint64_t /*iova*/, int access) {
    const bool may_write = (access & IBV_ACCESS_LOCAL_WRITE) != 0;
    rlimit locked{};

    if (refusal.error == EINVAL && !may_write &&
        access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC))
        return because(WEFT_REASON_REMOTE_WRITE_ALONE, access);
    if (refusal.error == EFAULT)
        return because(WEFT_REASON_BAD_MEMORY, length, to_handle(address), access);
    if ((refusal.error == ENOMEM || refusal.error == EPERM) &&
        !getrlimit(RLIMIT_MEMLOCK, &locked) && locked.rlim_cur != RLIM_INFINITY)
        return because(WEFT_REASON_LOCKED_MEMORY, length, locked.rlim_cur);
    return plain_reason(refusal);
}

weft_why diagnose(const Refusal& refusal, ibv_context* /*context*/, int entries,
                  ibv_comp_channel* /*channel*/, int vector) {
    return check_cq(refusal, entries, vector);
}

weft_why diagnose(const Refusal& refusal, ibv_context* /*context*/,
                  ibv_cq_init_attr_ex* attributes) {
    return check_cq(refusal, attributes->cqe, attributes->comp_vector);
}

weft_why diagnose(const Refusal& refusal, ibv_pd* /*pd*/, ibv_srq_init_attr* attributes) {
    return check_srq(refusal, attributes->attr);
}

weft_why diagnose(const Refusal& refusal, ibv_context* /*context*/,
                  ibv_srq_init_attr_ex* attributes) {
    return check_srq(refusal, attributes->attr);
}

weft_why diagnose(const Refusal& refusal, ibv_pd* /*pd*/, ibv_qp_init_attr* attributes) {
    return check_qp(refusal, *attributes);
}

weft_why diagnose(const Refusal& refusal, ibv_context* /*context*/,
                  ibv_qp_init_attr_ex* attributes) {
    return check_qp(refusal, *attributes);
}

// The core explains every other EINVAL, but it has no rules for iWARP.
weft_why diagnose(const Refusal& refusal, ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
    weft_why why = check_modification(refusal, *qp, *attributes, mask);

    if (!why.reason && (refusal.error != EINVAL || mask & IBV_QP_ALT_PATH ||
                        refusal.context->device->transport_type == IBV_TRANSPORT_IWARP))
        why = plain_reason(refusal);
    why.qpn = qp->qp_num;
    return why;
}

weft_why diagnose(const Refusal& refusal, ibv_pd* /*pd*/, ibv_ah_attr* address) {
    const weft_why why = check_address(refusal, *address);

    return why.reason ? why : plain_reason(refusal);
}

}  // namespace weft
