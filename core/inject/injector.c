// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Keeps the rules for injected faults, and says which packets, requests and calls they strike. */

#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/inject/injector.h"

#define LAST_STATUS	21	/* IB_WC_GENERAL_ERR */

static const struct weft_injection *rules_end(const struct weft_injector *injector)
{
	return injector->rules + injector->count;
}

static bool event_may_be_injected(u16 event)
{
	return event <= IB_EVENT_SQ_DRAINED ||
	       (event >= IB_EVENT_SRQ_ERR && event <= IB_EVENT_QP_LAST_WQE_REACHED);
}

bool weft_injection_is_valid(const struct weft_injection *injection)
{
	u32 amount = injection->amount;
	u16 subject = injection->subject;

	switch (injection->kind) {
	case WEFT_INJECT_LOSE ... WEFT_INJECT_REORDER:
		return amount <= WEFT_EVERY_PACKET;
	case WEFT_INJECT_DELAY:
		return amount <= WEFT_MAX_DELAY_US;
	case WEFT_INJECT_REQUEST:
		return injection->nth && injection->times && subject != IB_WC_SUCCESS &&
		       subject != IB_WC_WR_FLUSH_ERR && subject <= LAST_STATUS;
	case WEFT_INJECT_VERB:
		return injection->nth && injection->times && subject < WEFT_VERB_COUNT && amount &&
		       amount <= WEFT_MAX_ERRNO;
	case WEFT_INJECT_EVENT:
		return event_may_be_injected(subject);
	default:
		return injection->kind && injection->kind < WEFT_INJECTION_KINDS;
	}
}

static bool rule_has_address(const struct weft_injection *rule)
{
	static const u8 none[sizeof(rule->address)];

	return memcmp(rule->address, none, sizeof(none));
}

static bool rule_covers(const struct weft_injection *rule, u32 qpn, const u8 *address)
{
	return (!rule->qpn || rule->qpn == qpn) &&
	       (!rule_has_address(rule) || !memcmp(rule->address, address, sizeof(rule->address)));
}

static bool injection_ends_rule(const struct weft_injection *injection,
				const struct weft_injection *rule)
{
	switch (injection->kind) {
	case WEFT_INJECT_LOSE ... WEFT_INJECT_PORT_DOWN:
		return rule->kind == injection->kind && rule->qpn == injection->qpn &&
		       !memcmp(rule->address, injection->address, sizeof(rule->address));
	case WEFT_INJECT_RESTORE:
		return rule->kind == WEFT_INJECT_CUT &&
		       rule_covers(injection, rule->qpn, rule->address);
	case WEFT_INJECT_PORT_UP:
		return rule->kind == WEFT_INJECT_PORT_DOWN;
	default:
		return injection->kind == WEFT_INJECT_CLEAR;
	}
}

static void remove_rule(struct weft_injector *injector, struct weft_injection *rule)
{
	memmove(rule, rule + 1, (injector->rules + --injector->count - rule) * sizeof(*rule));
}

/* For a valid @injection. Returns 0 or -ENOSPC. Events and removal are left to the host. */
int weft_injector_apply(struct weft_injector *injector, const struct weft_injection *injection)
{
	bool is_for_packets = injection->kind <= WEFT_INJECT_DELAY;
	u32 index = injector->count;

	while (index--)
		if (injection_ends_rule(injection, &injector->rules[index]))
			remove_rule(injector, &injector->rules[index]);
	if (injection->kind > WEFT_INJECT_VERB || (is_for_packets && !injection->amount))
		return 0;
	if (injector->count == WEFT_MAX_INJECTIONS)
		return -ENOSPC;

	injector->rules[injector->count++] = *injection;
	injector->request_epoch += injection->kind == WEFT_INJECT_REQUEST;
	if (is_for_packets) {
		injector->packet_epoch++;
		memset(injector->sequences, 0, sizeof(injector->sequences));
	}
	return 0;
}

bool weft_injector_has(const struct weft_injector *injector, enum weft_injection_kind kind)
{
	const struct weft_injection *rule;

	for (rule = injector->rules; rule != rules_end(injector); rule++)
		if (rule->kind == kind)
			return true;
	return false;
}

/* Whether no packet may pass, either way, between QP @qpn and the host at @address. */
bool weft_injector_cuts(const struct weft_injector *injector, u32 qpn, const u8 *address)
{
	const struct weft_injection *rule;

	for (rule = injector->rules; rule != rules_end(injector); rule++)
		if (rule->kind == WEFT_INJECT_PORT_DOWN ||
		    (rule->kind == WEFT_INJECT_CUT && rule_covers(rule, qpn, address)))
			return true;
	return false;
}

/* Number @index of the SplitMix64 sequence that starts from @seed. */
static u64 split_mix(u64 seed, u64 index)
{
	u64 value = seed + (index + 1) * 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

struct weft_fate weft_injector_next_packet(struct weft_injector *injector, struct weft_dice *dice,
					   u32 qpn, bool is_requester)
{
	const struct weft_injection *rule;
	struct weft_fate fate = {};

	if (dice->epoch != injector->packet_epoch)
		*dice = (struct weft_dice) {
			.epoch = injector->packet_epoch,
			.sequence = 2 * injector->sequences[is_requester]++ + is_requester,
		};

	for (rule = injector->rules; rule != rules_end(injector); rule++) {
		u64 roll = split_mix(split_mix(split_mix(rule->seed, rule->kind), dice->sequence),
				     dice->packets);

		if (rule->kind > WEFT_INJECT_DELAY || (rule->qpn && rule->qpn != qpn))
			continue;
		if (rule->kind == WEFT_INJECT_DELAY)
			fate.delay_us += rule->amount;
		else if ((roll >> 32) * WEFT_EVERY_PACKET >> 32 < rule->amount)
			fate.seed = rule->seed;
		else
			continue;
		if (rule->kind == WEFT_INJECT_CORRUPT)
			fate.corrupt_bit = roll;
		fate.kinds |= 1 << rule->kind;
	}
	dice->packets++;
	return fate;
}

static void spend_rule(struct weft_injector *injector, struct weft_injection *rule)
{
	if (!--rule->times)
		remove_rule(injector, rule);
}

/* The status with which the request that a QP is starting must fail, or success. */
enum ib_wc_status weft_injector_next_request(struct weft_injector *injector,
					     struct weft_request_count *count, u32 qpn)
{
	struct weft_injection *rule;

	if (count->epoch != injector->request_epoch)
		*count = (struct weft_request_count) { .epoch = injector->request_epoch };
	count->requests++;

	for (rule = injector->rules; rule != rules_end(injector); rule++) {
		enum ib_wc_status status = rule->subject;

		if (rule->kind == WEFT_INJECT_REQUEST && rule->nth == count->requests &&
		    (!rule->qpn || rule->qpn == qpn)) {
			spend_rule(injector, rule);
			return status;
		}
	}
	return IB_WC_SUCCESS;
}

/* Programs seldom know which form of a verb their libraries call. */
static unsigned long plain_verb(unsigned long verb)
{
	bool is_extended = verb == WEFT_VERB_create_cq_ex || verb == WEFT_VERB_create_srq_ex ||
			   verb == WEFT_VERB_create_qp_ex;

	return verb - is_extended;
}

/* The errno with which this call of @verb must fail, or 0. With an errno, it sets @why. */
int weft_injector_next_call(struct weft_injector *injector, unsigned long verb,
			    struct weft_why *why)
{
	struct weft_injection *rule, *due = NULL;

	for (rule = injector->rules; rule != rules_end(injector); rule++) {
		if (rule->kind != WEFT_INJECT_VERB || plain_verb(rule->subject) != plain_verb(verb))
			continue;
		if (rule->nth > 1)
			rule->nth--;
		else if (!due)
			due = rule;
	}
	if (!due)
		return 0;

	*why = (struct weft_why) { WEFT_REASON_INJECTED_VERB, .values = { verb, due->amount } };
	spend_rule(injector, due);
	return why->values[1];
}
