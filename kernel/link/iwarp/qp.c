// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An iWARP QP: its states, its access flags, and the proxy QP that iw_cm holds in its place. */

#include <net/tcp.h>

#include "compat/iw_cm.h"
#include "link/iwarp/connection.h"
#include "link/iwarp/qp.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/qp.h"
#include "verbs/qp_details.h"

/* A program that sets these means to connect without rdma_cm, and should fail rather than hang. */
#define PEER_ATTRIBUTES	(IB_QP_AV | IB_QP_ALT_PATH | IB_QP_DEST_QPN)
/* What rdma_init_qp_attr() gives for INIT and RTR. */
#define CM_ATTRIBUTES	(IB_QP_STATE | IB_QP_ACCESS_FLAGS | IB_QP_PORT)
#define CM_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

int weft_iwarp_add_proxy_qp(struct weft_endpoint *endpoint)
{
	struct weft_proxy_qp *proxy_qp = kzalloc(sizeof(*proxy_qp), WEFT_GFP_PROGRAM);

	if (!proxy_qp)
		return -ENOMEM;

	weft_compat_init_proxy_qp(&proxy_qp->ib, endpoint->owner->device);
	proxy_qp->endpoint = endpoint;
	proxy_qp->user = endpoint->qp.is_kernel ? GLOBAL_ROOT_UID : current_euid();
	proxy_qp->process = endpoint->qp.is_kernel ? 0 : current->tgid;
	mutex_init(&proxy_qp->lock);
	endpoint->proxy_qp = proxy_qp;
	return 0;
}

static struct weft_proxy_qp *proxy_qp_of(struct ib_qp *ib)
{
	return container_of(ib, struct weft_proxy_qp, ib);
}

/* Takes the reference now, since the endpoint could be freed before iw_cm calls iw_add_ref(). */
struct ib_qp *weft_iwarp_get_qp(struct ib_device *ib, int qpn)
{
	const struct weft_port *port = &weft_device_of(ib)->port;
	struct weft_endpoint *endpoint;
	struct ib_qp *proxy_qp = NULL;

	rcu_read_lock();
	endpoint = weft_endpoint_find(port->net, qpn);
	if (endpoint && endpoint->port == port && weft_endpoint_try_get(endpoint))
		proxy_qp = &endpoint->proxy_qp->ib;
	rcu_read_unlock();
	return proxy_qp;
}

/* weft_iwarp_get_qp() has taken the reference already. */
void weft_iwarp_hold_qp(struct ib_qp *proxy_qp)
{
}

void weft_iwarp_put_qp(struct ib_qp *proxy_qp)
{
	weft_endpoint_put(proxy_qp_of(proxy_qp)->endpoint);
}

/* Only a connection brings a QP to RTS. SQD closes the connection gracefully, and ERR at once. */
static int iwarp_set_qp_state(struct weft_endpoint *endpoint, enum ib_qp_state to)
{
	enum ib_qp_state from = weft_qp_state(&endpoint->qp);
	struct ib_qp_attr attr = { .qp_state = to };

	lockdep_assert_held(&endpoint->responder.lock);

	switch (to) {
	case IB_QPS_INIT:
	case IB_QPS_RTR:
		if (from > IB_QPS_RTR)
			return -EINVAL;
		break;
	case IB_QPS_RTS:
		return from == IB_QPS_RTS ? 0 : -EINVAL;
	case IB_QPS_SQD:
		if (weft_qp_can_send(&endpoint->qp))
			break;
		attr.qp_state = IB_QPS_ERR;
		fallthrough;
	case IB_QPS_ERR:
	case IB_QPS_RESET:
		weft_connection_detach(endpoint);
		break;
	default:
		return -EINVAL;
	}

	weft_qp_modify(&endpoint->qp, &attr, IB_QP_STATE);
	/* Only now, since the work item reads the state without the tasks' locks. */
	if (attr.qp_state == IB_QPS_SQD)
		weft_connection_schedule(weft_connection_of(endpoint));
	if (to == IB_QPS_RESET) {
		weft_endpoint_set_path(endpoint, NULL, NULL);
		weft_verbs_qp_discard_completions(endpoint->owner);
	}
	return 0;
}

/* In a disconnect, iw_cm holds no reference: see weft_endpoint_put(). */
static int iwarp_close_for_cm(struct weft_proxy_qp *proxy_qp, enum ib_qp_state state)
{
	struct weft_endpoint *endpoint = proxy_qp->endpoint;
	bool is_program = !endpoint->qp.is_kernel;
	int err = 0;

	if (!weft_endpoint_try_get(endpoint))
		return 0;

	/* A kernel user may be in its event handler, whose lock nests inside this mutex. */
	if (is_program)
		mutex_lock(&proxy_qp->lock);
	rcu_read_lock();
	weft_endpoint_pause(endpoint);
	proxy_qp->closes++;
	/* iw_cm may not yet know that the program has reset or destroyed its QP. */
	if (weft_connection_of(endpoint))
		err = iwarp_set_qp_state(endpoint, state);
	weft_endpoint_resume(endpoint);
	rcu_read_unlock();
	if (is_program)
		mutex_unlock(&proxy_qp->lock);

	weft_endpoint_put(endpoint);
	return err;
}

/*
 * On iWARP, rdma_cm gives a QP one of two fixed sets of access flags. An initiator's set is
 * empty and is never updated, so it is ignored. The other set lacks atomics, so they are
 * added.
 */
static void iwarp_set_access(struct weft_qp *qp, struct ib_qp_attr attr, int mask)
{
	bool is_from_cm = mask == CM_ATTRIBUTES && attr.qp_state <= IB_QPS_RTR;

	if (is_from_cm && !attr.qp_access_flags)
		return;
	if (is_from_cm && attr.qp_access_flags == CM_ACCESS)
		attr.qp_access_flags = WEFT_REMOTE_ACCESS;
	weft_qp_modify(qp, &attr, IB_QP_ACCESS_FLAGS);
}

/* InfiniBand's other attributes mean nothing here, and are ignored. */
int weft_iwarp_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			 struct ib_udata *udata)
{
	struct weft_endpoint *endpoint;
	int err;

	if (weft_compat_is_proxy_qp(ib))
		return iwarp_close_for_cm(proxy_qp_of(ib), attr->qp_state);
	if (mask & (PEER_ATTRIBUTES | ~IB_QP_ATTR_STANDARD_BITS))
		return -EOPNOTSUPP;
	err = weft_udata_exchange(udata, NULL, 0);
	if (err)
		return err;

	endpoint = weft_verbs_qp_of(ib)->endpoint;
	rcu_read_lock();
	weft_endpoint_pause(endpoint);
	if (mask & IB_QP_STATE)
		err = iwarp_set_qp_state(endpoint, attr->qp_state);
	if (!err && mask & IB_QP_ACCESS_FLAGS)
		iwarp_set_access(&endpoint->qp, *attr, mask);
	weft_endpoint_resume(endpoint);
	rcu_read_unlock();
	return err;
}

/* The names that RoCE shows, with TCP's values. */
static bool iwarp_put_connection(struct sk_buff *skb, const struct weft_connection *connection)
{
	const struct sock *sk = connection->socket->sk;
	const struct weft_mpa_params *params = &connection->stream->params;
	const struct tcp_sock *tcp = tcp_sk(sk);
	struct in6_addr peer;

	ipv6_addr_set_v4mapped(READ_ONCE(sk->sk_daddr), &peer);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6)
		peer = sk->sk_v6_daddr;
#endif
	return weft_qp_details_put_peer(skb, &peer) &&
	       !rdma_nl_put_driver_u32(skb, "batching", params->is_weft) &&
	       !rdma_nl_put_driver_u32(skb, "crc", params->has_crc) &&
	       !rdma_nl_put_driver_u64(skb, "rtt_ns",
				       (u64)READ_ONCE(tcp->srtt_us) * NSEC_PER_USEC / 8) &&
	       !rdma_nl_put_driver_u32(skb, "window", READ_ONCE(tcp->snd_cwnd)) &&
	       !rdma_nl_put_driver_u32(skb, "in_flight", READ_ONCE(tcp->packets_out)) &&
	       !rdma_nl_put_driver_u64(skb, "retransmitted", READ_ONCE(tcp->total_retrans));
}

bool weft_iwarp_put_qp_details(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_connection *connection = weft_connection_of(endpoint);

	return !connection || iwarp_put_connection(skb, connection);
}
