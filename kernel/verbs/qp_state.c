// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks and applies changes to a QP's state and attributes, and reports them. */

#include "base/quota.h"
#include "core/queue/layout.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/qp.h"

/* What a new address vector needs. It is allocated first, since a paused QP forbids sleeping. */
struct path_change {
	struct weft_path *path;
	struct weft_peer_group *peer_group;
};

static int qp_prepare_path(struct path_change *change, struct weft_verbs_qp *qp,
			   const struct ib_qp_attr *attr, int mask)
{
	const struct weft_endpoint *endpoint = qp->endpoint;
	u32 dest_qpn = mask & IB_QP_DEST_QPN ? attr->dest_qp_num : READ_ONCE(endpoint->qp.dest_qpn);
	const struct weft_port *port = endpoint->port;
	struct in6_addr peer;
	int err;

	change->path = kmalloc(sizeof(*change->path), WEFT_GFP_PROGRAM);
	if (!change->path)
		return -ENOMEM;

	err = weft_path_init(change->path, port, &attr->ah_attr, qp->ib.qp_num, dest_qpn);
	if (err || endpoint->qp.service != WEFT_SERVICE_RC)
		return err;

	change->path->has_sack = change->path->peer_is_weft;
	peer = port->link->path_peer(change->path);
	change->peer_group = weft_peer_group_get(port, weft_account_cgroups(endpoint->account),
						 &peer);
	return change->peer_group ? 0 : -ENOMEM;
}

static int qp_refuse_change(const struct weft_verbs_qp *qp, struct weft_why *why)
{
	why->qpn = qp->ib.qp_num;
	weft_endpoint_explain(qp->endpoint, why);
	return -EINVAL;
}

/* On success, takes ownership of what @change holds. */
static int qp_apply_attr(struct weft_verbs_qp *qp, const struct ib_qp_attr *attr, int mask,
			 const struct path_change *change)
{
	const struct weft_port *port = qp->endpoint->port;
	struct weft_why why;

	lockdep_assert_held(&qp->endpoint->requester.lock);
	if (!weft_qp_may_modify(&qp->endpoint->qp, qp->ib.qp_type, attr, mask, &why))
		return qp_refuse_change(qp, &why);

	weft_qp_modify(&qp->endpoint->qp, attr, mask);
	if (port->link->wire_mtu && mask & IB_QP_PATH_MTU)
		weft_qp_limit_mtu(&qp->endpoint->qp, port->link->wire_mtu(port));
	if (change->path) {
		weft_endpoint_set_path(qp->endpoint, change->path, change->peer_group);
		qp->ah_attr = attr->ah_attr;
		qp->ah_attr.grh.sgid_attr = NULL;
	} else if (weft_qp_state(&qp->endpoint->qp) == IB_QPS_RESET) {
		weft_endpoint_set_path(qp->endpoint, NULL, NULL);
		memset(&qp->ah_attr, 0, sizeof(qp->ah_attr));
		weft_verbs_qp_discard_completions(&qp->ib);
	}
	return 0;
}

int weft_verbs_qp_modify(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	const struct weft_device *device = weft_device_of(ib->device);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	const struct weft_qp_limits limits = {
		.pkeys = device->port.link->pkeys,
		.max_reads = READ_ONCE(device->max_reads),
		.strict_mtu = qp->endpoint->qp.is_strict ? READ_ONCE(device->port.mtu) : 0,
	};
	struct path_change change = {};
	struct weft_why why;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;
	if (!weft_qp_attr_is_in_range(attr, mask, &limits, &why))
		return qp_refuse_change(qp, &why);

	err = weft_udata_exchange(udata, NULL, 0);
	if (!err && mask & IB_QP_AV)
		err = qp_prepare_path(&change, qp, attr, mask);
	if (!err) {
		weft_endpoint_pause(qp->endpoint);
		err = qp_apply_attr(qp, attr, mask, &change);
		weft_endpoint_resume(qp->endpoint);
	}
	if (err) {
		weft_peer_group_put(change.peer_group);
		kfree(change.path);
	}
	return err;
}

int weft_verbs_qp_query(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	int err = weft_verbs_qp_begin_query(qp);

	if (err)
		return err;

	*attr = (struct ib_qp_attr) { .port_num = WEFT_PORT_NUM };
	weft_layout_capacities(&qp->endpoint->qp, &attr->cap);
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
	weft_verbs_qp_end_query(qp);
	return 0;
}
