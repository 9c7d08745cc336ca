// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the verbs layer does for a QP, less its locks. */

#include <assert.h>
#include <stdlib.h>

#include "core/queue/attributes.h"
#include "host/qp.h"
#include "host/ring.h"

void host_srq_create(struct host_srq *srq, u32 entries)
{
	*srq = (struct host_srq) {};
	host_ring_create(&srq->core.ring, entries, HOST_RECV_STRIDE);
}

void host_srq_destroy(struct host_srq *srq)
{
	host_ring_destroy(&srq->core.ring);
}

struct host_qp *host_qp_create(struct host_node *node, const struct host_qp_shape *shape)
{
	struct host_qp *qp = aligned_alloc(__alignof__(*qp), sizeof(*qp));
	struct weft_send_queue *sq = &qp->core.requester.sq;

	*qp = (struct host_qp) {
		.core = {
			.qpn = shape->qpn,
			.service = shape->service,
			.pd = node,
			.recv_pd = node,
			.has_srq = shape->srq,
			.is_xrc = shape->is_xrc,
		},
		.budget = WEFT_VISIT_BUDGET,
		.origin.cqe_flags = WEFT_CQE_GRH,
		.node = node,
		.srq = shape->srq,
		.requester.qp = qp,
		.responder.qp = qp,
	};
	host_cq_create(&qp->cq, shape->cq_entries);
	host_ring_create(&sq->ring, shape->send_entries, HOST_SEND_STRIDE);
	host_ring_create(&qp->core.responder.rq, shape->recv_entries, HOST_RECV_STRIDE);
	sq->copies = malloc(weft_send_queue_copies_size(&sq->ring));
	qp->core.responder.recv.sge = calloc(HOST_MAX_SGE, sizeof(struct weft_sge));
	weft_qp_reset(&qp->core);

	host_ring_skip_to(&sq->ring, shape->first_index);
	host_ring_skip_to(&qp->core.responder.rq, shape->first_index);
	qp->core.requester.cursor = shape->first_index;
	return qp;
}

void host_qp_destroy(struct host_qp *qp)
{
	weft_limiter_switch(&qp->core, NULL);
	weft_qp_release(&qp->core);
	host_inbox_clear(&qp->requester.inbox);
	host_inbox_clear(&qp->responder.inbox);
	host_ring_destroy(&qp->core.requester.sq.ring);
	host_ring_destroy(&qp->core.responder.rq);
	free(qp->core.requester.sq.copies);
	free(qp->core.responder.recv.sge);
	host_cq_destroy(&qp->cq);
	free(qp);
}

/* An XRC QP here both sends and receives, and so has the attributes of RC. */
static enum ib_qp_type type_of(const struct host_qp *qp)
{
	if (qp->core.service == WEFT_SERVICE_RC)
		return IB_QPT_RC;
	return qp->core.service == WEFT_SERVICE_UC ? IB_QPT_UC : IB_QPT_UD;
}

/* Returns false if the change is not legal. */
bool host_qp_modify(struct host_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	static const struct weft_qp_limits limits = { .pkeys = 1, .max_reads = WEFT_MAX_READS };

	if (!weft_qp_attr_is_in_range(attr, mask, &limits, &qp->why) ||
	    !weft_qp_may_modify(&qp->core, type_of(qp), attr, mask, &qp->why))
		return false;

	weft_qp_modify(&qp->core, attr, mask);
	if (qp->core.state == IB_QPS_RESET) {
		host_inbox_clear(&qp->requester.inbox);
		host_inbox_clear(&qp->responder.inbox);
	}
	host_task_wake(&qp->requester);
	host_task_wake(&qp->responder);
	return true;
}

/* What a program passes with a move to the state @to. A move to SQD asks for its event. */
static int mask_for(const struct host_qp *qp, enum ib_qp_state to)
{
	bool is_rc = type_of(qp) == IB_QPT_RC, is_ud = type_of(qp) == IB_QPT_UD;
	enum ib_qp_state from = qp->core.state;

	if (to == IB_QPS_INIT)
		return IB_QP_PKEY_INDEX | IB_QP_PORT | (is_ud ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);
	if (to == IB_QPS_RTR && !is_ud)
		return IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
		       (is_rc ? IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER : 0);
	if (to == IB_QPS_RTS && from == IB_QPS_RTR)
		return IB_QP_SQ_PSN | (is_rc ? IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
					       IB_QP_MAX_QP_RD_ATOMIC : 0);
	return to == IB_QPS_SQD && from == IB_QPS_RTS ? IB_QP_EN_SQD_ASYNC_NOTIFY : 0;
}

/* The move must be legal. */
void host_qp_move(struct host_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = qp->attr;
	bool is_legal;

	attr.qp_state = state;
	attr.port_num = WEFT_PORT_NUM;
	attr.en_sqd_async_notify = 1;
	is_legal = host_qp_modify(qp, &attr, IB_QP_STATE | mask_for(qp, state));
	assert(is_legal);
}

/* Moves step by step to the state in @attr, which is RTS at most. */
void host_qp_connect(struct host_qp *qp, const struct ib_qp_attr *attr)
{
	qp->attr = *attr;
	while (qp->core.state < attr->qp_state)
		host_qp_move(qp, qp->core.state + 1);
}

/* As if the peer's hello had just offered SACK. A reset forgets it. */
void host_qp_enable_sack(struct host_qp *qp)
{
	weft_qp_set_sack(&qp->core, qp->core.service == WEFT_SERVICE_RC);
}

void host_qp_set_limiter(struct host_qp *qp, struct weft_limiter *limiter, u64 now_ns)
{
	qp->now_ns = now_ns;
	weft_limiter_switch(&qp->core, limiter);
	host_task_wake(&qp->requester);
}

void host_qp_deliver(struct host_qp *qp, const struct weft_packet *packet,
		     enum host_ownership ownership)
{
	struct host_task *task = host_qp_task_for(qp, packet);

	host_inbox_add_packet(&task->inbox, packet, ownership);
	host_task_wake(task);
}

bool host_qp_complete(struct host_qp *qp, const struct weft_cqe *cqe, bool solicited)
{
	if (!host_cq_add(&qp->cq, cqe, solicited))
		return false;
	if (qp->hooks.completed)
		qp->hooks.completed(qp, cqe);
	return true;
}
