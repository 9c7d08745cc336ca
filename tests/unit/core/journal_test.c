// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "core/journal.h"
#include "pair.h"

static struct weft_journal journal;

static const struct weft_explanation *add(u32 uid, struct weft_why why, u64 now_ns)
{
	struct weft_owner owner = { uid };

	return &weft_journal_add(&journal, &why, &owner, 1, now_ns)->explanation;
}

static u32 entries_of(u32 uid)
{
	u32 i, count = 0;

	for (i = 0; i < WEFT_JOURNAL_ENTRIES; i++)
		count += journal.entries[i].explanation.owner.uid == uid;
	return count;
}

TEST(journal__folds_what_a_peer_varies_but_not_what_a_program_does)
{
	struct weft_why drop = { WEFT_REASON_WRONG_QKEY, .qpn = 5 };
	struct weft_why refusal = { WEFT_REASON_OVER_LIMIT };
	u64 i;

	journal = (struct weft_journal) {};
	for (i = 1; i <= 10; i++) {
		drop.values[0] = i;
		refusal.values[0] = i;
		assert_int_equal(add(1, drop, i)->count, i);
		assert_int_equal(add(1, refusal, i)->count, 1);
	}
	assert_int_equal(add(2, drop, i)->count, 1);
	assert_int_equal(add(1, drop, i)->first_ns, 1);
}

TEST(journal__one_user_cannot_push_out_another)
{
	u32 qpn;

	journal = (struct weft_journal) {};
	for (qpn = 1; qpn <= 10000; qpn++)
		add(qpn <= 10 ? 1 : 2, (struct weft_why) { WEFT_REASON_BAD_LKEY, .qpn = qpn }, qpn);
	assert_int_equal(entries_of(1), 10);
}

TEST(journal__a_routine_reason_persists_only_with_the_same_value_over_time)
{
	struct weft_why gap = { WEFT_REASON_WRONG_PSN, WEFT_WHY_ROUTINE, 5 };
	u64 i;

	journal = (struct weft_journal) {};
	for (i = 1; i <= 100; i++) {
		gap.values[0] = i;
		assert_false(add(1, gap, i * 50 * MS)->why.flags & WEFT_WHY_PERSISTS);
	}
	for (i = 1; i < 100; i++)
		assert_false(add(1, gap, (5000 + i) * MS)->why.flags & WEFT_WHY_PERSISTS);
	assert_true(add(1, gap, 5100 * MS)->why.flags & WEFT_WHY_PERSISTS);
}
