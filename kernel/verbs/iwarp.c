// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "iwarp/handshake.h"
#include "iwarp/listener.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/iwarp.h"
#include "verbs/qp.h"
#include "verbs/query.h"

/* A program that sets these means to connect without rdma_cm, and had better fail than wait. */
#define PEER_ATTRIBUTES	(IB_QP_AV | IB_QP_ALT_PATH | IB_QP_DEST_QPN)

static struct weft_port *port_of(struct ib_device *ib)
{
	return &weft_device_of(ib)->port;
}

static int get_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *attr)
{
	attr->pkey_tbl_len = 1;
	attr->gid_tbl_len = 1;
	attr->core_cap_flags = RDMA_CORE_PORT_IWARP;
	return 0;
}

/* Older cores find the device by its MAC address. Newer ones want only that there be a GID. */
static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	const struct net_device *netdev = port_of(ib)->netdev;

	*gid = (union ib_gid) {};
	memcpy(gid->raw, netdev->dev_addr, min_t(size_t, netdev->addr_len, sizeof(gid->raw)));
	if (!memchr_inv(gid->raw, 0, sizeof(gid->raw)))
		gid->global.subnet_prefix = ib->node_guid;
	return 0;
}

/*
 * The connection manager keeps a QP, and may modify it, until its own work has
 * run. A QP's destruction would have to wait for that work, which may be its
 * caller. So the manager gets a stand-in, which is known by having no domain.
 */
int weft_iwarp_add_stand_in(struct weft_endpoint *endpoint)
{
	struct weft_stand_in *stand_in = kzalloc(sizeof(*stand_in), WEFT_GFP_PROGRAM);

	if (!stand_in)
		return -ENOMEM;

	stand_in->ib.device = endpoint->owner->device;
	stand_in->ib.real_qp = &stand_in->ib;
	stand_in->ib.qp_type = IB_QPT_RC;
	stand_in->ib.port = WEFT_PORT_NUM;
	stand_in->endpoint = endpoint;
	stand_in->user = endpoint->qp.is_kernel ? GLOBAL_ROOT_UID : current_euid();
	stand_in->process = endpoint->qp.is_kernel ? 0 : current->tgid;
	endpoint->stand_in = stand_in;
	return 0;
}

static struct weft_endpoint *endpoint_of(struct ib_qp *ib)
{
	return ib->pd ? weft_verbs_qp_of(ib)->endpoint :
			container_of(ib, struct weft_stand_in, ib)->endpoint;
}

/* This takes the reference, since the endpoint could go before the next call. */
static struct ib_qp *get_qp(struct ib_device *ib, int qpn)
{
	struct weft_endpoint *endpoint;
	struct ib_qp *stand_in = NULL;

	rcu_read_lock();
	endpoint = weft_endpoint_find(port_of(ib)->net, qpn);
	if (endpoint && endpoint->port == port_of(ib) && weft_endpoint_try_get(endpoint))
		stand_in = &endpoint->stand_in->ib;
	rcu_read_unlock();
	return stand_in;
}

static void hold_qp(struct ib_qp *stand_in)
{
}

static void put_qp(struct ib_qp *stand_in)
{
	weft_endpoint_put(endpoint_of(stand_in));
}

/* Only a connection brings a QP to RTS. SQD closes that gracefully, and ERR at once. */
static int move(struct weft_endpoint *endpoint, struct ib_qp_attr attr, int mask)
{
	enum ib_qp_state from = weft_qp_state(&endpoint->qp);

	switch (attr.qp_state) {
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		if (from > IB_QPS_RTR)
			return -EINVAL;
		break;
	case IB_QPS_RTS:
		return from == IB_QPS_RTS ? 0 : -EINVAL;
	case IB_QPS_SQD:
		if (weft_qp_can_send(&endpoint->qp)) {
			weft_connection_kick(weft_connection_of(endpoint));
			break;
		}
		attr.qp_state = IB_QPS_ERR;
		fallthrough;
	case IB_QPS_ERR:
	case IB_QPS_RESET:
		weft_connection_detach(endpoint);
		break;
	default:
		return -EINVAL;
	}

	weft_qp_modify(&endpoint->qp, &attr, mask & (IB_QP_STATE | IB_QP_ACCESS_FLAGS));
	if (attr.qp_state == IB_QPS_RESET) {
		weft_endpoint_set_path(endpoint, NULL, NULL);
		weft_qp_discard_completions(endpoint->owner);
	}
	return 0;
}

/* InfiniBand's other attributes mean nothing here, and are ignored. */
static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct weft_endpoint *endpoint = endpoint_of(ib);
	int err;

	if (mask & (PEER_ATTRIBUTES | ~IB_QP_ATTR_STANDARD_BITS))
		return -EOPNOTSUPP;
	err = weft_udata_exchange(udata, NULL, 0);
	if (err || !(mask & IB_QP_STATE))
		return err;

	rcu_read_lock();
	weft_endpoint_pause(endpoint);
	/* The manager may not yet know that the program has reset its QP, or destroyed it. */
	if (ib->pd || weft_connection_of(endpoint))
		err = move(endpoint, *attr, mask);
	weft_endpoint_resume(endpoint);
	rcu_read_unlock();
	return err;
}

static int connect(struct iw_cm_id *id, struct iw_cm_conn_param *wishes)
{
	return weft_handshake_connect(port_of(id->device), id, wishes);
}

static int accept(struct iw_cm_id *id, struct iw_cm_conn_param *wishes)
{
	return weft_handshake_accept(port_of(id->device), id, wishes);
}

static int reject(struct iw_cm_id *id, const void *private_data, u8 private_length)
{
	return weft_handshake_reject(port_of(id->device), id, private_data, private_length);
}

static int create_listen(struct iw_cm_id *id, int backlog)
{
	return weft_listener_open(port_of(id->device), id);
}

const struct ib_device_ops weft_iwarp_ops = {
	.get_port_immutable = get_port_immutable,
	.iw_accept = accept,
	.iw_add_ref = hold_qp,
	.iw_connect = connect,
	.iw_create_listen = create_listen,
	.iw_destroy_listen = weft_listener_close,
	.iw_get_qp = get_qp,
	.iw_reject = reject,
	.iw_rem_ref = put_qp,
	.modify_qp = modify_qp,
	.query_gid = query_gid,
	.query_port = weft_query_port,
};
