// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes and destroys QPs, and carries the engine's completions and events out. */

#include "link/multicast.h"
#include "trace.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"
#include "verbs/gid.h"
#include "verbs/iwarp.h"
#include "verbs/qp.h"
#include "verbs/srq.h"

#define SEND_STRIDE_ALIGN	64

static int service_of(enum ib_qp_type type)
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

static bool is_xrc(enum ib_qp_type type)
{
	return type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;
}

/* The core makes an XRC receiver as if for a kernel user, since it outlives its maker. */
static bool is_for_program(const struct ib_qp *ib)
{
	return ib->uobject || ib->qp_type == IB_QPT_XRC_TGT;
}

/* Neither kind of XRC QP has a receive queue, and a receiver has no send queue either. */
static int check_xrc_request(const struct ib_qp *ib, struct ib_qp_init_attr *init)
{
	init->cap.max_recv_wr = 0;
	init->cap.max_recv_sge = 0;
	if (init->qp_type == IB_QPT_XRC_TGT) {
		init->cap = (struct ib_qp_cap) {};
		return init->xrcd && !init->srq ? 0 : -EINVAL;
	}
	if (!is_for_program(ib))
		return -EOPNOTSUPP;
	return init->send_cq && !init->srq ? 0 : -EINVAL;
}

static int check_request(const struct ib_qp *ib, struct ib_qp_init_attr *init)
{
	const struct ib_qp_cap *cap = &init->cap;
	int err = 0;

	if (service_of(init->qp_type) < 0 || init->create_flags || init->rwq_ind_tbl)
		return -EOPNOTSUPP;
	if (weft_port_is_iwarp(&weft_device_of(ib->device)->port) && init->qp_type != IB_QPT_RC)
		return -EOPNOTSUPP;
	if (is_xrc(init->qp_type))
		err = check_xrc_request(ib, init);
	else if (!init->send_cq || !init->recv_cq ||
		 (init->srq && init->srq->srq_type != IB_SRQT_BASIC))
		err = -EINVAL;
	if (err)
		return err;

	if (cap->max_send_wr > WEFT_MAX_WR || cap->max_send_sge > WEFT_MAX_SGE ||
	    cap->max_inline_data > WEFT_MAX_INLINE)
		return -EINVAL;
	if (!init->srq && (cap->max_recv_wr > WEFT_MAX_WR || cap->max_recv_sge > WEFT_MAX_SGE))
		return -EINVAL;
	return 0;
}

/* Returns the size of both rings. */
static size_t plan_rings(const struct ib_qp_init_attr *init, struct weft_create_qp_resp *plan)
{
	const struct ib_qp_cap *cap = &init->cap;
	u32 sge_bytes = max(cap->max_send_sge, 1U) * sizeof(struct weft_sge);
	u32 room = ALIGN(max(sge_bytes, cap->max_inline_data), SEND_STRIDE_ALIGN);
	u32 recv_sges = init->srq || is_xrc(init->qp_type) ? 0 : max(cap->max_recv_sge, 1U);
	size_t size = 0;

	plan->send = weft_shared_plan_ring(&size, cap->max_send_wr,
					   sizeof(struct weft_send_wqe) + room);
	plan->recv = weft_shared_plan_ring(&size, init->srq ? 0 : cap->max_recv_wr,
					   weft_shared_recv_stride(recv_sges));
	return size;
}

/* What the rings really hold, which may be more than was asked for. The core owns the rest. */
void weft_qp_get_capacities(const struct weft_verbs_qp *qp, struct ib_qp_cap *cap)
{
	const struct weft_ring *send = &qp->endpoint->qp.requester.sq.ring;
	const struct weft_ring *recv = &qp->endpoint->qp.responder.rq;
	u32 room = send->stride - sizeof(struct weft_send_wqe);

	cap->max_send_wr = send->entries;
	cap->max_send_sge = room / sizeof(struct weft_sge);
	cap->max_inline_data = room;
	cap->max_recv_wr = recv->entries;
	cap->max_recv_sge = weft_ring_recv_sges(recv);
}

static int create_rings(struct weft_verbs_qp *qp, const struct ib_qp_init_attr *init,
			struct ib_ucontext *context, const struct weft_offer *offer,
			struct weft_create_qp_resp *plan)
{
	qp->memory = weft_shared_create(context, plan_rings(init, plan), offer);
	if (IS_ERR(qp->memory))
		return PTR_ERR(qp->memory);

	plan->mapping = weft_shared_mapping(qp->memory);
	return 0;
}

static u32 *busy_flag_of(struct ib_cq *cq)
{
	static u32 unread;

	return cq ? &weft_cq_of(cq)->control->busy : &unread;
}

static int create_endpoint(struct weft_verbs_qp *qp, const struct ib_qp_init_attr *init,
			   struct ib_ucontext *context, const struct weft_create_qp_resp *plan)
{
	struct ib_qp *ib = &qp->ib;
	struct weft_endpoint *endpoint;
	struct weft_qp *engine;

	endpoint = weft_endpoint_create(&weft_device_of(ib->device)->port, service_of(ib->qp_type));
	if (IS_ERR(endpoint))
		return PTR_ERR(endpoint);

	qp->endpoint = endpoint;
	endpoint->owner = ib;
	endpoint->context = context;
	endpoint->requester.job.context = context;
	endpoint->responder.job.context = context;
	endpoint->requester.busy = busy_flag_of(init->send_cq);
	endpoint->responder.busy = busy_flag_of(init->recv_cq);

	engine = &endpoint->qp;
	engine->pd = ib->pd;
	engine->recv_pd = init->srq ? init->srq->pd : ib->pd;
	engine->is_xrc = is_xrc(ib->qp_type);
	engine->is_kernel = !is_for_program(ib);
	engine->has_srq = init->srq || ib->qp_type == IB_QPT_XRC_TGT;
	engine->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	weft_shared_place_ring(qp->memory, &plan->send, &engine->requester.sq.ring);
	weft_shared_place_ring(qp->memory, &plan->recv, &engine->responder.rq);
	return engine->is_iwarp ? weft_iwarp_add_stand_in(endpoint) : 0;
}

/* The engine works on its own copies: of every send, and of one receive's buffers. */
static int create_copies(struct weft_verbs_qp *qp, struct ib_srq *srq)
{
	struct weft_qp *engine = &qp->endpoint->qp;
	struct weft_send_queue *sq = &engine->requester.sq;
	u32 sges = weft_ring_recv_sges(srq ? &weft_srq_of(srq)->ring : &engine->responder.rq);
	size_t size = weft_send_queue_copies_size(&sq->ring), charge = size;

	/* An XRC receiver may meet any SRQ, and nobody has paid for its rings. */
	if (qp->ib.qp_type == IB_QPT_XRC_TGT) {
		sges = WEFT_MAX_SGE;
		charge = qp->memory->size;
	}

	if (engine->is_kernel || !weft_quota_charge(&qp->copies_charge, charge))
		sq->copies = kvmalloc(size, WEFT_GFP_PROGRAM);
	engine->responder.recv.sge = kcalloc(sges, sizeof(struct weft_sge), WEFT_GFP_PROGRAM);
	return sq->copies && engine->responder.recv.sge ? 0 : -ENOMEM;
}

static int publish(struct weft_verbs_qp *qp, u64 cookie)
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

/* The core gives an XRC receiver its handler only after it is made. */
static void relay_event(struct ib_event *event, void *unused)
{
	const struct ib_qp *ib = event->element.qp;

	ib->event_handler(event, ib->qp_context);
}

int weft_qp_create(struct ib_qp *ib, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct weft_create_qp_cmd command = { .cookie = (uintptr_t)ib };
	struct ib_ucontext *context = weft_udata_context(udata);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	struct weft_create_qp_resp response;
	int err;

	err = check_request(ib, init) ?:
	      weft_udata_read(udata, &command, sizeof(command)) ?:
	      weft_device_charge(ib->device, WEFT_OBJECT_QP);
	if (err)
		return err;

	spin_lock_init(&qp->send_post_lock);
	spin_lock_init(&qp->recv_post_lock);
	weft_events_open(&qp->events, (struct ib_event) { .device = ib->device, .element.qp = ib },
			 ib->qp_type == IB_QPT_XRC_TGT ? relay_event : ib->event_handler,
			 init->qp_context);

	err = create_rings(qp, init, context, &command.offer, &response) ?:
	      create_endpoint(qp, init, context, &response) ?:
	      create_copies(qp, init->srq) ?:
	      publish(qp, command.cookie) ?:
	      weft_udata_write(udata, &response, sizeof(response));
	if (err)
		weft_qp_destroy(ib, udata);
	else
		weft_qp_get_capacities(qp, &init->cap);
	return err;
}

/* A program's provider does this for itself. */
void weft_qp_discard_completions(struct ib_qp *ib)
{
	if (is_for_program(ib))
		return;

	weft_cq_discard(weft_cq_of(ib->send_cq), ib);
	if (ib->recv_cq != ib->send_cq)
		weft_cq_discard(weft_cq_of(ib->recv_cq), ib);
}

static void destroy_endpoint(struct ib_qp *ib, struct weft_endpoint *endpoint)
{
	/* Nothing of it may be read once it is destroyed. */
	struct weft_ring_control *send = endpoint->qp.requester.sq.ring.control;
	struct weft_ring_control *recv = endpoint->qp.responder.rq.control;
	void *send_copies = endpoint->qp.requester.sq.copies;
	void *recv_copy = endpoint->qp.responder.recv.sge;

	weft_endpoint_destroy(endpoint);
	weft_qp_discard_completions(ib);
	if (!is_for_program(ib)) {
		weft_cq_finish_notifying(weft_cq_of(ib->send_cq));
		weft_cq_finish_notifying(weft_cq_of(ib->recv_cq));
	}
	kvfree(send_copies);
	kfree(recv_copy);

	/* If the device is going, the program's next post rings and learns that. */
	WRITE_ONCE(send->need_doorbell, 1);
	WRITE_ONCE(recv->need_doorbell, 1);
}

/*
 * Pauses the QP for a reader. Older cores let a netlink dump find a QP until its destruction has
 * returned; -EAGAIN makes them pass over it.
 */
int weft_qp_begin_query(struct weft_verbs_qp *qp)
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

void weft_qp_end_query(struct weft_verbs_qp *qp)
{
	weft_endpoint_resume(qp->endpoint);
	mutex_unlock(&weft_device_of(qp->ib.device)->query_lock);
}

/* Also unwinds a QP that is half made. */
int weft_qp_destroy(struct ib_qp *ib, struct ib_udata *udata)
{
	struct weft_device *device = weft_device_of(ib->device);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);

	mutex_lock(&device->query_lock);
	qp->dying = true;
	mutex_unlock(&device->query_lock);

	if (qp->endpoint) {
		/* The core refuses an empty GID by itself; this is the only sign that it did. */
		if (udata && weft_qp_state(&qp->endpoint->qp) == IB_QPS_INIT)
			weft_gid_explain_zero(device);
		destroy_endpoint(ib, qp->endpoint);
	}

	weft_events_close(&qp->events);
	weft_quota_uncharge(&qp->copies_charge);
	weft_shared_destroy(qp->memory);
	weft_device_uncharge(ib->device, WEFT_OBJECT_QP);
	return 0;
}

/* The core refuses to destroy a QP that is still attached. */
int weft_qp_attach_multicast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct weft_endpoint *endpoint = weft_verbs_qp_of(ib)->endpoint;

	return weft_multicast_join(endpoint->port, endpoint, (struct in6_addr *)gid);
}

int weft_qp_detach_multicast(struct ib_qp *ib, union ib_gid *gid, u16 lid)
{
	struct weft_endpoint *endpoint = weft_verbs_qp_of(ib)->endpoint;

	return weft_multicast_leave(endpoint->port, endpoint, (struct in6_addr *)gid);
}

bool weft_host_complete(struct weft_qp *engine, struct weft_cqe *cqe, bool solicited)
{
	const struct weft_endpoint *endpoint = weft_endpoint_of(engine);
	const struct weft_path *path = rcu_dereference(endpoint->path);
	bool is_receive = cqe->opcode & WEFT_CQE_OPCODE_RECV;
	struct ib_qp *ib = endpoint->owner;
	struct ib_cq *cq = is_receive ? ib->recv_cq : ib->send_cq;

	if (is_receive && path) {
		cqe->slid = path->dlid;
		cqe->sl = path->sl;
	}
	cqe->qp_cookie = endpoint->cookie;
	trace_weft_complete(engine, cqe);

	if (is_receive && engine->is_xrc) {
		const struct weft_srq *srq = weft_srq_find(ib->xrcd, engine->responder.srq_number);

		/* The request has gone with its queue. */
		if (!srq)
			return true;
		cq = srq->ib.ext.cq;
		cqe->qp_cookie = srq->cookie;
	}
	return weft_cq_add(weft_cq_of(cq), cqe, solicited);
}

void weft_host_event(struct weft_qp *engine, enum ib_event_type event)
{
	weft_events_raise(&weft_verbs_qp_of(weft_endpoint_of(engine)->owner)->events, event);
}
