/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A device in user space: its keys and its counters. */
#ifndef HOST_NODE_H
#define HOST_NODE_H

#include "engine/counters.h"
#include "engine/memory.h"

#define HOST_ALL_ACCESS	\
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
	 IB_ACCESS_REMOTE_ATOMIC | WEFT_ACCESS_FLUSH)

/* Of a paged region. Each state allows what those before it do. */
enum host_page { HOST_PAGE_ABSENT, HOST_PAGE_READABLE, HOST_PAGE_WRITABLE, HOST_PAGE_UNMAPPED };

struct host_fault {
	u8 *page;		/* enum host_page */
	u8 needed;
	u64 wanted;		/* bytes */
};

struct host_region;

/* Ready for use when zeroed. It also serves as its own protection domain. */
struct host_node {
	struct host_region **regions;
	u32 region_count;
	struct weft_region *held;	/* by the one visit in progress */
	struct weft_region *second;	/* by its guest */
	u64 counters[WEFT_COUNTERS];

	/* Bytes that the engine has allocated. */
	u64 allocated;
	u64 peak_allocated;
	u64 max_allocated;		/* 0 for no limit */
	u32 atomics_refusals;		/* allocations for atomics that are yet to fail */

	bool pages_on_demand;		/* for regions registered from now on */
	u32 eviction_interval;		/* in uses of a page; 0 for never */
	u32 page_uses;
	struct host_fault fault;	/* the latest */
};

/* As when some key's writer is waiting: no visit may then take a guest. */
extern bool host_forbids_two_regions;

static inline bool host_node_holds_region(const struct host_node *node)
{
	return node->held || node->second;
}

static inline void host_fault_resolve(struct host_fault fault)
{
	if (*fault.page < fault.needed)
		*fault.page = fault.needed;
}

struct weft_region *host_node_register(struct host_node *node, void *bytes, u64 length, u64 iova);
u8 *host_region_page(struct weft_region *region, u64 address);
bool host_node_has_key(const struct host_node *node, u32 key);
bool host_node_invalidate(struct host_node *node, u32 key);
void host_node_destroy(struct host_node *node);

#endif /* HOST_NODE_H */
