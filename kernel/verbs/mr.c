// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Unless it is paged on demand, a region is a flat array of kernel addresses,
 * one for each page. With no DMA device, the addresses that kernel users pass
 * are kernel pointers too.
 */

#include <rdma/ib_umem.h>

#include "compat/compat.h"
#include "engine/qp.h"
#include "paging/mirror.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/dmabuf.h"
#include "verbs/mr.h"
#include "verbs/quota.h"

static struct weft_mr *weft_mr_of(struct ib_mr *ib)
{
	return container_of(ib, struct weft_mr, ib);
}

static struct weft_mr *create(struct ib_pd *pd, int access)
{
	struct weft_mr *mr;

	if (weft_device_charge(pd->device, WEFT_OBJECT_MR))
		return NULL;

	mr = kzalloc(sizeof(*mr), WEFT_GFP_PROGRAM);
	if (!mr) {
		weft_device_uncharge(pd->device, WEFT_OBJECT_MR);
		return NULL;
	}

	mr->ib.device = pd->device;
	mr->key.region.pd = pd;
	mr->key.region.access = access;
	return mr;
}

static void destroy(struct weft_mr *mr)
{
	ib_umem_release(mr->umem);
	weft_dmabuf_release(mr->dmabuf);
	weft_paging_put(mr->key.region.paging);
	kvfree(mr->pages);
	weft_device_uncharge(mr->ib.device, WEFT_OBJECT_MR);
	kfree_rcu(mr, key.rcu);
}

static int alloc_page_array(struct weft_mr *mr, size_t count)
{
	mr->pages = kvcalloc(count, sizeof(*mr->pages), WEFT_GFP_PROGRAM);
	mr->key.region.pages = mr->pages;
	return mr->pages ? 0 : -ENOMEM;
}

/* Gives @mr its key, or frees it if that or an earlier step has failed. */
static struct ib_mr *finish(struct weft_mr *mr, enum weft_key_kind kind, int err)
{
	err = err ?: weft_key_add(&mr->key, kind, kind != WEFT_KEY_FAST);
	if (err) {
		destroy(mr);
		return ERR_PTR(err);
	}

	mr->ib.lkey = mr->key.region.key;
	mr->ib.rkey = mr->key.region.key;
	return &mr->ib;
}

static int pin(struct weft_mr *mr, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(mr->ib.device, start, length, access);
	struct sg_page_iter iterator;
	size_t count = 0;
	int err;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;

	err = alloc_page_array(mr, ib_umem_num_pages(umem));
	if (err)
		return err;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iterator, 0) {
		mr->pages[count++] = page_address(sg_page_iter_page(&iterator));
		cond_resched();
	}
	mr->key.region.page_shift = PAGE_SHIFT;
	mr->key.region.offset = ib_umem_offset(umem);
	return 0;
}

static int mirror(struct weft_mr *mr, u64 start, u64 length)
{
	struct weft_paging *paging = weft_paging_create(start, length);

	if (IS_ERR(paging))
		return PTR_ERR(paging);

	mr->key.region.paging = paging;
	mr->key.region.page_shift = PAGE_SHIFT;
	mr->key.region.offset = start;
	return 0;
}

struct ib_mr *weft_mr_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata)
{
	int err = dmah ? -EOPNOTSUPP : weft_udata_exchange(udata, NULL, 0);
	bool is_paged = access & IB_ACCESS_ON_DEMAND;
	bool is_implicit = is_paged && !start && !iova && length == U64_MAX;
	struct weft_mr *mr;

	if (err)
		return ERR_PTR(err);
	if (access & IB_ZERO_BASED)
		iova = 0;
	if (!length || (length > WEFT_MAX_MR_SIZE && !is_implicit) || iova + (length - 1) < iova)
		return ERR_PTR(-EINVAL);

	mr = create(pd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->start = start;
	mr->key.region.iova = iova;
	mr->key.region.length = length;
	err = is_paged ? mirror(mr, start, length) : pin(mr, start, length, access);
	return finish(mr, WEFT_KEY_USER, err);
}

/* Takes over @dmabuf, which may be NULL, even if it fails. */
struct ib_mr *weft_mr_register_mapped(struct ib_pd *pd, void *memory, u64 offset, u64 length,
				      u64 iova, int access, struct weft_dmabuf *dmabuf)
{
	struct weft_mr *mr = create(pd, access);
	int err;

	if (!mr) {
		weft_dmabuf_release(dmabuf);
		return ERR_PTR(-ENOMEM);
	}

	mr->dmabuf = dmabuf;
	mr->ib.iova = iova;
	mr->ib.length = length;
	mr->key.region.iova = iova;
	mr->key.region.length = length;
	mr->key.region.offset = offset;
	/* One page, larger than anything. */
	mr->key.region.page_shift = 63;
	err = alloc_page_array(mr, 1);
	if (!err)
		mr->pages[0] = memory;
	return finish(mr, WEFT_KEY_USER, err);
}

/* A window borrows its region's pages, so the region must stay as it is. */
static bool shut_out_windows(struct weft_mr *mr)
{
	return atomic_cmpxchg(&mr->windows, 0, -1) == 0;
}

/*
 * New pages, or pages that must now be held in another way, make a new region;
 * the core then deregisters the old one. Anything else is changed in place.
 */
struct ib_mr *weft_mr_reregister(struct ib_mr *ib, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct weft_mr *mr = weft_mr_of(ib);
	struct weft_region *region = &mr->key.region;
	struct ib_mr *replacement = NULL;

	if (!mr->umem && !region->paging)
		return ERR_PTR(-EOPNOTSUPP);
	if (!shut_out_windows(mr))
		return ERR_PTR(-EBUSY);
	if (!(flags & IB_MR_REREG_ACCESS))
		access = region->access;

	if (flags & IB_MR_REREG_TRANS) {
		replacement = weft_mr_register(pd, start, length, iova, access, NULL, udata);
	} else if ((ib_access_writable(access) && mr->umem && !mr->umem->writable) ||
		   (access ^ region->access) & (IB_ZERO_BASED | IB_ACCESS_ON_DEMAND)) {
		replacement = weft_mr_register(pd, mr->start, region->length, ib->iova, access,
					       NULL, udata);
	} else {
		weft_key_begin_change(&mr->key);
		region->pd = pd;
		region->access = access;
		weft_key_end_change(&mr->key);
	}

	if (!IS_ERR_OR_NULL(replacement)) {
		replacement->iova = flags & IB_MR_REREG_TRANS ? iova : ib->iova;
		replacement->length = weft_mr_of(replacement)->key.region.length;
	}
	atomic_set_release(&mr->windows, 0);
	return replacement;
}

int weft_mr_deregister(struct ib_mr *ib, struct ib_udata *udata)
{
	struct weft_mr *mr = weft_mr_of(ib);

	if (!shut_out_windows(mr))
		return -EBUSY;

	weft_key_remove(&mr->key);
	destroy(mr);
	return 0;
}

/* With remote access, this would let a peer name any kernel address. */
struct ib_mr *weft_mr_get_dma(struct ib_pd *pd, int access)
{
	struct weft_mr *mr;

	if (access & WEFT_REMOTE_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);

	mr = create(pd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->key.region.length = U64_MAX;
	return finish(mr, WEFT_KEY_DMA, 0);
}

struct ib_mr *weft_mr_alloc_fast(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct weft_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > WEFT_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);

	mr = create(pd, 0);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->max_pages = max_pages;
	return finish(mr, WEFT_KEY_FAST, alloc_page_array(mr, max_pages));
}

static int add_page(struct ib_mr *ib, u64 address)
{
	struct weft_mr *mr = weft_mr_of(ib);

	if (mr->mapped_pages == mr->max_pages)
		return -ENOMEM;

	mr->pages[mr->mapped_pages++] = (void *)(uintptr_t)address;
	return 0;
}

/* The pages take effect when a request registers them. */
int weft_mr_map_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	weft_mr_of(ib)->mapped_pages = 0;
	return ib_sg_to_pages(ib, sg, count, offset, add_page);
}

/*
 * Users may move ib.iova after mapping, as NFS does to make it unique, so long
 * as its offset in the first page stays.
 */
bool weft_mr_register_fast(struct weft_qp *qp, u32 value, u32 access)
{
	struct weft_key *key = weft_key_find(value);
	struct weft_region *region;
	const struct weft_mr *mr;
	bool allowed;
	u64 offset;

	if (!key || key->kind != WEFT_KEY_FAST)
		return false;
	mr = container_of(key, struct weft_mr, key);
	region = &key->region;

	weft_key_begin_change(key);
	offset = mr->ib.iova & (mr->ib.page_size - 1);
	allowed = !key->removed && region->pd == qp->pd && is_power_of_2(mr->ib.page_size) &&
		  offset + mr->ib.length <= (u64)mr->mapped_pages * mr->ib.page_size;
	if (allowed) {
		region->iova = mr->ib.iova;
		region->length = mr->ib.length;
		region->access = access;
		region->page_shift = ilog2(mr->ib.page_size);
		region->offset = offset;
		weft_key_set_tag(key, value);
		key->valid = true;
	}
	weft_key_end_change(key);
	return allowed;
}
