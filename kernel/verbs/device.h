/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One RDMA device on one network interface. */
#ifndef WEFT_VERBS_DEVICE_H
#define WEFT_VERBS_DEVICE_H

#include <linux/sizes.h>
#include <rdma/ib_verbs.h>

#include "core/queue/attributes.h"
#include "port/port.h"

#define WEFT_GID_TABLE_SIZE	256
#define WEFT_MAX_MR_SIZE	BIT_ULL(39)
#define WEFT_MAX_FAST_PAGES	4096
#define WEFT_MAX_DM_SIZE	SZ_1M

/* The most objects of each kind on one device. */
#define WEFT_MAX_OBJECTS	1048576

enum weft_object {
	WEFT_OBJECT_PD,
	WEFT_OBJECT_CQ,
	WEFT_OBJECT_QP,
	WEFT_OBJECT_SRQ,
	WEFT_OBJECT_MR,
	WEFT_OBJECT_MW,
	WEFT_OBJECT_AH,
	WEFT_OBJECT_XRCD,
	WEFT_OBJECT_DM,
	WEFT_OBJECT_KINDS
};

struct weft_device {
	struct ib_device ib;
	struct weft_port port;
	struct device *parent;
	atomic_t objects[WEFT_OBJECT_KINDS];
	atomic_t kernel_pds;		/* those of its PDs that belong to no program */
	struct mutex query_lock;	/* guards each QP's "dying", and is held by queries */
	bool lacks_gid_zero;
	u16 gid_end;			/* one more than the highest index ever used */
	u16 shortest_gid_list;		/* in any namespace's sysfs; 0 until registered */

	/* The administrator may change these at any time. */
	u8 max_reads;
	bool any_namespace;
	bool takes_dmabufs;
	bool is_strict;			/* for the queues that programs create from now on */

	/* Used only if the port follows its interface. Written under RTNL. */
	bool active;
	u32 speed_mbps;
	struct work_struct speed_work;
};

static inline struct weft_device *weft_device_of(struct ib_device *ib)
{
	return container_of(ib, struct weft_device, ib);
}

static inline bool weft_device_is_strict(struct ib_device *ib)
{
	return READ_ONCE(weft_device_of(ib)->is_strict);
}

extern const struct ib_device_ops weft_ib_transport_ops;

int weft_device_add(const char *name, struct net_device *netdev, const struct weft_link_ops *link);
struct ib_device *weft_device_get(struct net_device *netdev);
int weft_device_check_opener(struct ib_device *ib);
int weft_device_charge(struct ib_device *ib, enum weft_object kind);
void weft_device_uncharge(struct ib_device *ib, enum weft_object kind);

#endif /* WEFT_VERBS_DEVICE_H */
