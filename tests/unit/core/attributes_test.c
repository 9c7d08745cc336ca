// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include "core/queue/attributes.h"
#include "pair.h"

#define PLACE		(IB_QP_PKEY_INDEX | IB_QP_PORT)
#define PATH		(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define RESPONDING	(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)
#define REQUESTING	(IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)
#define MIGRATING	(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)
#define RTR_OPTIONS	(IB_QP_ACCESS_FLAGS | IB_QP_PKEY_INDEX | IB_QP_ALT_PATH)
#define RTS_OPTIONS	(IB_QP_ACCESS_FLAGS | IB_QP_CUR_STATE | MIGRATING)

#define WITH(field, value)	((struct ib_qp_attr) { .field = (value) })

static struct weft_why why;

static bool is_in_range(struct ib_qp_attr attr, int mask)
{
	static const struct weft_qp_limits limits = { .pkeys = 3, .max_reads = 16 };

	return weft_qp_attr_is_in_range(&attr, mask, &limits, &why);
}

/* A value is looked at only under its own bit of the mask. */
static void expect_edge(int bit, struct ib_qp_attr good, struct ib_qp_attr bad)
{
	assert_true(is_in_range(good, bit));
	assert_false(is_in_range(bad, bit));
	assert_true(is_in_range(bad, IB_QP_QKEY));
}

TEST(qp_attr_is_in_range__each_edge)
{
	expect_edge(IB_QP_STATE, WITH(qp_state, IB_QPS_ERR), WITH(qp_state, IB_QPS_ERR + 1));
	expect_edge(IB_QP_PORT, WITH(port_num, 1), WITH(port_num, 0));
	expect_edge(IB_QP_PORT, WITH(port_num, 1), WITH(port_num, 2));
	expect_edge(IB_QP_PKEY_INDEX, WITH(pkey_index, 2), WITH(pkey_index, 3));
	expect_edge(IB_QP_PATH_MTU, WITH(path_mtu, IB_MTU_256), WITH(path_mtu, 0));
	expect_edge(IB_QP_PATH_MTU, WITH(path_mtu, IB_MTU_4096), WITH(path_mtu, IB_MTU_4096 + 1));
	expect_edge(IB_QP_DEST_QPN, WITH(dest_qp_num, 0xffffff), WITH(dest_qp_num, 0x1000000));
	expect_edge(IB_QP_TIMEOUT, WITH(timeout, 31), WITH(timeout, 32));
	expect_edge(IB_QP_MIN_RNR_TIMER, WITH(min_rnr_timer, 31), WITH(min_rnr_timer, 32));
	expect_edge(IB_QP_RETRY_CNT, WITH(retry_cnt, 7), WITH(retry_cnt, 8));
	expect_edge(IB_QP_RNR_RETRY, WITH(rnr_retry, 7), WITH(rnr_retry, 8));
	expect_edge(IB_QP_MAX_QP_RD_ATOMIC, WITH(max_rd_atomic, 16), WITH(max_rd_atomic, 17));
	expect_edge(IB_QP_MAX_DEST_RD_ATOMIC, WITH(max_dest_rd_atomic, 16),
		    WITH(max_dest_rd_atomic, 17));
	expect_edge(IB_QP_PATH_MIG_STATE, WITH(path_mig_state, IB_MIG_MIGRATED),
		    WITH(path_mig_state, IB_MIG_REARM));
}

static bool may_move(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to, int mask)
{
	struct ib_qp_attr attr = { .qp_state = to, .cur_qp_state = from };
	struct weft_qp qp = { .state = from };

	if (type == IB_QPT_UC)
		qp.service = WEFT_SERVICE_UC;
	else if (type == IB_QPT_UD || type == IB_QPT_GSI)
		qp.service = WEFT_SERVICE_UD;
	return weft_qp_may_modify(&qp, type, &attr, IB_QP_STATE | mask, &why);
}

TEST(qp_may_modify__which_states_lead_to_which)
{
	/* Rows and columns: RESET, INIT, RTR, RTS, SQD, SQE and ERR. */
	static const char * const legal[] = {
		"xx.....", "xxx...x", "x..x..x", "x..xx.x", "x..xx.x", "x..x..x", "x.....x",
	};
	static const int masks[] = { 0, PLACE | IB_QP_QKEY, IB_QP_SQ_PSN };
	u32 from, to, i;

	for (from = IB_QPS_RESET; from <= IB_QPS_ERR; from++) {
		for (to = IB_QPS_RESET; to <= IB_QPS_ERR; to++) {
			bool allowed = false;

			for (i = 0; i < ARRAY_SIZE(masks); i++)
				allowed |= may_move(IB_QPT_UD, from, to, masks[i]);
			assert_int_equal(allowed, legal[from][to] == 'x');
		}
	}
}

/* Takes away each required attribute in turn, and adds each of the others. */
static void expect_mask(enum ib_qp_type type, enum ib_qp_state from, enum ib_qp_state to,
			int required, int optional)
{
	int bit;

	assert_true(may_move(type, from, to, required));
	for (bit = IB_QP_CUR_STATE; bit <= IB_QP_DEST_QPN; bit <<= 1)
		assert_int_equal(may_move(type, from, to, required ^ bit), !!(optional & bit));
}

TEST(qp_may_modify__rc)
{
	int options = RTS_OPTIONS | IB_QP_MIN_RNR_TIMER;

	expect_mask(IB_QPT_RC, IB_QPS_RESET, IB_QPS_INIT, PLACE | IB_QP_ACCESS_FLAGS, 0);
	expect_mask(IB_QPT_RC, IB_QPS_INIT, IB_QPS_INIT, 0, PLACE | IB_QP_ACCESS_FLAGS);
	expect_mask(IB_QPT_RC, IB_QPS_INIT, IB_QPS_RTR, PATH | RESPONDING, RTR_OPTIONS);
	expect_mask(IB_QPT_RC, IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN | REQUESTING, options);
	expect_mask(IB_QPT_RC, IB_QPS_RTS, IB_QPS_RTS, 0, options);
	expect_mask(IB_QPT_RC, IB_QPS_RTS, IB_QPS_SQD, 0, IB_QP_EN_SQD_ASYNC_NOTIFY);
	expect_mask(IB_QPT_RC, IB_QPS_SQD, IB_QPS_SQD, 0,
		    PLACE | IB_QP_ACCESS_FLAGS | IB_QP_AV | MIGRATING | REQUESTING | RESPONDING);
	expect_mask(IB_QPT_RC, IB_QPS_SQD, IB_QPS_RTS, 0, options);
	expect_mask(IB_QPT_RC, IB_QPS_RTS, IB_QPS_ERR, 0, 0);
	expect_mask(IB_QPT_RC, IB_QPS_RTS, IB_QPS_RESET, 0, 0);
}

TEST(qp_may_modify__uc)
{
	expect_mask(IB_QPT_UC, IB_QPS_INIT, IB_QPS_RTR, PATH, RTR_OPTIONS);
	expect_mask(IB_QPT_UC, IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN, RTS_OPTIONS);
	expect_mask(IB_QPT_UC, IB_QPS_SQD, IB_QPS_SQD, 0, RTR_OPTIONS | IB_QP_AV | MIGRATING);
	expect_mask(IB_QPT_UC, IB_QPS_SQE, IB_QPS_RTS, 0, IB_QP_ACCESS_FLAGS | IB_QP_CUR_STATE);
}

TEST(qp_may_modify__datagrams)
{
	expect_mask(IB_QPT_UD, IB_QPS_RESET, IB_QPS_INIT, PLACE | IB_QP_QKEY, 0);
	expect_mask(IB_QPT_GSI, IB_QPS_RESET, IB_QPS_INIT, IB_QP_PKEY_INDEX | IB_QP_QKEY, 0);
	expect_mask(IB_QPT_UD, IB_QPS_INIT, IB_QPS_RTR, 0, IB_QP_PKEY_INDEX | IB_QP_QKEY);
	expect_mask(IB_QPT_UD, IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN, IB_QP_CUR_STATE | IB_QP_QKEY);
	expect_mask(IB_QPT_UD, IB_QPS_SQD, IB_QPS_SQD, 0, IB_QP_PKEY_INDEX | IB_QP_QKEY);
}

TEST(qp_may_modify__each_end_of_xrc_has_its_own_half)
{
	expect_mask(IB_QPT_XRC_INI, IB_QPS_INIT, IB_QPS_RTR, PATH, RTR_OPTIONS);
	expect_mask(IB_QPT_XRC_INI, IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN | REQUESTING, RTS_OPTIONS);
	expect_mask(IB_QPT_XRC_TGT, IB_QPS_INIT, IB_QPS_RTR, PATH | RESPONDING, RTR_OPTIONS);
	expect_mask(IB_QPT_XRC_TGT, IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN | IB_QP_TIMEOUT,
		    RTS_OPTIONS | IB_QP_MIN_RNR_TIMER);
}

TEST(qp_may_modify__the_current_state_must_be_the_true_one)
{
	struct ib_qp_attr attr = { .cur_qp_state = IB_QPS_SQD };

	start(WEFT_SERVICE_RC);
	assert_false(weft_qp_may_modify(a.qp, IB_QPT_RC, &attr, IB_QP_CUR_STATE, &why));
	attr.cur_qp_state = IB_QPS_RTS;
	assert_true(weft_qp_may_modify(a.qp, IB_QPT_RC, &attr, IB_QP_CUR_STATE, &why));
}

TEST(qp_may_modify__in_sqd_only_once_it_has_drained)
{
	start(WEFT_SERVICE_RC);
	post_flags(IB_WR_RDMA_WRITE, 8, 0);
	run_requester(&a);
	host_qp_move(a.host, IB_QPS_SQD);
	assert_false(weft_qp_may_modify(a.qp, IB_QPT_RC, &a.attr, IB_QP_TIMEOUT, &why));
	settle();
	expect_event(&a, IB_EVENT_SQ_DRAINED);
	assert_true(weft_qp_may_modify(a.qp, IB_QPT_RC, &a.attr, IB_QP_TIMEOUT, &why));
}
