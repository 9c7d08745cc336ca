// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/errno.h>

#include "core/inject/injector.h"
#include "pair.h"

#define RULE(name, ...)	(&(struct weft_injection) { WEFT_INJECT_##name, __VA_ARGS__ })

static struct weft_injector injector;

static void strike_b(const struct weft_injection *rule)
{
	injector = (struct weft_injector) {};
	assert_int_equal(weft_injector_apply(&injector, rule), 0);
	b.host->injector = &injector;
}

TEST(injection__is_checked_as_untrusted)
{
	assert_true(weft_injection_is_valid(RULE(LOSE, .amount = WEFT_EVERY_PACKET)));
	assert_false(weft_injection_is_valid(RULE(LOSE, .amount = WEFT_EVERY_PACKET + 1)));
	assert_false(weft_injection_is_valid(RULE(DELAY, .amount = WEFT_MAX_DELAY_US + 1)));
	assert_false(weft_injection_is_valid(RULE(REQUEST, IB_WC_SUCCESS, .nth = 1, .times = 1)));
	assert_false(weft_injection_is_valid(RULE(REQUEST, IB_WC_REM_OP_ERR, .nth = 1)));
	assert_false(weft_injection_is_valid(RULE(VERB, WEFT_VERB_COUNT, 0, 1, 1, 1)));
	assert_false(weft_injection_is_valid(RULE(VERB, WEFT_VERB_reg_mr, 0, 0, 1, 1)));
	assert_false(weft_injection_is_valid(RULE(EVENT, 64)));
	assert_false(weft_injection_is_valid(&(struct weft_injection) {}));
	assert_false(weft_injection_is_valid(&(struct weft_injection) { WEFT_INJECTION_KINDS }));
}

TEST(injector__strikes_the_share_that_was_asked_for)
{
	struct weft_dice dice = {};
	u32 i, lost = 0, both = 0;

	injector = (struct weft_injector) {};
	weft_injector_apply(&injector, RULE(LOSE, .amount = WEFT_EVERY_PACKET / 10));
	weft_injector_apply(&injector, RULE(REORDER, .amount = WEFT_EVERY_PACKET / 10));
	for (i = 0; i < 100000; i++) {
		struct weft_fate fate = weft_injector_next_packet(&injector, &dice, 5, false);

		lost += weft_fate_is(&fate, WEFT_INJECT_LOSE);
		both += weft_fate_is(&fate, WEFT_INJECT_LOSE) &&
			weft_fate_is(&fate, WEFT_INJECT_REORDER);
	}
	assert_in_range(lost, 9700, 10300);
	assert_in_range(both, 900, 1100);
}

TEST(injector__restores_only_what_is_named)
{
	static const u8 one[16] = { 1 }, other[16] = { 2 };

	injector = (struct weft_injector) {};
	weft_injector_apply(&injector, RULE(CUT, .address = { 1 }));
	assert_false(weft_injector_cuts(&injector, 5, other));
	weft_injector_apply(&injector, RULE(CUT, .address = { 2 }));
	weft_injector_apply(&injector, RULE(RESTORE, .address = { 1 }));
	assert_false(weft_injector_cuts(&injector, 5, one));
	assert_true(weft_injector_cuts(&injector, 5, other));
	weft_injector_apply(&injector, RULE(RESTORE));
	assert_int_equal(injector.count, 0);
}

TEST(injector__takes_a_verb_and_its_extended_form_as_one)
{
	static const u16 pairs[][2] = {
		{ WEFT_VERB_create_cq, WEFT_VERB_create_cq_ex },
		{ WEFT_VERB_create_srq_ex, WEFT_VERB_create_srq },
		{ WEFT_VERB_create_qp, WEFT_VERB_create_qp_ex },
	};
	struct weft_why why;
	size_t i;

	injector = (struct weft_injector) {};
	for (i = 0; i < ARRAY_SIZE(pairs); i++) {
		weft_injector_apply(&injector, RULE(VERB, pairs[i][0], 0, ENOMEM, 1, 1));
		assert_int_equal(weft_injector_next_call(&injector, WEFT_VERB_reg_mr, &why), 0);
		assert_int_equal(weft_injector_next_call(&injector, pairs[i][1], &why), ENOMEM);
		assert_int_equal(injector.count, 0);
	}
}

TEST(delay_line__holds_packets_until_due_and_is_freed_after_the_fault)
{
	start(WEFT_SERVICE_RC);
	strike_b(RULE(DELAY, .amount = 3000));
	post(IB_WR_RDMA_WRITE, 8 * MTU);
	run_requester(&a);
	deliver_all(&a);
	assert_int_equal(b.visit.deadline_ns, now + 3 * MS);

	b.host->injector = NULL;
	now += 3 * MS - 1;
	run_responder(&b);
	assert_true(is_untouched(&b, 0, 8 * MTU));
	now++;
	run_responder(&b);
	assert_true(holds_copy(&b, 0, 0, 8 * MTU));
	assert_int_equal(b.node.allocated, 0);
	settle();
	expect_successes(&a, 0, 1);
	expect_count(&b, INJECTED_FAULTS, 8);
}

TEST(delay_line__counts_what_it_has_no_memory_for_and_is_freed_by_a_reset)
{
	start(WEFT_SERVICE_RC);
	strike_b(RULE(DELAY, .amount = 3000));
	b.node.max_allocated = 3 * MTU;
	post_flags(IB_WR_RDMA_WRITE, 8 * MTU, 0);
	run_requester(&a);
	deliver_all(&a);
	expect_count(&b, RX_OVERRUN, 7);
	host_qp_move(b.host, IB_QPS_RESET);
	assert_int_equal(b.node.allocated, 0);
}
