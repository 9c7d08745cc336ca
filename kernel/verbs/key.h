/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory keys: a random 24-bit id, and 8 bits that the key's owner may change. */
#ifndef WEFT_VERBS_KEY_H
#define WEFT_VERBS_KEY_H

#include "engine/host.h"
#include "engine/memory.h"
#include "table.h"

enum weft_key_kind {
	WEFT_KEY_USER,		/* a program's region, of any kind */
	WEFT_KEY_DMA,		/* all kernel memory, for local use */
	WEFT_KEY_FAST,		/* pages that a kernel user registers by a request */
	WEFT_KEY_WINDOW_1,
	WEFT_KEY_WINDOW_2,
};

struct weft_key {
	struct weft_table_entry entry;
	enum weft_key_kind kind;

	/* Held for reading while bytes are copied. Guards the next three. */
	rwlock_t lock;
	struct weft_region region;
	bool valid;
	bool removed;

	atomic_t writers;	/* waiting for the lock; a new reader lets one by */
	unsigned int changes;
	struct rcu_head rcu;
};

int weft_key_init(void);
void weft_key_exit(void);

int weft_key_add(struct weft_key *key, enum weft_key_kind kind, bool valid);
void weft_key_remove(struct weft_key *key);
struct weft_key *weft_key_find(u32 value);
void weft_key_begin_change(struct weft_key *key);
void weft_key_end_change(struct weft_key *key);
void weft_key_set_tag(struct weft_key *key, u32 value);

static inline struct weft_key *weft_key_of(struct weft_region *region)
{
	return container_of(region, struct weft_key, region);
}

#endif /* WEFT_VERBS_KEY_H */
