/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* An InfiniBand port as the subnet sees it: its SMA and PMA, and the state that they control. */
#ifndef WEFT_SUBNET_SUBNET_H
#define WEFT_SUBNET_SUBNET_H

#include "core/mad/pma.h"
#include "core/mad/sma.h"
#include "port/port.h"
#include "subnet/fabric.h"

struct weft_subnet {
	struct weft_fabric fabric;
	struct ib_device *ib;
	struct weft_port *port;
	struct delayed_work trap;
	struct delayed_work abandonment;
	struct work_struct removal;

	spinlock_t lock;	/* guards the rest, and the copies in fabric; any context */
	struct weft_sma sma;
	struct weft_pma pma;
	u32 sm_address;		/* LID and SL, as last announced */
	u32 agent;		/* the netlink socket that has claimed the device, or 0 */
	u8 traps_left;
};

static inline struct weft_subnet *weft_subnet_of(const struct weft_port *port)
{
	return container_of(port->fabric, struct weft_subnet, fabric);
}

struct weft_subnet *weft_subnet_create(struct ib_device *ib, struct weft_port *port, u32 vendor_id,
				       u16 device_id);
void weft_subnet_remove_device(struct weft_subnet *subnet);
void weft_subnet_stop(struct weft_subnet *subnet);
void weft_subnet_destroy(struct weft_subnet *subnet);

enum weft_mad_outcome weft_subnet_process(struct weft_subnet *subnet, const u8 *request, u8 *reply,
					  bool trusted);
void weft_subnet_read_port(struct weft_subnet *subnet, u8 *info);
void weft_subnet_set_link(struct weft_subnet *subnet, enum weft_link_state link);
void weft_subnet_change_capabilities(struct weft_subnet *subnet, u32 set, u32 clear);
void weft_subnet_set_description(struct weft_subnet *subnet, const char *description);
bool weft_subnet_claim(struct weft_subnet *subnet, u32 agent);
void weft_subnet_release(struct weft_subnet *subnet, u32 agent);

#endif /* WEFT_SUBNET_SUBNET_H */
