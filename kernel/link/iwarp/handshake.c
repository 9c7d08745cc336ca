// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connects, accepts and rejects, by exchanging MPA's request and reply frames. */

#include <linux/sched/mm.h>
#include <linux/vmalloc.h>
#include <net/tcp.h>

#include "compat/ib_device.h"
#include "compat/socket_memcg.h"
#include "link/iwarp/cm.h"
#include "link/iwarp/handshake.h"
#include "link/iwarp/listener.h"
#include "link/iwarp/socket.h"
#include "link/iwarp/socket_io.h"

/* iw_cm's events cannot carry more. */
#define MAX_PRIVATE_LENGTH	U8_MAX
#define CANCEL_INTERVAL		(HZ / 4)
#define BACKLOG_DELAY		(HZ / 50)

static bool conn_param_is_valid(const struct iw_cm_conn_param *conn_param,
				const struct iw_cm_id *id)
{
	return max(conn_param->ird, conn_param->ord) <= weft_handshake_max_reads(id) &&
	       conn_param->private_data_len <= MAX_PRIVATE_LENGTH;
}

static void handshake_set_conn_param(struct weft_connection *connection,
				     const struct iw_cm_conn_param *conn_param)
{
	connection->own = (struct weft_mpa) {
		.wants_crc = READ_ONCE(connection->port->mpa_crc),
		.private_length = conn_param->private_data_len,
		.private_data = conn_param->private_data,
		.inbound_reads = conn_param->ird,
		.outbound_reads = conn_param->ord,
	};
	connection->params.max_reads = conn_param->ord;
}

static void handshake_build_frame(struct weft_connection *connection)
{
	connection->handshake_size = weft_mpa_build(&connection->own, connection->handshake);
	connection->own.private_data = NULL;
}

static int handshake_send_frame(struct weft_connection *connection)
{
	size_t size = connection->handshake_size;

	connection->handshake_size = 0;
	return weft_socket_send(connection->socket, connection->handshake, size);
}

/* Reads no byte beyond the frame. Returns 0 once the frame is complete. */
static int handshake_receive_frame(struct weft_connection *connection, bool is_reply)
{
	u8 *bytes = connection->handshake;

	for (;;) {
		u32 have = connection->handshake_size, size = WEFT_MPA_HEADER_SIZE;
		int received;

		if (have >= WEFT_MPA_HEADER_SIZE)
			size = weft_mpa_size(bytes, is_reply);
		if (!size)
			return -EPROTO;
		if (have == size)
			break;

		received = weft_socket_receive(connection->socket, bytes + have, size - have);
		if (received <= 0)
			return received ?: -ECONNRESET;
		connection->handshake_size += received;
	}

	weft_mpa_parse(&connection->peer, bytes, is_reply);
	if (connection->peer.private_length <= MAX_PRIVATE_LENGTH)
		return 0;
	connection->peer.private_length = 0;
	return -EMSGSIZE;
}

static void handshake_fail(struct weft_connection *connection, int error)
{
	bool is_bad = error == -EPROTO || error == -EMSGSIZE;

	weft_port_count(connection->port,
			is_bad ? WEFT_COUNT_BAD_HANDSHAKES : WEFT_COUNT_ABANDONED_HANDSHAKES, 1);
	weft_connection_end(connection, error);
}

/*
 * Charged to the socket's cgroup, since an initiator allocates in a kernel thread. kmalloc()
 * would round the largest size up to double.
 */
static int handshake_alloc_frame_buffer(struct weft_connection *connection)
{
	struct mem_cgroup *old_memcg = set_active_memcg(weft_socket_memcg(connection->socket));
	u32 size = weft_stream_largest_frame(&connection->params);
	u8 *buffer = is_power_of_2(size) ? kvmalloc(size, GFP_KERNEL_ACCOUNT) :
					   __vmalloc(size, GFP_KERNEL_ACCOUNT);

	set_active_memcg(old_memcg);
	connection->stream->parser.reassembly = buffer;
	return buffer ? 0 : -ENOMEM;
}

/* Applies the negotiated parameters. Call before raising any event, since this can fail. */
static int handshake_negotiate(struct weft_connection *connection)
{
	struct weft_stream *stream = connection->stream;
	enum weft_cause cause;

	cause = weft_mpa_negotiate(&connection->params, &connection->own, &connection->peer);
	if (cause) {
		stream->params = connection->params;
		weft_stream_end(stream, cause, NULL);
		return -EPROTO;
	}
	return connection->params.has_crc ? handshake_alloc_frame_buffer(connection) : 0;
}

int weft_handshake_connect(struct weft_port *port, struct iw_cm_id *id,
			   const struct iw_cm_conn_param *conn_param)
{
	struct weft_connection *connection;
	struct weft_event_waiter waiter;
	bool is_program = false;
	struct socket *socket;
	struct weft_mpa *own;
	int err;

	if (!conn_param_is_valid(conn_param, id))
		return -EINVAL;
	if (!weft_socket_in_namespace(port, id))
		return -ENETUNREACH;

	socket = weft_socket_connect(port, id);
	if (IS_ERR(socket))
		return PTR_ERR(socket);
	connection = weft_connection_create(port, socket, WEFT_CONNECTING);
	if (!connection)
		return -ENOMEM;

	own = &connection->own;
	handshake_set_conn_param(connection, conn_param);
	own->revision = READ_ONCE(port->mpa_revision);
	own->is_enhanced = own->revision > 1;
	own->is_weft = own->is_enhanced;
	own->peer_to_peer = own->is_enhanced && READ_ONCE(port->mpa_peer_to_peer);
	own->rtr = own->peer_to_peer ? WEFT_RTR_BY_ANY : 0;
	handshake_build_frame(connection);

	err = weft_connection_attach_qp(connection, conn_param->qpn);
	if (err) {
		weft_connection_end(connection, err);
	} else {
		is_program = !connection->endpoint->qp.is_kernel;
		weft_cm_begin_connect(connection, id, is_program ? &waiter : NULL);
	}
	weft_connection_unlock(connection);
	weft_connection_put(connection);

	if (is_program)
		wait_for_completion(&waiter.handled);
	return err;
}

/* If a kernel user awaits this connection's reply, fails it, and waits until the user knows. */
void weft_handshake_cancel_kernel_connect(struct weft_connection *connection)
{
	struct weft_event_waiter waiter;
	bool is_awaited;

	mutex_lock(&connection->lock);
	is_awaited = connection->phase <= WEFT_AWAITING_REPLY && !connection->is_established;
	if (is_awaited) {
		weft_compat_watch_reply(connection->id, &waiter);
		handshake_fail(connection, -ECONNABORTED);
	}
	weft_connection_unlock(connection);

	if (is_awaited)
		wait_for_completion(&waiter.handled);
}

static bool handshake_device_is_leaving(struct weft_connection *connection)
{
	bool may_be_leaving = weft_compat_device_may_be_leaving(connection->id->device);

	if (!may_be_leaving || !connection->saw_removal)
		connection->removal_at = jiffies;
	connection->saw_removal = may_be_leaving;
	return time_after_eq(jiffies, connection->removal_at + CANCEL_INTERVAL);
}

/*
 * Until the reply comes, iw_cm lets nothing destroy a kernel user's cm_id, not even the
 * device's removal. A user that hears of the removal before removal.c does may wait for its
 * cm_id at once, so this has to poll.
 */
static bool handshake_is_cancelled(struct weft_connection *connection)
{
	return !weft_connection_is_attached(connection) || handshake_device_is_leaving(connection);
}

static int handshake_send_request(struct weft_connection *connection)
{
	struct sock *sk = connection->socket->sk;
	int state = READ_ONCE(sk->sk_state);

	if (state == TCP_SYN_SENT || state == TCP_SYN_RECV)
		return -EAGAIN;
	if (state == TCP_CLOSE)
		return sock_error(sk) ?: -ECONNRESET;

	weft_connection_set_phase(connection, WEFT_AWAITING_REPLY, WEFT_PROGRAM_TIMEOUT);
	return handshake_send_frame(connection);
}

static int handshake_receive_reply(struct weft_connection *connection)
{
	int err = handshake_receive_frame(connection, true);

	if (err)
		return err;
	if (connection->peer.rejects) {
		weft_connection_end(connection, -ECONNREFUSED);
		return 0;
	}

	err = handshake_negotiate(connection);
	if (err)
		return err;

	weft_socket_io_start(connection);
	return weft_cm_raise_reply(connection);
}

static void handshake_step_initiator(struct weft_connection *connection)
{
	int err = handshake_is_cancelled(connection) ? -ECONNABORTED : 0;

	if (!err && connection->phase == WEFT_CONNECTING)
		err = handshake_send_request(connection);
	if (!err)
		err = handshake_receive_reply(connection);
	if (err == -EAGAIN)
		err = weft_connection_arm_timer(connection, CANCEL_INTERVAL) ? 0 : -ETIMEDOUT;
	if (err)
		handshake_fail(connection, err);
}

static int handshake_send_reply(struct weft_connection *connection)
{
	handshake_build_frame(connection);
	return handshake_send_frame(connection);
}

static int handshake_send_rejection(struct weft_connection *connection, const void *private_data,
				    u8 private_length)
{
	connection->own = (struct weft_mpa) {
		.rejects = true,
		.private_length = private_length,
		.private_data = private_data,
	};
	weft_mpa_answer(&connection->own, &connection->peer, WEFT_MAX_READS);
	return handshake_send_reply(connection);
}

static int handshake_receive_request(struct weft_connection *connection)
{
	int err = handshake_receive_frame(connection, false);

	if (!err && !connection->peer.wants_markers) {
		weft_connection_set_phase(connection, WEFT_RAISING_REQUEST, WEFT_PROGRAM_TIMEOUT);
		return 0;
	}
	if (err && err != -EMSGSIZE)
		return err;

	handshake_send_rejection(connection, NULL, 0);
	return -EPROTO;
}

/* iw_cm may drop the request event, so only the deadline ensures that the connection ends. */
static void handshake_step_responder(struct weft_connection *connection)
{
	unsigned long delay = ULONG_MAX;
	int err = 0;

	if (connection->phase == WEFT_AWAITING_REQUEST)
		err = handshake_receive_request(connection);
	if (!err && READ_ONCE(connection->socket->sk->sk_shutdown) & RCV_SHUTDOWN)
		err = -ECONNRESET;
	if (!err && connection->phase == WEFT_RAISING_REQUEST) {
		err = weft_listener_raise_request(connection);
		if (!err)
			weft_connection_set_phase(connection, WEFT_AWAITING_ACCEPT,
						  WEFT_PROGRAM_TIMEOUT);
		else
			delay = BACKLOG_DELAY;
	}

	if (!err || err == -EAGAIN)
		err = weft_connection_arm_timer(connection, delay) ? 0 : -ETIMEDOUT;
	if (err)
		handshake_fail(connection, err);
}

void weft_handshake_step(struct weft_connection *connection)
{
	lockdep_assert_held(&connection->lock);

	if (connection->phase <= WEFT_AWAITING_REPLY)
		handshake_step_initiator(connection);
	else
		handshake_step_responder(connection);
}

/* Returns the connection locked and with a reference; or NULL if it was closed or timed out. */
static struct weft_connection *handshake_find_pending(struct weft_port *port,
						      const struct iw_cm_id *id)
{
	struct weft_connection *connection;

	connection = weft_connection_find(port, (uintptr_t)id->provider_data);
	if (!connection)
		return NULL;

	mutex_lock(&connection->lock);
	if (connection->phase == WEFT_AWAITING_ACCEPT) {
		weft_listener_remove_connection(connection);
		return connection;
	}
	weft_connection_unlock(connection);
	weft_connection_put(connection);
	return NULL;
}

static int handshake_accept_request(struct weft_connection *connection, const struct iw_cm_id *id,
				    const struct iw_cm_conn_param *conn_param)
{
	if (!conn_param_is_valid(conn_param, id))
		return -EINVAL;

	handshake_set_conn_param(connection, conn_param);
	weft_mpa_answer(&connection->own, &connection->peer, weft_handshake_max_reads(id));
	return weft_connection_attach_qp(connection, conn_param->qpn) ?:
	       handshake_negotiate(connection) ?:
	       handshake_send_reply(connection);
}

/* After a failure iw_cm expects no event, and will not call again. */
int weft_handshake_accept(struct weft_port *port, struct iw_cm_id *id,
			  const struct iw_cm_conn_param *conn_param)
{
	struct weft_connection *connection = handshake_find_pending(port, id);
	bool is_program = !(current->flags & PF_KTHREAD);
	struct weft_event_waiter waiter;
	int err;

	if (!connection)
		return -ECONNRESET;

	err = handshake_accept_request(connection, id, conn_param);
	if (err) {
		weft_connection_end(connection, err);
	} else {
		weft_socket_io_start(connection);
		weft_cm_raise_established(connection, id, is_program ? &waiter : NULL);
	}
	weft_connection_unlock(connection);
	weft_connection_put(connection);

	if (!err && is_program)
		wait_for_completion(&waiter.handled);
	return err;
}

int weft_handshake_reject(struct weft_port *port, struct iw_cm_id *id, const void *private_data,
			  u8 private_length)
{
	struct weft_connection *connection = handshake_find_pending(port, id);

	if (connection) {
		handshake_send_rejection(connection, private_data, private_length);
		weft_connection_end(connection, 0);
		weft_connection_unlock(connection);
		weft_connection_put(connection);
	}
	return 0;
}
