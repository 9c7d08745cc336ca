// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A QP's state and attributes, and the few steps that its two halves share. */

#include <linux/string.h>

#include "core/inject/delay_line.h"
#include "core/queue/explain.h"
#include "core/queue/qp.h"

/* Frees all that the core has allocated, before the host frees the QP. */
void weft_qp_release(struct weft_qp *qp)
{
	weft_sack_clear(qp);
	weft_delay_line_free(qp, false);
	weft_delay_line_free(qp, true);
	weft_reorder_clear(qp, &qp->responder.requests);
	weft_host_free_history(qp->responder.history);
	qp->responder.history = NULL;
	if (qp->is_strict)
		weft_strict_reset(qp);
}

/* Also initialises a zeroed QP, once its fixed fields and its rings are set. */
void weft_qp_reset(struct weft_qp *qp)
{
	weft_qp_release(qp);
	weft_qp_set_sack(qp, false);
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	qp->mtu = WEFT_MAX_MTU;		/* UD has no path MTU of its own */
	qp->path_mtu = IB_MTU_4096;
	qp->pkey_index = 0;
	weft_qp_set_pkey(qp, WEFT_DEFAULT_PKEY);
	qp->dest_qpn = 0;
	qp->qkey = 0;
	qp->access = qp->is_iwarp ? WEFT_REMOTE_ACCESS : 0;	/* iWARP need not pass INIT */
	qp->min_rnr_timer = 0;
	qp->max_reads = 0;
	qp->max_peer_reads = 0;

	/* The rings' addresses are left untouched, since a kernel user may be posting. */
	memset_startat(&qp->requester, 0, cursor);
	weft_ring_reset(&qp->requester.sq.ring);
	weft_requester_start(qp, 0);
	weft_ring_request_doorbell(&qp->requester.sq.ring);

	memset_startat(&qp->responder, 0, expected_psn);
	weft_ring_reset(&qp->responder.rq);
}

/* The host has checked the transition and the values. */
void weft_qp_modify(struct weft_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct weft_recovery *recovery = &qp->requester.recovery;

	if (mask & IB_QP_PATH_MTU) {
		qp->path_mtu = attr->path_mtu;
		qp->mtu = ib_mtu_enum_to_int(attr->path_mtu);
	}
	if (mask & IB_QP_PKEY_INDEX)
		qp->pkey_index = attr->pkey_index;
	if (mask & IB_QP_DEST_QPN)
		qp->dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->max_reads = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->max_peer_reads = attr->max_dest_rd_atomic;
	if (mask & IB_QP_TIMEOUT)
		recovery->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		recovery->retry_limit = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		recovery->rnr_retry_limit = attr->rnr_retry;
	if (mask & IB_QP_RQ_PSN)
		weft_responder_start(qp, attr->rq_psn);
	if (mask & IB_QP_SQ_PSN)
		weft_requester_start(qp, attr->sq_psn);

	if (!(mask & IB_QP_STATE))
		return;

	if (attr->qp_state != qp->state)
		qp->requester.report_drain = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
					     attr->en_sqd_async_notify;
	if (attr->qp_state == IB_QPS_RESET)
		weft_qp_reset(qp);
	else
		WRITE_ONCE(qp->state, attr->qp_state);
}

/* After the path MTU is set. Both ends must do the same, as it decides the PSNs of a READ. */
void weft_qp_limit_mtu(struct weft_qp *qp, u32 wire_mtu)
{
	qp->mtu = min(qp->mtu, wire_mtu);
}

void weft_qp_query(const struct weft_qp *qp, struct ib_qp_attr *attr)
{
	const struct weft_recovery *recovery = &qp->requester.recovery;

	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_draining = qp->state == IB_QPS_SQD && weft_requester_is_draining(qp);
	attr->en_sqd_async_notify = qp->requester.report_drain;
	attr->path_mtu = qp->path_mtu;
	attr->pkey_index = qp->pkey_index;
	attr->dest_qp_num = qp->dest_qpn;
	attr->qkey = qp->qkey;
	attr->qp_access_flags = qp->access;
	attr->min_rnr_timer = qp->min_rnr_timer;
	attr->max_rd_atomic = qp->max_reads;
	attr->max_dest_rd_atomic = qp->max_peer_reads;
	attr->timeout = recovery->timeout;
	attr->retry_cnt = recovery->retry_limit;
	attr->rnr_retry = recovery->rnr_retry_limit;
	attr->rq_psn = qp->responder.expected_psn;
	attr->sq_psn = qp->requester.sent_psn & WEFT_PSN_MASK;
}

/* Returns true for the one caller that changed the state. Each half flushes its own queue. */
static bool enter_error_state(struct weft_visit *visit)
{
	if (xchg(&visit->qp->state, IB_QPS_ERR) == IB_QPS_ERR)
		return false;
	visit->wake_other = true;
	return true;
}

void weft_qp_fail(struct weft_visit *visit)
{
	enter_error_state(visit);
}

void weft_qp_fail_with_event(struct weft_visit *visit, enum ib_event_type event)
{
	if (enter_error_state(visit))
		weft_host_event(visit->qp, event);
}

static noinline void fail_for_reason(struct weft_visit *visit, enum weft_reason reason)
{
	/* Every later visit finds a queue corrupt again, but a flush can overflow a CQ. */
	if (weft_qp_state(visit->qp) != IB_QPS_ERR || reason == WEFT_REASON_CQ_OVERFLOW)
		weft_explain_why(visit, &(struct weft_why) { reason });
	weft_qp_fail_with_event(visit, IB_EVENT_QP_FATAL);
}

/* The responder may be moving the QP to ERR just now, and SQE must not overwrite that. */
void weft_qp_fail_send_queue(struct weft_qp *qp)
{
	enum ib_qp_state state = weft_qp_state(qp);

	if (state != IB_QPS_ERR)
		(void)cmpxchg(&qp->state, state, IB_QPS_SQE);
}

void weft_qp_publish_completion(struct weft_visit *visit, struct weft_cqe *cqe, bool solicited)
{
	if (!weft_host_complete(visit->qp, cqe, solicited))
		fail_for_reason(visit, WEFT_REASON_CQ_OVERFLOW);
}

void weft_qp_complete(struct weft_visit *visit, struct weft_cqe *cqe, bool solicited)
{
	cqe->qp_num = visit->qp->qpn;
	if (cqe->status != IB_WC_SUCCESS) {
		cqe->vendor_err = cqe->status == IB_WC_WR_FLUSH_ERR ? WEFT_REASON_FLUSHED :
								      visit->reason;
		solicited = true;
	}
	if (likely(!visit->qp->is_strict) || !weft_strict_hold_completion(visit, cqe, solicited))
		weft_qp_publish_completion(visit, cqe, solicited);
}

/* A program that corrupts one of its rings loses the QP, and nothing else. */
bool weft_qp_has_pending(struct weft_visit *visit, const struct weft_ring *ring)
{
	int pending = weft_ring_pending(ring);

	if (pending < 0)
		fail_for_reason(visit, WEFT_REASON_CORRUPT_QUEUE);
	return pending > 0;
}

static bool service_matches(const struct weft_qp *qp, const struct weft_packet *packet)
{
	enum weft_service service = packet->opcode & WEFT_SERVICE_MASK;

	if (packet->traits & WEFT_IS_CONTROL)
		return qp->service == WEFT_SERVICE_RC;
	return service == (qp->is_xrc ? WEFT_SERVICE_XRC : qp->service);
}

/* The checks that every packet passes first. It is charged to the budget even if it fails. */
bool weft_qp_accepts(struct weft_visit *visit, const struct weft_packet *packet, bool ready)
{
	struct weft_qp *qp = visit->qp;

	weft_visit_spend(visit, packet->payload_length);
	if (!ready)
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_WRONG_STATE);
	else if (!service_matches(qp, packet))
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_BAD_OPCODE);
	else if (!weft_pkeys_match(weft_qp_pkey(qp), packet->pkey) && !weft_qp_is_special(qp))
		weft_explain_unaccepted(visit, packet, WEFT_COUNT_RX_BAD_PKEY);
	else
		return true;
	return false;
}

/*
 * Writes the headers into the link's buffer and returns where the payload goes,
 * or stalls the visit and returns NULL.
 */
u8 *weft_qp_begin_packet(struct weft_visit *visit, struct weft_packet *packet)
{
	u8 *buffer;

	if (visit->qp->is_xrc && (packet->opcode & WEFT_SERVICE_MASK) == WEFT_SERVICE_RC)
		packet->opcode |= WEFT_SERVICE_XRC;

	buffer = weft_host_reserve(visit->tx, weft_wire_size(packet));
	if (!buffer) {
		visit->stalled = true;
		return NULL;
	}

	weft_visit_spend(visit, packet->payload_length);
	if (!weft_qp_is_special(visit->qp))
		packet->pkey = weft_qp_pkey(visit->qp);
	return weft_wire_build(packet, buffer);
}
