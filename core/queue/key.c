// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The rules for binding memory windows, for fast registration, and for invalidating keys.
 *
 * A bound window is a key of its own over part of a region's pages. The region counts its
 * windows and cannot be deregistered while it has any, so no two keys are ever locked
 * together.
 */

#include "core/queue/key.h"
#include "core/queue/qp.h"

static bool key_is_window(const struct weft_key *key)
{
	return key->kind == WEFT_KEY_WINDOW_1 || key->kind == WEFT_KEY_WINDOW_2;
}

/* The host has set the key's kind and region. Windows and fast regions begin invalid. */
void weft_key_open(struct weft_key *key, u32 value)
{
	weft_host_lock_key(key);
	key->region.key = value;
	key->region.is_window = key_is_window(key);
	key->valid = key->kind == WEFT_KEY_USER || key->kind == WEFT_KEY_DMA;
	weft_host_unlock_key(key);
}

static void put_parent_region(struct weft_key *parent)
{
	/* Every use of the pages is over before the region can see the count fall. */
	if (parent)
		atomic_dec_return_release(&parent->windows);
}

static void make_key_invalid(struct weft_key *key)
{
	key->valid = false;
	put_parent_region(key->parent);
	key->parent = NULL;
}

/* After this the key's memory is never touched, and no work request can make it valid again. */
void weft_key_close(struct weft_key *key)
{
	weft_host_lock_key(key);
	make_key_invalid(key);
	key->removed = true;
	weft_host_unlock_key(key);
}

/* Before a region is changed or freed. Fails while a window is bound to it. */
bool weft_key_forbid_windows(struct weft_key *key)
{
	return atomic_cmpxchg(&key->windows, 0, -1) == 0;
}

void weft_key_allow_windows(struct weft_key *key)
{
	atomic_set_release(&key->windows, 0);
}

static bool may_invalidate_key(const struct weft_key *key, const struct weft_qp *qp, u32 value,
			       bool for_peer)
{
	const struct weft_region *region = &key->region;

	if (key->removed || region->pd != qp->pd)
		return false;
	if (!for_peer && !key->valid)
		return true;
	return region->key == value && (!for_peer || region->access & WEFT_REMOTE_ACCESS) &&
	       (!region->bound_qpn || region->bound_qpn == qp->qpn);
}

static bool invalidate_key(struct weft_qp *qp, u32 value, bool for_peer)
{
	struct weft_key *key = weft_host_find_key(qp, value);
	bool allowed;

	if (!key || (key->kind != WEFT_KEY_FAST && key->kind != WEFT_KEY_WINDOW_2))
		return false;

	weft_host_lock_key(key);
	allowed = may_invalidate_key(key, qp, value, for_peer);
	if (allowed)
		make_key_invalid(key);
	weft_host_unlock_key(key);
	return allowed;
}

bool weft_key_invalidate(struct weft_qp *qp, u32 value)
{
	return invalidate_key(qp, value, false);
}

/* For a SEND with invalidate. */
bool weft_key_invalidate_for_peer(struct weft_qp *qp, u32 value)
{
	return invalidate_key(qp, value, true);
}

static bool region_allows_bind(const struct weft_key *key, const struct weft_qp *qp,
			       const struct weft_wqe_bind *bind)
{
	const struct weft_region *region = &key->region;
	u32 needed = IB_ACCESS_MW_BIND;

	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC))
		needed |= IB_ACCESS_LOCAL_WRITE;

	return key->kind == WEFT_KEY_USER && region->pd == qp->pd && !(needed & ~region->access) &&
	       weft_region_covers(region, bind->addr, bind->length);
}

/* Takes a window's reference to the region that @bind names, and describes the window in @view. */
static struct weft_key *get_parent_region(struct weft_qp *qp, const struct weft_wqe_bind *bind,
					  struct weft_region *view)
{
	struct weft_region *region = weft_host_get_region(qp, bind->region_key, false);
	struct weft_key *parent;

	if (!region)
		return NULL;

	parent = weft_key_of(region);
	if (region_allows_bind(parent, qp, bind) && atomic_inc_unless_negative(&parent->windows)) {
		*view = *region;
		view->offset += bind->addr - region->iova;
		view->iova = bind->access & IB_ZERO_BASED ? 0 : bind->addr;
		view->length = bind->length;
		view->access = bind->access & WEFT_REMOTE_ACCESS;
		view->is_window = true;
	} else {
		parent = NULL;
	}
	weft_host_put_region(region);
	return parent;
}

/* Type 1 can be bound again, or to nothing. Type 2 must be invalidated first. */
static bool window_allows_bind(const struct weft_key *key, const struct weft_qp *qp,
			       const struct weft_wqe_bind *bind)
{
	if (key->removed || key->region.pd != qp->pd)
		return false;
	if (key->kind == WEFT_KEY_WINDOW_1)
		return !(bind->access & IB_ZERO_BASED);
	return !key->valid && bind->length;
}

static bool bind_window(struct weft_qp *qp, const struct weft_wqe_bind *bind)
{
	struct weft_key *key = weft_host_find_key(qp, bind->window_key), *parent = NULL;
	struct weft_region view;
	bool allowed;

	if (!key || !key_is_window(key))
		return false;

	if (bind->length) {
		parent = get_parent_region(qp, bind, &view);
		if (!parent)
			return false;
	}

	weft_host_lock_key(key);
	allowed = window_allows_bind(key, qp, bind);
	if (allowed) {
		make_key_invalid(key);
		if (parent) {
			key->region = view;
			key->region.bound_qpn = key->kind == WEFT_KEY_WINDOW_2 ? qp->qpn : 0;
			key->parent = parent;
			key->valid = true;
		}
		key->region.key = weft_key_with_tag(bind->window_key, bind->new_key);
	}
	weft_host_unlock_key(key);

	if (!allowed)
		put_parent_region(parent);
	return allowed;
}

static bool register_fast_region(struct weft_qp *qp, const struct weft_wqe_bind *bind)
{
	struct weft_key *key = weft_host_find_key(qp, bind->new_key);
	bool allowed;

	if (!key || key->kind != WEFT_KEY_FAST)
		return false;

	weft_host_lock_key(key);
	allowed = !key->removed && key->region.pd == qp->pd && weft_host_map_fast_region(key);
	if (allowed) {
		key->region.key = bind->new_key;
		key->region.access = bind->access;
		key->valid = true;
	}
	weft_host_unlock_key(key);
	return allowed;
}

/* Executes a bind, a fast registration or a local invalidation. The visit holds no region. */
enum ib_wc_status weft_key_execute(struct weft_qp *qp, const struct weft_send_wqe *wqe)
{
	bool done;

	if (wqe->opcode == IB_WR_LOCAL_INV)
		done = weft_key_invalidate(qp, wqe->invalidate_key);
	else if (wqe->opcode == IB_WR_BIND_MW)
		done = bind_window(qp, &wqe->bind);
	else
		done = register_fast_region(qp, &wqe->bind);
	return done ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}
