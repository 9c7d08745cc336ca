/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP in user space, with its rings and one CQ for both of them. */
#ifndef HOST_QP_H
#define HOST_QP_H

#include <weft/reasons.h>

#include "core/queue/qp.h"
#include "core/queue/srq.h"
#include "host/cq.h"
#include "host/event.h"
#include "host/node.h"
#include "host/task.h"

#define HOST_SRQ_NUMBER		0x51	/* of an XRC QP's SRQ; the next names it too */
#define HOST_MAX_SGE		4
#define HOST_MAX_INLINE		512
#define HOST_SEND_STRIDE	(sizeof(struct weft_send_wqe) + HOST_MAX_INLINE)
#define HOST_RECV_STRIDE	\
	(sizeof(struct weft_recv_wqe) + HOST_MAX_SGE * sizeof(struct weft_sge))

struct host_srq {
	struct weft_srq core;
	u32 events;
};

struct host_qp_shape {
	u32 qpn;
	enum weft_service service;
	u32 send_entries;
	u32 recv_entries;
	u32 cq_entries;
	u32 first_index;	/* of both rings, so that a test can reach their wrap */
	struct host_srq *srq;
	bool is_xrc;
};

/* How a QP's owner hears what happens during a visit. Any may be NULL. */
struct host_hooks {
	void *context;
	void (*woken)(struct host_task *task);	/* must not visit it there and then */
	void (*before_packet)(struct host_task *task, const struct weft_packet *train);
	void (*after_packet)(struct host_task *task);
	void (*completed)(struct host_qp *qp, const struct weft_cqe *cqe);
};

struct host_qp {
	struct weft_qp core;

	/* For its owner to set between visits. */
	struct weft_tx *tx;
	int budget;
	struct host_qp *local_peer;	/* if the shortcut leads there */
	bool peer_is_busy;		/* so that it cannot be visited just now */
	struct weft_origin origin;	/* of every datagram */
	struct host_hooks hooks;

	struct host_node *node;
	struct host_srq *srq;
	struct host_cq cq;
	u32 events;
	struct weft_injector *injector;
	struct weft_why why;		/* the latest */
	struct ib_qp_attr attr;		/* as given to host_qp_connect() */
	struct host_task requester;
	struct host_task responder;
	struct weft_iovec iovec;
	u64 now_ns;			/* at the latest visit */
};

static inline struct host_qp *host_qp_of(struct weft_qp *qp)
{
	return (struct host_qp *)qp;
}

/* The half that @packet is for. */
static inline struct host_task *host_qp_task_for(struct host_qp *qp,
						 const struct weft_packet *packet)
{
	return packet->traits & WEFT_IS_RESPONSE ? &qp->requester : &qp->responder;
}

static inline bool host_qp_poll(struct host_qp *qp, struct host_completion *completion)
{
	return host_cq_poll(&qp->cq, completion);
}

static inline bool host_qp_take_event(struct host_qp *qp, enum ib_event_type event)
{
	return host_event_take(&qp->events, event);
}

void host_srq_create(struct host_srq *srq, u32 entries);
void host_srq_destroy(struct host_srq *srq);

struct host_qp *host_qp_create(struct host_node *node, const struct host_qp_shape *shape);
void host_qp_destroy(struct host_qp *qp);
bool host_qp_modify(struct host_qp *qp, const struct ib_qp_attr *attr, int mask);
void host_qp_move(struct host_qp *qp, enum ib_qp_state state);
void host_qp_connect(struct host_qp *qp, const struct ib_qp_attr *attr);
void host_qp_enable_sack(struct host_qp *qp);
void host_qp_set_limiter(struct host_qp *qp, struct weft_limiter *limiter, u64 now_ns);
void host_qp_deliver(struct host_qp *qp, const struct weft_packet *packet,
		     enum host_ownership ownership);
bool host_qp_complete(struct host_qp *qp, const struct weft_cqe *cqe, bool solicited);

#endif /* HOST_QP_H */
