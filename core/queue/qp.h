/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A queue pair as the transport sees it.
 *
 * Each half, the requester and the responder, owns its own structure. The other fields
 * change only while neither half is being visited, except that either half may move the
 * state to an error, and the host may change has_sack and pkey at any time.
 */
#ifndef WEFT_CORE_QUEUE_QP_H
#define WEFT_CORE_QUEUE_QP_H

#include <linux/atomic.h>
#include <linux/cache.h>

#include "core/host.h"
#include "core/ib/requester.h"
#include "core/ib/responder.h"
#include "core/queue/strict.h"

struct weft_qp {
	/* Fixed at creation. */
	u32 qpn;
	enum weft_service service;
	bool is_xrc;
	bool is_iwarp;		/* RC over a TCP stream: see core/iwarp/stream.h */
	bool is_kernel;
	bool is_strict;		/* see core/queue/strict.h */
	bool has_srq;
	bool signal_all;

	/* Also fixed, except that an XRC target takes both from each request's SRQ. */
	const void *pd;
	const void *recv_pd;	/* the SRQ's, if there is one */

	enum ib_qp_state state;
	u32 mtu;		/* the payload of a full packet, in bytes */
	u32 dest_qpn;
	u32 qkey;
	u32 access;		/* enum ib_access_flags */
	u16 pkey_index;
	u16 pkey;		/* the port's, at that index */
	u8 path_mtu;		/* enum ib_mtu, as it was asked for */
	u8 min_rnr_timer;
	u8 max_reads;
	u8 max_peer_reads;
	bool has_sack;	/* the peer's hello has offered SACK */

	/* Indexed by is_requester, and owned by that half. Each is NULL unless it is in use. */
	struct weft_delay_line *delay_lines[2];

	struct weft_requester requester ____cacheline_aligned_in_smp;
	struct weft_responder responder ____cacheline_aligned_in_smp;
	struct weft_strict strict;
};

static inline enum ib_qp_state weft_qp_state(const struct weft_qp *qp)
{
	return READ_ONCE(qp->state);
}

static inline bool weft_qp_can_send(const struct weft_qp *qp)
{
	enum ib_qp_state state = weft_qp_state(qp);

	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

static inline bool weft_qp_can_receive(const struct weft_qp *qp)
{
	enum ib_qp_state state = weft_qp_state(qp);

	return state >= IB_QPS_RTR && state <= IB_QPS_SQE;
}

static inline bool weft_qp_has_sack(const struct weft_qp *qp)
{
	return READ_ONCE(qp->has_sack);
}

/* Both halves read this cache line, so it is written only on a change. */
static inline void weft_qp_set_sack(struct weft_qp *qp, bool has_sack)
{
	if (weft_qp_has_sack(qp) != has_sack)
		WRITE_ONCE(qp->has_sack, has_sack);
}

static inline u16 weft_qp_pkey(const struct weft_qp *qp)
{
	return READ_ONCE(qp->pkey);
}

static inline void weft_qp_set_pkey(struct weft_qp *qp, u16 pkey)
{
	if (weft_qp_pkey(qp) != pkey)
		WRITE_ONCE(qp->pkey, pkey);
}

/* QP 0 and QP 1 belong to no one partition. The host checks and chooses their P_Keys. */
static inline bool weft_qp_is_special(const struct weft_qp *qp)
{
	return qp->qpn <= WEFT_GSI_QPN;
}

/* Whether strict mode still keeps the send request at @index from starting. */
static inline bool weft_qp_holds_request(const struct weft_qp *qp, u32 index)
{
	return unlikely(qp->is_strict) && (s32)(index - qp->strict.admitted) >= 0;
}

/* For the host, while neither half is being visited. Visit both afterwards. */
void weft_qp_reset(struct weft_qp *qp);
void weft_qp_release(struct weft_qp *qp);
void weft_qp_modify(struct weft_qp *qp, const struct ib_qp_attr *attr, int mask);
void weft_qp_limit_mtu(struct weft_qp *qp, u32 wire_mtu);
void weft_qp_query(const struct weft_qp *qp, struct ib_qp_attr *attr);

/* For the two halves. */
void weft_qp_fail(struct weft_visit *visit);
void weft_qp_fail_with_event(struct weft_visit *visit, enum ib_event_type event);
void weft_qp_fail_send_queue(struct weft_qp *qp);
void weft_qp_complete(struct weft_visit *visit, struct weft_cqe *cqe, bool solicited);
void weft_qp_publish_completion(struct weft_visit *visit, struct weft_cqe *cqe, bool solicited);
bool weft_qp_has_pending(struct weft_visit *visit, const struct weft_ring *ring);
bool weft_qp_accepts(struct weft_visit *visit, const struct weft_packet *packet, bool ready);
u8 *weft_qp_begin_packet(struct weft_visit *visit, struct weft_packet *packet);

#endif /* WEFT_CORE_QUEUE_QP_H */
