/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The part of a QP that packets, doorbells and workers reach. The RDMA core
 * frees a QP the moment it is destroyed, so this part is separate: it is
 * closed then, and freed after its last reference and a grace period.
 */
#ifndef WEFT_SCHED_ENDPOINT_H
#define WEFT_SCHED_ENDPOINT_H

#include <linux/refcount.h>

#include "base/table.h"
#include "core/queue/qp.h"
#include "port/port.h"
#include "port/tap.h"
#include "sched/account.h"
#include "sched/peer_group.h"
#include "sched/task.h"

struct weft_connection;
struct weft_proxy_qp;

struct weft_endpoint {
	struct weft_table_entry entry;
	struct weft_port *port;		/* under RCU, or while not closed */
	const struct weft_link_ops *link;	/* the same as the port's */
	struct ib_qp *owner;		/* while not closed */
	const struct ib_ucontext *context;	/* only ever compared */
	struct weft_account *account;	/* charged for its jobs; put when this is freed */
	u64 cookie;			/* identifies the QP in its completions */

	/* These change under both tasks' locks. */
	struct weft_path __rcu *path;
	struct weft_connection __rcu *connection;	/* iWARP only; always set in RTS and SQD */
	bool peer_is_local;		/* RC, and connected to an address of its own port */
	bool closed;

	unsigned int poster_cpu;	/* where its program last posted */
	refcount_t references;
	struct rcu_head rcu;
	struct weft_proxy_qp *proxy_qp;	/* iWARP only; freed with the endpoint */

	struct weft_task requester;
	u64 retransmitted;		/* packets; under the requester's lock */
	struct weft_task responder;
	struct weft_qp qp;
};

static inline struct weft_endpoint *weft_endpoint_of(struct weft_qp *qp)
{
	return container_of(qp, struct weft_endpoint, qp);
}

static inline bool weft_is_requester(const struct weft_task *task)
{
	return task == &task->endpoint->requester;
}

/* The QP must be paused. */
static inline struct weft_path *weft_endpoint_path(const struct weft_endpoint *endpoint)
{
	return rcu_dereference_protected(endpoint->path,
					 lockdep_is_held(&endpoint->requester.lock));
}

static inline bool weft_endpoint_is_streaming(const struct weft_endpoint *endpoint)
{
	return rcu_access_pointer(endpoint->connection);
}

static inline bool weft_endpoint_takes_shortcut(const struct weft_endpoint *endpoint)
{
	return endpoint->peer_is_local && READ_ONCE(endpoint->port->shortcut) &&
	       !weft_port_is_tapped(endpoint->port);
}

int weft_endpoint_init(void);
void weft_endpoint_exit(void);

struct weft_endpoint *weft_endpoint_create(struct weft_port *port, enum weft_service service);
int weft_endpoint_publish(struct weft_endpoint *endpoint);
int weft_endpoint_publish_special(struct weft_endpoint *endpoint, u32 qpn);
void weft_endpoint_destroy(struct weft_endpoint *endpoint);
void weft_endpoint_get(struct weft_endpoint *endpoint);
bool weft_endpoint_try_get(struct weft_endpoint *endpoint);
void weft_endpoint_put(struct weft_endpoint *endpoint);
struct weft_endpoint *weft_endpoint_find(const struct net *net, u32 qpn);
struct weft_endpoint *weft_endpoint_local_peer(const struct weft_endpoint *endpoint);
bool weft_endpoint_accepts(const struct weft_endpoint *endpoint,
			   const struct weft_endpoint *sender);

void weft_endpoint_pause(struct weft_endpoint *endpoint);
void weft_endpoint_set_path(struct weft_endpoint *endpoint, struct weft_path *path,
			    struct weft_peer_group *peer_group);
void weft_endpoint_unlock(struct weft_endpoint *endpoint);
void weft_endpoint_resume(struct weft_endpoint *endpoint);

void weft_endpoint_count(struct weft_endpoint *endpoint, enum weft_counter counter);
void weft_endpoint_explain(const struct weft_endpoint *endpoint, const struct weft_why *why);
void weft_endpoint_drop(const struct weft_endpoint *endpoint, enum weft_counter counter,
			struct weft_why *why, u32 packets);
void weft_endpoint_drop_stranger(const struct weft_endpoint *endpoint,
				 const struct in6_addr *sender, const struct in6_addr *peer,
				 u32 packets);
void weft_endpoint_note_poster(struct weft_endpoint *endpoint);
void weft_endpoint_ring_send(struct weft_endpoint *endpoint);
void weft_endpoint_ring_recv(struct weft_endpoint *endpoint);

#endif /* WEFT_SCHED_ENDPOINT_H */
