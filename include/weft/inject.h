/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A fault that a user asks for, as the weft command gives it to either host. */
#ifndef WEFT_INJECT_H
#define WEFT_INJECT_H

#include <linux/types.h>

/* The most that can be in force on one device. */
#define WEFT_MAX_INJECTIONS	32
#define WEFT_EVERY_PACKET	1000000
#define WEFT_MAX_DELAY_US	10000000
#define WEFT_MAX_ERRNO		4095

enum weft_injection_kind {
	/* These strike arriving packets. The amount is so many in WEFT_EVERY_PACKET. */
	WEFT_INJECT_LOSE = 1,
	WEFT_INJECT_DAMAGE,
	WEFT_INJECT_CORRUPT,
	WEFT_INJECT_DUPLICATE,
	WEFT_INJECT_REORDER,
	WEFT_INJECT_DELAY,	/* every packet; the amount is in microseconds */

	WEFT_INJECT_CUT,	/* from the address, or if that is zero, from all */
	WEFT_INJECT_PORT_DOWN,
	WEFT_INJECT_REQUEST,	/* the subject is an enum ibv_wc_status */
	WEFT_INJECT_VERB,	/* the subject is an enum weft_verb, and the amount an errno */

	/* These act at once, and do not stay in force. */
	WEFT_INJECT_RESTORE,
	WEFT_INJECT_PORT_UP,
	WEFT_INJECT_CLEAR,
	WEFT_INJECT_EVENT,	/* the subject is an enum ibv_event_type */
	WEFT_INJECT_REMOVE,
	WEFT_INJECTION_KINDS
};

struct weft_injection {
	__u16 kind;
	__u16 subject;
	__u32 qpn;		/* 0 for any */
	__u32 amount;
	__u32 nth;		/* the first request or call to fail, counting from 1 */
	__u32 times;		/* how many fail */
	__u32 after_ms;		/* only for the user-space device, from its opening */
	__aligned_u64 seed;
	__u8 address[16];	/* IPv6, or IPv4 mapped into it */
};

#endif /* WEFT_INJECT_H */
