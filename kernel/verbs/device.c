// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Makes a device, registers it with the RDMA core, and frees it. */

#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <weft/commands.h>

#include "compat/ib_device.h"
#include "core/ib/responder.h"
#include "verbs/ah.h"
#include "verbs/context.h"
#include "verbs/cq.h"
#include "verbs/device.h"
#include "verbs/dm.h"
#include "verbs/dmabuf.h"
#include "verbs/doorbell.h"
#include "verbs/gid.h"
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

/* This comes last, since it wraps functions that the headers above declare. */
#include "compat/ops.h"

/* The registered RoCE or iWARP device on @netdev, with a reference; or NULL. */
struct ib_device *weft_device_get(struct net_device *netdev)
{
	return ib_device_get_by_netdev(netdev, (enum rdma_driver_id)WEFT_DRIVER_ID);
}

/*
 * By default the RDMA core shows every device in every namespace, but a program that opens
 * one sends and receives in the device's namespace. So opening it from another requires the
 * same capability as setns().
 */
int weft_device_check_opener(struct ib_device *ib)
{
	const struct weft_device *device = weft_device_of(ib);
	const struct net *net = device->port.net;

	if (net_eq(current->nsproxy->net_ns, net) || READ_ONCE(device->any_namespace) ||
	    ns_capable_noaudit(net->user_ns, CAP_SYS_ADMIN))
		return 0;

	pr_notice_once("%s: a program in another network namespace may open a device only if its any_namespace is on\n",
		       dev_name(&ib->dev));
	return -EACCES;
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

static void device_free_port(struct weft_port *port)
{
	if (port->link->free_port)
		port->link->free_port(port);
}

static int device_open_port(struct weft_device *device, const char *name, struct net *net,
			    struct net_device *netdev)
{
	struct weft_port *port = &device->port;
	int err = port->link->prepare_port ? port->link->prepare_port(device, name) : 0;

	if (err)
		return err;

	err = weft_port_open(port, net, netdev);
	if (err)
		device_free_port(port);
	return err;
}

static void device_close_port(struct weft_port *port)
{
	if (port->link->stop_port)
		port->link->stop_port(port);
	weft_port_close(port);
	device_free_port(port);
}

/* Also runs for a device that was never registered. */
static void device_dealloc_driver(struct ib_device *ib)
{
	struct weft_device *device = weft_device_of(ib);
	int kind;

	for (kind = 0; kind < WEFT_OBJECT_KINDS; kind++)
		WARN(atomic_read(&device->objects[kind]), "%d objects of kind %d leaked\n",
		     atomic_read(&device->objects[kind]), kind);

	weft_netdev_stop(device);
	weft_parent_destroy(device->parent);
	device_close_port(&device->port);
}

/* The RDMA core calls this just before it gives the device to its clients, in the same thread. */
static int device_enable_driver(struct ib_device *ib)
{
	WRITE_ONCE(weft_device_of(ib)->port.registering_pid, current->pid);
	return weft_netdev_catch_up(ib);
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)WEFT_DRIVER_ID,
	.uverbs_abi_ver = WEFT_ABI_VERSION,

	.advise_mr = weft_prefetch,
	.alloc_dm = weft_dm_alloc,
	.alloc_mr = weft_mr_alloc_fast,
	.alloc_mw = weft_mw_alloc,
	.alloc_pd = weft_pd_alloc,
	.alloc_ucontext = weft_context_alloc,
	.create_cq = weft_compat_create_cq,
	.create_qp = weft_verbs_qp_create,
	.create_srq = weft_verbs_srq_create,
	.dealloc_dm = weft_dm_dealloc,
	.dealloc_driver = device_dealloc_driver,
	.dealloc_mw = weft_mw_dealloc,
	.dealloc_pd = weft_pd_dealloc,
	.dealloc_ucontext = weft_context_release,
	.dereg_mr = weft_mr_deregister,
	.destroy_cq = weft_verbs_cq_destroy,
	.destroy_qp = weft_verbs_qp_destroy,
	.destroy_srq = weft_verbs_srq_destroy,
	.device_group = &weft_sysfs_card_group,
	.disassociate_ucontext = weft_context_disassociate,
	.enable_driver = device_enable_driver,
	.fill_res_qp_entry = weft_verbs_qp_put_details,
	.get_dev_fw_str = weft_query_firmware,
	.get_dma_mr = weft_mr_get_dma,
	.map_mr_sg = weft_mr_map_sg,
	.mmap = weft_shared_mmap,
	.mmap_free = weft_shared_mmap_free,
	.modify_cq = weft_verbs_cq_moderate,
	.modify_srq = weft_verbs_srq_modify,
	.poll_cq = weft_verbs_cq_poll,
	.post_recv = weft_post_recv,
	.post_send = weft_post_send,
	.post_srq_recv = weft_post_srq_recv,
	.query_pkey = weft_query_pkey,
	.query_qp = weft_verbs_qp_query,
	.query_srq = weft_verbs_srq_query,
	.query_ucontext = weft_context_query,
	.reg_dm_mr = weft_dm_register,
	.reg_user_mr = weft_compat_register_mr,
	.reg_user_mr_dmabuf = weft_compat_register_dmabuf,
	.req_notify_cq = weft_verbs_cq_arm,
	.rereg_user_mr = weft_mr_reregister,
	.resize_user_cq = weft_compat_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, weft_ah, ib),
	INIT_RDMA_OBJ_SIZE(ib_cq, weft_verbs_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_mw, weft_mw, ib),
	INIT_RDMA_OBJ_SIZE(ib_pd, weft_pd, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, weft_verbs_qp, ib),
	INIT_RDMA_OBJ_SIZE(ib_srq, weft_verbs_srq, ib),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, weft_context, ib),
	INIT_RDMA_OBJ_SIZE(ib_xrcd, weft_xrcd, ib),
};

static const struct uapi_definition private_methods[] = {
	UAPI_DEF_CHAIN(weft_dm_definitions),
	UAPI_DEF_CHAIN(weft_doorbell_definitions),
	{}
};

/* RoCE and InfiniBand share these. */
const struct ib_device_ops weft_ib_transport_ops = {
	.alloc_hw_port_stats = weft_query_alloc_counters,
	.alloc_xrcd = weft_xrcd_alloc,
	.attach_mcast = weft_verbs_qp_attach_multicast,
	.create_ah = weft_ah_create,
	.create_user_ah = weft_ah_create,
	.dealloc_xrcd = weft_xrcd_dealloc,
	.destroy_ah = weft_ah_destroy,
	.detach_mcast = weft_verbs_qp_detach_multicast,
	.get_hw_stats = weft_query_counters,
	.modify_qp = weft_verbs_qp_modify,
	.query_ah = weft_ah_query,
	.query_device = weft_query_ib_transport_device,
};

/*
 * librdmacm tells devices apart by GUID, and a VLAN or an ipvlan shares its MAC
 * address, so the name goes in too. The same pair gives the same GUID.
 */
static __be64 device_make_guid(const char *name, const struct net_device *netdev)
{
	u32 low = jhash(name, strlen(name), jhash(netdev->dev_addr, netdev->addr_len, 0));
	u8 high = jhash(netdev->dev_addr, netdev->addr_len, low);

	return cpu_to_be64((u64)WEFT_VENDOR_ID << 40 | (u64)high << 32 | low);
}

static void device_describe(struct weft_device *device)
{
	struct ib_device *ib = &device->ib;

	device->max_reads = WEFT_MAX_READS;
	ib->dev.parent = device->parent;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = num_online_cpus();
	ib->driver_def = private_methods;
	weft_compat_add_group(ib, &weft_sysfs_group);
	ib_set_device_ops(ib, &device_ops);
	device->port.link->describe_device(device);
	weft_compat_set_device_net(ib, device->port.net);
}

/* Once the device has its operations, the RDMA core frees it through them. */
static struct weft_device *device_alloc_and_open(const char *name, struct net *net,
						 struct net_device *netdev,
						 const struct weft_link_ops *link)
{
	struct weft_device *device = ib_alloc_device(weft_device, ib);
	int err;

	if (!device)
		return ERR_PTR(-ENOMEM);

	mutex_init(&device->query_lock);
	device->ib.node_guid = device_make_guid(name, netdev);
	device->port.link = link;
	strscpy(device->ib.node_desc, "Weft", sizeof(device->ib.node_desc));
	err = device_open_port(device, name, net, netdev);
	if (err)
		goto free;

	/* No link for InfiniBand, since IPoIB puts its own interfaces in that directory. */
	device->parent = weft_parent_create(netdev, link->follows_netdev);
	if (IS_ERR(device->parent)) {
		err = PTR_ERR(device->parent);
		goto close;
	}

	weft_netdev_start(device);
	device_describe(device);
	return device;

close:
	device_close_port(&device->port);
free:
	ib_dealloc_device(&device->ib);
	return ERR_PTR(err);
}

static int device_register_on_netdev(struct weft_device *device, const char *name,
				     struct net_device *netdev)
{
	int err;

	err = ib_device_set_netdev(&device->ib, netdev, WEFT_PORT_NUM) ?:
	      ib_register_device(&device->ib, name, NULL);
	if (!err)
		weft_gid_fill(netdev);
	return err;
}

static int device_add_in_namespace(const char *name, struct net *net, struct net_device *netdev,
				   const struct weft_link_ops *link)
{
	struct weft_device *device;
	int err;

	if (netdev->type == ARPHRD_INFINIBAND) {
		pr_err("%s already runs over an RDMA device\n", netdev->name);
		return -EINVAL;
	}

	device = device_alloc_and_open(name, net, netdev, link);
	if (IS_ERR(device))
		return PTR_ERR(device);

	/* If it knew the interface, the RDMA core would make an InfiniBand port follow it. */
	err = link->follows_netdev ? device_register_on_netdev(device, name, netdev) :
				     ib_register_device(&device->ib, name, NULL);
	if (!err)
		return 0;

	ib_dealloc_device(&device->ib);
	if (err != -ENFILE)
		return err;

	/* The RDMA core returns -ENFILE for a name that is taken. */
	pr_err("an RDMA device named %s exists, perhaps in another namespace\n", name);
	return -EEXIST;
}

/* RTNL is not held, so the interface may move at any time. Its namespace is read once. */
int weft_device_add(const char *name, struct net_device *netdev, const struct weft_link_ops *link)
{
	struct net *net;
	int err;

	rcu_read_lock();
	net = maybe_get_net(dev_net(netdev));
	rcu_read_unlock();
	if (!net)
		return -ENODEV;

	err = device_add_in_namespace(name, net, netdev, link);
	put_net(net);
	if (err)
		pr_err("cannot add %s on %s: %pe\n", name, netdev->name, ERR_PTR(err));
	return err;
}
