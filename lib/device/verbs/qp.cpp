// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "verbs/qp.h"

#include <new>

#include "debug/strict.h"

namespace weft::device {
namespace {

bool is_supported(uint64_t type) {
    return type == IB_QPT_RC || type == IB_QPT_UC || type == IB_QPT_UD || type == IB_QPT_XRC_INI ||
           type == IB_QPT_XRC_TGT;
}

// Returns whether the call names all that this type of QP needs, and nothing that it cannot use.
bool find_parts(const Context& context, const Call& call, Qp& qp) {
    qp.protection_domain = context.get<Pd>(call.handle(UVERBS_ATTR_CREATE_QP_PD_HANDLE));
    qp.send_cq = context.get<Cq>(call.handle(UVERBS_ATTR_CREATE_QP_SEND_CQ_HANDLE));
    qp.recv_cq = context.get<Cq>(call.handle(UVERBS_ATTR_CREATE_QP_RECV_CQ_HANDLE));
    qp.srq = context.get<Srq>(call.handle(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE));
    if (call.has(UVERBS_ATTR_CREATE_QP_SRQ_HANDLE) && (!qp.srq || qp.srq->xrcd || qp.is_xrc))
        return false;
    return qp.protection_domain && qp.send_cq && (qp.recv_cq || qp.is_xrc);
}

int create_rings(Context& context, const Call& call, Qp& qp, weft_create_qp_resp& response) {
    const auto command = call.get<weft_create_qp_cmd>(UVERBS_ATTR_UHW_IN);
    const auto cap = call.get<ib_qp_cap>(UVERBS_ATTR_CREATE_QP_CAP);
    const bool has_rq = !qp.srq && !qp.is_xrc;

    if (!weft_layout_allows_qp(&cap, has_rq))
        return EINVAL;

    const size_t size = weft_layout_plan_qp(&cap, has_rq, &response.send, &response.recv);
    if (const int error = context.memory.allocate(
            qp.memory, size, call.room(UVERBS_ATTR_UHW_OUT) >= sizeof(response), command.offer))
        return error;

    weft_layout_place(qp.memory.start(), &response.send, &qp.requester.sq.ring);
    weft_layout_place(qp.memory.start(), &response.recv, &qp.responder.rq);
    response.mapping = qp.memory.mapping;
    response.chunk = qp.memory.place;
    qp.cookie = command.cookie;
    if (runs_strictly())
        weft_strict_enable(&qp, &cap, true);
    return 0;
}

int create_copies(Qp& qp) {
    const weft_ring& receives = qp.srq ? qp.srq->ring : qp.responder.rq;

    qp.send_copies.reset(new (std::nothrow)
                             uint8_t[weft_send_queue_copies_size(&qp.requester.sq.ring)]);
    qp.receive_copy.resize(weft_ring_recv_sges(&receives));
    qp.requester.sq.copies = qp.send_copies.get();
    qp.responder.recv.sge = qp.receive_copy.data();
    return qp.send_copies ? 0 : ENOMEM;
}

// These two set `handle`, and return 0 or an errno.
int make_qp(Context& context, const Call& call, ib_qp_type type,
            std::shared_ptr<QpHandle>& handle) {
    weft_create_qp_resp response{};

    handle = std::make_shared<QpHandle>(std::make_shared<Qp>(context.device, type));
    Qp& qp = *handle->qp;
    if (!find_parts(context, call, qp))
        return EINVAL;

    qp.pd = qp.protection_domain.get();
    qp.recv_pd = qp.srq ? qp.srq->pd.get() : qp.pd;
    qp.has_srq = qp.srq != nullptr;
    qp.signal_all = call.get<uint32_t>(UVERBS_ATTR_CREATE_QP_FLAGS) != 0;
    if (const int error = create_rings(context, call, qp, response))
        return error;
    if (const int error = create_copies(qp))
        return error;
    call.put(UVERBS_ATTR_UHW_OUT, response);
    qp.restart_audit();
    return qp.publish();
}

int make_xrc_target(Context& context, const Call& call, std::shared_ptr<QpHandle>& handle) {
    const auto xrcd = context.get<Xrcd>(call.handle(UVERBS_ATTR_CREATE_QP_XRCD_HANDLE));

    if (!xrcd)
        return EINVAL;

    const auto qp = context.device.xrc_targets.create(xrcd->domain->id);
    if (!qp)
        return ENOMEM;
    handle = std::make_shared<QpHandle>(qp);
    handle->xrcd = xrcd;
    return 0;
}

template <typename Request>
int change_membership(Context& context, const Call& call, auto change) {
    const auto request = call.request<Request>();
    Qp* qp = find_qp(context, request.qp_handle);
    Gid group{};

    std::ranges::copy(request.gid, group.begin());
    if (!qp || qp->type != IB_QPT_UD || !group.is_multicast())
        return EINVAL;
    return (qp->scheduler.endpoints.*change)(*qp, group, request.mlid);
}

}  // namespace

Qp::Qp(Device& its_device, ib_qp_type its_type)
    : Endpoint(its_device.scheduler), device(its_device), type(its_type) {
    service = type == IB_QPT_UD   ? WEFT_SERVICE_UD
              : type == IB_QPT_UC ? WEFT_SERVICE_UC
                                  : WEFT_SERVICE_RC;
    is_xrc = type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;
}

std::shared_ptr<Qp> Qp::make_xrc_target(Device& device, uint32_t number) {
    auto qp = std::make_shared<Qp>(device, IB_QPT_XRC_TGT);
    const ib_qp_cap none{};
    weft_ring_layout send{};
    weft_ring_layout recv{};

    weft_layout_plan_qp(&none, false, &send, &recv);
    qp->idle_rings = std::make_unique<std::array<weft_ring_control, 2>>();
    weft_layout_place(qp->idle_rings->data(), &send, &qp->requester.sq.ring);
    weft_layout_place(qp->idle_rings->data(), &recv, &qp->responder.rq);
    qp->receive_copy.resize(WEFT_MAX_SGE);
    qp->responder.recv.sge = qp->receive_copy.data();
    qp->has_srq = true;
    qp->qpn = number;
    weft_qp_reset(qp.get());
    return qp;
}

Srq* Qp::find_xrc_queue(uint32_t number) const {
    Srq* queue = device.xrc_queues.find(number);

    return queue && queue->xrcd->domain->id == xrc_domain ? queue : nullptr;
}

void Qp::restart_audit() {
    if (is_strict)
        audit = std::make_unique<Audit>(*this, *send_cq, has_srq ? nullptr : recv_cq.get());
}

// A QP that fails says so by a completion or by an event. Its leases must have ended by then.
void Qp::revoke_leases_if_failed() const {
    if (state == IB_QPS_ERR) [[unlikely]]
        scheduler.lender.revoke(*this);
}

bool Qp::complete(weft_cqe& cqe, bool solicited) {
    revoke_leases_if_failed();
    if (audit) [[unlikely]]
        audit->note_completion(cqe);
    cqe.qp_cookie = cookie;
    if (!(cqe.opcode & WEFT_CQE_OPCODE_RECV))
        return send_cq->add(cqe, solicited);
    if (!is_xrc)
        return recv_cq->add(cqe, solicited);

    // An SRQ that has been destroyed has taken the work request with it.
    const Srq* queue = find_xrc_queue(responder.srq_number);
    if (!queue)
        return true;
    cqe.qp_cookie = queue->cookie;
    return queue->cq->add(cqe, solicited);
}

// A target raises an event whenever it fails.
void Qp::raise(ib_event_type event) {
    revoke_leases_if_failed();
    if (type == IB_QPT_XRC_TGT && state == IB_QPS_ERR)
        device.xrc_targets.publish(*this);
    for (QpHandle* handle : handles)
        handle->events.raise(event);
}

bool Qp::will_report(uint32_t index) const {
    const weft_ring& ring = requester.sq.ring;

    if (!send_cq || !send_cq->notifications.is_read_by_another_thread())
        return false;
    if (index - ring.head < ring.next - ring.head)
        return weft_send_is_signalled(this, weft_send_at(&requester.sq, index));
    return send_cq->holds_send(qpn, index);
}

QpHandle::QpHandle(std::shared_ptr<Qp> its_qp) : qp(std::move(its_qp)) {
    qp->handles.push_back(this);
}

QpHandle::~QpHandle() {
    std::erase(qp->handles, this);
    if (qp->type == IB_QPT_XRC_TGT && qp->handles.empty())
        qp->device.xrc_targets.release(*qp);
}

Qp* find_qp(const Context& context, uint64_t handle) {
    const auto found = context.get<QpHandle>(handle);

    if (found && found->qp->type == IB_QPT_XRC_TGT)
        context.device.xrc_targets.find(found->qp->qpn);
    return found ? found->qp.get() : nullptr;
}

int create_qp(Context& context, const Call& call) {
    const auto type = call.get<uint64_t>(UVERBS_ATTR_CREATE_QP_TYPE);
    const auto flags = call.get<uint32_t>(UVERBS_ATTR_CREATE_QP_FLAGS);
    std::shared_ptr<QpHandle> handle;
    ib_qp_cap cap{};

    if (!is_supported(type) || flags & ~IB_UVERBS_QP_CREATE_SQ_SIG_ALL ||
        !call.private_data_ends_by(sizeof(weft_create_qp_cmd)))
        return EOPNOTSUPP;

    if (const int error = type == IB_QPT_XRC_TGT
                              ? make_xrc_target(context, call, handle)
                              : make_qp(context, call, static_cast<ib_qp_type>(type), handle))
        return error;

    const Qp& qp = *handle->qp;
    handle->events.open(context.async_queue_for(call, UVERBS_ATTR_CREATE_QP_EVENT_FD),
                        call.get<uint64_t>(UVERBS_ATTR_CREATE_QP_USER_HANDLE));
    weft_layout_capacities(&qp, &cap);
    call.set_handle(UVERBS_ATTR_CREATE_QP_HANDLE, context.add(handle));
    call.put(UVERBS_ATTR_CREATE_QP_RESP_CAP, cap);
    call.put(UVERBS_ATTR_CREATE_QP_RESP_QP_NUM, qp.qpn);
    return 0;
}

int open_qp(Context& context, const Call& call) {
    const auto request = call.request<ib_uverbs_open_qp>();
    const auto xrcd = context.get<Xrcd>(request.pd_handle);
    const auto qp = context.device.xrc_targets.find(request.qpn);

    if (!xrcd || !qp || request.qp_type != IB_QPT_XRC_TGT || qp->xrc_domain != xrcd->domain->id ||
        (qp->handles.empty() && !context.device.xrc_targets.hold(*qp)))
        return EINVAL;

    const auto handle = std::make_shared<QpHandle>(qp);
    handle->xrcd = xrcd;
    handle->events.open(context.first_async_queue, request.user_handle);
    call.respond(ib_uverbs_create_qp_resp{.qp_handle = context.add(handle), .qpn = qp->qpn});
    return 0;
}

int destroy_qp(Context& context, const Call& call) {
    return context.destroy<QpHandle>(
        call.request<ib_uverbs_destroy_qp>().qp_handle, [&](const QpHandle& handle) {
            call.respond(ib_uverbs_destroy_qp_resp{handle.events.reported()});
        });
}

int attach_multicast(Context& context, const Call& call) {
    return change_membership<ib_uverbs_attach_mcast>(context, call, &Endpoints::join);
}

int detach_multicast(Context& context, const Call& call) {
    return change_membership<ib_uverbs_detach_mcast>(context, call, &Endpoints::leave);
}

}  // namespace weft::device
