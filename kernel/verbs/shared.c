// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The memory is charged to its maker. A mapping can outlive the queue and the
 * device, so it holds the memory, the charge and the module.
 */

#include <linux/mm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "verbs/shared.h"

/* The ABI's cache line, whatever this machine's is. */
#define LINE_SIZE	64

static void put_shared(struct weft_shared *shared)
{
	if (!refcount_dec_and_test(&shared->users))
		return;

	if (shared->pinned) {
		vunmap(shared->memory);
		unpin_user_pages_dirty_lock(shared->pinned, PFN_DOWN(shared->size), true);
		kvfree(shared->pinned);
	} else {
		vfree(shared->memory);
	}
	weft_quota_uncharge(&shared->charge);
	kfree(shared);
}

static int allocate(struct weft_shared *shared, struct ib_ucontext *context)
{
	shared->memory = __vmalloc(shared->size, WEFT_GFP_PROGRAM | __GFP_ZERO);
	if (!shared->memory)
		return -ENOMEM;
	return context ? rdma_user_mmap_entry_insert(context, &shared->entry, PAGE_SIZE) : 0;
}

static int adopt(struct weft_shared *shared, const struct weft_offer *offer)
{
	int count = PFN_DOWN(shared->size), got;
	struct page **pages;

	if (offer->size != shared->size || !PAGE_ALIGNED(offer->address) ||
	    offer->address > ULONG_MAX)
		return -EINVAL;

	pages = kvmalloc_array(count, sizeof(*pages), WEFT_GFP_PROGRAM);
	if (!pages)
		return -ENOMEM;

	got = pin_user_pages_fast(offer->address, count, FOLL_WRITE | FOLL_LONGTERM, pages);
	if (got != count) {
		unpin_user_pages(pages, max(got, 0));
		kvfree(pages);
		return got < 0 ? got : -EFAULT;
	}

	shared->pinned = pages;
	shared->memory = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	if (!shared->memory)
		return -ENOMEM;

	memset(shared->memory, 0, shared->size);
	return 0;
}

/* Zeroed. Only @context may map it; with none, nobody can. @offer may be NULL. */
struct weft_shared *weft_shared_create(struct ib_ucontext *context, size_t size,
				       const struct weft_offer *offer)
{
	struct weft_shared *shared = kzalloc(sizeof(*shared), WEFT_GFP_PROGRAM);
	int err;

	if (!shared)
		return ERR_PTR(-ENOMEM);

	refcount_set(&shared->users, 1);
	shared->size = PAGE_ALIGN(size);
	err = context ? weft_quota_charge(&shared->charge, shared->size) : 0;
	if (!err)
		err = offer && offer->size ? adopt(shared, offer) : allocate(shared, context);
	if (!err)
		return shared;

	put_shared(shared);
	return ERR_PTR(err);
}

void weft_shared_destroy(struct weft_shared *shared)
{
	if (IS_ERR_OR_NULL(shared))
		return;
	if (shared->entry.ucontext)
		rdma_user_mmap_entry_remove(&shared->entry);
	else
		put_shared(shared);
}

void weft_shared_mmap_free(struct rdma_user_mmap_entry *entry)
{
	put_shared(container_of(entry, struct weft_shared, entry));
}

struct weft_mapping weft_shared_mapping(const struct weft_shared *shared)
{
	return (struct weft_mapping) {
		.offset = rdma_user_mmap_get_offset(&shared->entry),
		.size = shared->size,
	};
}

static void mapping_opened(struct vm_area_struct *vma)
{
	struct weft_shared *shared = vma->vm_private_data;

	__module_get(THIS_MODULE);
	refcount_inc(&shared->users);
}

static void mapping_closed(struct vm_area_struct *vma)
{
	put_shared(vma->vm_private_data);
	module_put(THIS_MODULE);
}

static const struct vm_operations_struct mapping_operations = {
	.open = mapping_opened,
	.close = mapping_closed,
};

/* An offset is only a name, so each entry takes one page of them whatever its size. */
int weft_shared_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get_pgoff(context, vma->vm_pgoff);
	struct weft_shared *shared;
	size_t offset;
	int err = 0;

	if (!entry)
		return -EINVAL;

	shared = container_of(entry, struct weft_shared, entry);
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_end - vma->vm_start != shared->size)
		err = -EINVAL;
	for (offset = 0; !err && offset < shared->size; offset += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(shared->memory + offset));
		cond_resched();
	}
	if (!err) {
		vma->vm_private_data = shared;
		vma->vm_ops = &mapping_operations;
		mapping_opened(vma);
	}

	rdma_user_mmap_entry_put(entry);
	return err;
}

/* Puts a work queue at the end of a mapping of @size bytes, and grows that. */
struct weft_ring_layout weft_shared_plan_ring(size_t *size, u32 requests, u32 stride)
{
	struct weft_ring_layout layout = {
		.control_offset = ALIGN(*size, LINE_SIZE),
		.slots_offset = ALIGN(*size, LINE_SIZE) + sizeof(struct weft_ring_control),
		.entries = requests ? roundup_pow_of_two(requests) : 0,
		.stride = stride,
	};

	*size = layout.slots_offset + (size_t)layout.entries * stride;
	return layout;
}

u32 weft_shared_recv_stride(u32 max_sge)
{
	return sizeof(struct weft_recv_wqe) + max_sge * sizeof(struct weft_sge);
}

void weft_shared_place_ring(const struct weft_shared *shared,
			    const struct weft_ring_layout *layout, struct weft_ring *ring)
{
	*ring = (struct weft_ring) {
		.control = shared->memory + layout->control_offset,
		.slots = shared->memory + layout->slots_offset,
		.entries = layout->entries,
		.stride = layout->stride,
	};
}
