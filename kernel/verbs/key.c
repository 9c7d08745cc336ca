// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Changing a key waits for the copies that are using it, so once a key is
 * invalidated or removed, its memory is never touched again.
 */

#include <linux/random.h>

#include "engine/qp.h"
#include "verbs/key.h"
#include "verbs/mr.h"
#include "verbs/mw.h"

#define TAG_BITS	8

static struct weft_table keys;
static atomic_t blocked_writers;	/* of all keys */

void weft_key_begin_change(struct weft_key *key)
	__acquires(&key->lock)
{
	local_bh_disable();
	if (!write_trylock(&key->lock)) {
		atomic_inc(&blocked_writers);
		atomic_inc(&key->writers);
		write_lock(&key->lock);
		atomic_dec(&key->writers);
		atomic_dec(&blocked_writers);
	}
	WRITE_ONCE(key->changes, key->changes + 1);
}

void weft_key_end_change(struct weft_key *key)
	__releases(&key->lock)
{
	write_unlock(&key->lock);
	local_bh_enable();
}

void weft_key_set_tag(struct weft_key *key, u32 value)
{
	lockdep_assert_held_write(&key->lock);
	key->region.key = key->entry.id << TAG_BITS | (u8)value;
}

/* The caller has filled in the region, but for its key. */
int weft_key_add(struct weft_key *key, enum weft_key_kind kind, bool valid)
{
	int err;

	key->kind = kind;
	rwlock_init(&key->lock);
	err = weft_table_add(&keys, &key->entry);
	if (err)
		return err;

	weft_key_begin_change(key);
	weft_key_set_tag(key, get_random_u8());
	key->valid = valid;
	weft_key_end_change(key);
	return 0;
}

/* The structure itself must last for another grace period. */
void weft_key_remove(struct weft_key *key)
{
	weft_table_remove(&keys, &key->entry);
	weft_key_begin_change(key);
	key->valid = false;
	key->removed = true;
	weft_key_end_change(key);
}

/* By its id alone, under RCU. */
struct weft_key *weft_key_find(u32 value)
{
	struct weft_table_entry *entry = weft_table_find(&keys, value >> TAG_BITS);

	return entry ? container_of(entry, struct weft_key, entry) : NULL;
}

/* In a softirq the lock favours readers, and two streams could starve a writer. */
static void let_writer_by(const struct weft_key *key)
{
	unsigned int changes = READ_ONCE(key->changes);

	while (atomic_read(&key->writers) && READ_ONCE(key->changes) == changes)
		cpu_relax();
}

/*
 * Whoever holds one region cannot wait for a writer of the next, and so must not
 * starve it. With PREEMPT_RT, a reader always waits.
 */
bool weft_host_may_hold_two_regions(void)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && !atomic_read(&blocked_writers);
}

struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 value, bool second)
{
	struct weft_key *key = weft_key_find(value);

	if (!key)
		return NULL;

	if (!second)
		let_writer_by(key);
	read_lock(&key->lock);
	if (key->valid && key->region.key == value) {
		__release(&key->lock);
		return &key->region;
	}
	read_unlock(&key->lock);
	return NULL;
}

void weft_host_put_region(struct weft_region *region)
{
	__acquire(&weft_key_of(region)->lock);
	read_unlock(&weft_key_of(region)->lock);
}

static bool may_invalidate(const struct weft_key *key, const struct weft_qp *qp, u32 value,
			   bool remotely)
{
	const struct weft_region *region = &key->region;

	if (key->removed || region->pd != qp->pd)
		return false;
	if (!remotely)
		return !key->valid || region->key == value;
	return region->key == value && region->access & WEFT_REMOTE_ACCESS &&
	       (!region->bound_qpn || region->bound_qpn == qp->qpn);
}

static bool invalidate(struct weft_qp *qp, u32 value, bool remotely)
{
	struct weft_key *key = weft_key_find(value);
	bool allowed;

	if (!key || (key->kind != WEFT_KEY_FAST && key->kind != WEFT_KEY_WINDOW_2))
		return false;

	weft_key_begin_change(key);
	allowed = may_invalidate(key, qp, value, remotely);
	if (allowed && key->kind == WEFT_KEY_WINDOW_2)
		weft_mw_unbind(key);
	else if (allowed)
		key->valid = false;
	weft_key_end_change(key);
	return allowed;
}

bool weft_host_invalidate(struct weft_qp *qp, u32 value)
{
	return invalidate(qp, value, true);
}

enum ib_wc_status weft_host_change_key(struct weft_qp *qp, const struct weft_send_wqe *wqe)
{
	bool done;

	if (wqe->opcode == IB_WR_LOCAL_INV)
		done = invalidate(qp, wqe->invalidate_key, false);
	else if (wqe->opcode == IB_WR_BIND_MW)
		done = weft_mw_bind(qp, &wqe->bind);
	else
		done = weft_mr_register_fast(qp, wqe->bind.new_key, wqe->bind.access);
	return done ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}

int weft_key_init(void)
{
	return weft_table_init(&keys);
}

void weft_key_exit(void)
{
	weft_table_destroy(&keys);
}
