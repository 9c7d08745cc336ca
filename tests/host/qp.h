/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP in user space, with its rings and one CQ for both of them. */
#ifndef HOST_QP_H
#define HOST_QP_H

#include "engine/qp.h"
#include "host/node.h"

#define HOST_SRQ_NUMBER		0x51	/* of an XRC QP's SRQ; the next names it too */
#define HOST_MAX_SGE		4
#define HOST_MAX_INLINE		512
#define HOST_SEND_STRIDE	(sizeof(struct weft_send_wqe) + HOST_MAX_INLINE)
#define HOST_RECV_STRIDE	\
	(sizeof(struct weft_recv_wqe) + HOST_MAX_SGE * sizeof(struct weft_sge))

struct host_qp_shape {
	u32 qpn;
	enum weft_service service;
	u32 send_entries;
	u32 recv_entries;
	u32 cq_entries;
	u32 first_index;	/* of both rings, so that a test can reach their wrap */
	struct weft_ring *srq;
	bool is_xrc;
};

struct host_completion {
	struct weft_cqe cqe;
	bool solicited;
};

struct host_qp {
	struct weft_qp engine;
	struct host_node *node;
	struct weft_ring *srq;

	struct host_completion *cq;
	u32 cq_entries;
	u32 cq_head;
	u32 cq_tail;

	u32 events;		/* a bit for each enum ib_event_type not yet taken */

	/* For the next visit to have if it asks, or NULL. Run and end it after that one. */
	struct weft_visit *guest;
};

static inline struct host_qp *host_qp_of(struct weft_qp *qp)
{
	return (struct host_qp *)qp;
}

struct host_qp *host_qp_create(struct host_node *node, const struct host_qp_shape *shape);
void host_qp_destroy(struct host_qp *qp);
void host_qp_connect(struct host_qp *qp, const struct ib_qp_attr *attr);
void host_qp_enable_selective(struct host_qp *qp);
void host_qp_move(struct host_qp *qp, enum ib_qp_state state);
bool host_qp_poll(struct host_qp *qp, struct host_completion *completion);
bool host_qp_take_event(struct host_qp *qp, enum ib_event_type event);

void host_qp_receive(struct weft_visit *visit, const struct weft_packet *packet,
		     const struct weft_origin *origin);
void host_qp_end_visit(struct weft_visit *visit);

#endif /* HOST_QP_H */
