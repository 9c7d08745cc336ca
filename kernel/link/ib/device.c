// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The InfiniBand link: its table of operations, its UDP socket and its device's attributes. */

#include <linux/utsname.h>
#include <rdma/ib_mad.h>
#include <weft/rings.h>
#include <weft/settings.h>

#include "link/demux.h"
#include "link/ib/path.h"
#include "link/ib/receive.h"
#include "link/ib/transmit.h"
#include "link/links.h"
#include "link/udp.h"
#include "sched/endpoint.h"
#include "subnet/subnet.h"
#include "verbs/device.h"
#include "verbs/inject.h"
#include "verbs/qp_details.h"
#include "verbs/query.h"

static struct weft_subnet *infiniband_subnet_of(struct ib_device *ib)
{
	return weft_subnet_of(&weft_device_of(ib)->port);
}

static int infiniband_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	u8 info[WEFT_SMP_DATA_SIZE];

	weft_subnet_read_port(infiniband_subnet_of(ib), info);
	attr->state = weft_mad_get(info, WEFT_PORT_STATE);
	attr->phys_state = weft_mad_get(info, WEFT_PORT_PHYSICAL_STATE);
	attr->max_mtu = weft_mad_get(info, WEFT_PORT_MTU_CAPACITY);
	attr->active_mtu = weft_mad_get(info, WEFT_PORT_NEIGHBOUR_MTU);
	attr->gid_tbl_len = weft_mad_get(info, WEFT_PORT_GUID_CAPACITY);
	attr->port_cap_flags = weft_mad_get(info, WEFT_PORT_CAPABILITIES);
	attr->max_msg_sz = WEFT_MAX_MESSAGE;
	attr->bad_pkey_cntr = weft_mad_get(info, WEFT_PORT_PKEY_VIOLATIONS);
	attr->qkey_viol_cntr = weft_mad_get(info, WEFT_PORT_QKEY_VIOLATIONS);
	attr->pkey_tbl_len = WEFT_MAX_PKEYS;
	attr->lid = weft_mad_get(info, WEFT_PORT_LID);
	attr->lmc = weft_mad_get(info, WEFT_PORT_LMC);
	attr->sm_lid = weft_mad_get(info, WEFT_PORT_SM_LID);
	attr->sm_sl = weft_mad_get(info, WEFT_PORT_SM_SL);
	attr->max_vl_num = weft_mad_get(info, WEFT_PORT_VL_CAPACITY);
	attr->subnet_timeout = weft_mad_get(info, WEFT_PORT_SUBNET_TIMEOUT);
	attr->init_type_reply = weft_mad_get(info, WEFT_PORT_INIT_TYPE_REPLY);
	attr->active_width = weft_mad_get(info, WEFT_PORT_WIDTH_ACTIVE);
	attr->active_speed = weft_mad_get(info, WEFT_PORT_SPEED_ACTIVE);
	weft_device_hold_port_down(ib, attr);
	return 0;
}

static int infiniband_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *attr)
{
	attr->pkey_tbl_len = WEFT_MAX_PKEYS;
	attr->gid_tbl_len = 1;
	attr->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	attr->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int infiniband_query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	u8 info[WEFT_SMP_DATA_SIZE];

	if (index)
		return -EINVAL;

	weft_subnet_read_port(infiniband_subnet_of(ib), info);
	gid->global.subnet_prefix = cpu_to_be64(weft_mad_get(info, WEFT_PORT_GID_PREFIX));
	gid->global.interface_id = ib->node_guid;
	return 0;
}

/* A subnet manager, ib_cm and an SRP target each set a capability bit here. */
static int infiniband_modify_port(struct ib_device *ib, u32 port, int mask,
				  struct ib_port_modify *change)
{
	if (mask)
		return -EOPNOTSUPP;

	weft_subnet_change_capabilities(infiniband_subnet_of(ib), change->set_port_cap_mask,
					change->clr_port_cap_mask);
	return 0;
}

static int infiniband_process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
				  const struct ib_grh *grh, const struct ib_mad *request,
				  struct ib_mad *reply, size_t *reply_size, u16 *reply_pkey_index)
{
	static const int results[] = {
		[WEFT_MAD_ANSWERED] = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY,
		[WEFT_MAD_NOT_OURS] = IB_MAD_RESULT_SUCCESS,
		[WEFT_MAD_CONSUMED] = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED,
		/* After a failure, the RDMA core would still pass the MAD to a subnet manager. */
		[WEFT_MAD_DENIED] = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED,
	};

	return results[weft_subnet_process(infiniband_subnet_of(ib), (const u8 *)request,
					   (u8 *)reply, flags & IB_MAD_IGNORE_MKEY)];
}

static enum rdma_link_layer infiniband_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_INFINIBAND;
}

static int infiniband_modify_device(struct ib_device *ib, int mask, struct ib_device_modify *change)
{
	int err = weft_query_modify_device(ib, mask, change);

	if (!err)
		weft_subnet_set_description(infiniband_subnet_of(ib), change->node_desc);
	return err;
}

static const struct ib_device_ops infiniband_device_ops = {
	.get_link_layer = infiniband_link_layer,
	.get_port_immutable = infiniband_port_immutable,
	.modify_device = infiniband_modify_device,
	.modify_port = infiniband_modify_port,
	.process_mad = infiniband_process_mad,
	.query_gid = infiniband_query_gid,
	.query_port = infiniband_query_port,
};

static void infiniband_describe_device(struct weft_device *device)
{
	device->gid_end = 1;
	device->ib.node_type = RDMA_NODE_IB_CA;
	ib_set_device_ops(&device->ib, &weft_ib_transport_ops);
	ib_set_device_ops(&device->ib, &infiniband_device_ops);
}

static int infiniband_prepare_port(struct weft_device *device, const char *name)
{
	struct ib_device *ib = &device->ib;
	struct weft_subnet *subnet;

	/* Tools such as ibnetdiscover name each node by its description. */
	scnprintf(ib->node_desc, sizeof(ib->node_desc), "%.*s %s",
		  (int)strcspn(utsname()->nodename, "."), utsname()->nodename, name);

	subnet = weft_subnet_create(ib, &device->port, WEFT_VENDOR_ID, WEFT_PART_ID_INFINIBAND);
	if (IS_ERR(subnet))
		return PTR_ERR(subnet);

	device->port.fabric = &subnet->fabric;
	return 0;
}

static void infiniband_stop_port(struct weft_port *port)
{
	weft_subnet_stop(weft_subnet_of(port));
}

static void infiniband_free_port(struct weft_port *port)
{
	weft_subnet_destroy(weft_subnet_of(port));
}

/* The subnet manager sets the port's state, but the device must go when its interface does. */
static void infiniband_netdev_gone(struct weft_port *port)
{
	weft_subnet_remove_device(weft_subnet_of(port));
}

static int infiniband_from_udp(struct sock *sk, struct sk_buff *skb)
{
	weft_demux_batch(sock_net(sk), &weft_ib_link, skb);
	return 0;
}

static const struct weft_udp_service infiniband_service = {
	.udp_port = WEFT_IB_UDP_PORT,
	.receive = infiniband_from_udp,
	.takes_batches = true,
	.hooks = {
		WEFT_BATCH_HOOK(NFPROTO_IPV4, WEFT_IB_UDP_PORT),
		WEFT_BATCH_HOOK(NFPROTO_IPV6, WEFT_IB_UDP_PORT),
	},
};

static struct weft_sockets *infiniband_sockets(const struct weft_port *port)
{
	return &weft_namespace_of(port->net)->data[WEFT_INFINIBAND];
}

static int infiniband_open_sockets(const struct weft_port *port)
{
	int err = weft_udp_open(infiniband_sockets(port), port->net, &infiniband_service);

	if (err == -EADDRINUSE)
		pr_err("%s: UDP port %d is in use in this network namespace; \"ss -ulp\" shows who holds it\n",
		       port->netdev->name, WEFT_IB_UDP_PORT);
	return err;
}

static void infiniband_close_sockets(const struct weft_port *port)
{
	weft_udp_close(infiniband_sockets(port), port->net, &infiniband_service);
}

static bool infiniband_put_qp_details(struct sk_buff *skb, const struct weft_endpoint *endpoint)
{
	const struct weft_path *path = weft_endpoint_path(endpoint);

	return (!path || !rdma_nl_put_driver_u32(skb, "peer_lid", path->dlid)) &&
	       weft_qp_details_put_transport(skb, endpoint);
}

const struct weft_link_ops weft_ib_link = {
	.layer = WEFT_INFINIBAND,
	.mode = WEFT_MODE_IB,
	.board_id = "weft_ib",
	.part_id = WEFT_PART_ID_INFINIBAND,
	.pkeys = WEFT_MAX_PKEYS,
	.counters = WEFT_INFINIBAND_COUNTERS,
	.is_framed = true,

	.describe_device = infiniband_describe_device,
	.prepare_port = infiniband_prepare_port,
	.stop_port = infiniband_stop_port,
	.free_port = infiniband_free_port,
	.netdev_gone = infiniband_netdev_gone,
	.open_sockets = infiniband_open_sockets,
	.close_sockets = infiniband_close_sockets,
	.put_qp_details = infiniband_put_qp_details,

	.init_path = weft_ib_init_path,
	.path_peer = weft_ib_path_peer,
	.path_is_local = weft_ib_path_is_local,
	.path_accepts = weft_ib_path_accepts,
	.wire_mtu = weft_ib_wire_mtu,

	.address_batch = weft_ib_address_batch,
	.send_batch = weft_ib_send_batch,
	.note_smp = weft_ib_note_smp,
	.deliver = weft_ib_deliver,
	.describe_origin = weft_ib_describe_origin,
};
