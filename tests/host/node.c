// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keys, and the promises that engine/host.h makes about holding regions. */

#include <assert.h>
#include <stdlib.h>

#include "host/node.h"
#include "host/qp.h"

#define PAGE_BITS	12
#define KEY_TAG		0x5a

struct host_region {
	struct weft_region region;
	struct host_node *node;
	bool valid;
	u8 *states;		/* enum host_page, for each page */
	void *pages[];
};

bool host_forbids_two_regions;
static bool holds_page;

/* With every right. The caller may change any field but the key. */
struct weft_region *host_node_register(struct host_node *node, void *bytes, u64 length, u64 iova)
{
	u64 offset = iova % (1 << PAGE_BITS);
	u64 pages = ((offset + length) >> PAGE_BITS) + 1, i;
	struct host_region *entry = calloc(1, sizeof(*entry) + pages * sizeof(void *));

	node->regions = reallocarray(node->regions, node->region_count + 1, sizeof(entry));
	node->regions[node->region_count++] = entry;

	for (i = 0; i < pages; i++)
		entry->pages[i] = (void *)((uintptr_t)bytes - offset + (i << PAGE_BITS));
	entry->node = node;
	entry->valid = true;
	entry->region = (struct weft_region) {
		.pd = node,
		.iova = iova,
		.length = length,
		.key = node->region_count << 8 | KEY_TAG,
		.access = HOST_ALL_ACCESS,
		.page_shift = PAGE_BITS,
		.offset = offset,
		.pages = entry->pages,
	};
	if (node->pages_on_demand) {
		entry->states = calloc(pages, 1);
		entry->region.pages = NULL;
		entry->region.paging = (struct weft_paging *)entry;
	}
	return &entry->region;
}

/* The state of a paged region's page, for a test to change. */
u8 *host_region_page(struct weft_region *region, u64 address)
{
	u64 position = address - region->iova + region->offset;

	return &((struct host_region *)region)->states[position >> PAGE_BITS];
}

u8 *weft_host_get_page(struct weft_visit *visit, u64 address, u64 wanted, bool writing)
{
	struct host_region *entry = (struct host_region *)visit->held->paging;
	u8 needed = writing ? HOST_PAGE_WRITABLE : HOST_PAGE_READABLE;
	u8 *state = &entry->states[address >> PAGE_BITS];
	struct host_node *node = entry->node;

	assert(!holds_page && wanted);
	if (*state == HOST_PAGE_UNMAPPED)
		return NULL;
	if (node->eviction_interval && !(++node->page_uses % node->eviction_interval))
		*state = HOST_PAGE_ABSENT;
	if (*state < needed) {
		node->fault = (struct host_fault) { state, needed, wanted };
		visit->awaits_page = true;
		return NULL;
	}

	holds_page = true;
	return entry->pages[address >> PAGE_BITS];
}

void weft_host_put_page(void)
{
	assert(holds_page);
	holds_page = false;
}

static struct host_region *find(const struct host_node *node, u32 key)
{
	u32 index = (key >> 8) - 1;

	if (index >= node->region_count || node->regions[index]->region.key != key)
		return NULL;
	return node->regions[index]->valid ? node->regions[index] : NULL;
}

bool host_node_has_key(const struct host_node *node, u32 key)
{
	return find(node, key);
}

bool host_node_invalidate(struct host_node *node, u32 key)
{
	struct host_region *entry = find(node, key);

	assert(!host_node_holds_region(node));
	if (entry)
		entry->valid = false;
	return entry;
}

void host_node_destroy(struct host_node *node)
{
	assert(!node->allocated);
	while (node->region_count) {
		free(node->regions[--node->region_count]->states);
		free(node->regions[node->region_count]);
	}
	free(node->regions);
	node->regions = NULL;
}

/* Two QPs may stand for neighbours on one device and yet have a node each. */
static bool either_holds_region(const struct host_qp *qp)
{
	return host_node_holds_region(qp->node) ||
	       (qp->guest && host_node_holds_region(host_qp_of(qp->guest->qp)->node));
}

bool weft_host_may_hold_two_regions(void)
{
	return !host_forbids_two_regions;
}

struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 key, bool second)
{
	struct host_node *node = host_qp_of(qp)->node;
	struct weft_region **slot = second ? &node->second : &node->held;
	struct host_region *entry = find(node, key);

	if (second)
		assert(!node->second && !host_forbids_two_regions);
	else
		assert(!either_holds_region(host_qp_of(qp)));
	*slot = entry ? &entry->region : NULL;
	return *slot;
}

void weft_host_put_region(struct weft_region *region)
{
	struct host_node *node = ((struct host_region *)region)->node;
	struct weft_region **slot = node->second == region ? &node->second : &node->held;

	assert(*slot == region && !holds_page);
	*slot = NULL;
}

/* Windows and fast registration are the module's work, and are refused here. */
enum ib_wc_status weft_host_change_key(struct weft_qp *qp, const struct weft_send_wqe *wqe)
{
	if (wqe->opcode == IB_WR_LOCAL_INV && weft_host_invalidate(qp, wqe->invalidate_key))
		return IB_WC_SUCCESS;
	return IB_WC_MW_BIND_ERR;
}

bool weft_host_invalidate(struct weft_qp *qp, u32 key)
{
	assert(!either_holds_region(host_qp_of(qp)));
	return host_node_invalidate(host_qp_of(qp)->node, key);
}

void *weft_host_alloc(struct weft_qp *qp, u32 size)
{
	struct host_node *node = host_qp_of(qp)->node;

	if (node->max_allocated && node->allocated + size > node->max_allocated)
		return NULL;
	node->allocated += size;
	node->peak_allocated = max(node->peak_allocated, node->allocated);
	return malloc(size);
}

void weft_host_free(struct weft_qp *qp, void *memory, u32 size)
{
	struct host_node *node = host_qp_of(qp)->node;

	assert(node->allocated >= size);
	node->allocated -= size;
	free(memory);
}

struct weft_atomics *weft_host_alloc_atomics(struct weft_qp *qp)
{
	struct host_node *node = host_qp_of(qp)->node;

	if (!node->atomics_refusals)
		return calloc(1, sizeof(struct weft_atomics));
	node->atomics_refusals--;
	return NULL;
}

void weft_host_free_atomics(struct weft_atomics *atomics)
{
	free(atomics);
}

void weft_host_count(struct weft_qp *qp, enum weft_counter counter)
{
	host_qp_of(qp)->node->counters[counter]++;
}
