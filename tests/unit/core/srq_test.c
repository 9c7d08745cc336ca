// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <errno.h>

#include "core/queue/layout.h"
#include "pair.h"

static struct weft_srq *srq;

static void start_srq(u32 receives)
{
	use_srq(&b);
	start(WEFT_SERVICE_RC);
	srq = &b.shape.srq->core;
	while (receives--)
		post_recv(&b, 8);
}

static int set_limit(u32 limit, int mask)
{
	struct ib_srq_attr attr = { .srq_limit = limit };

	return weft_srq_modify(srq, &attr, mask, NULL);
}

static bool take_receive(void)
{
	return weft_srq_take(b.qp, &b.qp->responder.recv);
}

static bool raised(enum ib_event_type event)
{
	return host_event_take(&b.shape.srq->events, event);
}

TEST(srq_modify__the_limit_lies_within_the_size)
{
	struct ib_srq_attr attr;

	start_srq(0);
	assert_int_equal(set_limit(16, IB_SRQ_LIMIT), 0);
	assert_int_equal(set_limit(17, IB_SRQ_LIMIT), -EINVAL);
	assert_int_equal(set_limit(1, IB_SRQ_LIMIT << 1), -EINVAL);
	assert_int_equal(set_limit(1, 0), 0);

	weft_srq_query(srq, &attr);
	assert_int_equal(attr.srq_limit, 16);
	assert_int_equal(attr.max_wr, 16);
	assert_int_equal(attr.max_sge, HOST_MAX_SGE);
}

/* Each call needs memory of its own, as the ring that it replaces is read. */
static int resize(u32 depth, unsigned int call)
{
	static u8 memory[4][1 << 16] __aligned(WEFT_LINE_SIZE);
	struct ib_srq_attr attr = { .max_wr = depth, .max_sge = HOST_MAX_SGE };
	struct weft_ring_layout layout;
	struct weft_ring fresh;

	assert_in_range(weft_layout_plan_srq(&attr, &layout), 1, sizeof(memory[call]));
	weft_layout_place(memory[call], &layout, &fresh);
	return weft_srq_modify(srq, &attr, IB_SRQ_MAX_WR, &fresh);
}

TEST(srq_modify__a_resize_must_leave_room_for_the_requests_and_the_limit)
{
	struct weft_ring original;
	struct ib_srq_attr attr;
	u32 i;

	start_srq(6);
	original = srq->ring;
	for (i = 0; i < 3; i++)
		assert_true(take_receive());
	assert_int_equal(resize(2, 0), -EINVAL);
	set_limit(5, IB_SRQ_LIMIT);
	assert_int_equal(resize(3, 0), -EINVAL);
	set_limit(0, IB_SRQ_LIMIT);
	assert_int_equal(resize(3, 0), 0);

	weft_srq_make_strict(srq, 4);
	assert_int_equal(resize(17, 1), 0);
	weft_srq_query(srq, &attr);
	assert_int_equal(attr.max_wr, 17);
	for (; take_receive(); i++)
		assert_int_equal(b.qp->responder.recv.wqe.wr_id, i);
	assert_int_equal(i, 6);

	srq->ring.control->tail = 99;
	assert_int_equal(resize(32, 2), -EINVAL);
	srq->ring = original;
}

TEST(srq_take__in_order_until_it_is_empty)
{
	u32 i;

	start_srq(2);
	for (i = 0; i < 2; i++) {
		assert_true(take_receive());
		assert_int_equal(b.qp->responder.recv.wqe.wr_id, i);
	}
	assert_false(take_receive());
}

TEST(srq_take__reports_once_that_fewer_than_the_limit_are_left)
{
	start_srq(3);
	set_limit(2, IB_SRQ_LIMIT);
	take_receive();
	assert_false(raised(IB_EVENT_SRQ_LIMIT_REACHED));
	take_receive();
	assert_true(raised(IB_EVENT_SRQ_LIMIT_REACHED));
	assert_int_equal(srq->limit, 0);
	assert_true(take_receive());
}

TEST(srq_take__a_broken_ring_is_reported_once_and_stays_empty)
{
	start_srq(1);
	srq->ring.control->tail = 17;
	assert_false(take_receive());
	assert_true(raised(IB_EVENT_SRQ_ERR));
	srq->ring.control->tail = 1;
	assert_false(take_receive());
	expect_state(&b, IB_QPS_RTS);
}

TEST(srq_take__nothing_from_one_that_has_gone)
{
	start_srq(1);
	b.host->srq = NULL;
	assert_false(take_receive());
}
