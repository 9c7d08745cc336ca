// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "pair.h"

static struct weft_recovery *recovery(void)
{
	return &a.qp->requester.recovery;
}

TEST(congestion_marked__marked_responses_cut_the_window_once)
{
	u32 i;

	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_READ, 30 * MTU, 0);
	run_requester(&a);
	deliver_all(&a);
	for (i = 0; i < 30; i++)
		peek(&b, i)->congested = true;
	settle();
	expect_count(&a, ECN_CUTS, 1);
}

static u32 window_after_marking(u32 marks_in_64)
{
	u32 round;

	weft_recovery_start(recovery(), MTU);
	recovery()->ssthresh = 0;
	for (round = 0; round < 200; round++) {
		recovery()->cwnd = 64;
		weft_congestion_marked(recovery(), marks_in_64, round, round);
		weft_congestion_acked(recovery(), 64);
	}
	return recovery()->cwnd;
}

TEST(congestion_marked__cuts_by_half_the_marked_share_and_at_least_an_eighth)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(window_after_marking(64), 32);
	assert_in_range(window_after_marking(32), 47, 48);
	assert_int_equal(window_after_marking(1), 56);
}

static u32 window_after_losing_one_in(u32 packets, u32 rtt_ns)
{
	u32 loss;

	weft_recovery_start(recovery(), MTU);
	recovery()->has_sack = true;
	recovery()->srtt_ns = rtt_ns;
	recovery()->min_rtt_ns = rtt_ns;
	for (loss = 0; loss < 200; loss++) {
		recovery()->cwnd++;
		weft_congestion_acked(recovery(), packets);
		weft_congestion_resent(recovery(), loss, 1, loss + 1);
	}
	return recovery()->cwnd;
}

TEST(congestion_resent__spares_a_small_window_only_if_losses_are_rare)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(window_after_losing_one_in(1000, MS / 10), 24);
	assert_in_range(window_after_losing_one_in(100, MS / 10), 21, 24);
	assert_int_equal(window_after_losing_one_in(5, MS / 10), 2);
}

TEST(congestion_resent__frequent_losses_behind_a_queue_leave_one_packet)
{
	start(WEFT_SERVICE_RC);
	assert_in_range(window_after_losing_one_in(30, MS / 10), 3, 7);
	assert_int_equal(window_after_losing_one_in(30, 5 * MS), 1);
	assert_in_range(window_after_losing_one_in(100, 5 * MS), 21, 24);
}

static void measure_in_order(u32 rtt_ns)
{
	weft_congestion_measured(recovery(), rtt_ns);
	weft_congestion_measured_in_order(recovery());
}

/* The path has a round trip of 1 ms, and has queued for 3 ms more in @peaks samples in a row. */
static u32 window_after_loss_at(u32 rtt_ns, u32 peaks, u32 loss_interval)
{
	weft_recovery_start(recovery(), MTU);
	recovery()->has_sack = true;
	measure_in_order(MS);
	while (peaks--)
		measure_in_order(4 * MS);
	measure_in_order(rtt_ns);
	measure_in_order(rtt_ns);

	recovery()->cwnd = 200;
	recovery()->loss_interval = loss_interval;
	recovery()->since_loss = loss_interval;
	weft_congestion_resent(recovery(), 0, 1, 1);
	return recovery()->cwnd;
}

TEST(congestion_resent__spares_more_if_the_queue_is_known_not_to_be_full)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(window_after_loss_at(3 * MS - 1, 2, 100), 128);
	assert_int_equal(window_after_loss_at(3 * MS - 1, 2, 80), 120);
	assert_int_equal(window_after_loss_at(3 * MS, 2, 100), 100);
	/* One late sample is no queue. */
	assert_int_equal(window_after_loss_at(MS, 1, 100), 100);
}

TEST(congestion__other_signs_of_congestion_outweigh_the_delay)
{
	start(WEFT_SERVICE_RC);
	window_after_loss_at(MS, 2, 100);
	weft_congestion_marked(recovery(), 1, 0, 1);
	assert_int_equal(recovery()->peak_rtt_ns, 0);

	window_after_loss_at(2 * MS, 2, 48);
	weft_congestion_resent(recovery(), 0, 1, 1);
	weft_congestion_resent(recovery(), 0, 1, 1);
	assert_int_equal(recovery()->peak_rtt_ns, 4 * MS);
	weft_congestion_resent(recovery(), 0, 1, 1);
	assert_int_equal(recovery()->peak_rtt_ns, 0);

	window_after_loss_at(MS, 2, 100);
	weft_recovery_poll_answered(recovery(), MS);
	weft_congestion_resent(recovery(), 1, 1, 2);
	assert_int_equal(recovery()->cwnd, 64);
}

static u32 acks_to_grow_from_two(u32 rtt_ns)
{
	u32 acks;

	weft_recovery_start(recovery(), MTU);
	recovery()->has_sack = true;
	recovery()->srtt_ns = rtt_ns;
	recovery()->min_rtt_ns = rtt_ns;
	recovery()->cwnd = 2;
	recovery()->ssthresh = 2;
	recovery()->cwnd_limited = true;
	for (acks = 0; recovery()->cwnd == 2; acks++)
		weft_congestion_acked(recovery(), 1);
	return acks;
}

TEST(congestion_acked__a_tiny_window_grows_slowly_unless_the_path_is_short_or_long)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(acks_to_grow_from_two(MS / 10), 2);
	assert_int_equal(acks_to_grow_from_two(5 * MS), 20);
	assert_int_equal(acks_to_grow_from_two(25 * MS), 10);
	assert_int_equal(acks_to_grow_from_two(200 * MS), 2);
}

TEST(congestion_measured__a_long_path_raises_the_limit_and_a_queue_does_not)
{
	start(WEFT_SERVICE_RC);
	recovery()->cwnd = 1024;
	weft_congestion_measured(recovery(), MS);
	assert_int_equal(recovery()->max_cwnd, 1024);

	recovery()->has_sack = true;
	weft_congestion_measured(recovery(), MS);
	assert_int_equal(recovery()->max_cwnd, 3 * 1024);
	weft_congestion_measured(recovery(), 128 * MS);
	assert_int_equal(recovery()->max_cwnd, 1024 + 16);
}
