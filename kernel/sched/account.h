/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * An account says which cgroup is charged for the jobs of a context's QPs: the current
 * cgroup of the process that opened the context. A NULL account stands for the kernel.
 */
#ifndef WEFT_SCHED_ACCOUNT_H
#define WEFT_SCHED_ACCOUNT_H

#include "sched/worker.h"

struct weft_account;
struct weft_owner;
struct weft_pool;

struct weft_account *weft_account_open(void);
void weft_account_inherit(struct weft_account *account);
void weft_account_close(struct weft_account *account);
struct weft_account *weft_account_get(struct weft_account *account);
void weft_account_put(struct weft_account *account);

const struct weft_owner *weft_account_owner(const struct weft_account *account);
u64 weft_account_cgroups(const struct weft_account *account);
struct weft_pool *weft_account_pool(const struct weft_account *account);
void weft_account_queue(struct weft_account *account, struct weft_job *job, unsigned int cpu);

#endif /* WEFT_SCHED_ACCOUNT_H */
