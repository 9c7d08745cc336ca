// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "pair.h"

static void post_invalidation(u32 key, u8 flags)
{
	struct weft_send_wqe wqe = request(IB_WR_LOCAL_INV);

	wqe.flags |= flags;
	wqe.invalidate_key = key;
	post_wqe(wqe, NULL, 0);
}

TEST(requester_run__idle_wants_a_doorbell_and_no_timer)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(post(IB_WR_RDMA_WRITE, 8), HOST_POSTED_RING_DOORBELL);
	settle();
	expect_successes(&a, 0, 1);
	assert_false(a.visit.again || a.visit.stalled || a.visit.deadline_ns);
	assert_int_equal(post(IB_WR_RDMA_WRITE, 8), HOST_POSTED_RING_DOORBELL);
}

TEST(requester_run__out_of_budget_needs_no_doorbell)
{
	start(WEFT_SERVICE_RC);
	a.budget = 2 * WEFT_MIN_PACKET_COST;
	post(IB_WR_RDMA_WRITE, 3 * MTU);
	run_requester(&a);
	assert_true(a.visit.again);
	assert_int_equal(queued(&a), 2);
	assert_int_equal(post(IB_WR_RDMA_WRITE, 8), HOST_POSTED);

	run_requester(&a);
	assert_false(a.visit.again);
	assert_int_equal(queued(&a), 4);
	assert_int_equal(post(IB_WR_RDMA_WRITE, 8), HOST_POSTED_RING_DOORBELL);
}

TEST(requester_run__full_window_waits_for_an_ack)
{
	u32 i;

	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 300 * MTU);
	run_requester(&a);
	assert_false(a.visit.again);
	assert_int_equal(queued(&a), WEFT_INITIAL_CWND);
	assert_int_equal(post(IB_WR_RDMA_WRITE, 8), HOST_POSTED);
	for (i = 0; i < WEFT_INITIAL_CWND; i++)
		assert_int_equal(peek(&a, i)->ack_request, i % 32 == 31);

	deliver_all(&a);
	deliver_all(&b);
	assert_int_equal(queued(&a), 2 * WEFT_INITIAL_CWND);
}

TEST(requester_run__no_room_loses_nothing)
{
	start(WEFT_SERVICE_RC);
	a.tx.room = 1;
	post(IB_WR_RDMA_WRITE, 3 * MTU);
	run_requester(&a);
	assert_true(a.visit.stalled && !a.visit.again);
	a.tx.room = HOST_UNLIMITED;
	settle();
	expect_successes(&a, 0, 1);
	expect_count(&a, TX_RETRANSMITTED, 0);
}

TEST(requester_run__nothing_before_rts)
{
	a.attr.qp_state = IB_QPS_RTR;
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	assert_false(queued(&a) || a.visit.again);
}

TEST(requester_run__psn_wrap)
{
	a.attr.sq_psn = 0xfffffe;
	b.attr.rq_psn = 0xfffffe;
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 4 * MTU);
	run_requester(&a);
	assert_int_equal(peek(&a, 2)->psn, 0);
	deliver(&a, 1);
	drop(&a, 1);
	settle();
	expect_successes(&a, 0, 1);
	assert_true(holds_copy(&b, 0, 0, 4 * MTU));
}

TEST(requester_run__asks_for_an_ack_if_signalled_or_last)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post(IB_WR_RDMA_WRITE, 8);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	run_requester(&a);
	assert_false(take(&a)->ack_request);
	assert_true(take(&a)->ack_request);
	assert_true(take(&a)->ack_request);
}

/* No time passes in these, so none can depend on a timer. */
TEST(requester_run__unsignalled_before_a_read_that_needs_the_whole_window)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post(IB_WR_RDMA_READ, WEFT_INITIAL_CWND * MTU);
	settle();
	expect_successes(&a, 1, 1);
	expect_count(&a, TX_RETRANSMITTED, 0);
}

TEST(requester_run__unsignalled_before_a_request_that_fails)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post(IB_WR_RDMA_WRITE, MEMORY_SIZE + 1);
	post(IB_WR_RDMA_WRITE, 8);
	settle();
	expect_completion(&a, 1, IB_WC_LOC_PROT_ERR);
	expect_completion(&a, 2, IB_WC_WR_FLUSH_ERR);
	assert_int_equal(b.qp->responder.expected_psn, PSN + 1);
}

TEST(requester_run__unsignalled_before_a_drain)
{
	start(WEFT_SERVICE_RC);
	a.budget = 1;
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	host_qp_move(a.host, IB_QPS_SQD);
	settle();
	expect_event(&a, IB_EVENT_SQ_DRAINED);
}

TEST(requester_run__reads_and_atomics_up_to_the_limit)
{
	a.attr.max_rd_atomic = 2;
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_READ, 2 * MTU);
	post(IB_WR_ATOMIC_FETCH_AND_ADD, 8);
	post(IB_WR_RDMA_READ, 8);
	run_requester(&a);
	assert_int_equal(queued(&a), 2);
	deliver_all(&a);
	deliver(&b, 1);
	assert_int_equal(queued(&a), 0);
	deliver(&b, 1);
	expect_packet(&a, WEFT_OP_READ, PSN + 3);
	expect_successes(&a, 0, 1);
}

TEST(requester_run__fence_waits_for_reads_alone)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post_flags(IB_WR_RDMA_READ, 8, WEFT_SEND_FENCE);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post_flags(IB_WR_RDMA_WRITE, 8, WEFT_SEND_FENCE);
	run_requester(&a);
	assert_int_equal(queued(&a), 3);
	deliver_all(&a);
	deliver(&b, 1);
	expect_packet(&a, WEFT_OP_WRITE_ONLY, PSN + 3);
}

TEST(requester_run__invalidation_waits_for_users_of_its_key)
{
	u32 unused = host_node_register(&a.node, a.memory, 8, 0)->key;

	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 8);
	post_invalidation(unused, 0);
	post_invalidation(a.region->key, 0);
	run_requester(&a);
	assert_false(host_node_has_key(&a.node, unused));
	assert_true(host_node_has_key(&a.node, a.region->key));
	expect_no_completion(&a);

	settle();
	expect_successes(&a, 0, 3);
	assert_false(host_node_has_key(&a.node, a.region->key));
}

TEST(requester_run__invalidation_does_not_read_inline_bytes_as_keys)
{
	struct weft_send_wqe wqe = request(IB_WR_RDMA_WRITE);

	start(WEFT_SERVICE_RC);
	wqe.flags = WEFT_SEND_INLINE;
	wqe.inline_length = sizeof(struct weft_sge);
	post_sge(wqe, sge_at(&a, 0, 8));
	post_invalidation(a.region->key, 0);
	run_requester(&a);
	assert_false(host_node_has_key(&a.node, a.region->key));
}

TEST(requester_run__fenced_invalidation_waits_for_all)
{
	u32 unused = host_node_register(&a.node, a.memory, 8, 0)->key;

	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post_invalidation(unused, WEFT_SEND_FENCE);
	run_requester(&a);
	assert_true(host_node_has_key(&a.node, unused));
	settle();
	assert_int_equal(expect_completion(&a, 1, IB_WC_SUCCESS).cqe.opcode, IB_WC_LOCAL_INV);
}

TEST(requester_run__failed_key_change)
{
	start(WEFT_SERVICE_RC);
	post_wqe(request(IB_WR_BIND_MW), NULL, 0);
	run_requester(&a);
	expect_completion(&a, 0, IB_WC_MW_BIND_ERR);
	expect_state(&a, IB_QPS_ERR);
}

TEST(requester_run__read_into_a_read_only_region_fails_at_its_response)
{
	start(WEFT_SERVICE_RC);
	a.region->access = 0;
	post(IB_WR_RDMA_READ, 8);
	run_requester(&a);
	expect_no_completion(&a);
	settle();
	expect_completion(&a, 0, IB_WC_LOC_PROT_ERR);
	assert_true(is_untouched(&a, 0, 8));
}

TEST(requester_run__probe_is_the_oldest_packet_and_costs_no_retry)
{
	u32 i;

	a.attr.retry_cnt = 0;
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 3 * MTU);
	run_requester(&a);
	drop(&a, 3);
	for (i = 0; i < 4; i++) {
		await_timer();
		assert_true(expect_packet(&a, WEFT_OP_WRITE_FIRST, PSN)->ack_request);
		assert_int_equal(queued(&a), 0);
	}

	await_timer();
	settle();
	expect_successes(&a, 0, 1);
	expect_count(&a, TX_PROBES, 5);
	expect_count(&a, ACK_TIMEOUTS, 0);
}

TEST(requester_run__probe_after_a_lost_ack_resends_nothing_else)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 10 * MTU);
	run_requester(&a);
	deliver_all(&a);
	drop(&b, 1);
	await_timer();
	settle();
	expect_successes(&a, 0, 1);
	expect_count(&a, TX_RETRANSMITTED, 1);
}

TEST(requester_run__probe_without_room_keeps_the_timer)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	drop(&a, 1);
	a.tx.room = 0;
	await_timer();
	expect_count(&a, TX_PROBES, 0);

	/* The stall brings a visit before the next probe does. */
	a.tx.room = HOST_UNLIMITED;
	await_timer();
	assert_int_equal(queued(&a), 0);
	await_timer();
	settle();
	expect_successes(&a, 0, 1);
}

TEST(requester_run__retries_exceeded)
{
	u64 started = now;

	a.attr.retry_cnt = 2;
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	run_requester(&a);
	while (a.visit.deadline_ns)
		await_timer();

	assert_int_equal(now - started, 3 * (4096ULL << 18));
	assert_true(a.visit.wake_other);
	expect_completion(&a, 0, IB_WC_RETRY_EXC_ERR);
	expect_completion(&a, 1, IB_WC_WR_FLUSH_ERR);
	expect_state(&a, IB_QPS_ERR);
	expect_count(&a, ACK_TIMEOUTS, 2);
	expect_count(&a, RETRIES_EXCEEDED, 1);
}

TEST(requester_run__flush_under_a_budget_and_of_later_posts)
{
	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	host_qp_move(a.host, IB_QPS_ERR);
	a.budget = 1;
	run_requester(&a);
	expect_completion(&a, 0, IB_WC_WR_FLUSH_ERR);
	assert_true(a.visit.again);
	run_requester(&a);
	expect_completion(&a, 1, IB_WC_WR_FLUSH_ERR);
	assert_false(a.visit.again || a.visit.deadline_ns);

	assert_int_equal(post(IB_WR_SEND, 8), HOST_POSTED_RING_DOORBELL);
	run_requester(&a);
	expect_completion(&a, 2, IB_WC_WR_FLUSH_ERR);
}

TEST(requester_run__unreliable_completes_at_once_with_no_window)
{
	start(WEFT_SERVICE_UC);
	post(IB_WR_RDMA_WRITE, 200 * MTU);
	run_requester(&a);
	expect_successes(&a, 0, 1);
	assert_int_equal(queued(&a), 200);
	assert_false(peek(&a, 199)->ack_request || a.visit.deadline_ns);
}

TEST(requester_fail__sqe_still_receives_and_can_restart)
{
	start(WEFT_SERVICE_UC);
	post_recv(&a, 8);
	post(IB_WR_SEND, MEMORY_SIZE + 1);
	post(IB_WR_SEND, 8);
	run_requester(&a);
	expect_completion(&a, 0, IB_WC_LOC_PROT_ERR);
	expect_completion(&a, 1, IB_WC_WR_FLUSH_ERR);
	expect_state(&a, IB_QPS_SQE);

	inject(&a, packet_of(WEFT_SERVICE_UC | WEFT_OP_SEND_ONLY, PSN, 0));
	expect_successes(&a, 0, 1);

	host_qp_move(a.host, IB_QPS_RTS);
	post(IB_WR_RDMA_WRITE, 8);
	settle();
	expect_successes(&a, 2, 1);
	assert_true(holds_copy(&b, 0, 0, 8));
}

TEST(requester_is_draining__sqd_finishes_what_has_started_and_no_more)
{
	struct ib_qp_attr attr;

	start(WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 100 * MTU);
	post(IB_WR_RDMA_WRITE, 8);
	run_requester(&a);
	host_qp_move(a.host, IB_QPS_SQD);
	run_requester(&a);
	weft_qp_query(a.qp, &attr);
	assert_true(attr.sq_draining && !a.host->events);

	settle();
	expect_successes(&a, 0, 1);
	expect_no_completion(&a);
	expect_event(&a, IB_EVENT_SQ_DRAINED);
	weft_qp_query(a.qp, &attr);
	assert_false(attr.sq_draining);

	host_qp_move(a.host, IB_QPS_RTS);
	settle();
	expect_successes(&a, 1, 1);
}

TEST(requester_is_draining__no_event_unless_asked_for)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_SQD, .en_sqd_async_notify = 1 };

	start(WEFT_SERVICE_RC);
	weft_qp_modify(a.qp, &attr, IB_QP_STATE);
	run_requester(&a);
	assert_int_equal(a.host->events, 0);
}

static u32 backlog(void)
{
	struct weft_visit visit = { .qp = a.qp };

	return weft_requester_backlog(&visit);
}

TEST(requester_backlog__bytes_to_copy)
{
	start(WEFT_SERVICE_RC);
	assert_int_equal(backlog(), 0);
	post(IB_WR_RDMA_WRITE, 100 * MTU);
	post(IB_WR_RDMA_READ, 1000 * MTU);
	run_requester(&a);
	assert_int_equal(backlog(), 100 * MTU);
	inject_ack(PSN + 63, WEFT_ACK_NO_CREDITS);
	assert_int_equal(backlog(), 0);
}
