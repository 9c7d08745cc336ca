// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Takes, fills and completes a responder's current receive request, from its own queue or
 * an SRQ.
 */

#include "core/queue/explain.h"
#include "core/queue/qp.h"
#include "core/queue/srq.h"

/* A request that an abandoned message took is used again for the next. */
bool weft_recv_take(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_responder *responder = &qp->responder;

	if (responder->has_recv)
		return true;

	if (qp->has_srq) {
		responder->has_recv = weft_srq_take(qp, &responder->recv);
	} else if (weft_qp_has_pending(visit, &responder->rq)) {
		weft_ring_take_recv(&responder->rq, &responder->recv);
		responder->has_recv = true;
	}
	return responder->has_recv;
}

struct weft_buffers weft_recv_buffers(const struct weft_qp *qp)
{
	return (struct weft_buffers) {
		.sge = qp->responder.recv.sge,
		.count = qp->responder.recv.wqe.num_sge,
		.access = IB_ACCESS_LOCAL_WRITE,
		.pd = qp->recv_pd,
	};
}

enum weft_verdict weft_recv_place(struct weft_visit *visit, u32 offset,
				  const struct weft_packet *packet)
{
	struct weft_buffers buffers = weft_recv_buffers(visit->qp);
	u64 end = (u64)offset + packet->payload_length;

	if (visit->qp->responder.recv.malformed)
		return WEFT_RECEIVE_BROKEN;
	if (end > WEFT_MAX_MESSAGE || end > weft_memory_length(buffers.sge, buffers.count))
		return WEFT_RECEIVE_TOO_SHORT;
	return weft_verdict_of(weft_memory_place(visit, &buffers, offset, packet),
			       WEFT_RECEIVE_BROKEN);
}

static void complete_recv_request(struct weft_visit *visit, struct weft_cqe *cqe, bool solicited)
{
	struct weft_responder *responder = &visit->qp->responder;

	cqe->wr_id = responder->recv.wqe.wr_id;
	cqe->wqe_index = responder->recv.index;
	responder->has_recv = false;
	weft_qp_complete(visit, cqe, solicited);
}

/* Completes the current receive, with @cqe and what the message's last @packet carries. */
void weft_recv_complete(struct weft_visit *visit, struct weft_cqe *cqe,
			const struct weft_packet *packet)
{
	cqe->opcode = packet->traits & WEFT_IS_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	if (packet->traits & WEFT_HAS_IMMEDIATE) {
		cqe->flags |= WEFT_CQE_IMMEDIATE;
		cqe->immediate = packet->immediate;
	} else if (packet->traits & WEFT_HAS_INVALIDATE) {
		cqe->flags |= WEFT_CQE_INVALIDATED;
		cqe->invalidated_key = packet->rkey;
	}
	complete_recv_request(visit, cqe, packet->solicited);
}

/* Any failed receive moves the QP to the error state. */
void weft_recv_fail(struct weft_visit *visit, enum ib_wc_status status)
{
	struct weft_cqe cqe = { .status = status, .opcode = IB_WC_RECV };

	weft_qp_fail(visit);
	complete_recv_request(visit, &cqe, false);
}

void weft_recv_fail_broken(struct weft_visit *visit)
{
	weft_explain_broken_receive(visit);
	weft_recv_fail(visit, visit->qp->responder.recv.malformed ? IB_WC_LOC_QP_OP_ERR :
								    IB_WC_LOC_PROT_ERR);
}

/* An SRQ keeps its requests for other QPs, so only the one already taken is flushed. */
void weft_recv_flush(struct weft_visit *visit)
{
	struct weft_qp *qp = visit->qp;
	struct weft_responder *responder = &qp->responder;

	/* No completion may follow the event for the last request. */
	if (qp->is_strict)
		weft_strict_release_completions(visit);

	while (responder->has_recv || (!qp->has_srq && weft_recv_take(visit))) {
		if (visit->budget <= 0) {
			visit->again = true;
			return;
		}
		weft_recv_fail(visit, IB_WC_WR_FLUSH_ERR);
		weft_visit_spend(visit, 0);
	}

	if (!qp->has_srq) {
		visit->again = weft_ring_request_doorbell(&responder->rq);
	} else if (!responder->reported_last_wqe) {
		responder->reported_last_wqe = true;
		weft_host_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	}
}
