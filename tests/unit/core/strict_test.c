// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Only the end that a test names is strict. */

#include "core/queue/attributes.h"
#include "core/queue/layout.h"
#include "pair.h"

static const struct ib_qp_cap asked = { .max_send_wr = 10, .max_recv_wr = 5, .max_inline_data = 3 };

static void start_strict(struct end *end, enum weft_service service)
{
	start(service);
	weft_strict_enable(end->qp, &asked, true);
}

/* All that a has posted starts at the second tick. */
static void await_start(void)
{
	run_requester(&a);
	await_timer();
	assert_int_equal(queued(&a), 0);
	await_timer();
}

static void exchange_all(void)
{
	while (queued(&a) || queued(&b)) {
		deliver_all(&a);
		deliver_all(&b);
	}
}

static void post_to_strict_receiver(u32 messages)
{
	while (messages--) {
		post_recv(&b, MTU);
		post_flags(IB_WR_SEND, 8, WEFT_SEND_SOLICITED);
	}
	settle();
}

TEST(strict_limit_capacities__grants_what_was_asked)
{
	struct ib_qp_cap cap;

	start_strict(&a, WEFT_SERVICE_RC);
	weft_layout_capacities(a.qp, &cap);
	assert_int_equal(cap.max_send_wr, 10);
	assert_int_equal(cap.max_recv_wr, 5);
	assert_int_equal(cap.max_send_sge, 1);
	assert_int_equal(cap.max_inline_data, 3);
}

TEST(strict__cq_overflows_at_the_depth_that_was_asked)
{
	struct weft_cqe cqe = {}, larger[8] = {}, *entries;
	struct host_cq cq;
	int i;

	host_cq_create(&cq, 3);
	entries = cq.core.entries;
	weft_cq_make_strict(&cq.core, 3);
	assert_int_equal(cq.core.control->withheld, 1);

	assert_true(weft_cq_resize(&cq.core, larger, 5));
	assert_int_equal(cq.core.control->withheld, 3);
	for (i = 0; i < 5; i++)
		assert_int_equal(weft_cq_add(&cq.core, &cqe, false), 0);
	assert_true(weft_cq_add(&cq.core, &cqe, false) & WEFT_CQ_IS_LOST);

	cq.core.entries = entries;
	host_cq_destroy(&cq);
}

TEST(strict__srq_has_the_depth_that_was_asked)
{
	struct ib_srq_attr attr = {};
	struct host_srq srq;

	host_srq_create(&srq, 16);
	weft_srq_make_strict(&srq.core, 9);
	weft_srq_query(&srq.core, &attr);
	assert_int_equal(attr.max_wr, 9);
	attr.srq_limit = 10;
	assert_int_not_equal(weft_srq_modify(&srq.core, &attr, IB_SRQ_LIMIT, NULL), 0);
	host_srq_destroy(&srq);
}

TEST(strict__path_mtu_must_fit_the_port)
{
	const struct weft_qp_limits limits = { .strict_mtu = 1024 };
	struct ib_qp_attr attr = { .path_mtu = IB_MTU_1024 };
	struct weft_why why;

	assert_true(weft_qp_attr_is_in_range(&attr, IB_QP_PATH_MTU, &limits, &why));
	attr.path_mtu = IB_MTU_2048;
	assert_true(weft_qp_attr_is_in_range(&attr, 0, &limits, &why));
	assert_false(weft_qp_attr_is_in_range(&attr, IB_QP_PATH_MTU, &limits, &why));
	assert_int_equal(why.reason, WEFT_REASON_MTU_ABOVE_PORT);
	assert_int_equal(why.values[0], 2048);
	assert_int_equal(why.values[1], 1024);
}

TEST(strict_begin_visit__buffers_are_read_late_and_without_the_shortcut)
{
	a.local_peer = &b;
	b.local_peer = &a;
	start_strict(&a, WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 4 * MTU, 0);
	run_requester(&a);
	memset(a.memory, 0x55, 4 * MTU);

	await_start();
	assert_int_equal(queued(&a), 4);
	exchange_all();
	assert_memory_equal(b.memory, a.memory, 4 * MTU);
	assert_int_equal(a.visit.deadline_ns, 0);
}

TEST(strict_begin_visit__each_request_waits_for_a_whole_tick)
{
	start_strict(&a, WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	run_requester(&a);
	assert_true(a.qp->requester.sq.ring.control->need_doorbell);
	await_timer();
	post_flags(IB_WR_RDMA_WRITE, 8, 0);

	await_timer();
	assert_int_equal(queued(&a), 1);
	assert_true(peek(&a, 0)->ack_request);
	exchange_all();
	await_timer();
	assert_int_equal(queued(&a), 1);
	expect_count(&a, TX_RETRANSMITTED, 0);
}

/* Sends a datagram, and returns how many ticks it has waited for. */
static u32 send_datagram(void)
{
	u32 ticks = 0;

	post_flags(IB_WR_SEND, 8, 0);
	for (run_requester(&a); !queued(&a); ticks++)
		await_timer();
	drop(&a, 1);
	return ticks;
}

TEST(strict_end_visit__delays_vary_and_grow_shorter)
{
	u64 posted_at = now, last_wait = 0;
	u32 pauses = 0, i;

	start_strict(&a, WEFT_SERVICE_UD);
	assert_int_equal(send_datagram(), 2);
	assert_in_range(now - posted_at, 64 * MS / 10, 64 * MS * 3 / 10);
	for (i = 0; i < 5; i++)
		send_datagram();

	for (i = 0; i < 200; i++) {
		u32 ticks;

		posted_at = now;
		ticks = send_datagram();
		pauses += ticks > 2;
		assert_in_range(now - posted_at, ticks * MS / 20, ticks * MS * 3 / 20);
		assert_int_not_equal(now - posted_at, last_wait);
		last_wait = now - posted_at;
	}
	assert_in_range(pauses, 10, 50);
}

TEST(strict_hold_completion__sends_complete_late_and_together)
{
	start_strict(&a, WEFT_SERVICE_RC);
	post(IB_WR_RDMA_WRITE, 8);
	post(IB_WR_RDMA_WRITE, 8);
	await_start();
	deliver(&a, 1);
	exchange_all();
	expect_no_completion(&a);

	await_timer();
	expect_successes(&a, 0, 2);
	assert_int_equal(a.node.allocated, 0);
}

TEST(strict_hold_completion__receives_complete_late_and_stay_solicited)
{
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(2);
	expect_no_completion(&b);

	now = b.visit.deadline_ns;
	run_responder(&b);
	assert_true(expect_completion(&b, 0, IB_WC_SUCCESS).solicited);
	expect_successes(&b, 1, 1);
}

TEST(strict_hold_completion__receives_wait_only_if_the_host_can_hurry_them)
{
	start(WEFT_SERVICE_RC);
	weft_strict_enable(b.qp, &asked, false);
	post_to_strict_receiver(1);
	expect_successes(&b, 0, 1);
}

TEST(strict_hold_completion__a_full_bunch_goes_at_once)
{
	b.shape.recv_entries = 2 * WEFT_STRICT_BUNCH;
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(WEFT_STRICT_BUNCH + 2);
	expect_successes(&b, 0, WEFT_STRICT_BUNCH + 1);
	expect_no_completion(&b);
}

TEST(strict_hold_completion__nothing_waits_without_memory)
{
	b.node.max_allocated = 1;
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(1);
	expect_successes(&b, 0, 1);
}

TEST(strict_hold_completion__an_error_comes_after_those_that_were_held)
{
	struct weft_send_wqe bad;

	start_strict(&a, WEFT_SERVICE_RC);
	bad = request(IB_WR_RDMA_WRITE);
	post(IB_WR_RDMA_WRITE, 8);
	post_sge(bad, sge_at(&a, MEMORY_SIZE, 8));
	await_start();
	post(IB_WR_RDMA_WRITE, 8);
	exchange_all();

	expect_successes(&a, 0, 1);
	expect_completion(&a, 1, IB_WC_LOC_PROT_ERR);
	expect_completion(&a, 2, IB_WC_WR_FLUSH_ERR);
}

TEST(strict_release_completions__before_the_event_for_the_last_request)
{
	struct weft_packet unknown_key;

	use_srq(&b);
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(1);
	unknown_key = packet_of(WEFT_OP_WRITE_ONLY, PSN + 1, 8);
	unknown_key.rkey++;
	inject(&b, unknown_key);

	expect_event(&b, IB_EVENT_QP_ACCESS_ERR);
	expect_event(&b, IB_EVENT_QP_LAST_WQE_REACHED);
	expect_successes(&b, 0, 1);
}

TEST(strict_hurry__the_next_visit_publishes)
{
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(1);
	assert_false(weft_strict_hurry(b.qp, true));
	assert_true(weft_strict_hurry(b.qp, false));
	run_responder(&b);
	expect_successes(&b, 0, 1);
}

TEST(strict_reset__discards_what_was_held)
{
	start_strict(&b, WEFT_SERVICE_RC);
	post_to_strict_receiver(1);
	host_qp_move(b.host, IB_QPS_RESET);
	assert_int_equal(b.node.allocated, 0);
	run_responder(&b);
	assert_int_equal(b.visit.deadline_ns, 0);
}

/* Reads b's first bytes to the middle of a's memory, and then overwrites them with a's first. */
static void read_and_overwrite(u8 flags)
{
	post_sge(request(IB_WR_RDMA_READ), sge_at(&a, MEMORY_SIZE / 2, 3 * MTU));
	post_flags(IB_WR_RDMA_WRITE, 3 * MTU, WEFT_SEND_SIGNALED | flags);
	await_start();
	exchange_all();
	await_timer();
	expect_successes(&a, 0, 2);
	assert_true(holds_copy(&b, 0, 0, 3 * MTU));
	expect_count(&a, ACK_TIMEOUTS, 0);
}

TEST(strict_repeats_read__a_write_overtakes_it)
{
	start_strict(&a, WEFT_SERVICE_RC);
	read_and_overwrite(0);
	assert_memory_equal(a.memory + MEMORY_SIZE / 2, a.memory, 3 * MTU);
}

TEST(strict_repeats_read__a_write_overtakes_its_start_with_sack)
{
	start_strict(&a, WEFT_SERVICE_RC);
	host_qp_enable_sack(a.host);
	host_qp_enable_sack(b.host);
	read_and_overwrite(0);
	assert_memory_equal(a.memory + MEMORY_SIZE / 2, a.memory, MTU);
}

TEST(strict_repeats_read__not_before_a_fence)
{
	start_strict(&a, WEFT_SERVICE_RC);
	read_and_overwrite(WEFT_SEND_FENCE);
	assert_true(holds_copy(&a, MEMORY_SIZE / 2, 0, 3 * MTU));
	expect_count(&a, TX_RETRANSMITTED, 0);
}
