// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names are user ABI. Any user may read these, so they include no key. */

#include <linux/inet.h>
#include <net/ipv6.h>
#include <net/netlink.h>
#include <net/tcp.h>

#include "iwarp/connection.h"
#include "verbs/qp.h"
#include "verbs/qp_details.h"

static bool put_traffic(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_runner *requester = &endpoint->requester;
	const struct weft_runner *responder = &endpoint->responder;

	return !rdma_nl_put_driver_u64(skb, "tx_bytes", requester->sender.bytes_sent +
							responder->sender.bytes_sent) &&
	       !rdma_nl_put_driver_u64(skb, "rx_bytes", requester->inbox.bytes_taken +
							responder->inbox.bytes_taken);
}

static bool put_peer(struct sk_buff *skb, const struct in6_addr *ip)
{
	char text[INET6_ADDRSTRLEN];

	if (ipv6_addr_v4mapped(ip))
		snprintf(text, sizeof(text), "%pI4", &ip->s6_addr32[3]);
	else
		snprintf(text, sizeof(text), "%pI6c", ip);
	return !rdma_nl_put_driver_string(skb, "peer", text);
}

static bool put_path(struct sk_buff *skb, const struct weft_endpoint *endpoint,
		     const struct weft_path *path)
{
	return (endpoint->port->fabric ? !rdma_nl_put_driver_u32(skb, "peer_lid", path->dlid) :
					 put_peer(skb, &path->flow.dest)) &&
	       !rdma_nl_put_driver_u32(skb, "batching", weft_path_batches(path, endpoint->port)) &&
	       !rdma_nl_put_driver_u32(skb, "selective", READ_ONCE(path->selective)) &&
	       !rdma_nl_put_driver_u32(skb, "shortcut", weft_endpoint_takes_shortcut(endpoint));
}

static bool put_recovery(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_recovery *recovery = &endpoint->qp.requester.recovery;

	return !rdma_nl_put_driver_u64(skb, "rtt_ns", recovery->srtt_ns) &&
	       !rdma_nl_put_driver_u32(skb, "window", recovery->window) &&
	       !rdma_nl_put_driver_u32(skb, "in_flight", weft_requester_flight(&endpoint->qp)) &&
	       !rdma_nl_put_driver_u64(skb, "retransmitted", endpoint->retransmitted);
}

/* The same names, with TCP's figures. */
static bool put_connection(struct sk_buff *skb, const struct weft_connection *connection)
{
	const struct sock *sk = connection->socket->sk;
	const struct weft_terms *terms = &connection->stream->terms;
	const struct tcp_sock *tcp = tcp_sk(sk);
	struct in6_addr peer;

	ipv6_addr_set_v4mapped(READ_ONCE(sk->sk_daddr), &peer);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6)
		peer = sk->sk_v6_daddr;
#endif
	return put_peer(skb, &peer) &&
	       !rdma_nl_put_driver_u32(skb, "batching", terms->is_weft) &&
	       !rdma_nl_put_driver_u32(skb, "crc", terms->has_crc) &&
	       !rdma_nl_put_driver_u64(skb, "rtt_ns",
				       (u64)READ_ONCE(tcp->srtt_us) * NSEC_PER_USEC / 8) &&
	       !rdma_nl_put_driver_u32(skb, "window", READ_ONCE(tcp->snd_cwnd)) &&
	       !rdma_nl_put_driver_u32(skb, "in_flight", READ_ONCE(tcp->packets_out)) &&
	       !rdma_nl_put_driver_u64(skb, "retransmitted", READ_ONCE(tcp->total_retrans));
}

static bool put_details(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_connection *connection = weft_connection_of(endpoint);
	const struct weft_path *path;

	if (endpoint->qp.is_iwarp)
		return put_traffic(skb, endpoint) &&
		       (!connection || put_connection(skb, connection));

	path = rcu_dereference_protected(endpoint->path,
					 lockdep_is_held(&endpoint->requester.lock));
	return put_traffic(skb, endpoint) &&
	       (!path || put_path(skb, endpoint, path)) &&
	       (endpoint->qp.service != WEFT_SERVICE_RC || put_recovery(skb, endpoint));
}

int weft_qp_put_details(struct sk_buff *skb, struct ib_qp *ib)
{
	struct nlattr *table = nla_nest_start(skb, RDMA_NLDEV_ATTR_DRIVER);
	struct weft_verbs_qp *qp = weft_verbs_qp_of(ib);
	int err;

	if (!table)
		return -EMSGSIZE;

	err = weft_qp_begin_query(qp);
	if (!err) {
		err = put_details(skb, qp->endpoint) ? 0 : -EMSGSIZE;
		weft_qp_end_query(qp);
	}
	if (err)
		nla_nest_cancel(skb, table);
	else
		nla_nest_end(skb, table);
	return err;
}
