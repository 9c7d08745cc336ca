// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the verbs layer does for a QP, less its checks and its locks. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "host/link.h"
#include "host/qp.h"
#include "host/ring.h"

struct host_qp *host_qp_create(struct host_node *node, const struct host_qp_shape *shape)
{
	struct host_qp *qp = aligned_alloc(__alignof__(*qp), sizeof(*qp));
	struct weft_send_queue *sq = &qp->engine.requester.sq;

	*qp = (struct host_qp) {
		.engine = {
			.qpn = shape->qpn,
			.service = shape->service,
			.pd = node,
			.recv_pd = node,
			.has_srq = shape->srq,
			.is_xrc = shape->is_xrc,
		},
		.node = node,
		.srq = shape->srq,
		.cq = calloc(shape->cq_entries, sizeof(*qp->cq)),
		.cq_entries = shape->cq_entries,
	};
	host_ring_create(&sq->ring, shape->send_entries, HOST_SEND_STRIDE);
	host_ring_create(&qp->engine.responder.rq, shape->recv_entries, HOST_RECV_STRIDE);
	sq->copies = malloc(weft_send_queue_copies_size(&sq->ring));
	qp->engine.responder.recv.sge = calloc(HOST_MAX_SGE, sizeof(struct weft_sge));
	weft_qp_reset(&qp->engine);

	host_ring_skip_to(&sq->ring, shape->first_index);
	host_ring_skip_to(&qp->engine.responder.rq, shape->first_index);
	qp->engine.requester.cursor = shape->first_index;
	return qp;
}

void host_qp_destroy(struct host_qp *qp)
{
	weft_qp_release(&qp->engine);
	host_ring_destroy(&qp->engine.requester.sq.ring);
	host_ring_destroy(&qp->engine.responder.rq);
	free(qp->engine.requester.sq.copies);
	free(qp->engine.responder.recv.sge);
	free(qp->cq);
	free(qp);
}

/* Sets the state and every attribute that the QP's service has. */
void host_qp_connect(struct host_qp *qp, const struct ib_qp_attr *attr)
{
	int mask = IB_QP_STATE | IB_QP_SQ_PSN;

	if (qp->engine.service == WEFT_SERVICE_UD)
		mask |= IB_QP_QKEY;
	else
		mask |= IB_QP_ACCESS_FLAGS | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	if (qp->engine.service == WEFT_SERVICE_RC)
		mask |= IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MIN_RNR_TIMER |
			IB_QP_MAX_QP_RD_ATOMIC | IB_QP_MAX_DEST_RD_ATOMIC;
	weft_qp_modify(&qp->engine, attr, mask);
}

/* As if the peer's hello had just offered selective recovery. A reset forgets it. */
void host_qp_enable_selective(struct host_qp *qp)
{
	weft_qp_set_selective(&qp->engine, qp->engine.service == WEFT_SERVICE_RC);
}

/* A move to SQD asks for its event. */
void host_qp_move(struct host_qp *qp, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state, .en_sqd_async_notify = 1 };

	weft_qp_modify(&qp->engine, &attr,
		       IB_QP_STATE | (state == IB_QPS_SQD ? IB_QP_EN_SQD_ASYNC_NOTIFY : 0));
}

bool host_qp_poll(struct host_qp *qp, struct host_completion *completion)
{
	if (qp->cq_head == qp->cq_tail)
		return false;
	*completion = qp->cq[qp->cq_head++ % qp->cq_entries];
	return true;
}

bool host_qp_take_event(struct host_qp *qp, enum ib_event_type event)
{
	bool raised = qp->events & 1U << event;

	qp->events &= ~(1U << event);
	return raised;
}

/* The visit must be to the half that @packet is for. */
void host_qp_receive(struct weft_visit *visit, const struct weft_packet *packet,
		     const struct weft_origin *origin)
{
	assert(!visit->awaits_page);
	if (packet->traits & WEFT_IS_RESPONSE) {
		weft_requester_receive(visit, packet);
	} else if (visit->qp->service == WEFT_SERVICE_UD) {
		weft_datagram_receive(visit, packet, origin);
	} else {
		assert(!weft_responder_backlog(visit->qp));
		weft_responder_receive(visit, packet);
	}
}

void host_qp_end_visit(struct weft_visit *visit)
{
	struct host_qp *qp = host_qp_of(visit->qp);

	weft_visit_end(visit);
	assert(!host_node_holds_region(qp->node));
	assert(!visit->guest || !visit->guest->held);
	qp->guest = NULL;
	host_tx_flush(visit->tx);
}

struct weft_visit *weft_host_visit_peer(struct weft_visit *visit)
{
	assert(visit->peer_is_near && !visit->guest && !host_forbids_two_regions);
	return host_qp_of(visit->qp)->guest;
}

const void *weft_host_srq_domain(struct weft_qp *engine, u32 srq_number)
{
	struct host_qp *qp = host_qp_of(engine);

	assert(engine->is_xrc);
	return qp->srq && srq_number - HOST_SRQ_NUMBER < 2 ? qp->node : NULL;
}

bool weft_host_take_shared(struct weft_qp *qp, struct weft_recv *recv)
{
	struct weft_ring *srq = host_qp_of(qp)->srq;

	if (weft_ring_pending(srq) <= 0)
		return false;
	weft_ring_take_recv(srq, recv);
	return true;
}

bool weft_host_complete(struct weft_qp *engine, struct weft_cqe *cqe, bool solicited)
{
	struct host_qp *qp = host_qp_of(engine);

	if (qp->cq_tail - qp->cq_head == qp->cq_entries)
		return false;
	cqe->sequence = qp->cq_tail + 1;
	qp->cq[qp->cq_tail++ % qp->cq_entries] = (struct host_completion) { *cqe, solicited };
	return true;
}

/* No event may be raised twice for one cause. */
void weft_host_event(struct weft_qp *engine, enum ib_event_type event)
{
	struct host_qp *qp = host_qp_of(engine);

	assert(!(qp->events & 1U << event));
	qp->events |= 1U << event;
}
