// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "sack_pair.h"

#define STALL_PAUSE	(MS / 5)
#define EXPIRY		(2000 * MS)

/* Leaves the packet in b's inbox. */
static void add_write(u32 psn, u32 length)
{
	struct weft_packet packet = packet_of(b.shape.service | WEFT_OP_WRITE_ONLY, psn, length);

	host_qp_deliver(b.host, &packet, HOST_COPY);
}

/* Fills b's inbox with empty WRITEs, until it holds just so many bytes. */
static void add_writes(u32 bytes)
{
	u32 i;

	for (i = 0; i < bytes / WEFT_MIN_SEGMENT; i++)
		add_write(PSN + i, i ? 0 : bytes % WEFT_MIN_SEGMENT);
	assert_int_equal(b.host->responder.inbox.bytes, bytes);
}

TEST(poll__takes_packets_while_the_budget_lasts)
{
	start(WEFT_SERVICE_RC);
	b.budget = 3 * WEFT_MIN_PACKET_COST;
	add_writes(5 * WEFT_MIN_SEGMENT);
	run_responder(&b);
	assert_int_equal(b.resched, WEFT_RESCHED_THIS_CPU);
	assert_int_equal(in_inbox(&b), 2);
	run_responder(&b);
	assert_int_equal(b.resched, WEFT_RESCHED_NONE);
	assert_int_equal(b.qp->responder.expected_psn, PSN + 5);
}

TEST(poll__a_bad_packet_costs_as_much_as_the_largest)
{
	struct host_batch batch = { .bytes = a.memory, .length = 5 * 64, .segment_size = 64 };

	start(WEFT_SERVICE_RC);
	b.budget = 2 * WEFT_MAX_MTU;
	host_inbox_add_batch(&b.host->responder.inbox, &batch, HOST_COPY);
	run_responder(&b);
	assert_int_equal(b.host->responder.inbox.dropped, 2);
	assert_int_equal(b.resched, WEFT_RESCHED_THIS_CPU);
}

TEST(poll__a_read_is_answered_before_the_next_request_is_taken)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_READ, 4 * MTU);
	post(IB_WR_RDMA_WRITE, 4 * MTU);
	run_requester(&a);
	fill_inbox(&a, 5);
	b.budget = 3 * WEFT_MIN_PACKET_COST;
	run_responder(&b);
	assert_int_equal(b.resched, WEFT_RESCHED_THIS_CPU);
	assert_int_equal(queued(&b), 2);
	assert_int_equal(in_inbox(&b), 4);

	b.tx.room = 0;
	run_responder(&b);
	assert_int_equal(b.resched, WEFT_RESCHED_NONE);
	assert_int_equal(in_inbox(&b), 4);
}

TEST(poll__early_responses_are_placed_before_the_next_is_taken)
{
	struct weft_packet first;

	start_with_sack();
	post(IB_WR_RDMA_READ, 4 * MTU);
	run_requester(&a);
	deliver_all(&a);
	first = *take(&b);
	deliver(&b, 2);
	host_qp_deliver(a.host, &first, HOST_COPY);
	fill_inbox(&b, 1);
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_THIS_CPU);
	assert_int_equal(in_inbox(&a), 1);
	assert_true(holds_copy(&a, 0, 0, 3 * MTU));
	run_requester(&a);
	expect_successes(&a, 1, 1);
}

TEST(poll__responses_leave_a_quarter_of_the_budget_for_requests)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_READ, 20 * MTU, 0);
	run_requester(&a);
	deliver_all(&a);
	fill_inbox(&b, 20);
	post(IB_WR_RDMA_WRITE, 20 * MTU);
	a.budget = 8 * WEFT_MIN_PACKET_COST;
	run_requester(&a);
	assert_int_not_equal(in_inbox(&a), 0);
	assert_int_equal(queued(&a), 2);
}

static void expect_deferred(u32 bytes, bool is_deferred)
{
	add_writes(bytes);
	run_responder(&b);
	assert_int_equal(b.resched, is_deferred ? WEFT_RESCHED_OTHER_CPU : WEFT_RESCHED_NONE);
	assert_int_equal(b.host->responder.inbox.bytes, is_deferred ? bytes : 0);
	host_inbox_clear(&b.host->responder.inbox);
}

TEST(poll__a_softirq_leaves_a_large_inbox_to_another_cpu)
{
	start(WEFT_SERVICE_RC);
	b.context = HOST_IN_SOFTIRQ;
	expect_deferred(WEFT_BULK_BYTES + 1, true);
	expect_deferred(WEFT_BULK_BYTES, false);
}

TEST(poll__a_worker_defers_nothing)
{
	start(WEFT_SERVICE_RC);
	expect_deferred(WEFT_BULK_BYTES + 1, false);
}

TEST(poll__unreliable_traffic_is_never_deferred)
{
	start(WEFT_SERVICE_UC);
	b.context = HOST_IN_SOFTIRQ;
	expect_deferred(WEFT_BULK_BYTES + 1, false);
}

TEST(poll__the_inbox_from_a_local_peer_is_never_deferred)
{
	start(WEFT_SERVICE_RC);
	b.context = HOST_IN_SOFTIRQ;
	b.local_peer = &a;
	expect_deferred(WEFT_BULK_BYTES + 1, false);
}

TEST(poll__a_softirq_leaves_a_long_read_to_another_cpu)
{
	start(WEFT_SERVICE_RC);
	b.context = HOST_IN_SOFTIRQ;
	inject(&b, packet_of(WEFT_OP_READ, PSN, WEFT_BULK_BYTES));
	assert_int_equal(queued(&b), WEFT_BULK_BYTES / MTU);
	drop(&b, queued(&b));

	inject(&b, packet_of(WEFT_OP_READ, b.qp->responder.expected_psn, WEFT_BULK_BYTES + 1));
	assert_int_equal(b.resched, WEFT_RESCHED_OTHER_CPU);
	assert_int_equal(queued(&b), 0);
}

TEST(poll__a_shortcut_peer_answers_only_a_short_read_at_once)
{
	a.local_peer = &b;
	start(WEFT_SERVICE_RC);
	a.qp->requester.recovery.cwnd = WEFT_MAX_CWND;
	post_flags(IB_WR_RDMA_READ, 2 * MTU, 0);
	run_requester(&a);
	assert_int_equal(queued(&b), 2);
	settle();

	post_flags(IB_WR_RDMA_READ, WEFT_BULK_BYTES + 1, 0);
	run_requester(&a);
	assert_int_equal(queued(&a) + queued(&b), 0);
	assert_int_equal(b.host->responder.resched, WEFT_RESCHED_OTHER_CPU);
}

TEST(poll__a_softirq_sends_bulk_only_on_the_posters_cpu)
{
	u64 deadline_ns;

	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 200 * MTU);
	run_requester(&a);
	deadline_ns = a.visit.deadline_ns;
	deliver_all(&a);

	a.context = HOST_IN_SOFTIRQ;
	deliver_all(&b);
	assert_int_equal(a.resched, WEFT_RESCHED_POSTER_CPU);
	assert_int_equal(a.qp->requester.acked_psn, PSN + WEFT_INITIAL_CWND);
	assert_int_equal(queued(&a), 0);
	assert_int_equal(a.host->requester.deadline_ns, deadline_ns);

	a.context = HOST_IN_SOFTIRQ_ON_POSTER_CPU;
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_NONE);
	assert_int_not_equal(queued(&a), 0);
}

TEST(poll__a_bulk_request_that_is_yet_to_be_fetched_counts_too)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 200 * MTU);
	a.context = HOST_IN_SOFTIRQ;
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_POSTER_CPU);
	assert_int_equal(queued(&a), 0);
}

TEST(poll__a_worker_on_another_cpu_sends_and_then_goes_back_to_the_poster)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 200 * MTU);
	a.budget = 8 * WEFT_MIN_PACKET_COST;
	a.context = HOST_IN_WORKER_ON_OTHER_CPU;
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_BACK_ON_POSTER_CPU);
	assert_int_equal(queued(&a), 8);

	a.context = HOST_IN_WORKER;
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_THIS_CPU);
}

TEST(poll__a_requester_whose_response_awaits_a_page_sends_nothing)
{
	use_odp(&a);
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_READ, 8);
	settle();
	post(IB_WR_RDMA_WRITE, 0);
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_AFTER_FAULT);
	assert_int_equal(in_inbox(&a), 1);
	assert_int_equal(queued(&a), 0);
	assert_int_equal(a.visit.deadline_ns, 0);
	assert_int_equal(a.qp->requester.recovery.paused_at_ns, now);
}

TEST(poll__a_responder_that_awaits_a_page_acknowledges_what_came_before)
{
	use_odp(&b);
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 0);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	deliver_all(&a);
	assert_int_equal(b.resched, WEFT_RESCHED_AFTER_FAULT);
	assert_int_equal(in_inbox(&b), 1);
	expect_ack(PSN, WEFT_ACK_NO_CREDITS);
}

TEST(poll__a_read_meets_its_fault_once_in_a_visit)
{
	use_odp(&b);
	start(WEFT_SERVICE_RC);
	inject(&b, packet_of(WEFT_OP_READ, PSN, 8));
	assert_int_equal(b.resched, WEFT_RESCHED_AFTER_FAULT);
	assert_int_equal(b.node.faults, 1);
}

TEST(poll__sheds_the_inbox_only_for_a_late_page)
{
	use_odp(&b);
	b.node.sheds_inboxes = true;
	start(WEFT_SERVICE_UC);
	add_write(PSN, 8);
	run_responder(&b);
	assert_int_equal(in_inbox(&b), 1);
	b.pages_are_late = true;
	run_responder(&b);
	assert_int_equal(in_inbox(&b), 0);

	b.budget = 1;
	add_writes(2 * WEFT_MIN_SEGMENT);
	run_responder(&b);
	assert_int_equal(in_inbox(&b), 1);
}

TEST(poll__a_requester_asks_again_for_what_it_has_shed)
{
	use_odp(&a);
	a.pages_are_late = true;
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_READ, 3 * MTU);
	settle();
	assert_int_equal(in_inbox(&a), 3);
	assert_int_equal(a.qp->requester.next_psn, PSN + 3);

	a.node.sheds_inboxes = true;
	run_requester(&a);
	assert_int_equal(in_inbox(&a), 0);
	host_fault_resolve(a.node.fault);
	settle();
	expect_successes(&a, 0, 1);
	assert_true(holds_copy(&a, 0, 0, 3 * MTU));
}

TEST(poll__early_requests_expire_two_seconds_after_the_latest_packet)
{
	start_with_sack();
	inject(&b, packet_of(WEFT_OP_WRITE_ONLY, PSN + 1, 8));
	assert_int_equal(b.visit.deadline_ns, now + EXPIRY);
	now += EXPIRY;
	inject(&b, packet_of(WEFT_OP_WRITE_ONLY, PSN + 2, 8));

	now += EXPIRY - 1;
	run_responder(&b);
	assert_int_equal(b.visit.deadline_ns, now + 1);
	assert_int_equal(b.qp->responder.requests.packets, 2);
	now++;
	run_responder(&b);
	assert_int_equal(b.visit.deadline_ns, 0);
	assert_int_equal(b.node.allocated, 0);
}

TEST(visit_end__a_stall_asks_for_a_visit_after_a_pause)
{
	start(WEFT_SERVICE_RC);
	a.tx.room = 1;
	post(IB_WR_RDMA_WRITE, 2 * MTU);
	run_requester(&a);
	assert_int_equal(a.resched, WEFT_RESCHED_NONE);
	assert_int_equal(a.visit.deadline_ns, now + STALL_PAUSE);

	now = a.qp->requester.recovery.probe_at_ns - 1;
	run_requester(&a);
	assert_int_equal(a.visit.deadline_ns, now + 1);
}
