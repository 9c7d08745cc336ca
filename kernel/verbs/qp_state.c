// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks and applies changes to a QP's state and attributes, and reports them. */

#include "link/fabric.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/qp.h"
#include "verbs/quota.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

static bool are_in_range(const struct weft_device *device, const struct ib_qp_attr *attr, int mask)
{
	u8 max_reads = READ_ONCE(device->max_reads);
	const struct {
		int mask;
		u32 value, min, max;
	} ranges[] = {
		{ IB_QP_STATE, attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PORT, attr->port_num, WEFT_PORT_NUM, WEFT_PORT_NUM },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, weft_port_pkey_count(&device->port) - 1 },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, WEFT_QPN_MASK },
		{ IB_QP_TIMEOUT, attr->timeout, 0, MAX_TIMER_CODE },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MAX_TIMER_CODE },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, MAX_RETRIES },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, max_reads },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, max_reads },
		{ IB_QP_PATH_MIG_STATE, attr->path_mig_state, IB_MIG_MIGRATED, IB_MIG_MIGRATED },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ranges); i++)
		if (mask & ranges[i].mask &&
		    (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max))
			return false;
	return true;
}

static bool is_legal_move(const struct weft_verbs_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	const struct weft_qp *engine = &qp->endpoint->qp;
	enum ib_qp_state from = weft_qp_state(engine);
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;

	lockdep_assert_held(&qp->endpoint->requester.lock);

	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != from)
		return false;
	/* A QP's path and timers may change in SQD only once it has drained. */
	if (from == IB_QPS_SQD && to == IB_QPS_SQD && weft_requester_is_draining(engine))
		return false;
	return ib_modify_qp_is_ok(from, to, qp->ib.qp_type, mask);
}

/* What a new address vector needs, made before the QP is paused. */
struct connection {
	struct weft_path *path;
	struct weft_gate *gate;
};

static int prepare(struct connection *connection, struct weft_verbs_qp *qp,
		   const struct ib_qp_attr *attr, int mask)
{
	const struct weft_endpoint *endpoint = qp->endpoint;
	u32 dest_qpn = mask & IB_QP_DEST_QPN ? attr->dest_qp_num : READ_ONCE(endpoint->qp.dest_qpn);
	const struct weft_port *port = endpoint->port;
	struct in6_addr peer;
	int err;

	if (port->fabric && rdma_ah_get_dlid(&attr->ah_attr) >= WEFT_FIRST_MLID)
		return -EINVAL;

	connection->path = kmalloc(sizeof(*connection->path), WEFT_GFP_PROGRAM);
	if (!connection->path)
		return -ENOMEM;

	err = weft_path_init(connection->path, port, &attr->ah_attr, qp->ib.qp_num, dest_qpn);
	if (err || endpoint->qp.service != WEFT_SERVICE_RC)
		return err;

	connection->path->selective = connection->path->peer_is_weft;
	peer = weft_path_peer(connection->path, port);
	connection->gate = weft_gate_get(port, &peer);
	return connection->gate ? 0 : -ENOMEM;
}

/* On success, takes over what @connection holds. */
static int apply(struct weft_verbs_qp *qp, const struct ib_qp_attr *attr, int mask,
		 const struct connection *connection)
{
	const struct weft_fabric *fabric = qp->endpoint->port->fabric;

	if (!is_legal_move(qp, attr, mask))
		return -EINVAL;

	weft_qp_modify(&qp->endpoint->qp, attr, mask);
	if (fabric && mask & IB_QP_PATH_MTU)
		weft_qp_limit_mtu(&qp->endpoint->qp, weft_fabric_wire_mtu(fabric));
	if (connection->path) {
		weft_endpoint_set_path(qp->endpoint, connection->path, connection->gate);
		qp->ah_attr = attr->ah_attr;
		qp->ah_attr.grh.sgid_attr = NULL;
	} else if (weft_qp_state(&qp->endpoint->qp) == IB_QPS_RESET) {
		weft_endpoint_set_path(qp->endpoint, NULL, NULL);
		memset(&qp->ah_attr, 0, sizeof(qp->ah_attr));
		weft_qp_discard_completions(&qp->ib);
	}
	return 0;
}

int weft_qp_modify_verb(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			struct ib_udata *udata)
{
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	struct connection connection = {};
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (!are_in_range(weft_device_of(ib->device), attr, mask))
		return -EINVAL;

	err = weft_udata_exchange(udata, NULL, 0);
	if (!err && mask & IB_QP_AV)
		err = prepare(&connection, qp, attr, mask);
	if (!err) {
		weft_endpoint_pause(qp->endpoint);
		err = apply(qp, attr, mask, &connection);
		weft_endpoint_resume(qp->endpoint);
	}
	if (err) {
		weft_gate_put(connection.gate);
		kfree(connection.path);
	}
	return err;
}

int weft_qp_query_verb(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		       struct ib_qp_init_attr *init)
{
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	int err = weft_qp_begin_query(qp);

	if (err)
		return err;

	*attr = (struct ib_qp_attr) { .port_num = WEFT_PORT_NUM };
	weft_qp_get_capacities(qp, &attr->cap);
	weft_qp_query(&qp->endpoint->qp, attr);
	attr->ah_attr = qp->ah_attr;
	if (qp->endpoint->qp.service == WEFT_SERVICE_UD)
		attr->path_mtu = ib_mtu_int_to_enum(READ_ONCE(qp->endpoint->port->mtu));

	*init = (struct ib_qp_init_attr) {
		.event_handler = ib->event_handler,
		.qp_context = ib->qp_context,
		.send_cq = ib->send_cq,
		.recv_cq = ib->recv_cq,
		.srq = ib->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->endpoint->qp.signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ib->qp_type,
		.port_num = WEFT_PORT_NUM,
	};
	weft_qp_end_query(qp);
	return 0;
}
