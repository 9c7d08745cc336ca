// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The iWARP link: its table of operations and its device's attributes. */

#include <weft/settings.h>

#include "link/iwarp/counters.h"
#include "link/iwarp/handshake.h"
#include "link/iwarp/listener.h"
#include "link/iwarp/qp.h"
#include "link/iwarp/removal.h"
#include "link/iwarp/socket_io.h"
#include "link/links.h"
#include "verbs/device.h"
#include "verbs/port_counters.h"
#include "verbs/query.h"

static struct weft_port *iwarp_port_of(struct ib_device *ib)
{
	return &weft_device_of(ib)->port;
}

static int iwarp_port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *attr)
{
	attr->pkey_tbl_len = 1;
	attr->gid_tbl_len = 1;
	attr->core_cap_flags = RDMA_CORE_PORT_IWARP;
	return 0;
}

/*
 * In older kernels the RDMA core finds the device by the MAC address in its GID. Newer
 * kernels need only a GID that is not zero.
 */
static int iwarp_query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	const struct net_device *netdev = iwarp_port_of(ib)->netdev;

	*gid = (union ib_gid) {};
	memcpy(gid->raw, netdev->dev_addr, min_t(size_t, netdev->addr_len, sizeof(gid->raw)));
	if (!memchr_inv(gid->raw, 0, sizeof(gid->raw)))
		gid->global.subnet_prefix = ib->node_guid;
	return 0;
}

static int iwarp_connect(struct iw_cm_id *id, struct iw_cm_conn_param *conn_param)
{
	struct weft_port *port = iwarp_port_of(id->device);
	int err = weft_handshake_connect(port, id, conn_param);

	if (err)
		weft_removal_note_failed_connect(port);
	return err;
}

static int iwarp_accept(struct iw_cm_id *id, struct iw_cm_conn_param *conn_param)
{
	return weft_handshake_accept(iwarp_port_of(id->device), id, conn_param);
}

static int iwarp_reject(struct iw_cm_id *id, const void *private_data, u8 private_length)
{
	return weft_handshake_reject(iwarp_port_of(id->device), id, private_data, private_length);
}

static int iwarp_create_listen(struct iw_cm_id *id, int backlog)
{
	return weft_listener_open(iwarp_port_of(id->device), id);
}

static const struct ib_device_ops iwarp_device_ops = {
	.alloc_hw_port_stats = weft_iwarp_alloc_counters,
	.get_hw_stats = weft_iwarp_read_counters,
	.get_link_layer = weft_query_ethernet,
	.get_port_immutable = iwarp_port_immutable,
	.iw_accept = iwarp_accept,
	.iw_add_ref = weft_iwarp_hold_qp,
	.iw_connect = iwarp_connect,
	.iw_create_listen = iwarp_create_listen,
	.iw_destroy_listen = weft_listener_close,
	.iw_get_qp = weft_iwarp_get_qp,
	.iw_reject = iwarp_reject,
	.iw_rem_ref = weft_iwarp_put_qp,
	.modify_device = weft_query_modify_device,
	.modify_qp = weft_iwarp_modify_qp,
	.port_groups = weft_port_counter_groups,
	.query_device = weft_query_device,
	.query_gid = iwarp_query_gid,
	.query_port = weft_query_port,
};

static void iwarp_describe_device(struct weft_device *device)
{
	struct ib_device *ib = &device->ib;

	device->gid_end = 1;
	ib->node_type = RDMA_NODE_RNIC;
	/* Otherwise iwpmd would hold each port with a TCP socket of its own. */
	ib->iw_driver_flags = IW_F_NO_PORT_MAP;
	strscpy(ib->iw_ifname, device->port.netdev->name, sizeof(ib->iw_ifname));
	ib_set_device_ops(ib, &iwarp_device_ops);
}

const struct weft_link_ops weft_iwarp_link = {
	.layer = WEFT_IWARP,
	.mode = WEFT_MODE_IWARP,
	.board_id = "weft_iw",
	.part_id = WEFT_PART_ID_IWARP,
	.pkeys = 1,
	.follows_netdev = true,
	.gid_is_mac = true,
	.is_stream = true,

	.describe_device = iwarp_describe_device,
	.stop_port = weft_connection_abort_all,

	.init_qp = weft_iwarp_add_proxy_qp,
	.close_qp = weft_connection_detach,
	.put_qp_details = weft_iwarp_put_qp_details,

	.trylock_stream = weft_socket_io_trylock,
	.receive_stream = weft_socket_io_receive,
	.transmit_stream = weft_socket_io_transmit,
	.unlock_stream = weft_socket_io_unlock,
};
