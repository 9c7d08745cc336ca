/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A visit is one turn that the host gives to one half of a QP, much like one
 * NAPI poll. The two halves may be visited at the same time on different CPUs.
 */
#ifndef WEFT_CORE_VISIT_H
#define WEFT_CORE_VISIT_H

#include <linux/kernel.h>
#include <linux/minmax.h>
#include <linux/types.h>

/* The bytes that one visit may move, unless its host has a reason to choose otherwise. */
#define WEFT_VISIT_BUDGET	(64 * 1024)
/* What a packet with little or no payload takes from the budget, in bytes. */
#define WEFT_MIN_PACKET_COST	512U

struct weft_delay_line;
struct weft_injector;
struct weft_iovec;
struct weft_qp;
struct weft_region;
struct weft_tx;

/* The result of any step that may touch a program's memory. */
enum weft_result {
	WEFT_OK,
	WEFT_FAILED,
	/* An ODP fault has begun. This is no error: repeat the step when it has ended. */
	WEFT_AWAITS_PAGE,
};

struct weft_visit {
	/* Set by the host. */
	struct weft_qp *qp;
	struct weft_tx *tx;
	struct weft_iovec *iovec;	/* scratch space for trains and the shortcut */
	struct weft_injector *injector;	/* NULL unless faults are being injected */
	u64 now_ns;		/* never 0, except that an IB responder needs no time */
	int weight;		/* the whole budget, in bytes */
	int budget;		/* what is left of it */
	bool is_requester;
	bool defers_bulk;	/* bulk copies are better left to another CPU */
	bool is_on_poster_cpu;	/* the CPU where the QP's program last posted */
	bool peer_is_local;	/* on the same device, so the shortcut is worth trying */
	bool starts_nothing;	/* no sound request is to be started in this visit */
	bool delays_ack;	/* a later visit will send any ACK that is owed */

	/* Set by the core. */
	bool again;		/* more can be done at once */
	bool stalled;		/* the host has no room or no memory just now */
	bool wake_other;	/* the other half needs a visit */
	u64 deadline_ns;	/* visit again at this time; 0 for never */
	struct weft_visit *peer_visit;	/* from weft_host_visit_peer() */
	u32 shortcut_packets;	/* handed to that visit */
	u32 shortcut_bytes;

	/* Private to the core. */
	struct weft_region *region;	/* from weft_host_get_region() */
	struct weft_delay_line *delay_line;	/* if not NULL, packets come through it */
	u32 *crc32c;		/* if not NULL, the running CRC of the bytes being read */
	u16 reason;		/* the latest that was explained */
	bool is_shortcut_target;	/* the sender's visit holds a region too */
	bool may_only_resend;	/* the limiter admits no new packet */
	bool waits_for_limiter;	/* a new packet was ready, but was not admitted */
};

static inline int weft_visit_cost(u32 bytes)
{
	return (int)max(bytes, WEFT_MIN_PACKET_COST);
}

static inline void weft_visit_spend(struct weft_visit *visit, u32 bytes)
{
	visit->budget -= weft_visit_cost(bytes);
}

#endif /* WEFT_CORE_VISIT_H */
