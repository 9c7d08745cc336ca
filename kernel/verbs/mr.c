// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Registers memory regions. Unless it uses ODP, a region is a flat array of kernel
 * addresses, one for each page. There is no DMA device, so the addresses that kernel users
 * pass are kernel pointers too.
 */

#include <rdma/ib_umem.h>

#include "base/quota.h"
#include "compat/compat.h"
#include "odp/mirror.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/dmabuf.h"
#include "verbs/mr.h"

static struct weft_mr *weft_mr_of(struct ib_mr *ib)
{
	return container_of(ib, struct weft_mr, ib);
}

static struct weft_mr *mr_create(struct ib_pd *pd, int access)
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
	mr->key.core.region.pd = pd;
	mr->key.core.region.access = access;
	return mr;
}

static void mr_destroy(struct weft_mr *mr)
{
	ib_umem_release(mr->umem);
	weft_dmabuf_release(mr->dmabuf);
	weft_odp_put(mr->key.core.region.odp);
	kvfree(mr->pages);
	weft_device_uncharge(mr->ib.device, WEFT_OBJECT_MR);
	kfree_rcu(mr, key.rcu);
}

static int mr_alloc_page_array(struct weft_mr *mr, size_t count)
{
	mr->pages = kvcalloc(count, sizeof(*mr->pages), WEFT_GFP_PROGRAM);
	mr->key.core.region.pages = mr->pages;
	return mr->pages ? 0 : -ENOMEM;
}

/* Gives @mr its key, or frees it if that or an earlier step has failed. */
static struct ib_mr *mr_publish(struct weft_mr *mr, enum weft_key_kind kind, int err)
{
	err = err ?: weft_verbs_key_add(&mr->key, kind);
	if (err) {
		mr_destroy(mr);
		return ERR_PTR(err);
	}

	mr->ib.lkey = mr->key.core.region.key;
	mr->ib.rkey = mr->key.core.region.key;
	return &mr->ib;
}

static int mr_pin_pages(struct weft_mr *mr, u64 start, u64 length, int access)
{
	struct ib_umem *umem = ib_umem_get_va(mr->ib.device, start, length, access);
	struct sg_page_iter iterator;
	size_t count = 0;
	int err;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	mr->umem = umem;

	err = mr_alloc_page_array(mr, ib_umem_num_pages(umem));
	if (err)
		return err;

	for_each_sgtable_page(&umem->sgt_append.sgt, &iterator, 0) {
		mr->pages[count++] = page_address(sg_page_iter_page(&iterator));
		cond_resched();
	}
	mr->key.core.region.page_shift = PAGE_SHIFT;
	mr->key.core.region.offset = ib_umem_offset(umem);
	return 0;
}

static int mr_create_odp(struct weft_mr *mr, u64 start, u64 length)
{
	struct weft_odp *odp = weft_odp_create(start, length);

	if (IS_ERR(odp))
		return PTR_ERR(odp);

	mr->key.core.region.odp = odp;
	mr->key.core.region.page_shift = PAGE_SHIFT;
	mr->key.core.region.offset = start;
	return 0;
}

struct ib_mr *weft_mr_register(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata)
{
	int err = dmah ? -EOPNOTSUPP : weft_udata_exchange(udata, NULL, 0);
	bool is_odp = access & IB_ACCESS_ON_DEMAND;
	bool is_implicit = is_odp && !start && !iova && length == U64_MAX;
	struct weft_mr *mr;

	if (err)
		return ERR_PTR(err);
	if (access & IB_ZERO_BASED)
		iova = 0;
	if ((length > WEFT_MAX_MR_SIZE && !is_implicit) || (length && iova + (length - 1) < iova))
		return ERR_PTR(-EINVAL);

	mr = mr_create(pd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->start = start;
	mr->key.core.region.iova = iova;
	mr->key.core.region.length = length;
	if (length)
		err = is_odp ? mr_create_odp(mr, start, length) :
			       mr_pin_pages(mr, start, length, access);
	return mr_publish(mr, WEFT_KEY_USER, err);
}

/* Takes ownership of @dmabuf, which may be NULL, even on failure. */
struct ib_mr *weft_mr_register_mapped(struct ib_pd *pd, void *memory, u64 offset, u64 length,
				      u64 iova, int access, struct weft_dmabuf *dmabuf)
{
	struct weft_mr *mr = mr_create(pd, access);
	int err;

	if (!mr) {
		weft_dmabuf_release(dmabuf);
		return ERR_PTR(-ENOMEM);
	}

	mr->dmabuf = dmabuf;
	mr->ib.iova = iova;
	mr->ib.length = length;
	mr->key.core.region.iova = iova;
	mr->key.core.region.length = length;
	mr->key.core.region.offset = offset;
	/* The memory is contiguous, so it counts as a single huge page. */
	mr->key.core.region.page_shift = 63;
	err = mr_alloc_page_array(mr, 1);
	if (!err)
		mr->pages[0] = memory;
	return mr_publish(mr, WEFT_KEY_USER, err);
}

/*
 * A new range, or a change in how the pages are pinned or addressed, makes a new region.
 * The RDMA core then deregisters the old one. Any other change is made in place.
 */
struct ib_mr *weft_mr_reregister(struct ib_mr *ib, int flags, u64 start, u64 length, u64 iova,
				 int access, struct ib_pd *pd, struct ib_udata *udata)
{
	struct weft_mr *mr = weft_mr_of(ib);
	struct weft_region *region = &mr->key.core.region;
	struct ib_mr *replacement = NULL;

	if (!mr->umem && !region->odp && region->length)
		return ERR_PTR(-EOPNOTSUPP);
	if (!weft_key_forbid_windows(&mr->key.core))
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
		weft_verbs_key_lock(&mr->key);
		region->pd = pd;
		region->access = access;
		weft_verbs_key_unlock(&mr->key);
	}

	if (!IS_ERR_OR_NULL(replacement)) {
		replacement->iova = flags & IB_MR_REREG_TRANS ? iova : ib->iova;
		replacement->length = weft_mr_of(replacement)->key.core.region.length;
	}
	weft_key_allow_windows(&mr->key.core);
	return replacement;
}

int weft_mr_deregister(struct ib_mr *ib, struct ib_udata *udata)
{
	struct weft_mr *mr = weft_mr_of(ib);

	if (!weft_key_forbid_windows(&mr->key.core))
		return -EBUSY;

	weft_verbs_key_remove(&mr->key);
	mr_destroy(mr);
	return 0;
}

/* With remote access, this would let a peer name any kernel address. */
struct ib_mr *weft_mr_get_dma(struct ib_pd *pd, int access)
{
	struct weft_mr *mr;

	if (access & WEFT_REMOTE_ACCESS)
		return ERR_PTR(-EOPNOTSUPP);

	mr = mr_create(pd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->key.core.region.length = U64_MAX;
	return mr_publish(mr, WEFT_KEY_DMA, 0);
}

struct ib_mr *weft_mr_alloc_fast(struct ib_pd *pd, enum ib_mr_type type, u32 max_pages)
{
	struct weft_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (!max_pages || max_pages > WEFT_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);

	mr = mr_create(pd, 0);
	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->max_pages = max_pages;
	return mr_publish(mr, WEFT_KEY_FAST, mr_alloc_page_array(mr, max_pages));
}

static int mr_add_page(struct ib_mr *ib, u64 address)
{
	struct weft_mr *mr = weft_mr_of(ib);

	if (mr->mapped_pages == mr->max_pages)
		return -ENOMEM;

	mr->pages[mr->mapped_pages++] = (void *)(uintptr_t)address;
	return 0;
}

/* The pages take effect when an IB_WR_REG_MR request is executed. */
int weft_mr_map_sg(struct ib_mr *ib, struct scatterlist *sg, int count, unsigned int *offset)
{
	weft_mr_of(ib)->mapped_pages = 0;
	return ib_sg_to_pages(ib, sg, count, offset, mr_add_page);
}

/*
 * A kernel user may change ib.iova after mapping, as NFS does to make it unique, so long as
 * its offset within the first page stays the same.
 */
bool weft_mr_apply_mapping(struct weft_verbs_key *key)
{
	const struct weft_mr *mr = container_of(key, struct weft_mr, key);
	u64 offset = mr->ib.iova & (mr->ib.page_size - 1);
	struct weft_region *region = &key->core.region;

	lockdep_assert_held_write(&key->lock);
	if (!is_power_of_2(mr->ib.page_size) ||
	    offset + mr->ib.length > (u64)mr->mapped_pages * mr->ib.page_size)
		return false;

	region->iova = mr->ib.iova;
	region->length = mr->ib.length;
	region->page_shift = ilog2(mr->ib.page_size);
	region->offset = offset;
	return true;
}
