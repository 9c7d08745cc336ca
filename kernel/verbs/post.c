// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writes kernel users' work requests as the provider would, so the core sees one kind of ring. */

#include "core/queue/layout.h"
#include "verbs/ah.h"
#include "verbs/post.h"
#include "verbs/qp.h"
#include "verbs/srq.h"

static_assert(sizeof(struct ib_sge) == sizeof(struct weft_sge));

static void *post_next_free_slot(const struct weft_ring *ring, u32 tail)
{
	/* Pairs with weft_ring_release(). */
	u32 head = smp_load_acquire(&ring->control->head);

	return tail - head < ring->entries ? weft_ring_slot(ring, tail) : NULL;
}

/* Returns true if the doorbell must be rung. */
static bool post_publish_tail(const struct weft_ring *ring, u32 tail)
{
	/* Pairs with weft_ring_pending(). */
	smp_store_release(&ring->control->tail, tail);
	/* Pairs with weft_ring_request_doorbell(). */
	smp_mb();
	return READ_ONCE(ring->control->need_doorbell);
}

static u8 wqe_send_flags(int flags)
{
	return (flags & IB_SEND_FENCE ? WEFT_SEND_FENCE : 0) |
	       (flags & IB_SEND_SIGNALED ? WEFT_SEND_SIGNALED : 0) |
	       (flags & IB_SEND_SOLICITED ? WEFT_SEND_SOLICITED : 0) |
	       (flags & IB_SEND_INLINE ? WEFT_SEND_INLINE : 0);
}

static int wqe_write_inline(struct weft_send_wqe *wqe, const struct ib_send_wr *wr, u32 room)
{
	int i;

	for (i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		if (sge->length > room - wqe->inline_length)
			return -EINVAL;
		memcpy((u8 *)(wqe + 1) + wqe->inline_length, (void *)(uintptr_t)sge->addr,
		       sge->length);
		wqe->inline_length += sge->length;
	}
	return 0;
}

static int wqe_write_data(struct weft_send_wqe *wqe, const struct ib_send_wr *wr,
			  const struct weft_verbs_qp *qp)
{
	struct ib_qp_cap cap;

	weft_layout_capacities(&qp->endpoint->qp, &cap);
	if (wqe->flags & WEFT_SEND_INLINE)
		return wqe_write_inline(wqe, wr, cap.max_inline_data);
	if ((u32)wr->num_sge > cap.max_send_sge)
		return -EINVAL;

	wqe->num_sge = wr->num_sge;
	memcpy(wqe + 1, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	return 0;
}

static int wqe_write_address(struct weft_wqe_datagram *to, const struct ib_ud_wr *wr,
			     const struct weft_verbs_qp *qp)
{
	const struct weft_port *port = qp->endpoint->port;
	u16 pkey_index = qp->ib.qp_type == IB_QPT_GSI ? wr->pkey_index : 0;

	if (pkey_index >= port->link->pkeys)
		return -EINVAL;

	to->ah = weft_ah_kernel_name(wr->ah);
	to->remote_qpn = wr->remote_qpn;
	to->remote_qkey = wr->remote_qkey;
	to->pkey = weft_port_pkey(port, pkey_index);
	return 0;
}

static int wqe_write_send(const struct weft_verbs_qp *qp, struct weft_send_wqe *wqe,
			  const struct ib_send_wr *wr)
{
	memset(wqe, 0, sizeof(*wqe));
	wqe->wr_id = wr->wr_id;
	wqe->opcode = wr->opcode;
	wqe->flags = wqe_send_flags(wr->send_flags);
	wqe->immediate = wr->ex.imm_data;

	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (qp->endpoint->qp.service == WEFT_SERVICE_UD &&
		    wqe_write_address(&wqe->datagram, ud_wr(wr), qp))
			return -EINVAL;
		break;
	case IB_WR_RDMA_READ_WITH_INV:
		if (!wr->num_sge)
			return -EINVAL;
		/* The RDMA core does not update ex.invalidate_rkey when it changes the key. */
		wqe->invalidate_key = wr->sg_list->lkey;
		fallthrough;
	case IB_WR_RDMA_READ:
		wqe->flags &= ~WEFT_SEND_INLINE;
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->rdma.remote_addr = rdma_wr(wr)->remote_addr;
		wqe->rdma.rkey = rdma_wr(wr)->rkey;
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->flags &= ~WEFT_SEND_INLINE;
		wqe->rdma.remote_addr = atomic_wr(wr)->remote_addr;
		wqe->rdma.rkey = atomic_wr(wr)->rkey;
		wqe->rdma.compare_add = atomic_wr(wr)->compare_add;
		wqe->rdma.swap = atomic_wr(wr)->swap;
		break;
	case IB_WR_REG_MR:
		wqe->bind.new_key = reg_wr(wr)->key;
		wqe->bind.access = reg_wr(wr)->access;
		return 0;
	case IB_WR_LOCAL_INV:
		return 0;
	default:
		return -EINVAL;
	}
	return wqe_write_data(wqe, wr, qp);
}

int weft_post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr)
{
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	const struct weft_ring *ring = &qp->endpoint->qp.requester.sq.ring;
	unsigned long flags;
	bool doorbell;
	int err = 0;
	u32 tail;

	if (weft_qp_state(&qp->endpoint->qp) < IB_QPS_RTS) {
		*bad_wr = wr;
		return -EINVAL;
	}
	if (ib->qp_type == IB_QPT_GSI && READ_ONCE(qp->endpoint->port->refuses_mads)) {
		*bad_wr = wr;
		return -ENODEV;
	}

	spin_lock_irqsave(&qp->send_post_lock, flags);
	for (tail = ring->control->tail; wr; wr = wr->next, tail++) {
		struct weft_send_wqe *wqe = post_next_free_slot(ring, tail);

		err = wqe ? wqe_write_send(qp, wqe, wr) : -ENOMEM;
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	doorbell = post_publish_tail(ring, tail);
	spin_unlock_irqrestore(&qp->send_post_lock, flags);

	if (doorbell)
		weft_endpoint_ring_send(qp->endpoint);
	return err;
}

static int post_receives(const struct weft_ring *ring, spinlock_t *lock,
			 const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr,
			 bool *doorbell)
{
	unsigned long flags;
	int err = 0;
	u32 tail;

	spin_lock_irqsave(lock, flags);
	for (tail = ring->control->tail; wr; wr = wr->next, tail++) {
		struct weft_recv_wqe *wqe = post_next_free_slot(ring, tail);

		if (!wqe || (u32)wr->num_sge > weft_ring_recv_sges(ring)) {
			err = wqe ? -EINVAL : -ENOMEM;
			*bad_wr = wr;
			break;
		}
		*wqe = (struct weft_recv_wqe) { .wr_id = wr->wr_id, .num_sge = wr->num_sge };
		memcpy(wqe + 1, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	}
	*doorbell = post_publish_tail(ring, tail);
	spin_unlock_irqrestore(lock, flags);
	return err;
}

int weft_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad_wr)
{
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	bool doorbell;
	int err;

	if (ib->srq || weft_qp_state(&qp->endpoint->qp) == IB_QPS_RESET) {
		*bad_wr = wr;
		return -EINVAL;
	}

	err = post_receives(&qp->endpoint->qp.responder.rq, &qp->recv_post_lock, wr, bad_wr,
			    &doorbell);
	if (doorbell)
		weft_endpoint_ring_recv(qp->endpoint);
	return err;
}

int weft_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct weft_verbs_srq *srq = weft_verbs_srq_of(ib);
	bool doorbell;

	return post_receives(&srq->core.ring, &srq->post_lock, wr, bad_wr, &doorbell);
}
