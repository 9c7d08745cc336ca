// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes a device, registers it with the RDMA core, and frees it. */

#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <linux/utsname.h>
#include <weft/commands.h>

#include "compat/ops.h"
#include "engine/responder.h"
#include "iwarp/connection.h"
#include "subnet/subnet.h"
#include "verbs/ah.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"
#include "verbs/dm.h"
#include "verbs/doorbell.h"
#include "verbs/gid.h"
#include "verbs/infiniband.h"
#include "verbs/iwarp.h"
#include "verbs/mr.h"
#include "verbs/mw.h"
#include "verbs/netdev.h"
#include "verbs/parent.h"
#include "verbs/post.h"
#include "verbs/prefetch.h"
#include "verbs/qp.h"
#include "verbs/qp_details.h"
#include "verbs/query.h"
#include "verbs/shared.h"
#include "verbs/srq.h"
#include "verbs/sysfs.h"

/* The registered RoCE or iWARP device on @netdev, with a reference; or NULL. */
struct ib_device *weft_device_get(struct net_device *netdev)
{
	return ib_device_get_by_netdev(netdev, (enum rdma_driver_id)WEFT_DRIVER_ID);
}

int weft_device_charge(struct ib_device *ib, enum weft_object kind)
{
	atomic_t *count = &weft_device_of(ib)->objects[kind];

	return atomic_add_unless(count, 1, WEFT_MAX_OBJECTS) ? 0 : -ENOMEM;
}

void weft_device_uncharge(struct ib_device *ib, enum weft_object kind)
{
	atomic_dec(&weft_device_of(ib)->objects[kind]);
}

static void close_port(struct weft_port *port)
{
	if (port->fabric)
		weft_subnet_stop(weft_subnet_of(port));
	if (weft_port_is_iwarp(port))
		weft_connection_doom_all(port);
	weft_port_close(port);
	if (port->fabric)
		weft_subnet_destroy(weft_subnet_of(port));
}

/* Also runs for a device that was never registered. */
static void dealloc_driver(struct ib_device *ib)
{
	struct weft_device *device = weft_device_of(ib);
	int kind;

	for (kind = 0; kind < WEFT_OBJECT_KINDS; kind++)
		WARN(atomic_read(&device->objects[kind]), "%d objects of kind %d leaked\n",
		     atomic_read(&device->objects[kind]), kind);

	weft_parent_destroy(device->parent);
	close_port(&device->port);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)WEFT_DRIVER_ID,
	.uverbs_abi_ver = WEFT_ABI_VERSION,

	.advise_mr = weft_prefetch,
	.alloc_dm = weft_dm_alloc,
	.alloc_hw_port_stats = weft_query_alloc_counters,
	.alloc_mr = weft_mr_alloc_fast,
	.alloc_mw = weft_mw_alloc,
	.alloc_pd = weft_pd_alloc,
	.alloc_ucontext = weft_context_alloc,
	.create_cq = weft_compat_create_cq,
	.create_qp = weft_qp_create,
	.create_srq = weft_srq_create,
	.dealloc_dm = weft_dm_dealloc,
	.dealloc_driver = dealloc_driver,
	.dealloc_mw = weft_mw_dealloc,
	.dealloc_pd = weft_pd_dealloc,
	.dealloc_ucontext = weft_context_release,
	.dereg_mr = weft_mr_deregister,
	.destroy_cq = weft_cq_destroy,
	.destroy_qp = weft_qp_destroy,
	.destroy_srq = weft_srq_destroy,
	.device_group = &weft_sysfs_group,
	.disassociate_ucontext = weft_context_release,
	.enable_driver = weft_netdev_catch_up,
	.fill_res_qp_entry = weft_qp_put_details,
	.get_dma_mr = weft_mr_get_dma,
	.get_hw_stats = weft_query_counters,
	.get_link_layer = weft_query_link_layer,
	.map_mr_sg = weft_mr_map_sg,
	.mmap = weft_shared_mmap,
	.mmap_free = weft_shared_mmap_free,
	.modify_cq = weft_cq_moderate,
	.modify_device = weft_query_modify_device,
	.modify_srq = weft_srq_modify,
	.poll_cq = weft_cq_poll,
	.post_recv = weft_post_recv,
	.post_send = weft_post_send,
	.post_srq_recv = weft_post_srq_recv,
	.query_device = weft_query_device,
	.query_pkey = weft_query_pkey,
	.query_qp = weft_qp_query_verb,
	.query_srq = weft_srq_query,
	.query_ucontext = weft_context_query,
	.reg_dm_mr = weft_dm_register,
	.reg_user_mr = weft_compat_register_mr,
	.reg_user_mr_dmabuf = weft_compat_register_dmabuf,
	.req_notify_cq = weft_cq_arm,
	.rereg_user_mr = weft_mr_reregister,
	.resize_user_cq = weft_compat_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, weft_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, weft_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_mw, weft_mw, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, weft_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, weft_verbs_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, weft_srq, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, weft_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, weft_xrcd, ib),
};

static const struct uapi_definition private_methods[] = {
	UAPI_DEF_CHAIN(weft_dm_definitions),
	UAPI_DEF_CHAIN(weft_doorbell_definitions),
	{}
};

/* RoCE and InfiniBand share these. */
static const struct ib_device_ops packet_ops = {
	.alloc_xrcd = weft_xrcd_alloc,
	.attach_mcast = weft_qp_attach_multicast,
	.create_ah = weft_ah_create,
	.create_user_ah = weft_ah_create,
	.dealloc_xrcd = weft_xrcd_dealloc,
	.destroy_ah = weft_ah_destroy,
	.detach_mcast = weft_qp_detach_multicast,
	.modify_qp = weft_qp_modify_verb,
	.query_ah = weft_ah_query,
};

static const struct ib_device_ops roce_ops = {
	.add_gid = weft_gid_add,
	.del_gid = weft_gid_remove,
	.get_netdev = weft_gid_netdev,
	.get_port_immutable = weft_query_port_immutable,
	.query_port = weft_query_port,
};

/*
 * librdmacm tells devices apart by GUID, and a VLAN or an ipvlan shares its MAC
 * address, so the name goes in too. The same pair gives the same GUID.
 */
static __be64 make_guid(const char *name, const struct net_device *netdev)
{
	u32 low = jhash(name, strlen(name), jhash(netdev->dev_addr, netdev->addr_len, 0));
	u8 high = jhash(netdev->dev_addr, netdev->addr_len, low);

	return cpu_to_be64((u64)WEFT_VENDOR_ID << 40 | (u64)high << 32 | low);
}

static void describe(struct weft_device *device)
{
	struct ib_device *ib = &device->ib;

	device->max_reads = WEFT_MAX_READS;
	ib->dev.parent = device->parent;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = num_online_cpus();
	ib->driver_def = private_methods;
	ib_set_device_ops(ib, &device_ops);
	if (weft_port_is_iwarp(&device->port)) {
		ib->node_type = RDMA_NODE_RNIC;
		/* Or iwpmd would hold each port with a TCP socket of its own. */
		ib->iw_driver_flags = IW_F_NO_PORT_MAP;
		strscpy(ib->iw_ifname, device->port.netdev->name, sizeof(ib->iw_ifname));
		ib_set_device_ops(ib, &weft_iwarp_ops);
	} else {
		ib->node_type = RDMA_NODE_IB_CA;
		ib_set_device_ops(ib, &packet_ops);
		ib_set_device_ops(ib, device->port.fabric ? &weft_infiniband_ops : &roce_ops);
	}

	/* In exclusive mode it would be born in the first namespace, out of its maker's sight. */
	if (!rdma_dev_access_netns(ib, device->port.net))
		write_pnet(&ib->coredev.rdma_net, device->port.net);
}

static int open_ip_port(struct weft_device *device, struct net *net, struct net_device *netdev)
{
	strscpy(device->ib.node_desc, "Weft", sizeof(device->ib.node_desc));
	return weft_port_open(&device->port, net, netdev);
}

static int open_infiniband_port(struct weft_device *device, const char *name, struct net *net,
				struct net_device *netdev)
{
	struct ib_device *ib = &device->ib;
	struct weft_subnet *subnet;
	int err;

	/* The tools of a subnet name each node by this. */
	scnprintf(ib->node_desc, sizeof(ib->node_desc), "%.*s %s",
		  (int)strcspn(utsname()->nodename, "."), utsname()->nodename, name);
	subnet = weft_subnet_create(ib, &device->port, WEFT_VENDOR_ID, WEFT_PART_ID_INFINIBAND);
	if (IS_ERR(subnet))
		return PTR_ERR(subnet);

	device->port.fabric = &subnet->fabric;
	err = weft_port_open(&device->port, net, netdev);
	if (err)
		weft_subnet_destroy(subnet);
	return err;
}

/* From the moment that it has its operations, the core frees it through them. */
static struct weft_device *create(const char *name, struct net *net, struct net_device *netdev,
				  enum weft_link_layer link)
{
	struct weft_device *device = ib_alloc_device(weft_device, ib);
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);

	mutex_init(&device->query_lock);
	device->ib.node_guid = make_guid(name, netdev);
	device->port.link = link;
	err = link == WEFT_INFINIBAND ? open_infiniband_port(device, name, net, netdev) :
					open_ip_port(device, net, netdev);
	if (err)
		goto free;

	/* IPoIB puts its own interfaces where the link to ours would be. */
	device->parent = weft_parent_create(netdev, link != WEFT_INFINIBAND);
	if (IS_ERR(device->parent)) {
		err = PTR_ERR(device->parent);
		goto close;
	}

	describe(device);
	return device;

close:
	close_port(&device->port);
free:
	ib_dealloc_device(&device->ib);
	return ERR_PTR(err);
}

static int register_on(struct weft_device *device, const char *name, struct net_device *netdev)
{
	int err;

	rtnl_lock();
	weft_netdev_read_state(device);
	rtnl_unlock();

	err = ib_device_set_netdev(&device->ib, netdev, WEFT_PORT_NUM) ?:
	      ib_register_device(&device->ib, name, NULL);
	if (!err)
		weft_gid_fill(netdev);
	return err;
}

static int try_add(const char *name, struct net *net, struct net_device *netdev,
		   enum weft_link_layer link)
{
	struct weft_device *device;
	int err;

	if (netdev->type == ARPHRD_INFINIBAND) {
		pr_err("%s already runs over an RDMA device\n", netdev->name);
		return -EINVAL;
	}

	device = create(name, net, netdev, link);
	if (IS_ERR(device))
		return PTR_ERR(device);

	/* Told of the interface, the core would make an InfiniBand port follow its carrier. */
	err = link == WEFT_INFINIBAND ? ib_register_device(&device->ib, name, NULL) :
					register_on(device, name, netdev);
	if (!err)
		return 0;

	ib_dealloc_device(&device->ib);
	if (err != -ENFILE)
		return err;

	/* The core's word for a name that is taken. */
	pr_err("an RDMA device named %s exists, perhaps in another namespace\n", name);
	return -EEXIST;
}

/* RTNL is not held, so the interface may move at any time. Its namespace is read once. */
static int add_device(const char *name, struct net_device *netdev, enum weft_link_layer link)
{
	struct net *net;
	int err;

	rcu_read_lock();
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	if (!net)
		return -ENODEV;

	err = try_add(name, net, netdev, link);
	put_net(net);
	if (err)
		pr_err("cannot add %s on %s: %pe\n", name, netdev->name, ERR_PTR(err));
	return err;
}

int weft_device_add_roce(const char *name, struct net_device *netdev)
{
	return add_device(name, netdev, WEFT_ROCE);
}

int weft_device_add_infiniband(const char *name, struct net_device *netdev)
{
	return add_device(name, netdev, WEFT_INFINIBAND);
}

int weft_device_add_iwarp(const char *name, struct net_device *netdev)
{
	return add_device(name, netdev, WEFT_IWARP);
}
