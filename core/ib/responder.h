/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The half of a QP that executes the peer's requests and answers them. */
#ifndef WEFT_CORE_IB_RESPONDER_H
#define WEFT_CORE_IB_RESPONDER_H

#include <rdma/ib_verbs.h>

#include "core/ib/reorder.h"
#include "core/queue/memory.h"
#include "core/queue/ring.h"
#include "core/wire/headers.h"

/* The most READs and atomics that a QP may have outstanding, either way. */
#define WEFT_MAX_READS	128

/* The outcome of executing a request. */
enum weft_verdict {
	WEFT_EXECUTED,
	WEFT_NO_PAGE,		/* WEFT_AWAITS_PAGE, and so no error */
	WEFT_NO_RECEIVE,
	WEFT_NO_MEMORY,
	WEFT_BAD_OPCODE,	/* reserved, out of place or not enabled */
	WEFT_CANNOT_SERVE,	/* a misaligned atomic, or no resources for it or a READ */
	WEFT_BAD_LENGTH,
	WEFT_BAD_ACCESS,
	WEFT_BAD_SRQ,
	WEFT_RECEIVE_TOO_SHORT,
	WEFT_RECEIVE_BROKEN,
};

/* How a datagram arrived, which its receiver is told. */
struct weft_origin {
	u8 grh[WEFT_GRH_SIZE];
	u16 cqe_flags;		/* WEFT_CQE_GRH if @grh is set */
	u16 vlan_id;
	u16 slid;
	u16 pkey_index;
	u8 sl;
	u8 dlid_path_bits;
};

/* The responses that are left to send for one READ request. */
struct weft_read {
	struct weft_sge source;
	u32 offset;
	u32 psn;
	u32 srq_number;
	bool active;
	bool repeated;
};

/* Rings of the latest atomics, and of the keys that READs named before the latest one. */
struct weft_history {
	u32 atomics;
	u32 reads;
	u32 read_keys[WEFT_MAX_READS];
	u32 psn[WEFT_MAX_READS];
	u64 original[WEFT_MAX_READS];
};

/* What the next report or CNP will say. */
struct weft_feedback {
	u32 marks;
	u16 duplicates;
	u16 poll;
	bool counts_changed;	/* since the last report */
	bool report_owed;
	bool cnp_owed;
	u8 cnp_pause;		/* requests until a mark may draw another CNP */
};

struct weft_responder {
	struct weft_ring rq;
	struct weft_recv recv;	/* while has_recv */

	/* A reset clears all from here on. */
	u32 expected_psn;
	u32 msn;
	bool ack_owed;
	bool nak_sent;		/* for expected_psn, so later packets get no NAK */
	bool established;
	bool reported_last_wqe;
	u8 error_owed;		/* the syndrome of a fatal NAK not yet sent, or 0 */
	u32 error_psn;

	struct weft_reorder_queue requests;
	u64 reorder_expiry_ns;	/* when that queue is dropped, if nothing more comes */
	struct weft_feedback feedback;

	/* The message in progress. */
	u16 message;		/* WEFT_IS_SEND, WEFT_IS_WRITE or 0 */
	bool has_recv;
	u32 received;
	u32 srq_number;		/* on XRC */
	struct weft_sge target;
	struct weft_read read;

	u32 read_key;		/* of the latest READ that was not empty */
	struct weft_history *history;	/* NULL until it is needed */
};

/*
 * Requests are executed strictly in order, so none may be passed in while the
 * responder has a backlog. Run it until the backlog is gone.
 */
void weft_responder_start(struct weft_qp *qp, u32 psn);
enum weft_result __must_check weft_responder_receive(struct weft_visit *visit,
						     const struct weft_packet *packet);
enum weft_result __must_check weft_datagram_receive(struct weft_visit *visit,
						    const struct weft_packet *packet,
						    const struct weft_origin *origin);
enum weft_result __must_check weft_responder_run(struct weft_visit *visit);
u32 weft_responder_backlog(const struct weft_qp *qp);

/* Between the responder's own files. An iWARP stream uses weft_recv_*() too. */
enum weft_verdict weft_message_receive(struct weft_visit *visit, const struct weft_packet *packet);
enum weft_verdict weft_atomic_execute(struct weft_visit *visit, const struct weft_packet *packet);
enum weft_verdict weft_atomic_write(struct weft_visit *visit, const struct weft_packet *packet);
enum weft_verdict weft_atomic_flush(struct weft_visit *visit, const struct weft_packet *packet);
bool weft_history_prepare(struct weft_qp *qp);
void weft_history_add_atomic(struct weft_qp *qp, u32 psn, u64 original);
bool weft_history_find_atomic(const struct weft_qp *qp, u32 psn, u64 *original);
bool weft_history_add_read(struct weft_qp *qp, u32 key);
bool weft_history_has_read(const struct weft_qp *qp, u32 key);
void weft_responder_report(struct weft_visit *visit, const struct weft_packet *packet,
			   enum weft_verdict verdict);
bool weft_recv_take(struct weft_visit *visit);
struct weft_buffers weft_recv_buffers(const struct weft_qp *qp);
enum weft_verdict weft_recv_place(struct weft_visit *visit, u32 offset,
				  const struct weft_packet *packet);
void weft_recv_complete(struct weft_visit *visit, struct weft_cqe *cqe,
			const struct weft_packet *packet);
void weft_recv_fail(struct weft_visit *visit, enum ib_wc_status status);
void weft_recv_fail_broken(struct weft_visit *visit);
void weft_recv_flush(struct weft_visit *visit);
void weft_feedback_note_mark(struct weft_qp *qp, const struct weft_packet *packet);
void weft_feedback_note_duplicate(struct weft_qp *qp, const struct weft_packet *packet);
bool weft_feedback_queue_early(struct weft_qp *qp, const struct weft_packet *packet, u32 span);
void weft_feedback_send(struct weft_visit *visit);

static inline bool weft_responder_has_executed(const struct weft_responder *responder)
{
	return responder->msn || responder->message;
}

/* The verdict on a request whose access to memory had this @result. */
static inline enum weft_verdict weft_verdict_of(enum weft_result result, enum weft_verdict failure)
{
	if (result == WEFT_OK)
		return WEFT_EXECUTED;
	return result == WEFT_AWAITS_PAGE ? WEFT_NO_PAGE : failure;
}

#endif /* WEFT_CORE_IB_RESPONDER_H */
