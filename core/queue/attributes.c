// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Checks a modify_qp request. A table gives the attributes that each state transition
 * requires and allows, and each type of QP takes only those that apply to it.
 */

#include <linux/kernel.h>

#include "core/queue/attributes.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

/* The attributes that apply to each type of QP. */
#define ANY_QP		(IB_QP_CUR_STATE | IB_QP_EN_SQD_ASYNC_NOTIFY | IB_QP_PKEY_INDEX | \
			 IB_QP_SQ_PSN)
#define CONNECTED	(ANY_QP | IB_QP_PORT | IB_QP_ACCESS_FLAGS | IB_QP_AV | IB_QP_PATH_MTU | \
			 IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)
#define RC_REQUESTER	(IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)
#define RC_RESPONDER	(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)

/* Groups of attributes that the transitions share. */
#define RIGHTS		(IB_QP_QKEY | IB_QP_ACCESS_FLAGS)
#define IDENTITY	(RIGHTS | IB_QP_PKEY_INDEX | IB_QP_PORT)
#define PEER		(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define MIGRATION	(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)
#define WHILE_SENDING	(RIGHTS | MIGRATION | IB_QP_CUR_STATE | IB_QP_MIN_RNR_TIMER)
#define WHILE_DRAINED	(IDENTITY | MIGRATION | IB_QP_AV | RC_REQUESTER | RC_RESPONDER)

/* Besides these, any state leads to RESET, and any but RESET to ERR, with no attributes. */
static const struct transition {
	u8 from, to;
	int required, optional;
} transitions[] = {
	{ IB_QPS_RESET, IB_QPS_INIT, IDENTITY, 0 },
	{ IB_QPS_INIT, IB_QPS_INIT, 0, IDENTITY },
	{ IB_QPS_INIT, IB_QPS_RTR, PEER | RC_RESPONDER,
	  RIGHTS | IB_QP_PKEY_INDEX | IB_QP_ALT_PATH },
	{ IB_QPS_RTR, IB_QPS_RTS, IB_QP_SQ_PSN | RC_REQUESTER, WHILE_SENDING },
	{ IB_QPS_RTS, IB_QPS_RTS, 0, WHILE_SENDING },
	{ IB_QPS_RTS, IB_QPS_SQD, 0, IB_QP_EN_SQD_ASYNC_NOTIFY },
	{ IB_QPS_SQD, IB_QPS_SQD, 0, WHILE_DRAINED },
	{ IB_QPS_SQD, IB_QPS_RTS, 0, WHILE_SENDING },
	{ IB_QPS_SQE, IB_QPS_RTS, 0, RIGHTS | IB_QP_CUR_STATE },
};

#define refuse_change(why, name, ...) \
	(*(why) = (struct weft_why) { WEFT_REASON_##name, .values = { __VA_ARGS__ } }, false)

bool weft_qp_attr_is_in_range(const struct ib_qp_attr *attr, int mask,
			      const struct weft_qp_limits *limits, struct weft_why *why)
{
	const struct {
		int mask;
		u32 value, min, max;
	} ranges[] = {
		{ IB_QP_STATE, attr->qp_state, IB_QPS_RESET, IB_QPS_ERR },
		{ IB_QP_PORT, attr->port_num, WEFT_PORT_NUM, WEFT_PORT_NUM },
		{ IB_QP_PKEY_INDEX, attr->pkey_index, 0, limits->pkeys - 1 },
		{ IB_QP_PATH_MTU, attr->path_mtu, IB_MTU_256, IB_MTU_4096 },
		{ IB_QP_DEST_QPN, attr->dest_qp_num, 0, WEFT_QPN_MASK },
		{ IB_QP_TIMEOUT, attr->timeout, 0, MAX_TIMER_CODE },
		{ IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer, 0, MAX_TIMER_CODE },
		{ IB_QP_RETRY_CNT, attr->retry_cnt, 0, MAX_RETRIES },
		{ IB_QP_RNR_RETRY, attr->rnr_retry, 0, MAX_RETRIES },
		{ IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic, 0, limits->max_reads },
		{ IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic, 0, limits->max_reads },
		{ IB_QP_PATH_MIG_STATE, attr->path_mig_state, IB_MIG_MIGRATED, IB_MIG_MIGRATED },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ranges); i++)
		if (mask & ranges[i].mask &&
		    (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max))
			return refuse_change(why, ATTRIBUTE_RANGE, ranges[i].mask, ranges[i].value,
					     ranges[i].min, ranges[i].max);

	if (mask & IB_QP_PATH_MTU && limits->strict_mtu &&
	    (u32)ib_mtu_enum_to_int(attr->path_mtu) > limits->strict_mtu)
		return refuse_change(why, MTU_ABOVE_PORT, ib_mtu_enum_to_int(attr->path_mtu),
				     limits->strict_mtu);
	return true;
}

static int attributes_of_qp_type(enum ib_qp_type type)
{
	switch (type) {
	case IB_QPT_RC:
		return CONNECTED | RC_REQUESTER | RC_RESPONDER;
	case IB_QPT_XRC_INI:
		return CONNECTED | RC_REQUESTER;
	case IB_QPT_XRC_TGT:
		return CONNECTED | RC_RESPONDER | IB_QP_TIMEOUT;
	case IB_QPT_UC:
		return CONNECTED;
	case IB_QPT_UD:
		return ANY_QP | IB_QP_QKEY | IB_QP_PORT;
	default:
		return ANY_QP | IB_QP_QKEY;
	}
}

static const struct transition *find_transition(enum ib_qp_state from, enum ib_qp_state to)
{
	static const struct transition bare;
	size_t i;

	if (to == IB_QPS_RESET || (to == IB_QPS_ERR && from != IB_QPS_RESET))
		return &bare;
	for (i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	return NULL;
}

bool weft_qp_may_modify(const struct weft_qp *qp, enum ib_qp_type type,
			const struct ib_qp_attr *attr, int mask, struct weft_why *why)
{
	enum ib_qp_state from = weft_qp_state(qp);
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;
	const struct transition *transition = find_transition(from, to);
	u32 has = attributes_of_qp_type(type), given = mask & ~IB_QP_STATE, missing, extra;

	if (!transition)
		return refuse_change(why, BAD_TRANSITION, from, to);
	/* In SQD, only a reliable QP may set its port. */
	if (from == IB_QPS_SQD && qp->service != WEFT_SERVICE_RC)
		has &= ~IB_QP_PORT;

	missing = transition->required & has & ~given;
	extra = given & ~((transition->required | transition->optional) & has);
	if (missing)
		return refuse_change(why, MISSING_ATTRIBUTE, from, to, missing);
	if (extra)
		return refuse_change(why, EXTRA_ATTRIBUTE, from, to, extra);
	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != from)
		return refuse_change(why, WRONG_CURRENT_STATE, attr->cur_qp_state, from);
	/* A QP's path and timers may change in SQD only once it has drained. */
	if (from == IB_QPS_SQD && to == IB_QPS_SQD && weft_requester_is_draining(qp))
		return refuse_change(why, STILL_DRAINING, 0);
	return true;
}
