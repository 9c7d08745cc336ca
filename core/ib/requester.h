/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The half of a QP that sends requests and takes in their responses. */
#ifndef WEFT_CORE_IB_REQUESTER_H
#define WEFT_CORE_IB_REQUESTER_H

#include "core/ib/limiter.h"
#include "core/ib/recovery.h"
#include "core/ib/sack.h"
#include "core/inject/injector.h"
#include "core/queue/send_queue.h"
#include "core/wire/headers.h"

/*
 * PSNs here are 64 bits wide and never wrap; the wire has their low 24. Always
 * acked_psn <= next_psn <= sent_psn.
 */
struct weft_requester {
	struct weft_send_queue sq;
	struct weft_limiter_share share;
	struct weft_request_count injector_count;

	/* A reset clears all from here on. */
	u32 cursor;		/* the request that holds next_psn */
	u32 since_ack_req;	/* packets sent since the last AckReq */
	u64 acked_psn;		/* the oldest that is not acknowledged */
	u64 next_psn;		/* the next to send, or to send again */
	u64 sent_psn;		/* the first that was never sent */

	u64 probe_end;		/* the PSN after what a probe covered; 0 for none */
	u64 next_psn_at_probe;
	u64 rewind_end;		/* sent_psn when the cursor last went back */
	bool rewound;		/* it has gone back since the last progress */
	bool report_drain;
	bool has_stray_answer;	/* since the last progress, the peer has expected stray_psn */
	u8 responses_awaited;	/* requests before next_psn that want one */
	u32 stray_psn;

	struct weft_recovery recovery;
	struct weft_sack sack;
};

void weft_requester_start(struct weft_qp *qp, u32 psn);
enum weft_result __must_check weft_requester_receive(struct weft_visit *visit,
						     const struct weft_packet *packet);
enum weft_result __must_check weft_requester_run(struct weft_visit *visit);
void weft_requester_pause(struct weft_visit *visit);
void weft_requester_rewind(struct weft_qp *qp);
u32 weft_requester_backlog(struct weft_visit *visit);
u32 weft_requester_flight(const struct weft_qp *qp);
bool weft_requester_is_draining(const struct weft_qp *qp);

/* Whether queued responses are now in sequence. If so, run the requester before giving it more. */
bool weft_requester_is_catching_up(const struct weft_qp *qp);

/* For an iWARP stream too. */
bool weft_requester_begin(struct weft_visit *visit, struct weft_send *send);
void weft_requester_fail(struct weft_visit *visit, enum ib_wc_status status);

/* Between the requester's own files. */
struct weft_send *weft_requester_find(const struct weft_requester *requester, u64 psn);
enum weft_result __must_check weft_requester_catch_up(struct weft_visit *visit);
void weft_requester_retire(struct weft_visit *visit);
u32 weft_request_span(const struct weft_send *send, u64 psn);
enum weft_result __must_check weft_request_emit(struct weft_visit *visit, struct weft_send *send,
						u64 psn, bool ack_request);
enum weft_result __must_check
weft_request_emit_span(struct weft_visit *visit, struct weft_send *send, u64 psn, u32 span,
		       bool ack_request);

#endif /* WEFT_CORE_IB_REQUESTER_H */
