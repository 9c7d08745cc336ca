// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reports the capabilities, state and counters of a device and its port. */

#include <rdma/ib_mad.h>

#include "core/counter_names.h"
#include "core/queue/layout.h"
#include "core/queue/qp.h"
#include "port/multicast.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/inject.h"
#include "verbs/query.h"

/* The values of the RDMA core's enums, which lack these in older kernels. */
#define DEVICE_FLUSH_GLOBAL	BIT_ULL(38)
#define DEVICE_ATOMIC_WRITE	BIT_ULL(40)
#define ODP_FLUSH		BIT(6)
#define ODP_ATOMIC_WRITE	BIT(7)

#define CAN_FLUSH		(IB_ACCESS_SUPPORTED & WEFT_ACCESS_FLUSH)
#define ODP_UD			(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | \
				 IB_ODP_SUPPORT_SRQ_RECV)
#define ODP_UC			(ODP_UD | IB_ODP_SUPPORT_WRITE)
#define ODP_IWARP		(ODP_UC | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC)
#define ODP_RC			(ODP_IWARP | ODP_ATOMIC_WRITE | (CAN_FLUSH ? ODP_FLUSH : 0))

int weft_query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	const struct weft_port *port = &weft_device_of(ib)->port;
	u8 max_reads = READ_ONCE(weft_device_of(ib)->max_reads);

	*attr = (struct ib_device_attr) {
		.fw_ver = WEFT_FIRMWARE_VERSION,
		.hw_ver = WEFT_HARDWARE_REVISION,
		.sys_image_guid = ib->node_guid,
		.vendor_id = WEFT_VENDOR_ID,
		.vendor_part_id = port->link->part_id,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B |
				    IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_SRQ_RESIZE,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_ON_DEMAND_PAGING,
		.odp_caps.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		.odp_caps.per_transport_caps.rc_odp_caps = ODP_IWARP,
		.timestamp_mask = U64_MAX,
		.hca_core_clock = NSEC_PER_MSEC,	/* in kHz */
		.cq_caps = { .max_cq_moderation_count = U16_MAX,
			     .max_cq_moderation_period = U16_MAX },
		.max_dm_size = WEFT_MAX_DM_SIZE,
		.atomic_cap = IB_ATOMIC_HCA,
		.page_size_cap = GENMASK_ULL(30, 12),
		.max_pkeys = port->link->pkeys,
		.max_pd = WEFT_MAX_OBJECTS,
		.max_cq = WEFT_MAX_OBJECTS,
		.max_qp = WEFT_MAX_OBJECTS,
		.max_srq = WEFT_MAX_OBJECTS,
		.max_mr = WEFT_MAX_OBJECTS,
		.max_mw = WEFT_MAX_OBJECTS,
		.max_cqe = WEFT_MAX_CQE,
		.max_qp_wr = WEFT_MAX_WR,
		.max_srq_wr = WEFT_MAX_WR,
		.max_send_sge = WEFT_MAX_SGE,
		.max_recv_sge = WEFT_MAX_SGE,
		.max_srq_sge = WEFT_MAX_SGE,
		.max_sge_rd = WEFT_MAX_SGE,
		.max_qp_rd_atom = max_reads,
		.max_qp_init_rd_atom = max_reads,
		.max_res_rd_atom = max_reads * WEFT_MAX_OBJECTS,
		.max_mr_size = WEFT_MAX_MR_SIZE,
		.max_fast_reg_page_list_len = WEFT_MAX_FAST_PAGES,
	};
	return weft_udata_exchange(udata, NULL, 0);
}

/* Adds the capabilities that RoCE and InfiniBand have, and iWARP lacks. */
int weft_query_ib_transport_device(struct ib_device *ib, struct ib_device_attr *attr,
				   struct ib_udata *udata)
{
	int err = weft_query_device(ib, attr, udata);

	attr->device_cap_flags |= IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				  IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_RC_RNR_NAK_GEN |
				  IB_DEVICE_XRC | DEVICE_ATOMIC_WRITE |
				  (CAN_FLUSH ? DEVICE_FLUSH_GLOBAL : 0);
	attr->odp_caps.per_transport_caps.rc_odp_caps = ODP_RC;
	attr->odp_caps.per_transport_caps.uc_odp_caps = ODP_UC;
	attr->odp_caps.per_transport_caps.ud_odp_caps = ODP_UD;
	attr->odp_caps.per_transport_caps.xrc_odp_caps = ODP_RC & ~IB_ODP_SUPPORT_RECV;
	attr->local_ca_ack_delay = WEFT_MIN_TIMEOUT;
	attr->max_ah = WEFT_MAX_OBJECTS;
	attr->max_mcast_grp = WEFT_MAX_MEMBERS;
	attr->max_mcast_qp_attach = WEFT_MAX_MEMBERS;
	attr->max_total_mcast_qp_attach = WEFT_MAX_MEMBERS;
	return err;
}

void weft_query_firmware(struct ib_device *ib, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%d.%d.%d", WEFT_MAJOR_VERSION, WEFT_MINOR_VERSION,
		 WEFT_PATCH_VERSION);
}

int weft_query_modify_device(struct ib_device *ib, int mask, struct ib_device_modify *change)
{
	if (mask != IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;

	memcpy(ib->node_desc, change->node_desc, sizeof(ib->node_desc));
	return 0;
}

/* The slowest InfiniBand rate that is no slower than the interface. */
static void query_port_rate(u32 speed_mbps, struct ib_port_attr *attr)
{
	static const struct {
		u32 mbps;
		u8 width;
		u16 speed;
	} rates[] = {
		{ 2500, IB_WIDTH_1X, IB_SPEED_SDR },
		{ 5000, IB_WIDTH_1X, IB_SPEED_DDR },
		{ 10000, IB_WIDTH_1X, IB_SPEED_QDR },
		{ 20000, IB_WIDTH_4X, IB_SPEED_DDR },
		{ 25000, IB_WIDTH_1X, IB_SPEED_EDR },
		{ 40000, IB_WIDTH_4X, IB_SPEED_QDR },
		{ 50000, IB_WIDTH_1X, IB_SPEED_HDR },
		{ 100000, IB_WIDTH_4X, IB_SPEED_EDR },
		{ 200000, IB_WIDTH_4X, IB_SPEED_HDR },
		{ U32_MAX, IB_WIDTH_4X, IB_SPEED_NDR },
	};
	size_t i = 0;

	while (rates[i].mbps < speed_mbps)
		i++;
	attr->active_width = rates[i].width;
	attr->active_speed = rates[i].speed;
}

/* For a port that follows its interface. */
int weft_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	const struct weft_device *device = weft_device_of(ib);
	bool active = READ_ONCE(device->active);

	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = ib_mtu_int_to_enum(READ_ONCE(device->port.mtu));
	attr->gid_tbl_len = 1;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = WEFT_MAX_MESSAGE;
	attr->bad_pkey_cntr = weft_port_read_counter(&device->port, WEFT_COUNT_RX_BAD_PKEY);
	attr->qkey_viol_cntr = weft_port_read_counter(&device->port, WEFT_COUNT_RX_BAD_QKEY);
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	query_port_rate(READ_ONCE(device->speed_mbps), attr);
	weft_device_hold_port_down(ib, attr);
	return 0;
}

enum rdma_link_layer weft_query_ethernet(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

int weft_query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	if (index >= weft_device_of(ib)->port.link->pkeys)
		return -EINVAL;

	*pkey = weft_port_pkey(&weft_device_of(ib)->port, index);
	return 0;
}

struct rdma_hw_stats *weft_query_alloc_counters(struct ib_device *ib, u32 port)
{
	return rdma_alloc_hw_stats_struct(weft_counter_names,
					  weft_device_of(ib)->port.link->counters,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weft_query_counters(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = weft_port_read_counter(&weft_device_of(ib)->port, i);
	return stats->num_counters;
}
