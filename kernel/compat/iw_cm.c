// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Uses the internals of iw_cm and rdma_cm. No compile probe would notice a change in their
 * meaning, so each part names the guest case that would.
 */

#include <rdma/rdma_cm.h>

#include "compat/iw_cm.h"

/*
 * iw_cm does not say which namespace or interface a cm_id has. But its only client, rdma_cm,
 * passes its own cm_id as the context.
 *
 * Guarded by "iwarp/wildcards" and "iwarp/vlan-above-device".
 */
static const struct rdma_dev_addr *rdma_cm_address_of(const struct iw_cm_id *id)
{
	const struct rdma_cm_id *owner = id->context;

	return &owner->route.addr.dev_addr;
}

struct net *weft_compat_id_net(const struct iw_cm_id *id)
{
	return rdma_cm_address_of(id)->net;
}

int weft_compat_id_ifindex(const struct iw_cm_id *id)
{
	return READ_ONCE(rdma_cm_address_of(id)->bound_dev_if);
}

/*
 * iw_cm keeps a QP, and may modify it, until its own work item has run. Destroying
 * the QP would have to wait for that work item, which may be the caller. So iw_cm
 * gets a proxy: a zeroed struct ib_qp with just the fields that ib_modify_qp() reads.
 * It is recognised by having no protection domain.
 *
 * Guarded by "iwarp/basics", in its tests Closing.*, and by "iwarp/nvme".
 */
void weft_compat_init_proxy_qp(struct ib_qp *proxy, struct ib_device *device)
{
	proxy->device = device;
	proxy->real_qp = proxy;
	proxy->qp_type = IB_QPT_RC;
	proxy->port = rdma_start_port(device);
}

bool weft_compat_is_proxy_qp(const struct ib_qp *qp)
{
	return !qp->pd;
}

/*
 * The rest of this file replaces rdma_cm's event handler with one of Weft's, for one event
 * at a time. link/iwarp/cm.c says why.
 *
 * Guarded by "iwarp/basics", in its tests WrongOrder.* and Handshake.*.
 */
static void intercept_next_event(struct iw_cm_id *id, struct weft_event_waiter *waiter,
				 iw_cm_handler interceptor)
{
	waiter->handler = id->cm_handler;
	init_completion(&waiter->handled);
	id->provider_data = waiter;
	id->cm_handler = interceptor;
}

static int forward_established_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct weft_event_waiter *waiter = id->provider_data;

	id->provider_data = NULL;
	id->cm_handler = waiter->handler;
	complete(&waiter->handled);
	return id->cm_handler(id, event);
}

void weft_compat_watch_established(struct iw_cm_id *id, struct weft_event_waiter *waiter)
{
	intercept_next_event(id, waiter, forward_established_event);
}

static int forward_reply_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct weft_event_waiter *waiter = id->provider_data;
	int err;

	id->provider_data = NULL;
	id->cm_handler = waiter->handler;
	err = id->cm_handler(id, event);
	complete(&waiter->handled);
	return err;
}

/*
 * iw_cm never drops a reply, since it lets nothing destroy a cm_id that awaits one.
 *
 * Guarded by "iwarp/removal-while-nvme-connects".
 */
void weft_compat_watch_reply(struct iw_cm_id *id, struct weft_event_waiter *waiter)
{
	intercept_next_event(id, waiter, forward_reply_event);
}

/*
 * A close event carries private data in its two address fields, which it does not need.
 * iw_cm copies no private data for a close, and may drop the event without delivering it, so
 * a separate buffer could never be freed.
 */
#define ADDRESS_SIZE	sizeof(struct sockaddr_storage)
static_assert(2 * ADDRESS_SIZE > U8_MAX);

static int forward_close_as_reply(struct iw_cm_id *id, struct iw_cm_event *close)
{
	iw_cm_handler handler = id->provider_data;
	struct iw_cm_event reply = *close;
	u8 private_data[2 * ADDRESS_SIZE];

	memcpy(private_data, &close->local_addr, ADDRESS_SIZE);
	memcpy(private_data + ADDRESS_SIZE, &close->remote_addr, ADDRESS_SIZE);
	reply.event = IW_CM_EVENT_CONNECT_REPLY;
	reply.local_addr = id->local_addr;
	reply.remote_addr = id->remote_addr;
	reply.private_data = reply.private_data_len ? private_data : NULL;
	return handler(id, &reply);
}

static int withhold_reply_event(struct iw_cm_id *id, struct iw_cm_event *event)
{
	struct weft_event_waiter *waiter = id->provider_data;

	id->provider_data = waiter->handler;
	id->cm_handler = forward_close_as_reply;
	complete(&waiter->handled);
	return 0;
}

/* Keeps the next reply event from reaching rdma_cm, and returns rdma_cm's handler. */
iw_cm_handler weft_compat_withhold_reply(struct iw_cm_id *id, struct weft_event_waiter *waiter)
{
	intercept_next_event(id, waiter, withhold_reply_event);
	return waiter->handler;
}

/* iw_cm has already had its one reply event, so this calls rdma_cm's @handler directly. */
void weft_compat_deliver_reply(struct iw_cm_id *id, iw_cm_handler handler,
			       struct iw_cm_event *reply)
{
	/* The handler waits for rdma_connect() to return. For a program it never fails. */
	handler(id, reply);
	id->cm_handler = handler;
}

/* iw_cm receives @close, and rdma_cm receives a reply event with the same status. */
void weft_compat_deliver_failure(struct iw_cm_id *id, struct iw_cm_event *close,
				 const u8 *private_data, u8 private_length)
{
	u8 padded[2 * ADDRESS_SIZE] = {};

	if (private_length)
		memcpy(padded, private_data, private_length);
	memcpy(&close->local_addr, padded, ADDRESS_SIZE);
	memcpy(&close->remote_addr, padded + ADDRESS_SIZE, ADDRESS_SIZE);
	close->private_data_len = private_length;
	id->event_handler(id, close);
}
