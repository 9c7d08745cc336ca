/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The injected faults that are in force on a device, and the choice of what each strikes. */
#ifndef WEFT_CORE_INJECT_INJECTOR_H
#define WEFT_CORE_INJECT_INJECTOR_H

#include <rdma/ib_verbs.h>
#include <weft/inject.h>
#include <weft/reasons.h>

/* Empty when zeroed. */
struct weft_injector {
	u32 count;
	/* A new rule for packets, or for requests, makes every QP count those afresh. */
	u32 packet_epoch;
	u32 request_epoch;
	u32 sequences[2];	/* begun in this epoch, by responders and by requesters */
	struct weft_injection rules[WEFT_MAX_INJECTIONS];
};

/*
 * Where a half is in its sequence of choices. QP numbers differ from run to run, so the
 * sequences go by the order in which halves get their first packet.
 */
struct weft_dice {
	u32 epoch;
	u32 sequence;
	u64 packets;
};

struct weft_request_count {
	u32 epoch;
	u32 requests;
};

/* What befalls one packet. */
struct weft_fate {
	u32 kinds;		/* a bit for each enum weft_injection_kind */
	u32 delay_us;
	u32 corrupt_bit;	/* any number */
	u64 seed;
};

bool weft_injection_is_valid(const struct weft_injection *injection);

/* The rest are called under the host's lock. */
int weft_injector_apply(struct weft_injector *injector, const struct weft_injection *injection);
bool weft_injector_has(const struct weft_injector *injector, enum weft_injection_kind kind);
bool weft_injector_cuts(const struct weft_injector *injector, u32 qpn, const u8 *address);
struct weft_fate weft_injector_next_packet(struct weft_injector *injector, struct weft_dice *dice,
					   u32 qpn, bool is_requester);
enum ib_wc_status weft_injector_next_request(struct weft_injector *injector,
					     struct weft_request_count *count, u32 qpn);
int weft_injector_next_call(struct weft_injector *injector, unsigned long verb,
			    struct weft_why *why);

static inline bool weft_fate_is(const struct weft_fate *fate, enum weft_injection_kind kind)
{
	return fate->kinds >> kind & 1;
}

#endif /* WEFT_CORE_INJECT_INJECTOR_H */
