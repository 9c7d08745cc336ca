// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A bound window is a key of its own over part of a region's pages. The region
 * counts its windows and cannot go while it has any, so no two key locks are
 * ever held together.
 */

#include "engine/qp.h"
#include "verbs/context.h"
#include "verbs/device.h"
#include "verbs/mr.h"
#include "verbs/mw.h"
#include "verbs/quota.h"

/* The part of a window that outlives it by a grace period. */
struct weft_window {
	struct weft_key key;
	struct weft_mr *mr;	/* while it is bound; under the key's lock */
};

static struct weft_mw *weft_mw_of(struct ib_mw *ib)
{
	return container_of(ib, struct weft_mw, ib);
}

int weft_mw_alloc(struct ib_mw *ib, struct ib_udata *udata)
{
	enum weft_key_kind kind = ib->type == IB_MW_TYPE_1 ? WEFT_KEY_WINDOW_1 : WEFT_KEY_WINDOW_2;
	struct weft_window *window;
	int err;

	err = weft_udata_exchange(udata, NULL, 0) ?: weft_device_charge(ib->device, WEFT_OBJECT_MW);
	if (err)
		return err;

	window = kzalloc(sizeof(*window), WEFT_GFP_PROGRAM);
	if (!window) {
		err = -ENOMEM;
		goto uncharge;
	}

	window->key.region.pd = ib->pd;
	window->key.region.is_window = true;
	err = weft_key_add(&window->key, kind, false);
	if (err)
		goto free;

	weft_mw_of(ib)->window = window;
	ib->rkey = window->key.region.key;
	return 0;

free:
	kfree(window);
uncharge:
	weft_device_uncharge(ib->device, WEFT_OBJECT_MW);
	return err;
}

static void return_pages(struct weft_mr *mr)
{
	/* Every use of the pages is over before the region can see the count fall. */
	if (mr)
		atomic_dec_return_release(&mr->windows);
}

void weft_mw_unbind(struct weft_key *key)
{
	struct weft_window *window = container_of(key, struct weft_window, key);

	lockdep_assert_held_write(&key->lock);
	key->valid = false;
	return_pages(window->mr);
	window->mr = NULL;
}

int weft_mw_dealloc(struct ib_mw *ib)
{
	struct weft_window *window = weft_mw_of(ib)->window;

	/* Once it is removed, no request can bind it again. */
	weft_key_remove(&window->key);
	return_pages(window->mr);
	kfree_rcu(window, key.rcu);
	weft_device_uncharge(ib->device, WEFT_OBJECT_MW);
	return 0;
}

static bool may_lend(const struct weft_region *region, const struct weft_qp *qp,
		     const struct weft_wqe_bind *bind)
{
	u32 needed = IB_ACCESS_MW_BIND;

	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	return region->pd == qp->pd && !(needed & ~region->access) &&
	       weft_region_covers(region, bind->addr, bind->length);
}

/* Counts a window on the region that @bind names, and describes that window. */
static struct weft_mr *borrow_pages(struct weft_qp *qp, const struct weft_wqe_bind *bind,
				    struct weft_region *view)
{
	struct weft_region *region = weft_host_get_region(qp, bind->region_key, false);
	struct weft_mr *mr = NULL;

	if (!region)
		return NULL;

	if (weft_key_of(region)->kind == WEFT_KEY_USER && may_lend(region, qp, bind)) {
		mr = container_of(weft_key_of(region), struct weft_mr, key);
		if (!atomic_inc_unless_negative(&mr->windows))
			mr = NULL;
	}
	if (mr) {
		*view = *region;
		view->offset += bind->addr - region->iova;
		view->iova = bind->access & IB_ZERO_BASED ? 0 : bind->addr;
		view->length = bind->length;
		view->access = bind->access & WEFT_REMOTE_ACCESS;
		view->is_window = true;
	}
	weft_host_put_region(region);
	return mr;
}

/* Type 1 can be bound again, or to nothing. Type 2 must be invalidated first. */
static bool may_bind(const struct weft_key *key, const struct weft_qp *qp,
		     const struct weft_wqe_bind *bind)
{
	if (key->removed || key->region.pd != qp->pd)
		return false;
	if (key->kind == WEFT_KEY_WINDOW_1)
		return !(bind->access & IB_ZERO_BASED);
	return !key->valid && bind->length;
}

bool weft_mw_bind(struct weft_qp *qp, const struct weft_wqe_bind *bind)
{
	struct weft_key *key = weft_key_find(bind->window_key);
	struct weft_mr *mr = NULL;
	struct weft_region view;
	bool allowed;

	if (!key || (key->kind != WEFT_KEY_WINDOW_1 && key->kind != WEFT_KEY_WINDOW_2))
		return false;
	if (bind->length) {
		mr = borrow_pages(qp, bind, &view);
		if (!mr)
			return false;
	}

	weft_key_begin_change(key);
	allowed = may_bind(key, qp, bind);
	if (allowed) {
		weft_mw_unbind(key);
		if (mr) {
			key->region = view;
			key->region.bound_qpn = key->kind == WEFT_KEY_WINDOW_2 ? qp->qpn : 0;
			key->valid = true;
			container_of(key, struct weft_window, key)->mr = mr;
		}
		weft_key_set_tag(key, bind->new_key);
	}
	weft_key_end_change(key);

	if (!allowed)
		return_pages(mr);
	return allowed;
}
