// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <net/inet_ecn.h>
#include <rdma/ib_cache.h>

#include "link/fabric.h"
#include "link/namespace.h"
#include "link/path.h"
#include "link/port.h"

static void copy_grh(struct weft_flow *flow, const struct ib_global_route *grh)
{
	memcpy(&flow->source, &grh->sgid_attr->gid, sizeof(flow->source));
	memcpy(&flow->dest, &grh->dgid, sizeof(flow->dest));
	flow->flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK;
	flow->traffic_class = grh->traffic_class;
	flow->hop_limit = grh->hop_limit;
}

static int init_roce(struct weft_flow *flow, const struct ib_global_route *grh)
{
	const struct net_device *netdev;

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
	flow->ifindex = IS_ERR_OR_NULL(netdev) ? 0 : netdev->ifindex;
	rcu_read_unlock();
	if (!flow->ifindex)
		return -ENODEV;

	copy_grh(flow, grh);
	flow->dest_port = WEFT_ROCE_UDP_PORT;
	flow->hop_limit = flow->hop_limit ?: IPDEFTTL;
	/* Whether marks are invited depends on the peer, not on the program. */
	flow->traffic_class &= ~INET_ECN_MASK;

	if (ipv6_addr_v4mapped(&flow->source) != ipv6_addr_v4mapped(&flow->dest)) {
		pr_warn_ratelimited("GID %pI6c cannot reach %pI6c: one is IPv4 and one IPv6; choose another GID index\n",
				    &flow->source, &flow->dest);
		return -EINVAL;
	}
	return 0;
}

/* Every member of a fabric is Weft, so no hello is needed. */
static void init_infiniband(struct weft_path *path, const struct rdma_ah_attr *attr)
{
	path->dlid = rdma_ah_get_dlid(attr);
	path->sl = rdma_ah_get_sl(attr) & 0xf;
	path->path_bits = rdma_ah_get_path_bits(attr);
	path->has_grh = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	path->peer_is_weft = true;
	if (path->has_grh)
		copy_grh(&path->flow, rdma_ah_read_grh(attr));
}

int weft_path_init(struct weft_path *path, const struct weft_port *port,
		   const struct rdma_ah_attr *attr, u32 local_qpn, u32 remote_qpn)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	int err = 0;

	*path = (struct weft_path) {
		.local_qpn = local_qpn,
		.remote_qpn = remote_qpn,
		.next_hello = jiffies,
	};
	if (port->fabric)
		init_infiniband(path, attr);
	else
		err = init_roce(&path->flow, grh);
	path->flow.source_port = rdma_get_udp_sport(path->flow.flow_label, local_qpn, remote_qpn);
	return err;
}

/* The same for all of the port's paths to one host, or to one LID. */
struct in6_addr weft_path_peer(const struct weft_path *path, const struct weft_port *port)
{
	if (port->fabric)
		return (struct in6_addr) { .s6_addr32[0] = htonl(path->dlid) };
	return path->flow.dest;
}

/* Whether the port would now take in what it sends on @path. Under RCU. */
bool weft_path_is_local(const struct weft_path *path, const struct weft_port *port)
{
	const struct weft_fabric *fabric = port->fabric;

	if (!fabric)
		return weft_port_find_address(port, &path->flow.dest, 0);

	return weft_fabric_state(fabric) == IB_PORT_ACTIVE &&
	       weft_fabric_owns_lid(fabric, path->dlid) &&
	       (!path->has_grh || weft_fabric_owns_gid(fabric, &path->flow.dest));
}

/* For two paths of one port. Whether a QP on @path would accept what is sent on @theirs. */
bool weft_path_hears(const struct weft_path *path, const struct weft_path *theirs,
		     const struct weft_port *port)
{
	if (port->fabric && path->dlid != weft_fabric_slid(port->fabric, theirs->path_bits))
		return false;

	return ipv6_addr_equal(&path->flow.dest, &theirs->flow.source) &&
	       ipv6_addr_equal(&path->flow.source, &theirs->flow.dest);
}
