/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A device's recent explanations. The host keeps other threads out. */
#ifndef WEFT_CORE_JOURNAL_H
#define WEFT_CORE_JOURNAL_H

#include <linux/types.h>
#include <weft/reasons.h>

#include "core/counters.h"

#define WEFT_JOURNAL_ENTRIES	128

struct weft_journal_entry {
	struct weft_explanation explanation;	/* its id is 0 if the entry is free */
	/* The latest series of repeats that have had the same first value. */
	u64 series_start_ns;
	u32 series_count;
};

/* Empty when zeroed. */
struct weft_journal {
	u64 last_id;
	u32 latest;
	struct weft_journal_entry entries[WEFT_JOURNAL_ENTRIES];
};

const struct weft_journal_entry *weft_journal_add(struct weft_journal *journal,
						  const struct weft_why *why,
						  const struct weft_owner *owner, u32 count,
						  u64 now_ns);
struct weft_why weft_why_dropped(enum weft_counter counter);

static inline bool weft_reason_is_refusal(u16 reason)
{
	return reason >= WEFT_REASON_VERB_FAILED && reason < WEFT_REASON_FLUSHED;
}

#endif /* WEFT_CORE_JOURNAL_H */
