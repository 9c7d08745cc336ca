// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The caller does the work even if it need not wait, so that it pays, and can be killed. */

#include <linux/sizes.h>

#include "paging/mirror.h"
#include "verbs/key.h"
#include "verbs/prefetch.h"

/* The errors are those of ibv_advise_mr(3), but that nobody learns of another's keys. */
static int check(const struct weft_region *region, const struct ib_pd *pd,
		 const struct ib_sge *range, enum weft_fetch how)
{
	if (region->pd != pd)
		return -ENOENT;
	if (region->is_window || !region->paging)
		return -EINVAL;
	if (how == WEFT_FETCH_TO_WRITE && !(region->access & IB_ACCESS_LOCAL_WRITE))
		return -EPERM;
	return weft_region_covers(region, range->addr, range->length) ? 0 : -EFAULT;
}

/* With a reference. @address becomes where @range lies in the program. */
static struct weft_paging *find(const struct ib_pd *pd, const struct ib_sge *range,
				enum weft_fetch how, u64 *address)
{
	struct weft_paging *paging = ERR_PTR(-ENOENT);
	struct weft_region *region;

	local_bh_disable();
	rcu_read_lock();
	region = weft_host_get_region(NULL, range->lkey, false);
	if (region) {
		paging = ERR_PTR(check(region, pd, range, how)) ?: region->paging;
		if (!IS_ERR(paging))
			weft_paging_get(paging);
		*address = range->addr - region->iova + region->offset;
		weft_host_put_region(region);
	}
	rcu_read_unlock();
	local_bh_enable();
	return paging;
}

static int fetch_whole(struct weft_paging *paging, u64 address, u32 length, enum weft_fetch how)
{
	while (length) {
		long fetched = weft_paging_fetch(paging, address, min_t(u32, length, SZ_1G), how);

		if (fetched < 0)
			return fetched;
		address += fetched;
		length -= fetched;
	}
	return 0;
}

int weft_prefetch(struct ib_pd *pd, enum ib_uverbs_advise_mr_advice advice, u32 flags,
		  struct ib_sge *ranges, u32 count, struct uverbs_attr_bundle *attrs)
{
	static const enum weft_fetch ways[] = {
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH] = WEFT_FETCH_TO_READ,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE] = WEFT_FETCH_TO_WRITE,
		[IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT] = WEFT_FETCH_IF_PRESENT,
	};
	const struct ib_sge *range;

	if (advice >= ARRAY_SIZE(ways))
		return -EOPNOTSUPP;

	for (range = ranges; range != ranges + count; range++) {
		u64 address = 0;
		struct weft_paging *paging = find(pd, range, ways[advice], &address);
		int err;

		if (IS_ERR(paging))
			return PTR_ERR(paging);

		err = fetch_whole(paging, address, range->length, ways[advice]);
		weft_paging_put(paging);
		/* Without the flag it is only a hint. */
		if (err == -EINTR || (err && flags & IB_UVERBS_ADVISE_MR_FLAG_FLUSH))
			return err;
	}
	return 0;
}
