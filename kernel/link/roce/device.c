// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RoCE v2 link: its table of operations, its UDP sockets and its device's attributes. */

#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <rdma/ib_mad.h>
#include <weft/settings.h>

#include "compat/ib_device.h"
#include "link/demux.h"
#include "link/links.h"
#include "link/roce/hello.h"
#include "link/roce/path.h"
#include "link/roce/receive.h"
#include "link/roce/tap.h"
#include "link/udp.h"
#include "port/multicast.h"
#include "sched/endpoint.h"
#include "verbs/gid.h"
#include "verbs/port_counters.h"
#include "verbs/qp_details.h"
#include "verbs/query.h"

static int roce_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	int err = weft_query_port(ib, port, attr);

	attr->ip_gids = true;
	attr->gid_tbl_len = weft_gid_table_length(weft_device_of(ib));
	return err;
}

static int roce_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *attr)
{
	attr->pkey_tbl_len = 1;
	attr->gid_tbl_len = WEFT_GID_TABLE_SIZE;
	attr->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	attr->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static struct net_device *roce_get_netdev(struct ib_device *ib, u32 port)
{
	return weft_compat_get_netdev(weft_device_of(ib)->port.netdev);
}

static const struct ib_device_ops roce_device_ops = {
	.add_gid = weft_gid_add,
	.del_gid = weft_gid_remove,
	.get_link_layer = weft_query_ethernet,
	.get_netdev = roce_get_netdev,
	.get_port_immutable = roce_port_immutable,
	.modify_device = weft_query_modify_device,
	.port_groups = weft_port_counter_groups,
	.query_port = roce_query_port,
};

static void roce_describe_device(struct weft_device *device)
{
	device->ib.node_type = RDMA_NODE_IB_CA;
	ib_set_device_ops(&device->ib, &weft_ib_transport_ops);
	ib_set_device_ops(&device->ib, &roce_device_ops);
}

static int roce_prepare_port(struct weft_device *device, const char *name)
{
	weft_hello_init(&device->port);
	return 0;
}

static int roce_from_udp(struct sock *sk, struct sk_buff *skb)
{
	if (weft_any_port_is_tapped())
		weft_roce_tap_datagram(sock_net(sk), skb);
	weft_demux_batch(sock_net(sk), &weft_roce_link, skb);
	return 0;
}

static const struct weft_udp_service roce_service = {
	.udp_port = WEFT_ROCE_UDP_PORT,
	.receive = roce_from_udp,
	.takes_batches = true,
	.hooks = {
		WEFT_BATCH_HOOK(NFPROTO_IPV4, WEFT_ROCE_UDP_PORT),
		WEFT_BATCH_HOOK(NFPROTO_IPV6, WEFT_ROCE_UDP_PORT),
	},
};

static const struct weft_udp_service hello_service = {
	.udp_port = WEFT_HELLO_UDP_PORT,
	.receive = weft_hello_receive_bare,
};

static void roce_close_sockets(const struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);

	weft_udp_close(&namespace->hello, port->net, &hello_service);
	weft_udp_close(&namespace->data[WEFT_ROCE], port->net, &roce_service);
}

static int roce_open_sockets(const struct weft_port *port)
{
	struct weft_namespace *namespace = weft_namespace_of(port->net);
	int err = weft_udp_open(&namespace->data[WEFT_ROCE], port->net, &roce_service);

	if (err == -EADDRINUSE)
		pr_err("%s: UDP port %d is in use in this network namespace; if rdma_rxe is loaded, unload it or use another namespace\n",
		       port->netdev->name, WEFT_ROCE_UDP_PORT);
	if (err)
		return err;

	err = weft_udp_open(&namespace->hello, port->net, &hello_service);
	if (err == -EADDRINUSE) {
		pr_warn("%s: UDP port %d is in use, so peers that run Weft 0.1.0 will get no fast path\n",
			port->netdev->name, WEFT_HELLO_UDP_PORT);
		return 0;
	}
	if (err) {
		roce_close_sockets(port);
		synchronize_net();
	}
	return err;
}

/*
 * An unbound socket joins the group, which makes the stack send IGMP or MLD and open
 * the interface's filter. The packets arrive on the namespace's RoCE socket.
 */
static int roce_join_group(struct weft_port *port, struct weft_member *member)
{
	bool ipv4 = ipv6_addr_v4mapped(&member->group);
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = member->group.s6_addr32[3],
		.imr_ifindex = port->netdev->ifindex,
	};
	struct sock *sk;
	int err;

	err = weft_unbound_socket(port->net, ipv4 ? AF_INET : AF_INET6, &member->socket);
	if (err)
		return err;

	sk = member->socket->sk;
	rtnl_lock();
	lock_sock(sk);
	if (IS_ENABLED(CONFIG_IPV6) && !ipv4)
		err = ipv6_sock_mc_join(sk, request.imr_ifindex, &member->group);
	else
		err = ip_mc_join_group(sk, &request);
	release_sock(sk);
	rtnl_unlock();

	if (err)
		sock_release(member->socket);
	return err;
}

static void roce_address_batch(struct weft_tx *tx)
{
	weft_hello_offer(tx->port, tx->path);
	tx->flow = &tx->path->flow;
	tx->batching = weft_path_batches(tx->path, tx->port);
	tx->may_fragment = READ_ONCE(tx->path->has_fixed_id);
	tx->batch.has_fixed_id = tx->may_fragment && weft_flow_is_ipv4(tx->flow);
	tx->prefix_size = 0;
	weft_tx_build_headers(tx);
	weft_pseudo_header_init_roce(&tx->pseudo, &tx->headers, &tx->headers.udp);
}

static bool roce_put_qp_details(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_path *path = weft_endpoint_path(endpoint);

	return (!path || weft_qp_details_put_peer(skb, &path->flow.dest)) &&
	       weft_qp_details_put_transport(skb, endpoint);
}

const struct weft_link_ops weft_roce_link = {
	.layer = WEFT_ROCE,
	.mode = WEFT_MODE_ROCE,
	.board_id = "weft",
	.part_id = WEFT_PART_ID_ROCE,
	.pkeys = 1,
	.counters = WEFT_ROCE_COUNTERS,
	.follows_netdev = true,

	.describe_device = roce_describe_device,
	.prepare_port = roce_prepare_port,
	.open_sockets = roce_open_sockets,
	.close_sockets = roce_close_sockets,
	.put_qp_details = roce_put_qp_details,

	.init_path = weft_roce_init_path,
	.path_peer = weft_roce_path_peer,
	.path_is_local = weft_roce_path_is_local,
	.path_accepts = weft_roce_path_accepts,
	.offer_hello = weft_hello_offer,
	.join_group = roce_join_group,

	.address_batch = roce_address_batch,
	.send_batch = weft_tx_send_batch,
	.deliver = weft_roce_deliver,
	.find_port = weft_roce_find_port,
	.describe_origin = weft_roce_describe_origin,
};
