// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds out why a buffer was refused, or why one of the program's own requests has failed. */

#include "core/queue/explain.h"
#include "core/queue/qp.h"

/* Each pair is for a local buffer, and for one that the peer has named. */
static const u16 bad_key[] = { WEFT_REASON_BAD_LKEY, WEFT_REASON_BAD_RKEY };
static const u16 no_right[] = { WEFT_REASON_NO_LOCAL_WRITE, WEFT_REASON_NO_REMOTE_RIGHT };
static const u16 past_end[] = { WEFT_REASON_LOCAL_PAST_END, WEFT_REASON_REMOTE_PAST_END };
static const u16 before_start[] = {
	WEFT_REASON_LOCAL_BEFORE_START, WEFT_REASON_REMOTE_BEFORE_START
};

static const u16 unmapped[] = { WEFT_REASON_LOCAL_UNMAPPED, WEFT_REASON_REMOTE_UNMAPPED };

void weft_explain_why(struct weft_visit *visit, struct weft_why *why)
{
	why->qpn = visit->qp->qpn;
	visit->reason = why->reason;
	weft_host_explain(visit->qp, why);
}

/* Another domain's key counts as unknown, or a program could look for other users' keys. */
static struct weft_why examine_sge(struct weft_visit *visit, const struct weft_buffers *buffers,
				   const struct weft_sge *sge, u32 opcode)
{
	const struct weft_region *region = weft_memory_own_region(visit, buffers, sge->lkey);
	struct weft_why why = { .values = { opcode, sge->length, sge->addr, sge->lkey } };
	bool is_remote = buffers->access & ~IB_ACCESS_LOCAL_WRITE;
	u64 *detail = &why.values[4];

	if (visit->qp->is_kernel && !is_remote)
		why.values[2] = 0;	/* it may be a pointer */

	if (!region) {
		why.reason = bad_key[is_remote];
	} else if (buffers->access & ~region->access) {
		why.reason = no_right[is_remote];
		*detail = buffers->access;
	} else if (sge->addr < region->iova) {
		why.reason = before_start[is_remote];
		*detail = region->iova - sge->addr;
	} else if (!weft_region_covers(region, sge->addr, sge->length)) {
		why.reason = past_end[is_remote];
		*detail = sge->addr - region->iova + sge->length - region->length;
	} else {
		why.reason = unmapped[is_remote];
	}
	return why;
}

/* If every key and range is right, then a page of the first buffer, or a later one, is missing. */
void weft_explain_buffers(struct weft_visit *visit, const struct weft_buffers *buffers,
			  u32 opcode)
{
	struct weft_why first = { WEFT_REASON_BAD_REQUEST, .values = { opcode } };
	u32 i = buffers->count;

	while (i--) {
		struct weft_why why;

		if (!buffers->sge[i].length && buffers->count > 1)
			continue;
		why = examine_sge(visit, buffers, &buffers->sge[i], opcode);
		if (why.reason != WEFT_REASON_LOCAL_UNMAPPED ||
		    first.reason >= WEFT_REASON_LOCAL_UNMAPPED)
			first = why;
	}
	weft_explain_why(visit, &first);
}

static u32 opcode_that_needs(u32 access)
{
	if (access == IB_ACCESS_REMOTE_READ)
		return IB_WR_RDMA_READ;
	if (access == IB_ACCESS_REMOTE_ATOMIC)
		return WEFT_WHY_ATOMIC;
	return access == WEFT_ACCESS_FLUSH ? WEFT_WR_FLUSH : IB_WR_RDMA_WRITE;
}

/* For the one buffer that the peer has named. */
void weft_explain_remote_access(struct weft_visit *visit, const struct weft_buffers *buffers)
{
	u32 opcode = opcode_that_needs(buffers->access);

	if (!(visit->qp->access & buffers->access))
		weft_explain(visit, QP_LACKS_RIGHT, opcode, buffers->access);
	else if (opcode == WEFT_WHY_ATOMIC && buffers->sge->addr % sizeof(u64))
		weft_explain(visit, MISALIGNED, opcode, buffers->sge->addr);
	else
		weft_explain_buffers(visit, buffers, opcode);
}

static void explain_bad_length(struct weft_visit *visit, const struct weft_send *send)
{
	if (send->length && visit->qp->service == WEFT_SERVICE_UD)
		weft_explain(visit, DATAGRAM_TOO_LONG, send->length,
			     weft_host_address(visit->qp, visit->tx, send->wqe.datagram.ah));
	else
		weft_explain(visit, BAD_MESSAGE_LENGTH, send->wqe.opcode,
			     weft_memory_length(weft_send_sges(send), send->wqe.num_sge));
}

static void explain_key_request(struct weft_visit *visit, const struct weft_send_wqe *wqe)
{
	const struct weft_wqe_bind *bind = &wqe->bind;

	if (wqe->opcode == IB_WR_LOCAL_INV)
		weft_explain(visit, BAD_INVALIDATION, wqe->invalidate_key);
	else if (wqe->opcode == IB_WR_BIND_MW)
		weft_explain(visit, BAD_BIND, bind->window_key, bind->length, bind->addr,
			     bind->region_key);
	else
		weft_explain(visit, BAD_REQUEST, wqe->opcode);
}

static void explain_silence(struct weft_visit *visit, const struct weft_send *send)
{
	const struct weft_qp *qp = visit->qp;
	const struct weft_requester *requester = &qp->requester;
	const struct weft_recovery *recovery = &requester->recovery;
	u32 psn = requester->acked_psn & WEFT_PSN_MASK;

	if (qp->is_iwarp)
		weft_explain(visit, CONNECTION_LOST, 0);
	else if (requester->has_stray_answer)
		weft_explain(visit, PEER_EXPECTS_PSN, qp->dest_qpn, requester->stray_psn, psn);
	else if (weft_recovery_is_stuck(recovery))
		weft_explain(visit, BLACK_HOLE, qp->dest_qpn, psn, qp->mtu);
	else
		weft_explain(visit, NO_ANSWER, send->wqe.opcode, qp->dest_qpn, psn,
			     recovery->retry_limit, weft_recovery_total_timeout_ns(recovery));
}

/* @send is about to complete with @status, which is neither success nor a flush. */
void weft_explain_send(struct weft_visit *visit, const struct weft_send *send,
		       enum ib_wc_status status)
{
	const struct weft_qp *qp = visit->qp;
	const struct weft_send_wqe *wqe = &send->wqe;
	struct weft_buffers buffers = weft_send_buffers(qp, send);

	if (send->is_injected && status == send->status) {
		weft_explain(visit, INJECTED_STATUS, wqe->opcode, qp->is_kernel ? 0 : wqe->wr_id,
			     status);
		return;
	}

	switch (status) {
	case IB_WC_LOC_PROT_ERR:
		weft_explain_buffers(visit, &buffers, wqe->opcode);
		break;
	case IB_WC_LOC_LEN_ERR:
		explain_bad_length(visit, send);
		break;
	case IB_WC_MW_BIND_ERR:
		explain_key_request(visit, wqe);
		break;
	case IB_WC_REM_ACCESS_ERR:
		if (send->traits & WEFT_IS_SEND)
			weft_explain(visit, PEER_REFUSED, wqe->opcode, send->length, qp->dest_qpn);
		else
			weft_explain(visit, PEER_DENIED_ACCESS, wqe->opcode, send->length,
				     wqe->rdma.remote_addr, wqe->rdma.rkey, qp->dest_qpn);
		break;
	case IB_WC_REM_INV_REQ_ERR:
		weft_explain(visit, PEER_REFUSED, wqe->opcode, send->length, qp->dest_qpn);
		break;
	case IB_WC_REM_OP_ERR:
		weft_explain(visit, PEER_FAILED, wqe->opcode, send->length, qp->dest_qpn);
		break;
	case IB_WC_BAD_RESP_ERR:
		weft_explain(visit, BAD_RESPONSE, wqe->opcode, send->length, qp->mtu);
		break;
	case IB_WC_RETRY_EXC_ERR:
		explain_silence(visit, send);
		break;
	case IB_WC_RNR_RETRY_EXC_ERR:
		weft_explain(visit, PEER_NOT_READY, wqe->opcode, qp->dest_qpn,
			     qp->requester.recovery.rnr_retry_limit);
		break;
	default:
		if (qp->service == WEFT_SERVICE_UD && send->packets)
			weft_explain(visit, BAD_ADDRESS_HANDLE, 0);
		else
			weft_explain(visit, BAD_REQUEST, wqe->opcode);
	}
}

void weft_explain_broken_receive(struct weft_visit *visit)
{
	struct weft_buffers buffers = weft_recv_buffers(visit->qp);

	weft_explain_buffers(visit, &buffers, WEFT_WHY_RECEIVE);
}

/* The message has at least @length bytes. Only on RC does that fail the receive. */
void weft_explain_short_receive(struct weft_visit *visit, u64 length)
{
	struct weft_buffers buffers = weft_recv_buffers(visit->qp);
	u64 room = weft_memory_length(buffers.sge, buffers.count);

	if (visit->qp->service == WEFT_SERVICE_RC)
		weft_explain(visit, RECEIVE_TOO_SHORT, length, room);
	else
		weft_explain(visit, MESSAGE_TOO_LONG, length, room,
			     visit->qp->service == WEFT_SERVICE_UD ? WEFT_GRH_SIZE : 0);
}
