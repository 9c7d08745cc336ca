// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The life cycle of an iWARP connection: attaching its QP, closing, lingering and
 * destruction.
 *
 * Only a connection's own work item destroys it. Anyone else who schedules the work item
 * holds a lock that the teardown takes before it cancels the item.
 */

#include <linux/cred.h>
#include <linux/sizes.h>
#include <linux/wait_bit.h>
#include <net/tcp.h>

#include "base/cpu_lock.h"
#include "link/iwarp/cm.h"
#include "link/iwarp/connection.h"
#include "link/iwarp/handshake.h"
#include "link/iwarp/listener.h"
#include "link/iwarp/socket.h"
#include "link/iwarp/socket_io.h"

#define DISCARD_BUDGET		SZ_1M
#define PROGRESS_INTERVAL	HZ

struct workqueue_struct *weft_connection_queue;
static DEFINE_XARRAY_ALLOC1(connections);
static u32 next_number;

void weft_connection_schedule(struct weft_connection *connection)
{
	mod_delayed_work(weft_connection_queue, &connection->work, 0);
}

void weft_connection_abort(struct weft_connection *connection)
{
	WRITE_ONCE(connection->is_aborted, true);
	weft_connection_schedule(connection);
}

/* A task that found the lock taken has left a note, and must be woken to act on it. */
void weft_connection_unlock(struct weft_connection *connection)
{
	bool is_streaming = connection->phase == WEFT_STREAMING;

	mutex_unlock(&connection->lock);
	if (is_streaming && weft_task_stream_has_notes(connection->endpoint))
		weft_task_wake(&connection->endpoint->requester);
}

void weft_connection_put(struct weft_connection *connection)
{
	if (!refcount_dec_and_test(&connection->references))
		return;

	if (connection->endpoint)
		weft_endpoint_put(connection->endpoint);
	kfree_rcu(connection, rcu);
}

/* Returns the connection with a reference, or NULL. */
struct weft_connection *weft_connection_find(const struct weft_port *port, unsigned long number)
{
	struct weft_connection *connection;

	xa_lock(&connections);
	connection = xa_load(&connections, number);
	if (connection && connection->port == port)
		refcount_inc(&connection->references);
	else
		connection = NULL;
	xa_unlock(&connections);
	return connection;
}

/* @act may sleep, and may be given a connection that has ended. */
void weft_connection_for_each(const struct weft_port *port, void (*act)(struct weft_connection *))
{
	struct weft_connection *connection;
	unsigned long number;

	xa_for_each(&connections, number, connection) {
		connection = weft_connection_find(port, number);
		if (connection) {
			act(connection);
			weft_connection_put(connection);
		}
	}
}

void weft_connection_set_phase(struct weft_connection *connection, enum weft_phase phase,
			       unsigned long timeout)
{
	lockdep_assert_held(&connection->lock);

	connection->deadline = jiffies + timeout;
	/* Pairs with connection_socket_wake(). */
	smp_store_release(&connection->phase, phase);
}

/* Schedules the work item to run within @at_most jiffies. Returns false past the deadline. */
bool weft_connection_arm_timer(struct weft_connection *connection, unsigned long at_most)
{
	unsigned long now = jiffies;

	lockdep_assert_held(&connection->lock);

	if (time_after_eq(now, connection->deadline))
		return false;

	queue_delayed_work(weft_connection_queue, &connection->work,
			   min(connection->deadline - now, at_most));
	return true;
}

/* The RDMA core lets a program name any QP, and any user can list QP numbers. */
static bool caller_may_use_qp(const struct weft_proxy_qp *qp)
{
	return uid_eq(current_euid(), GLOBAL_ROOT_UID) || uid_eq(current_euid(), qp->user) ||
	       current->tgid == qp->process;
}

static int connection_attach(struct weft_connection *connection, struct weft_endpoint *endpoint)
{
	lockdep_assert_held(&endpoint->responder.lock);

	if (endpoint->closed || weft_connection_of(endpoint) ||
	    weft_qp_state(&endpoint->qp) > IB_QPS_RTR)
		return -EINVAL;
	if (!caller_may_use_qp(endpoint->proxy_qp))
		return -EPERM;

	weft_endpoint_get(endpoint);
	connection->endpoint = endpoint;
	connection->earlier_closes = endpoint->proxy_qp->closes;
	weft_endpoint_note_poster(endpoint);
	rcu_assign_pointer(endpoint->connection, connection);
	return 0;
}

/* Call from the user's own connect or accept, since this checks the caller's credentials. */
int weft_connection_attach_qp(struct weft_connection *connection, u32 qpn)
{
	struct weft_endpoint *endpoint;
	int err = -EINVAL;

	lockdep_assert_held(&connection->lock);

	connection->stream = kzalloc(sizeof(*connection->stream), GFP_KERNEL_ACCOUNT);
	if (!connection->stream)
		return -ENOMEM;
	connection->stream->outbox = &connection->outbox;

	rcu_read_lock();
	endpoint = weft_endpoint_find(connection->port->net, qpn);
	if (endpoint && endpoint->port == connection->port) {
		weft_endpoint_pause(endpoint);
		err = connection_attach(connection, endpoint);
		weft_endpoint_resume(endpoint);
	}
	rcu_read_unlock();
	return err;
}

/* The caller must then take the QP out of RTS, and resume the endpoint. */
void weft_connection_detach(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection = weft_connection_of(endpoint);

	lockdep_assert_held(&endpoint->responder.lock);

	if (connection) {
		RCU_INIT_POINTER(endpoint->connection, NULL);
		weft_connection_schedule(connection);
	}
}

static void connection_release_qp(struct weft_connection *connection)
{
	struct weft_endpoint *endpoint = connection->endpoint;

	weft_endpoint_pause(endpoint);
	if (weft_connection_is_attached(connection)) {
		if (weft_qp_can_send(&endpoint->qp))
			WRITE_ONCE(endpoint->qp.state, IB_QPS_ERR);
		weft_connection_detach(endpoint);
	}
	weft_endpoint_resume(endpoint);
}

/* @error is reported to an initiator that has not yet had its reply event. */
void weft_connection_end(struct weft_connection *connection, int error)
{
	bool was_streaming = connection->phase == WEFT_STREAMING;
	bool must_linger = was_streaming;

	lockdep_assert_held(&connection->lock);

	if (connection->endpoint)
		connection_release_qp(connection);
	if (was_streaming)
		weft_socket_io_stop(connection);
	else if (connection->stream)
		must_linger = connection->stream->terminate_length;
	weft_cm_raise_end(connection, error);

	connection->is_closing = false;
	weft_connection_set_phase(connection, must_linger ? WEFT_LINGERING : WEFT_ENDED,
				  WEFT_KERNEL_TIMEOUT);
	weft_connection_schedule(connection);
}

static void connection_reset(struct weft_connection *connection)
{
	sock_no_linger(connection->socket->sk);
	weft_connection_set_phase(connection, WEFT_ENDED, 0);
}

/* Restarts the timeout whenever @position advances, so that a slow peer is not cut off. */
static void connection_note_progress(struct weft_connection *connection, u32 position)
{
	if (position != connection->position)
		weft_connection_set_phase(connection, connection->phase, WEFT_KERNEL_TIMEOUT);
	connection->position = position;
}

static u32 connection_bytes_acked(const struct weft_connection *connection)
{
	return READ_ONCE(tcp_sk(connection->socket->sk)->snd_una);
}

static u32 connection_bytes_read(const struct weft_connection *connection)
{
	return READ_ONCE(tcp_sk(connection->socket->sk)->copied_seq);
}

/*
 * While streaming, socket_io.c moves the data. This notices a detached QP, retries after a
 * backoff, and puts a timeout on the graceful close that SQD asks for.
 */
static void connection_watch_qp(struct weft_connection *connection)
{
	if (!weft_connection_is_attached(connection)) {
		weft_connection_end(connection, 0);
		return;
	}
	if (connection->outbox.is_backing_off)
		weft_task_wake(&connection->endpoint->requester);
	if (weft_qp_state(&connection->endpoint->qp) != IB_QPS_SQD)
		return;

	if (!connection->is_closing)
		weft_connection_set_phase(connection, WEFT_STREAMING, WEFT_KERNEL_TIMEOUT);
	connection->is_closing = true;
	connection_note_progress(connection, connection_bytes_acked(connection) +
					     connection_bytes_read(connection));
	if (!weft_connection_arm_timer(connection, WEFT_OUTBOX_BACKOFF))
		weft_connection_end(connection, 0);
}

static int connection_send_last_frames(struct weft_connection *connection)
{
	struct weft_stream *stream = connection->stream;
	int err = weft_outbox_send(&connection->outbox, connection->socket);
	bool has_room;

	if (err || !stream->terminate_length)
		return err;

	local_bh_disable();
	weft_cpu_lock();
	has_room = weft_stream_terminate(stream);
	weft_cpu_unlock();
	local_bh_enable();
	/* Without room, skip the Terminate. A reset would lose the data that TCP still holds. */
	stream->terminate_length = 0;
	if (!has_room)
		return 0;

	weft_port_count(connection->port, WEFT_COUNT_TX_TERMINATES, 1);
	return weft_outbox_send(&connection->outbox, connection->socket);
}

/*
 * Keeps the socket open and drained until the peer closes. A closed socket answers data with
 * a reset, which would drop sends that have already completed.
 */
static void connection_linger(struct weft_connection *connection)
{
	int discarded = weft_socket_receive(connection->socket, NULL, DISCARD_BUDGET);
	int err = connection_send_last_frames(connection);
	unsigned long delay = connection->outbox.is_backing_off ? WEFT_OUTBOX_BACKOFF :
								  PROGRESS_INTERVAL;

	connection_note_progress(connection, connection_bytes_acked(connection));
	if (!err && !connection->is_closing) {
		kernel_sock_shutdown(connection->socket, SHUT_WR);
		connection->is_closing = true;
	}

	if ((err == -EAGAIN || (!err && (discarded > 0 || discarded == -EAGAIN))) &&
	    weft_connection_arm_timer(connection, discarded > 0 ? 0 : delay))
		return;

	if (err)
		connection_reset(connection);
	else
		weft_connection_set_phase(connection, WEFT_ENDED, 0);
}

static void connection_step(struct weft_connection *connection)
{
	lockdep_assert_held(&connection->lock);

	if (READ_ONCE(connection->is_aborted)) {
		weft_connection_end(connection, -ECONNABORTED);
		connection_reset(connection);
	} else if (connection->phase == WEFT_STREAMING) {
		connection_watch_qp(connection);
	} else if (connection->phase == WEFT_LINGERING) {
		connection_linger(connection);
	} else {
		weft_handshake_step(connection);
	}
}

static void connection_destroy(struct weft_connection *connection)
{
	struct weft_port *port = connection->port;

	lockdep_assert_held(&connection->lock);

	weft_listener_remove_connection(connection);
	xa_erase(&connections, connection->number);
	remove_wait_queue(sk_sleep(connection->socket->sk), &connection->waiter);
	cancel_delayed_work(&connection->work);

	sock_release(connection->socket);
	weft_outbox_clear(&connection->outbox);
	if (connection->stream)
		kvfree(connection->stream->parser.reassembly);
	kfree(connection->stream);

	/* The port may be freed from here on. */
	if (atomic_dec_and_test(&port->connections))
		wake_up_var(&connections);
}

static void connection_work(struct work_struct *work)
{
	struct weft_connection *connection = container_of(work, struct weft_connection, work.work);
	bool has_ended, is_reply_due;

	mutex_lock(&connection->lock);
	if (connection->phase != WEFT_ENDED)
		connection_step(connection);
	has_ended = connection->phase == WEFT_ENDED;
	if (has_ended)
		connection_destroy(connection);
	is_reply_due = connection->is_reply_due;
	connection->is_reply_due = false;
	weft_connection_unlock(connection);

	if (is_reply_due)
		weft_cm_deliver_withheld_reply(connection);
	if (has_ended)
		weft_connection_put(connection);
}

/* Runs with interrupts off, when the socket has data, send space, a new state or an error. */
static int connection_socket_wake(struct wait_queue_entry *waiter, unsigned int mode, int flags,
				  void *key)
{
	struct weft_connection *connection = container_of(waiter, struct weft_connection, waiter);

	/* Pairs with weft_connection_set_phase(), so that connection->endpoint is seen too. */
	if (smp_load_acquire(&connection->phase) != WEFT_STREAMING)
		weft_connection_schedule(connection);
	else if (key_to_poll(key) & EPOLLOUT)
		weft_task_wake(&connection->endpoint->requester);
	else
		weft_task_wake(&connection->endpoint->responder);
	return 0;
}

/* Takes over @socket. Returns the connection locked, and with a reference; or NULL. */
struct weft_connection *weft_connection_create(struct weft_port *port, struct socket *socket,
					       enum weft_phase phase)
{
	struct weft_connection *connection = kzalloc(sizeof(*connection), GFP_KERNEL_ACCOUNT);

	if (!connection || xa_alloc_cyclic(&connections, &connection->number, NULL, xa_limit_31b,
					   &next_number, GFP_KERNEL) < 0) {
		kfree(connection);
		sock_release(socket);
		return NULL;
	}

	refcount_set(&connection->references, 2);
	connection->port = port;
	connection->socket = socket;
	connection->outbox.port = port;
	INIT_LIST_HEAD(&connection->listener_node);
	INIT_DELAYED_WORK(&connection->work, connection_work);
	init_waitqueue_func_entry(&connection->waiter, connection_socket_wake);
	mutex_init(&connection->lock);
	atomic_inc(&port->connections);

	mutex_lock(&connection->lock);
	weft_connection_set_phase(connection, phase, WEFT_KERNEL_TIMEOUT);
	/* The entry is reserved, so this cannot fail. */
	xa_store(&connections, connection->number, connection, GFP_KERNEL);
	add_wait_queue(sk_sleep(socket->sk), &connection->waiter);
	weft_connection_schedule(connection);
	return connection;
}

/*
 * The port's QPs and listeners are gone. Each connection left is lingering or was never
 * accepted.
 */
void weft_connection_abort_all(struct weft_port *port)
{
	struct weft_connection *connection;
	unsigned long number;

	xa_lock(&connections);
	xa_for_each(&connections, number, connection)
		if (connection->port == port)
			weft_connection_abort(connection);
	xa_unlock(&connections);
	wait_var_event(&connections, !atomic_read(&port->connections));
}

/* WQ_MEM_RECLAIM, because storage clients reconnect during memory reclaim. */
int weft_connection_init(void)
{
	weft_connection_queue = alloc_workqueue("weft_iwarp", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return weft_connection_queue ? 0 : -ENOMEM;
}

void weft_connection_exit(void)
{
	destroy_workqueue(weft_connection_queue);
}
