// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starts an iWARP stream, completes its requests, and ends it by a Terminate or a disconnect. */

#include "core/iwarp/stream.h"
#include "core/queue/explain.h"

/* @stream must be zeroed, except for the fields that the host sets. */
void weft_stream_start(struct weft_stream *stream, struct weft_qp *qp,
		       const struct weft_mpa_params *params, u64 now_ns)
{
	stream->params = *params;
	if (!params->is_responder)
		stream->rtr_to_send = params->rtr;
	else if (params->rtr)
		stream->silent_until_ns = now_ns + WEFT_STREAM_TIMEOUT_NS;
	else if (!params->is_weft)
		stream->silent_until_ns = now_ns + WEFT_STREAM_RTR_WAIT_NS;
	if (params->repeats_rtr)
		stream->resend_rtr_at_ns = now_ns + WEFT_STREAM_RTR_WAIT_NS;

	qp->max_reads = params->max_reads;
	qp->max_peer_reads = WEFT_MAX_READS;
	WRITE_ONCE(qp->state, IB_QPS_RTS);
}

static struct weft_send *oldest_started_request(const struct weft_qp *qp)
{
	const struct weft_send_queue *sq = &qp->requester.sq;

	return weft_requester_is_draining(qp) ? weft_send_at(sq, sq->ring.head) : NULL;
}

/* Completes, in order, every request that has nothing left to send or to await. */
void weft_stream_retire(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_send *send;

	while (weft_qp_can_send(visit->qp) && (send = oldest_started_request(visit->qp))) {
		if (send->status != IB_WC_SUCCESS) {
			weft_requester_fail(visit, send->status);
			weft_stream_end(stream, WEFT_CAUSE_LOCAL, NULL);
		} else if (!send->packets) {
			weft_send_queue_complete(visit, IB_WC_SUCCESS);
		} else {
			break;
		}
	}
}

/* How many bytes the next response has to copy, for choosing the CPU that sends it. */
u32 weft_stream_backlog(const struct weft_stream *stream)
{
	u32 slot = stream->source.responses_sent % WEFT_MAX_READS;

	return weft_stream_pending_reads(stream) ? stream->pending_reads[slot].source.length : 0;
}

/* Whether all that was posted, and all that the peer has asked for, is done. */
bool weft_stream_is_drained(const struct weft_stream *stream, const struct weft_qp *qp)
{
	const struct weft_ring *ring = &qp->requester.sq.ring;

	return ring->head == ring->next && !weft_ring_pending(ring) &&
	       !weft_stream_pending_reads(stream) && !stream->rtr_to_send;
}

/* Only the first cause counts. Unless it is WEFT_CAUSE_NONE, a Terminate is prepared. */
void weft_stream_end(struct weft_stream *stream, enum weft_cause cause, const u8 *header)
{
	if (!stream->has_ended && cause)
		stream->terminate_length = weft_fpdu_build_terminate(stream->terminate, cause,
								     header);
	stream->has_ended = true;
}

/* Puts any prepared Terminate in the outbox. Returns false if the outbox has no room. */
bool weft_stream_terminate(struct weft_stream *stream)
{
	struct weft_fpdu fpdu = {
		.opcode = WEFT_RDMAP_TERMINATE,
		.is_last = true,
		.msn = 1,
		.payload_length = stream->terminate_length,
	};
	u32 size = weft_fpdu_built_size(&fpdu);
	u8 *frame;

	if (!stream->terminate_length)
		return true;

	frame = weft_host_reserve_frame(stream->outbox, size);
	if (!frame)
		return false;
	memcpy(weft_fpdu_build(&fpdu, frame), stream->terminate, stream->terminate_length);
	weft_fpdu_seal(frame, stream->params.has_crc);
	weft_host_commit_frame(stream->outbox, size);
	stream->terminate_length = 0;
	return true;
}

static bool is_access_cause(enum weft_cause cause)
{
	u32 type = cause & WEFT_CAUSE_TYPE_MASK;

	return type == WEFT_CAUSE_PROTECTION ||
	       (type == WEFT_CAUSE_TAGGED && cause != WEFT_CAUSE_TAGGED_VERSION);
}

static enum weft_counter counter_of_cause(enum weft_cause cause)
{
	switch (cause) {
	case WEFT_CAUSE_MPA_CRC:
		return WEFT_COUNT_RX_BAD_CRC;
	case WEFT_CAUSE_BAD_OPCODE:
		return WEFT_COUNT_RX_BAD_OPCODE;
	case WEFT_CAUSE_BAD_MSN:
	case WEFT_CAUSE_BAD_OFFSET:
		return WEFT_COUNT_RX_OUT_OF_SEQUENCE;
	case WEFT_CAUSE_TOO_LONG:
		return WEFT_COUNT_RX_BAD_LENGTH;
	case WEFT_CAUSE_NO_BUFFER:
		return WEFT_COUNT_RX_OVERRUN;
	default:
		return is_access_cause(cause) ? WEFT_COUNT_RX_BAD_ACCESS : WEFT_COUNT_RX_MALFORMED;
	}
}

/* Ends the stream for something that the peer did. @header is that FPDU's, or NULL. */
void weft_stream_refuse(struct weft_visit *visit, struct weft_stream *stream,
			enum weft_cause cause, const u8 *header)
{
	enum ib_event_type event = IB_EVENT_QP_REQ_ERR;

	if (is_access_cause(cause))
		event = IB_EVENT_QP_ACCESS_ERR;
	else if (cause >= WEFT_CAUSE_MPA)
		event = IB_EVENT_QP_FATAL;

	if (!visit->reason)
		weft_explain(visit, BAD_FRAME, cause);
	weft_host_count(visit->qp, counter_of_cause(cause));
	weft_qp_fail_with_event(visit, event);
	weft_stream_end(stream, cause, header);
}

/* The Terminate's cause for a single buffer that the peer has named and may not use. */
enum weft_cause weft_stream_access_cause(struct weft_visit *visit,
					 const struct weft_buffers *buffers)
{
	static const u16 causes[][2] = {
		[WEFT_ACCESS_BAD_KEY] = { WEFT_CAUSE_BAD_KEY, WEFT_CAUSE_TAGGED_BAD_KEY },
		[WEFT_ACCESS_BAD_OWNER] = { WEFT_CAUSE_FOREIGN_KEY, WEFT_CAUSE_TAGGED_FOREIGN_KEY },
		[WEFT_ACCESS_BAD_RIGHT] = { WEFT_CAUSE_NO_RIGHT, WEFT_CAUSE_TAGGED_BAD_KEY },
		[WEFT_ACCESS_BAD_WRAP] = { WEFT_CAUSE_WRAP, WEFT_CAUSE_TAGGED_WRAP },
		[WEFT_ACCESS_BAD_RANGE] = { WEFT_CAUSE_OUT_OF_RANGE,
					    WEFT_CAUSE_TAGGED_OUT_OF_RANGE },
	};
	enum weft_access_error error = WEFT_ACCESS_BAD_RIGHT;

	if (visit->qp->access & buffers->access)
		error = weft_memory_access_error(visit, buffers);
	weft_explain_remote_access(visit, buffers);

	/* DDP checks a WRITE's buffer, and has its own error codes. */
	return causes[error][buffers->access == IB_ACCESS_REMOTE_WRITE];
}

/*
 * Handles the peer's Terminate. A Send or a WRITE has completed long before, so only a
 * READ or an atomic can complete with the error. Otherwise an event reports it.
 */
void weft_stream_terminated(struct weft_visit *visit, struct weft_stream *stream,
			    const struct weft_fpdu *fpdu)
{
	const struct weft_qp *qp = visit->qp;

	weft_host_count(visit->qp, WEFT_COUNT_RX_TERMINATES);
	weft_stream_end(stream, WEFT_CAUSE_NONE, NULL);
	if (fpdu->names_read && fpdu->named_msn == stream->reads_answered + 1 &&
	    qp->requester.responses_awaited && !stream->awaits_rtr_response) {
		weft_requester_fail(visit, is_access_cause(fpdu->cause) ? IB_WC_REM_ACCESS_ERR :
									  IB_WC_REM_INV_REQ_ERR);
	} else {
		weft_explain(visit, TERMINATED, fpdu->cause);
		weft_qp_fail_with_event(visit, IB_EVENT_QP_FATAL);
	}
}

static bool stream_is_between_messages(const struct weft_stream *stream, const struct weft_qp *qp)
{
	const struct weft_parser *parser = &stream->parser;

	return parser->stage == WEFT_IN_HEADER && !parser->gathered && !parser->reassembled &&
	       !qp->responder.has_recv && !stream->sink.is_writing && !stream->sink.read_offset;
}

/*
 * TCP has closed, and all its bytes are processed. Unless @is_orderly, it was reset or
 * timed out.
 */
void weft_stream_hang_up(struct weft_visit *visit, struct weft_stream *stream, bool is_orderly)
{
	const struct weft_ring *sends = &visit->qp->requester.sq.ring;

	weft_stream_end(stream, WEFT_CAUSE_NONE, NULL);
	if (is_orderly && stream_is_between_messages(stream, visit->qp)) {
		weft_qp_fail(visit);
		return;
	}

	weft_host_count(visit->qp, WEFT_COUNT_CONNECTIONS_LOST);
	if (!is_orderly && (sends->head != sends->next || weft_send_queue_fetch(visit))) {
		weft_requester_fail(visit, IB_WC_RETRY_EXC_ERR);
	} else {
		weft_explain(visit, CONNECTION_LOST, 0);
		weft_qp_fail_with_event(visit, IB_EVENT_QP_FATAL);
	}
}
