// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fails a request, or raises an event and leaves its object as the real cause would. */

#include "core/inject/queues.h"
#include "core/queue/srq.h"

/* For a sound request that is about to start, on a visit that has an injector. */
void weft_inject_into_request(struct weft_visit *visit, struct weft_send *send)
{
	struct weft_qp *qp = visit->qp;

	if (weft_qp_is_special(qp))
		return;

	weft_host_lock_injector(visit->injector);
	send->status = weft_injector_next_request(visit->injector, &qp->requester.injector_count,
						  qp->qpn);
	weft_host_unlock_injector(visit->injector);

	send->is_injected = send->status != IB_WC_SUCCESS;
	if (send->is_injected)
		weft_host_count(qp, WEFT_COUNT_INJECTED_FAULTS);
}

static void report_injected_event(struct weft_qp *qp, enum ib_event_type event)
{
	struct weft_why why = { WEFT_REASON_INJECTED_EVENT, .qpn = qp->qpn, .values = { event } };

	weft_host_count(qp, WEFT_COUNT_INJECTED_FAULTS);
	weft_host_explain(qp, &why);
}

static bool inject_srq_event(struct weft_qp *qp, enum ib_event_type event)
{
	struct weft_srq *srq = qp->has_srq && !qp->is_xrc ? weft_host_lock_srq(qp) : NULL;
	bool is_raised;

	if (!srq)
		return false;

	is_raised = !srq->broken && (event == IB_EVENT_SRQ_ERR || srq->limit);
	if (is_raised) {
		srq->broken = event == IB_EVENT_SRQ_ERR;
		srq->limit = 0;
		report_injected_event(qp, event);
		weft_host_srq_event(srq, event);
	}
	weft_host_unlock_srq(srq);
	return is_raised;
}

/* Raises an event of the QP or of its SRQ. Returns false if that could not have the event now. */
bool weft_inject_qp_event(struct weft_qp *qp, enum ib_event_type event)
{
	bool is_error = event <= IB_EVENT_QP_ACCESS_ERR;
	enum ib_qp_state state = weft_qp_state(qp);

	if (state == IB_QPS_RESET || (is_error && state == IB_QPS_ERR))
		return false;
	if (event == IB_EVENT_SRQ_ERR || event == IB_EVENT_SRQ_LIMIT_REACHED)
		return inject_srq_event(qp, event);

	if (is_error)
		WRITE_ONCE(qp->state, IB_QPS_ERR);
	report_injected_event(qp, event);
	weft_host_event(qp, event);
	return true;
}

/* Breaks one of the QP's CQs, which the host has locked. If it does, the host raises the event. */
bool weft_inject_cq_error(struct weft_qp *qp, struct weft_cq *cq)
{
	if (cq->overflowed)
		return false;

	cq->overflowed = true;
	weft_cq_fail(cq);
	report_injected_event(qp, IB_EVENT_CQ_ERR);
	return true;
}
