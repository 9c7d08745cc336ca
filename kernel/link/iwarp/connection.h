/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One TCP connection, from its handshake to its end. iw_cm hits a BUG() if events come in
 * the wrong order, so all of them are raised by the connection's state machine, through
 * cm.c.
 */
#ifndef WEFT_LINK_IWARP_CONNECTION_H
#define WEFT_LINK_IWARP_CONNECTION_H

#include <linux/workqueue.h>
#include <rdma/iw_cm.h>

#include "core/iwarp/stream.h"
#include "link/iwarp/outbox.h"
#include "sched/endpoint.h"

/* For a phase that waits only for the peer's kernel, and for one that waits for a program. */
#define WEFT_KERNEL_TIMEOUT	(10 * HZ)
#define WEFT_PROGRAM_TIMEOUT	(60 * HZ)

enum weft_phase {
	/* Initiator only. */
	WEFT_CONNECTING,
	WEFT_AWAITING_REPLY,
	/* Responder only. */
	WEFT_AWAITING_REQUEST,
	WEFT_RAISING_REQUEST,
	WEFT_AWAITING_ACCEPT,

	WEFT_STREAMING,
	WEFT_LINGERING,		/* the QP is detached, but the peer has yet to get all data */
	WEFT_ENDED,
};

/* The QP that iw_cm holds in place of the real one. It lasts as long as the endpoint. */
struct weft_proxy_qp {
	struct ib_qp ib;
	struct weft_endpoint *endpoint;
	kuid_t user;			/* who created the QP; root for a kernel QP */
	pid_t process;
	struct mutex lock;		/* keeps iw_cm from closing a program's QP */
	u32 closes;			/* by iw_cm; under the mutex and both tasks' locks */
};

struct weft_listener;

struct weft_connection {
	refcount_t references;
	struct rcu_head rcu;
	u32 number;			/* its name in iw_cm until it is accepted */
	struct weft_port *port;		/* until it has ended */
	struct socket *socket;		/* likewise */
	struct wait_queue_entry waiter;
	struct delayed_work work;	/* runs the state machine */
	bool is_aborted;		/* set without the lock, to end it at once */
	struct list_head listener_node;	/* under the listener's lock */

	struct mutex lock;		/* guards the rest */
	enum weft_phase phase;
	unsigned long deadline;
	struct weft_listener *listener;	/* until it is accepted or rejected */
	struct iw_cm_id *id;		/* held until its last event */
	iw_cm_handler withheld_handler;	/* rdma_cm's, while its reply is withheld; work item only */
	bool is_reply_due;		/* the withheld reply is due, as a success */
	bool is_established;		/* as iw_cm sees it */
	bool is_closing;
	u32 position;			/* progress of a close, in TCP sequence numbers */
	bool saw_removal;		/* of its device, at each check since removal_at */
	unsigned long removal_at;

	struct weft_mpa own;
	struct weft_mpa peer;
	u16 handshake_size;
	u8 handshake[WEFT_MPA_MAX_SIZE];	/* the MPA frame being sent or received */

	/* These are set once, when a QP is attached. */
	struct weft_endpoint *endpoint;
	u32 earlier_closes;		/* the proxy QP's count at that time */
	struct weft_stream *stream;	/* under both tasks' locks while the QP is attached */
	struct weft_mpa_params params;
	struct weft_outbox outbox;
	void (*default_data_ready)(struct sock *sk);
};

extern struct workqueue_struct *weft_connection_queue;

int weft_connection_init(void);
void weft_connection_exit(void);

struct weft_connection *weft_connection_create(struct weft_port *port, struct socket *socket,
					       enum weft_phase phase);
struct weft_connection *weft_connection_find(const struct weft_port *port, unsigned long number);
void weft_connection_for_each(const struct weft_port *port, void (*act)(struct weft_connection *));
void weft_connection_put(struct weft_connection *connection);
void weft_connection_unlock(struct weft_connection *connection);
void weft_connection_schedule(struct weft_connection *connection);
void weft_connection_abort(struct weft_connection *connection);
void weft_connection_abort_all(struct weft_port *port);

/* Call with the connection's lock. */
void weft_connection_set_phase(struct weft_connection *connection, enum weft_phase phase,
			       unsigned long timeout);
bool weft_connection_arm_timer(struct weft_connection *connection, unsigned long at_most);
int weft_connection_attach_qp(struct weft_connection *connection, u32 qpn);
void weft_connection_end(struct weft_connection *connection, int error);

/* Call with both tasks' locks. */
void weft_connection_detach(struct weft_endpoint *endpoint);

static inline struct weft_connection *weft_connection_of(const struct weft_endpoint *endpoint)
{
	return rcu_dereference_protected(endpoint->connection,
					 lockdep_is_held(&endpoint->requester.lock));
}

/* A connection that has been detached is never attached again. */
static inline bool weft_connection_is_attached(const struct weft_connection *connection)
{
	return connection->endpoint &&
	       rcu_access_pointer(connection->endpoint->connection) == connection;
}

#endif /* WEFT_LINK_IWARP_CONNECTION_H */
