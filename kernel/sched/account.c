// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps an account's pool in step with the cgroups of its process. */

#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <weft/reasons.h>

#include "compat/cgroup_thread.h"
#include "sched/account.h"
#include "sched/pool.h"

struct weft_account {
	struct mutex lock;	/* guards changes to the next three */
	struct pid __rcu *process;
	struct weft_pool __rcu *pool;
	bool is_closed;

	struct weft_owner owner;	/* fixed */
	struct pid *successor;		/* replaces a process that has exited; set by cmpxchg() */
	struct work_struct move;	/* holds a reference */
	refcount_t references;
	struct rcu_head rcu;
};

/* Under RCU. A thread of its process, or NULL if all have exited. */
static const struct task_struct *account_find_thread(const struct weft_account *account)
{
	struct task_struct *process = pid_task(rcu_dereference(account->process), PIDTYPE_TGID);

	return process ? weft_first_live_thread(process) : NULL;
}

/* Whether its process is in other cgroups than its pool. If so, sets @cgroups. */
static bool account_has_moved(const struct weft_account *account, u64 *cgroups)
{
	const struct task_struct *owner;
	bool moved = false;

	rcu_read_lock();
	owner = account_find_thread(account);
	if (owner && !READ_ONCE(account->is_closed)) {
		*cgroups = weft_cgroups_of(owner);
		moved = !weft_pool_is_for(rcu_dereference(account->pool), *cgroups);
	}
	rcu_read_unlock();
	return moved;
}

static void account_switch_process(struct weft_account *account)
{
	struct pid *successor = xchg(&account->successor, NULL), *old;

	lockdep_assert_held(&account->lock);
	if (!successor)
		return;

	old = rcu_replace_pointer(account->process, successor, lockdep_is_held(&account->lock));
	synchronize_rcu();
	put_pid(old);
}

static void account_replace_pool(struct weft_account *account, struct weft_pool *pool)
{
	weft_pool_put(rcu_replace_pointer(account->pool, pool, lockdep_is_held(&account->lock)));
}

/* If there is no memory for a pool, the next job tries again. */
static void account_follow_process(struct work_struct *work)
{
	struct weft_account *account = container_of(work, struct weft_account, move);
	u64 cgroups;

	mutex_lock(&account->lock);
	account_switch_process(account);
	if (account_has_moved(account, &cgroups)) {
		struct weft_pool *pool = weft_pool_get(cgroups);

		if (!IS_ERR(pool))
			account_replace_pool(account, pool);
	}
	mutex_unlock(&account->lock);
	weft_account_put(account);
}

static void account_queue_move(struct weft_account *account)
{
	if (refcount_inc_not_zero(&account->references) &&
	    !queue_work(weft_pool_workqueue, &account->move))
		weft_account_put(account);
}

/* Opens an account for the caller's process. */
struct weft_account *weft_account_open(void)
{
	struct weft_account *account = kzalloc(sizeof(*account), GFP_KERNEL);
	struct weft_pool *pool;

	if (!account)
		return ERR_PTR(-ENOMEM);

	pool = weft_pool_get(weft_cgroups_of(current));
	if (IS_ERR(pool)) {
		kfree(account);
		return ERR_CAST(pool);
	}

	account->owner.uid = __kuid_val(current_euid());
	account->owner.pid = task_tgid_nr(current);
	get_task_comm(account->owner.name, current->group_leader);
	mutex_init(&account->lock);
	RCU_INIT_POINTER(account->process, get_pid(task_tgid(current)));
	RCU_INIT_POINTER(account->pool, pool);
	INIT_WORK(&account->move, account_follow_process);
	refcount_set(&account->references, 1);
	return account;
}

/* If the account's process has exited, as a daemon's parent does, the caller's replaces it. */
void weft_account_inherit(struct weft_account *account)
{
	rcu_read_lock();
	if (!account_find_thread(account)) {
		struct pid *successor = get_pid(task_tgid(current));

		if (cmpxchg(&account->successor, NULL, successor))
			put_pid(successor);
		account_queue_move(account);
	}
	rcu_read_unlock();
}

/* Call it once the account's QPs are closed. Their last jobs go to the kernel's workers. */
void weft_account_close(struct weft_account *account)
{
	mutex_lock(&account->lock);
	WRITE_ONCE(account->is_closed, true);
	account_replace_pool(account, NULL);
	mutex_unlock(&account->lock);
	weft_account_put(account);
}

struct weft_account *weft_account_get(struct weft_account *account)
{
	if (account)
		refcount_inc(&account->references);
	return account;
}

static void free_account(struct rcu_head *rcu)
{
	struct weft_account *account = container_of(rcu, struct weft_account, rcu);

	put_pid(rcu_dereference_protected(account->process, true));
	put_pid(account->successor);
	kfree(account);
}

void weft_account_put(struct weft_account *account)
{
	if (account && refcount_dec_and_test(&account->references))
		call_rcu(&account->rcu, free_account);
}

/* Whoever opened it. */
const struct weft_owner *weft_account_owner(const struct weft_account *account)
{
	return account ? &account->owner : NULL;
}

u64 weft_account_cgroups(const struct weft_account *account)
{
	u64 cgroups;

	rcu_read_lock();
	cgroups = weft_pool_cgroups(weft_account_pool(account));
	rcu_read_unlock();
	return cgroups;
}

/* Under RCU. */
struct weft_pool *weft_account_pool(const struct weft_account *account)
{
	return account ? rcu_dereference(account->pool) : NULL;
}

/* For any context. */
void weft_account_queue(struct weft_account *account, struct weft_job *job, unsigned int cpu)
{
	u64 cgroups;

	rcu_read_lock();
	if (account && account_has_moved(account, &cgroups))
		account_queue_move(account);
	weft_pool_queue(weft_account_pool(account), job, cpu);
	rcu_read_unlock();
}
