// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Raises a connection's events in iw_cm.
 *
 * While iw_cm awaits a reply, or the result of an accept, one flag keeps the cm_id from
 * being disconnected or destroyed. Any further accept or reject clears that flag, and the
 * next call then reaches a BUG().
 *
 * A program must therefore never see either state. Its connect or accept lasts until iw_cm
 * counts the cm_id as established, and meanwhile holds the lock that the program's next call
 * needs. An initiator is not really established by then, so its reply event is withheld from
 * rdma_cm, which is given the real result of the handshake later.
 *
 * Kernel users call in the right order, and often from the thread that handles events. They
 * get the ordinary events.
 */

#include "link/iwarp/cm.h"
#include "link/iwarp/handshake.h"
#include "link/iwarp/removal.h"
#include "link/iwarp/socket.h"

static struct iw_cm_event cm_make_event(const struct weft_connection *connection,
					const struct iw_cm_id *id, enum iw_cm_event_type type)
{
	u8 max_reads = weft_handshake_max_reads(id);

	return (struct iw_cm_event) {
		.event = type,
		.local_addr = id->local_addr,
		.remote_addr = id->remote_addr,
		.provider_data = (void *)(uintptr_t)connection->number,
		.ird = min_t(u16, connection->peer.inbound_reads, max_reads),
		.ord = min_t(u16, connection->peer.outbound_reads, max_reads),
	};
}

static void cm_add_private_data(struct iw_cm_event *event, const struct weft_mpa *peer)
{
	if (peer->private_length) {
		event->private_data = (void *)peer->private_data;
		event->private_data_len = peer->private_length;
	}
}

/* iw_cm has preallocated an event with no private data, so this cannot fail. */
static void cm_raise_without_data(struct weft_connection *connection, enum iw_cm_event_type type,
				  int status)
{
	struct iw_cm_event event = cm_make_event(connection, connection->id, type);

	lockdep_assert_held(&connection->lock);

	event.status = status;
	connection->id->event_handler(connection->id, &event);
}

static int cm_raise_reply_with_data(struct weft_connection *connection, int status)
{
	struct iw_cm_event event = cm_make_event(connection, connection->id,
						 IW_CM_EVENT_CONNECT_REPLY);

	lockdep_assert_held(&connection->lock);

	event.status = status;
	cm_add_private_data(&event, &connection->peer);
	return connection->id->event_handler(connection->id, &event);
}

/* Fails if iw_cm cannot copy the private data, or if the listener's backlog is full. */
int weft_cm_raise_request(struct weft_connection *connection, struct iw_cm_id *listener)
{
	struct iw_cm_event event = cm_make_event(connection, listener, IW_CM_EVENT_CONNECT_REQUEST);

	lockdep_assert_held(&connection->lock);

	weft_socket_get_addresses(connection->socket, &event);
	cm_add_private_data(&event, &connection->peer);
	return listener->event_handler(listener, &event);
}

static void cm_hold_id(struct weft_connection *connection, struct iw_cm_id *id)
{
	lockdep_assert_held(&connection->lock);

	id->add_ref(id);
	connection->id = id;
}

/* @waiter is NULL for a kernel user. */
void weft_cm_raise_established(struct weft_connection *connection, struct iw_cm_id *id,
			       struct weft_event_waiter *waiter)
{
	if (waiter)
		weft_compat_watch_established(id, waiter);
	cm_hold_id(connection, id);
	cm_raise_without_data(connection, IW_CM_EVENT_ESTABLISHED, 0);
	connection->is_established = true;
}

static void cm_raise_failure_as_close(struct weft_connection *connection, int error)
{
	struct iw_cm_event close = cm_make_event(connection, connection->id, IW_CM_EVENT_CLOSE);

	close.status = error;
	weft_compat_deliver_failure(connection->id, &close, connection->peer.private_data,
				    connection->peer.private_length);
}

/* Only a kernel user is told this way. */
static void cm_raise_failure_as_reply(struct weft_connection *connection, int error)
{
	weft_removal_note_failed_connect(connection->port);
	if (cm_raise_reply_with_data(connection, error))
		cm_raise_without_data(connection, IW_CM_EVENT_CONNECT_REPLY, error);
}

/* @waiter is NULL for a kernel user. */
void weft_cm_begin_connect(struct weft_connection *connection, struct iw_cm_id *id,
			   struct weft_event_waiter *waiter)
{
	cm_hold_id(connection, id);
	if (!waiter)
		return;

	connection->withheld_handler = weft_compat_withhold_reply(id, waiter);
	cm_raise_without_data(connection, IW_CM_EVENT_CONNECT_REPLY, 0);
	connection->is_established = true;
}

/* An initiator's handshake has succeeded. Fails if iw_cm cannot copy the private data. */
int weft_cm_raise_reply(struct weft_connection *connection)
{
	int err;

	lockdep_assert_held(&connection->lock);

	if (connection->withheld_handler) {
		connection->is_reply_due = true;
		return 0;
	}

	err = cm_raise_reply_with_data(connection, 0);
	connection->is_established = !err;
	return err;
}

/*
 * rdma_cm's cm_id cannot be freed before iw_cm has closed the QP. If iw_cm has closed it,
 * the connection is about to end, and is reported as a failure then.
 */
void weft_cm_deliver_withheld_reply(struct weft_connection *connection)
{
	struct weft_proxy_qp *proxy_qp = connection->endpoint->proxy_qp;
	struct iw_cm_id *id = connection->id;

	mutex_lock(&proxy_qp->lock);
	if (proxy_qp->closes == connection->earlier_closes) {
		struct iw_cm_event reply = cm_make_event(connection, id, IW_CM_EVENT_CONNECT_REPLY);

		cm_add_private_data(&reply, &connection->peer);
		weft_compat_deliver_reply(id, connection->withheld_handler, &reply);
		connection->withheld_handler = NULL;
	}
	mutex_unlock(&proxy_qp->lock);
}

/* @error is reported to an initiator that has not yet had its reply event. */
void weft_cm_raise_end(struct weft_connection *connection, int error)
{
	struct iw_cm_id *id = connection->id;

	lockdep_assert_held(&connection->lock);

	if (!id)
		return;

	if (connection->withheld_handler)
		cm_raise_failure_as_close(connection, error ?: -ECONNABORTED);
	else if (connection->is_established)
		cm_raise_without_data(connection, IW_CM_EVENT_CLOSE, 0);
	else
		cm_raise_failure_as_reply(connection, error);
	connection->id = NULL;
	id->rem_ref(id);
}
