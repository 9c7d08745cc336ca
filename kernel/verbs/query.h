/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a device and its port say about themselves. */
#ifndef WEFT_VERBS_QUERY_H
#define WEFT_VERBS_QUERY_H

#include <rdma/ib_verbs.h>
#include <weft/identity.h>

int weft_query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata);
int weft_query_ib_transport_device(struct ib_device *ib, struct ib_device_attr *attr,
				   struct ib_udata *udata);
void weft_query_firmware(struct ib_device *ib, char *text);
int weft_query_modify_device(struct ib_device *ib, int mask, struct ib_device_modify *change);
int weft_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr);
enum rdma_link_layer weft_query_ethernet(struct ib_device *ib, u32 port);
int weft_query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey);
struct rdma_hw_stats *weft_query_alloc_counters(struct ib_device *ib, u32 port);
int weft_query_counters(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index);

#endif /* WEFT_VERBS_QUERY_H */
