// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps a device's recent explanations, and folds a flood of them into counts. */

#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "core/journal.h"

/* A routine reason persists once it has come this often, over this long. */
#define PERSISTENT_COUNT	4
#define PERSISTENT_NS		(100ULL * NSEC_PER_MSEC)
/* A busy program can easily be that late with a receive. */
#define PERSISTENT_RNR_NS	(1000ULL * NSEC_PER_MSEC)
/* A live requester is never silent for more than a second. */
#define SERIES_GAP_NS		(2000ULL * NSEC_PER_MSEC)

/* A peer chooses most values, so they must not let it fill the journal. A program's own differ. */
static bool is_repeat(const struct weft_explanation *old, const struct weft_why *why,
		      const struct weft_owner *owner)
{
	if (old->why.reason != why->reason ||
	    (old->why.flags ^ why->flags) & (WEFT_WHY_PUBLIC | WEFT_WHY_ROUTINE))
		return false;
	if (why->flags & WEFT_WHY_PUBLIC)
		return true;
	return old->why.qpn == why->qpn && old->owner.uid == owner->uid &&
	       old->owner.pid == owner->pid &&
	       ((!weft_reason_is_refusal(why->reason) && why->reason < WEFT_REASON_INJECTED_VERB) ||
		!memcmp(old->why.values, why->values, sizeof(why->values)));
}

static struct weft_journal_entry *find_repeat(struct weft_journal *journal,
					      const struct weft_why *why,
					      const struct weft_owner *owner)
{
	u32 i;

	for (i = 0; i < WEFT_JOURNAL_ENTRIES; i++) {
		struct weft_journal_entry *entry =
			&journal->entries[(journal->latest + i) % WEFT_JOURNAL_ENTRIES];

		if (is_repeat(&entry->explanation, why, owner))
			return entry;
	}
	return NULL;
}

/* The lowest goes first. A user who has half of the journal replaces only its own entries. */
static u32 entry_worth(const struct weft_explanation *old, const struct weft_owner *hog)
{
	u16 flags = old->why.flags;

	if (!old->id)
		return 0;
	return (hog && old->owner.uid == hog->uid ? 1 : 3) +
	       (!(flags & WEFT_WHY_ROUTINE) || flags & WEFT_WHY_PERSISTS);
}

static struct weft_journal_entry *find_victim(struct weft_journal *journal,
					      const struct weft_owner *owner)
{
	struct weft_journal_entry *entry, *end = journal->entries + WEFT_JOURNAL_ENTRIES;
	struct weft_journal_entry *victim = journal->entries;
	const struct weft_owner *hog;
	u32 owned = 0;

	for (entry = journal->entries; entry != end; entry++)
		owned += entry->explanation.owner.uid == owner->uid;
	hog = owned >= WEFT_JOURNAL_ENTRIES / 2 ? owner : NULL;

	for (entry = journal->entries; entry != end; entry++) {
		const struct weft_explanation *one = &entry->explanation;
		const struct weft_explanation *other = &victim->explanation;
		int excess = entry_worth(one, hog) - entry_worth(other, hog);

		if (excess < 0 || (!excess && one->last_ns < other->last_ns))
			victim = entry;
	}
	return victim;
}

static bool series_persists(struct weft_journal_entry *entry, const struct weft_why *why,
			    u64 now_ns)
{
	const struct weft_explanation *old = &entry->explanation;

	if (!old->count || old->why.values[0] != why->values[0] ||
	    now_ns - old->last_ns > SERIES_GAP_NS) {
		entry->series_start_ns = now_ns;
		entry->series_count = 0;
	}
	entry->series_count += entry->series_count < PERSISTENT_COUNT;
	return entry->series_count == PERSISTENT_COUNT &&
	       now_ns - entry->series_start_ns >=
		       (why->reason == WEFT_REASON_NOT_READY ? PERSISTENT_RNR_NS : PERSISTENT_NS);
}

/* Returns the entry that has taken @why, which happened @count times. */
const struct weft_journal_entry *weft_journal_add(struct weft_journal *journal,
						  const struct weft_why *why,
						  const struct weft_owner *owner, u32 count,
						  u64 now_ns)
{
	struct weft_journal_entry *entry = find_repeat(journal, why, owner);
	u16 persists;

	if (!entry) {
		entry = find_victim(journal, owner);
		entry->explanation = (struct weft_explanation) {
			.owner = *owner,
			.id = ++journal->last_id,
			.first_ns = now_ns,
		};
	}

	persists = entry->explanation.why.flags & WEFT_WHY_PERSISTS;
	if (series_persists(entry, why, now_ns) && !weft_reason_is_refusal(why->reason))
		persists = WEFT_WHY_PERSISTS;

	entry->explanation.why = *why;
	entry->explanation.why.flags |= persists;
	entry->explanation.count += count;
	entry->explanation.last_ns = now_ns;
	journal->latest = entry - journal->entries;
	return entry;
}

/* For packets that a host drops before any QP has them. The reason is 0 if that is no drop. */
struct weft_why weft_why_dropped(enum weft_counter counter)
{
	static const struct {
		u16 reason;
		bool is_routine;
	} drops[WEFT_COUNTERS] = {
		[WEFT_COUNT_TX_NO_ROUTE] = { WEFT_REASON_NO_ROUTE },
		[WEFT_COUNT_TX_TOO_BIG] = { WEFT_REASON_TOO_BIG },
		[WEFT_COUNT_TX_DROPPED] = { WEFT_REASON_DROPPED_BY_HOST, true },
		[WEFT_COUNT_TX_PORT_INACTIVE] = { WEFT_REASON_PORT_INACTIVE, true },
		[WEFT_COUNT_RX_MALFORMED] = { WEFT_REASON_MALFORMED },
		[WEFT_COUNT_RX_BAD_ICRC] = { WEFT_REASON_BAD_ICRC },
		[WEFT_COUNT_RX_BAD_HELLO] = { WEFT_REASON_BAD_HELLO, true },
		[WEFT_COUNT_RX_UNKNOWN_QP] = { WEFT_REASON_UNKNOWN_QP, true },
		[WEFT_COUNT_RX_WRONG_ADDRESS] = { WEFT_REASON_WRONG_ADDRESS },
		[WEFT_COUNT_RX_WRONG_INTERFACE] = { WEFT_REASON_WRONG_INTERFACE },
		[WEFT_COUNT_RX_OVERRUN] = { WEFT_REASON_OVERRUN, true },
		[WEFT_COUNT_INJECTED_FAULTS] = { WEFT_REASON_INJECTED_CUT },
		[WEFT_COUNT_RX_NON_MEMBER] = { WEFT_REASON_NON_MEMBER, true },
		[WEFT_COUNT_RX_PORT_INACTIVE] = { WEFT_REASON_PORT_INACTIVE, true },
	};

	return (struct weft_why) {
		.reason = drops[counter].reason,
		.flags = WEFT_WHY_PUBLIC | (drops[counter].is_routine ? WEFT_WHY_ROUTINE : 0),
	};
}
