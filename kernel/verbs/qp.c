// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creates and destroys QPs, and passes the core's completions to their CQs. */

#include "core/queue/layout.h"
#include "port/multicast.h"
#include "port/trace.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"
#include "verbs/gid.h"
#include "verbs/qp.h"
#include "verbs/srq.h"

static int qp_type_service(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_RC:
	case IB_QPT_XRC_INI:
	case IB_QPT_XRC_TGT:
		return WEFT_SERVICE_RC;
	case IB_QPT_UC:
		return WEFT_SERVICE_UC;
	case IB_QPT_UD:
	case IB_QPT_SMI:
	case IB_QPT_GSI:
		return WEFT_SERVICE_UD;
	default:
		return -EOPNOTSUPP;
	}
}

static bool qp_type_is_xrc(enum ib_qp_type type)
{
	return type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;
}

/* The RDMA core creates an XRC target QP as if for a kernel user, since it outlives its creator. */
static bool qp_is_for_program(const struct ib_qp *ib)
{
	return ib->uobject || ib->qp_type == IB_QPT_XRC_TGT;
}

/* Neither kind of XRC QP has a receive queue, and a target has no send queue either. */
static int qp_check_xrc_init_attr(const struct ib_qp *ib, struct ib_qp_init_attr *init)
{
	init->cap.max_recv_wr = 0;
	init->cap.max_recv_sge = 0;
	if (init->qp_type == IB_QPT_XRC_TGT) {
		init->cap = (struct ib_qp_cap) {};
		return init->xrcd && !init->srq ? 0 : -EINVAL;
	}
	if (!qp_is_for_program(ib))
		return -EOPNOTSUPP;
	return init->send_cq && !init->srq ? 0 : -EINVAL;
}

static bool qp_needs_rq(const struct ib_qp_init_attr *init)
{
	return !init->srq && !qp_type_is_xrc(init->qp_type);
}

static int qp_check_init_attr(const struct ib_qp *ib, struct ib_qp_init_attr *init)
{
	const struct weft_link_ops *link = weft_device_of(ib->device)->port.link;
	int err = 0;

	if (qp_type_service(init->qp_type) < 0 || init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if ((link->is_stream && init->qp_type != IB_QPT_RC) ||
	    (init->qp_type == IB_QPT_SMI && !link->note_smp))
		return -EOPNOTSUPP;
	if (qp_type_is_xrc(init->qp_type))
		err = qp_check_xrc_init_attr(ib, init);
	else if (!init->send_cq || !init->recv_cq ||
		 (init->srq && init->srq->srq_type != IB_SRQT_BASIC))
		err = -EINVAL;
	if (err)
		return err;

	return weft_layout_allows_qp(&init->cap, qp_needs_rq(init)) ? 0 : -EINVAL;
}

static int qp_create_rings(struct weft_verbs_qp *qp, const struct ib_qp_init_attr *init,
			   struct ib_udata *udata, const struct weft_offer *offer,
			   struct weft_create_qp_resp *plan)
{
	size_t size = weft_layout_plan_qp(&init->cap, qp_needs_rq(init), &plan->send, &plan->recv);

	qp->memory = weft_queue_memory_create(udata, sizeof(*plan), size, offer);
	if (IS_ERR(qp->memory))
		return PTR_ERR(qp->memory);

	weft_queue_memory_describe(qp->memory, &plan->mapping, &plan->chunk);
	return 0;
}

static u32 *cq_busy_flag(struct ib_cq *cq)
{
	static u32 unused_flag;

	return cq ? &weft_verbs_cq_of(cq)->core.control->busy : &unused_flag;
}

static struct weft_account *qp_get_account(const struct ib_qp_init_attr *init,
					   struct ib_ucontext *context)
{
	struct weft_account *account = NULL;

	if (context)
		account = weft_context_of(context)->account;
	else if (init->qp_type == IB_QPT_XRC_TGT)
		account = weft_xrcd_of(init->xrcd)->account;
	if (account)
		weft_account_inherit(account);
	return weft_account_get(account);
}

static int qp_create_endpoint(struct weft_verbs_qp *qp, const struct ib_qp_init_attr *init,
			      struct ib_ucontext *context, const struct weft_create_qp_resp *plan)
{
	struct ib_qp *ib = &qp->ib;
	struct weft_endpoint *endpoint;
	struct weft_qp *core;

	endpoint = weft_endpoint_create(&weft_device_of(ib->device)->port,
					qp_type_service(ib->qp_type));
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);

	qp->endpoint = endpoint;
	endpoint->owner = ib;
	endpoint->context = context;
	endpoint->account = qp_get_account(init, context);
	endpoint->requester.job.context = context;
	endpoint->responder.job.context = context;
	endpoint->requester.busy = cq_busy_flag(init->send_cq);
	endpoint->responder.busy = cq_busy_flag(init->recv_cq);

	core = &endpoint->qp;
	core->pd = ib->pd;
	core->recv_pd = init->srq ? init->srq->pd : ib->pd;
	core->is_xrc = qp_type_is_xrc(ib->qp_type);
	core->is_kernel = !qp_is_for_program(ib);
	core->has_srq = init->srq || ib->qp_type == IB_QPT_XRC_TGT;
	core->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	if (!core->is_kernel && weft_device_is_strict(ib->device))
		weft_strict_enable(core, &init->cap, false);
	weft_layout_place(qp->memory->start, &plan->send, &core->requester.sq.ring);
	weft_layout_place(qp->memory->start, &plan->recv, &core->responder.rq);
	return endpoint->link->init_qp ? endpoint->link->init_qp(endpoint) : 0;
}

/* The core uses private copies of every send WQE, and of the current receive's SGEs. */
static int qp_alloc_wqe_copies(struct weft_verbs_qp *qp, struct ib_srq *srq)
{
	struct weft_qp *core = &qp->endpoint->qp;
	struct weft_send_queue *sq = &core->requester.sq;
	const struct weft_ring *rq = srq ? &weft_verbs_srq_of(srq)->core.ring : &core->responder.rq;
	u32 sges = weft_ring_recv_sges(rq);
	size_t size = weft_send_queue_copies_size(&sq->ring), charge = size;

	/* An XRC target may use any SRQ, and its rings have not been charged to a user. */
	if (qp->ib.qp_type == IB_QPT_XRC_TGT) {
		sges = WEFT_MAX_SGE;
		charge = qp->memory->shared->size;
	}

	if (core->is_kernel || !weft_quota_charge(&qp->copies_charge, charge))
		sq->copies = kvmalloc(size, WEFT_GFP_PROGRAM);
	core->responder.recv.sge = kcalloc(sges, sizeof(struct weft_sge), WEFT_GFP_PROGRAM);
	return sq->copies && core->responder.recv.sge ? 0 : -ENOMEM;
}

static int qp_publish(struct weft_verbs_qp *qp, u64 cookie)
{
	int err;

	qp->endpoint->cookie = cookie;
	if (qp->ib.qp_type == IB_QPT_SMI)
		err = weft_endpoint_publish_special(qp->endpoint, WEFT_SMI_QPN);
	else if (qp->ib.qp_type == IB_QPT_GSI)
		err = weft_endpoint_publish_special(qp->endpoint, WEFT_GSI_QPN);
	else
		err = weft_endpoint_publish(qp->endpoint);
	qp->ib.qp_num = qp->endpoint->qp.qpn;
	return err;
}

/* The RDMA core sets an XRC target's event handler only after the QP has been created. */
static void qp_relay_event(struct ib_event *event, void *unused)
{
	const struct ib_qp *ib = event->element.qp;

	ib->event_handler(event, ib->qp_context);
}

int weft_verbs_qp_create(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct weft_create_qp_cmd command = { .cookie = (uintptr_t)ib };
	struct ib_ucontext *context = weft_udata_context(udata);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	struct weft_create_qp_resp response;
	int err;

	err = qp_check_init_attr(ib, init) ?:
	      weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_QP);
	if (err)
		return err;

	spin_lock_init(&qp->send_post_lock);
	spin_lock_init(&qp->recv_post_lock);
	weft_events_open(&qp->events, (struct ib_event) { .device = ib->device, .element.qp = ib },
			 ib->qp_type == IB_QPT_XRC_TGT ? qp_relay_event : ib->event_handler,
			 init->qp_context);

	err = qp_create_rings(qp, init, udata, &command.offer, &response) ?:
	      qp_create_endpoint(qp, init, context, &response) ?:
	      qp_alloc_wqe_copies(qp, init->srq) ?:
	      qp_publish(qp, command.cookie) ?:
	      weft_queue_memory_respond(udata, &response, sizeof(response),
					offsetof(typeof(response), chunk));
	if (err)
		weft_verbs_qp_destroy(ib, udata);
	else
		weft_layout_capacities(&qp->endpoint->qp, &init->cap);
	return err;
}

/* A program's provider does this for itself. */
void weft_verbs_qp_discard_completions(struct ib_qp *ib)
{
	if (qp_is_for_program(ib))
		return;

	weft_verbs_cq_discard(weft_verbs_cq_of(ib->send_cq), ib);
	if (ib->recv_cq != ib->send_cq)
		weft_verbs_cq_discard(weft_verbs_cq_of(ib->recv_cq), ib);
}

static void qp_destroy_endpoint(struct ib_qp *ib, struct weft_endpoint *endpoint)
{
	/* The endpoint must not be read once it is destroyed. */
	struct weft_ring_control *send = endpoint->qp.requester.sq.ring.control;
	struct weft_ring_control *recv = endpoint->qp.responder.rq.control;
	void *send_copies = endpoint->qp.requester.sq.copies;
	void *recv_copy = endpoint->qp.responder.recv.sge;

	weft_endpoint_destroy(endpoint);
	weft_verbs_qp_discard_completions(ib);
	if (!qp_is_for_program(ib)) {
		weft_verbs_cq_finish_notifying(weft_verbs_cq_of(ib->send_cq));
		weft_verbs_cq_finish_notifying(weft_verbs_cq_of(ib->recv_cq));
	}
	kvfree(send_copies);
	kfree(recv_copy);

	/* If the device is being removed, the program's next post rings and gets an error. */
	WRITE_ONCE(send->need_doorbell, 1);
	WRITE_ONCE(recv->need_doorbell, 1);
}

/*
 * Pauses the QP for a query. In older kernels a netlink dump can find a QP until its
 * destruction has returned, and -EAGAIN makes the dump skip it.
 */
int weft_verbs_qp_begin_query(struct weft_verbs_qp *qp)
{
	struct weft_device *device = weft_device_of(qp->ib.device);

	mutex_lock(&device->query_lock);
	if (qp->dying) {
		mutex_unlock(&device->query_lock);
		return -EAGAIN;
	}
	weft_endpoint_pause(qp->endpoint);
	return 0;
}

void weft_verbs_qp_end_query(struct weft_verbs_qp *qp)
{
	weft_endpoint_resume(qp->endpoint);
	mutex_unlock(&weft_device_of(qp->ib.device)->query_lock);
}

/* Also frees a partly built QP. */
int weft_verbs_qp_destroy(struct ib_qp *ib, struct ib_udata *udata)
{
	struct weft_device *device = weft_device_of(ib->device);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);

	mutex_lock(&device->query_lock);
	qp->dying = true;
	mutex_unlock(&device->query_lock);

	if (qp->endpoint) {
		/*
		 * The RDMA core itself refuses an empty GID. A QP stuck in INIT is the only
		 * sign.
		 */
		if (udata && weft_qp_state(&qp->endpoint->qp) == IB_QPS_INIT)
			weft_gid_explain_zero(device);
		qp_destroy_endpoint(ib, qp->endpoint);
	}

	weft_events_close(&qp->events);
	weft_quota_uncharge(&qp->copies_charge);
	weft_queue_memory_destroy(qp->memory);
	weft_device_uncharge(ib->device, WEFT_OBJECT_QP);
	return 0;
}

/* The RDMA core refuses to destroy a QP that is still attached. */
int weft_verbs_qp_attach_multicast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct weft_endpoint *endpoint = weft_verbs_qp_of(ib)->endpoint;

	return weft_multicast_join(endpoint->port, endpoint, (struct in6_addr *)gid);
}

int weft_verbs_qp_detach_multicast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct weft_endpoint *endpoint = weft_verbs_qp_of(ib)->endpoint;

	return weft_multicast_leave(endpoint->port, endpoint, (struct in6_addr *)gid);
}

bool weft_verbs_qp_complete(struct weft_qp *core, struct weft_cqe *cqe, bool solicited)
{
	const struct weft_endpoint *endpoint = weft_endpoint_of(core);
	const struct weft_path *path = rcu_dereference(endpoint->path);
	bool is_receive = cqe->opcode & WEFT_CQE_OPCODE_RECV;
	struct ib_qp *ib = endpoint->owner;
	struct ib_cq *cq = is_receive ? ib->recv_cq : ib->send_cq;

	if (is_receive && path) {
		cqe->slid = path->dlid;
		cqe->sl = path->sl;
	}
	cqe->qp_cookie = endpoint->cookie;
	trace_weft_complete(core, cqe);

	if (is_receive && core->is_xrc) {
		const struct weft_verbs_srq *srq = weft_verbs_srq_find(ib->xrcd,
								       core->responder.srq_number);

		/* The SRQ has been destroyed, and the work request with it. */
		if (!srq)
			return true;
		cq = srq->ib.ext.cq;
		cqe->qp_cookie = srq->cookie;
	}
	return weft_verbs_cq_add(weft_verbs_cq_of(cq), cqe, solicited);
}
