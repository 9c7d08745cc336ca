// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* iWARP's receive path: checks each FPDU's header, places its payload, and completes messages. */

#include <linux/kernel.h>

#include "core/iwarp/stream.h"
#include "core/queue/explain.h"
#include "core/queue/key.h"

/* An SRQ has no doorbell, so an empty one is polled with exponential backoff. */
#define SHORTEST_PAUSE_NS	(100ULL * NSEC_PER_USEC)
#define LONGEST_PAUSE_NS	(10ULL * NSEC_PER_MSEC)

static enum weft_result refuse_fpdu(struct weft_visit *visit, struct weft_stream *stream,
				    enum weft_cause cause)
{
	weft_stream_refuse(visit, stream, cause, stream->parser.header);
	return WEFT_FAILED;
}

/* iWARP has no RNR NAK, so the stream waits, and TCP's flow control stops the peer. */
static enum weft_result await_posted_receive(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_ring *rq = &visit->qp->responder.rq;
	struct weft_sink *sink = &stream->sink;
	u64 waited_ns;

	if (weft_recv_take(visit)) {
		weft_ring_mute_doorbell(rq);
		sink->no_recv_since_ns = 0;
		return WEFT_OK;
	}

	if (!sink->no_recv_since_ns) {
		sink->no_recv_since_ns = visit->now_ns;
		weft_host_count(visit->qp, WEFT_COUNT_RX_NO_RECEIVE);
	}
	waited_ns = visit->now_ns - sink->no_recv_since_ns;
	if (waited_ns >= WEFT_STREAM_TIMEOUT_NS) {
		weft_explain(visit, NO_RECEIVE, 0);
		return refuse_fpdu(visit, stream, WEFT_CAUSE_NO_BUFFER);
	}

	if (visit->qp->has_srq) {
		visit->deadline_ns = visit->now_ns +
				     clamp(waited_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
	} else {
		visit->deadline_ns = sink->no_recv_since_ns + WEFT_STREAM_TIMEOUT_NS;
		visit->again = weft_ring_request_doorbell(rq);
	}
	return WEFT_FAILED;
}

/* The FPDU's buffers have failed their checks. */
static enum weft_result fail_placement(struct weft_visit *visit, struct weft_stream *stream)
{
	u8 opcode = stream->parser.fpdu.opcode;

	if (opcode == WEFT_RDMAP_WRITE || opcode == WEFT_RDMAP_ATOMIC)
		return refuse_fpdu(visit, stream,
				   weft_stream_access_cause(visit, &stream->sink.buffers));

	if (opcode == WEFT_RDMAP_READ_RESPONSE || opcode == WEFT_RDMAP_ATOMIC_RESPONSE)
		weft_requester_fail(visit, IB_WC_LOC_PROT_ERR);
	else
		weft_recv_fail_broken(visit);
	weft_stream_end(stream, WEFT_CAUSE_LOCAL, NULL);
	return WEFT_FAILED;
}

static enum weft_result set_sink_buffers(struct weft_visit *visit, struct weft_stream *stream,
					 struct weft_buffers buffers, u32 offset)
{
	stream->sink.buffers = buffers;
	stream->sink.offset = offset;
	if (!weft_memory_check(visit, &buffers, offset, stream->parser.fpdu.payload_length))
		return fail_placement(visit, stream);
	return WEFT_OK;
}

static enum weft_result sink_begin_write(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	struct weft_sge *target = &visit->qp->responder.target;

	*target = (struct weft_sge) { fpdu->offset, fpdu->payload_length, fpdu->stag };
	stream->sink.buffers = (struct weft_buffers) {
		target, 1, IB_ACCESS_REMOTE_WRITE, visit->qp->pd
	};
	if (!weft_stream_allows(visit->qp, IB_ACCESS_REMOTE_WRITE, target->length))
		return fail_placement(visit, stream);
	return set_sink_buffers(visit, stream, stream->sink.buffers, 0);
}

static enum weft_result sink_begin_send(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	u64 end = fpdu->offset + fpdu->payload_length;
	struct weft_buffers buffers;

	if (stream->silent_until_ns && stream->params.rtr & WEFT_RTR_BY_SEND &&
	    fpdu->opcode == WEFT_RDMAP_SEND && fpdu->is_last && !end) {
		stream->sink.is_rtr = true;
		return WEFT_OK;
	}

	if (await_posted_receive(visit, stream) != WEFT_OK)
		return WEFT_FAILED;
	if (visit->qp->responder.recv.malformed)
		return fail_placement(visit, stream);

	buffers = weft_recv_buffers(visit->qp);
	if (end <= WEFT_MAX_MESSAGE && end <= weft_memory_length(buffers.sge, buffers.count))
		return set_sink_buffers(visit, stream, buffers, fpdu->offset);

	weft_explain_short_receive(visit, end);
	weft_recv_fail(visit, IB_WC_LOC_LEN_ERR);
	return refuse_fpdu(visit, stream, WEFT_CAUSE_TOO_LONG);
}

/* Responses come in order, and all before the oldest request that awaits one is complete. */
static struct weft_send *answered_request(const struct weft_qp *qp)
{
	return weft_send_at(&qp->requester.sq, qp->requester.sq.ring.head);
}

static bool response_is_awaited(const struct weft_qp *qp, const struct weft_stream *stream,
				u16 trait)
{
	if (stream->awaits_rtr_response)
		return trait == WEFT_IS_READ;
	return qp->requester.responses_awaited && answered_request(qp)->traits & trait;
}

static enum weft_result sink_begin_read_response(struct weft_visit *visit,
						 struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	const struct weft_send *send = answered_request(visit->qp);
	u32 offset = stream->sink.read_offset, left;

	if (!response_is_awaited(visit->qp, stream, WEFT_IS_READ))
		return refuse_fpdu(visit, stream, WEFT_CAUSE_TAGGED_BAD_KEY);

	left = stream->awaits_rtr_response ? 0 : send->length - offset;
	if (fpdu->payload_length > left || (fpdu->is_last && fpdu->payload_length < left))
		return refuse_fpdu(visit, stream, WEFT_CAUSE_TAGGED_OUT_OF_RANGE);
	if (!fpdu->payload_length)
		return WEFT_OK;

	if (fpdu->stag != WEFT_SINK_STAG)
		return refuse_fpdu(visit, stream, WEFT_CAUSE_TAGGED_BAD_KEY);
	if (fpdu->offset != offset)
		return refuse_fpdu(visit, stream, WEFT_CAUSE_TAGGED_OUT_OF_RANGE);
	return set_sink_buffers(visit, stream, weft_send_buffers(visit->qp, send), offset);
}

enum weft_result weft_sink_begin(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	enum weft_queue queue = weft_fpdu_queue(fpdu->opcode);
	const struct weft_qp *qp = visit->qp;

	if (fpdu->opcode == WEFT_RDMAP_WRITE)
		return sink_begin_write(visit, stream);
	if (fpdu->opcode == WEFT_RDMAP_READ_RESPONSE)
		return sink_begin_read_response(visit, stream);
	if (fpdu->opcode == WEFT_RDMAP_TERMINATE) {
		weft_stream_terminated(visit, stream, fpdu);
		return WEFT_FAILED;
	}

	if (fpdu->msn != stream->sink.msn[queue] + 1)
		return refuse_fpdu(visit, stream, WEFT_CAUSE_BAD_MSN);
	if (fpdu->offset != (queue == WEFT_QUEUE_SEND ? qp->responder.received : 0))
		return refuse_fpdu(visit, stream, WEFT_CAUSE_BAD_OFFSET);

	if (queue == WEFT_QUEUE_SEND)
		return sink_begin_send(visit, stream);
	if (queue == WEFT_QUEUE_READ ? weft_stream_pending_reads(stream) == WEFT_MAX_READS :
				       !response_is_awaited(qp, stream, WEFT_IS_ATOMIC))
		return refuse_fpdu(visit, stream, WEFT_CAUSE_NO_BUFFER);
	return WEFT_OK;
}

/* @offset is within the FPDU's payload. */
enum weft_result weft_sink_place(struct weft_visit *visit, struct weft_stream *stream, u32 offset,
				 const u8 *bytes, u32 length)
{
	const struct weft_sink *sink = &stream->sink;
	enum weft_result result;

	result = weft_memory_write(visit, &sink->buffers, sink->offset + offset, bytes, length);
	return result == WEFT_FAILED ? fail_placement(visit, stream) : result;
}

static u32 traits_of_fpdu(const struct weft_fpdu *fpdu)
{
	switch (fpdu->opcode) {
	case WEFT_RDMAP_SEND_INVALIDATE:
	case WEFT_RDMAP_SEND_SOLICITED_INVALIDATE:
		return WEFT_IS_SEND | WEFT_HAS_INVALIDATE;
	case WEFT_RDMAP_IMMEDIATE:
	case WEFT_RDMAP_IMMEDIATE_SOLICITED:
		return WEFT_IS_WRITE | WEFT_HAS_IMMEDIATE;
	default:
		return WEFT_IS_SEND | (fpdu->has_immediate ? WEFT_HAS_IMMEDIATE : 0);
	}
}

static enum weft_result sink_complete_receive(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	struct weft_responder *responder = &visit->qp->responder;
	const struct weft_packet message = {
		.traits = traits_of_fpdu(fpdu),
		.solicited = fpdu->opcode == WEFT_RDMAP_SEND_SOLICITED ||
			     fpdu->opcode == WEFT_RDMAP_SEND_SOLICITED_INVALIDATE ||
			     fpdu->opcode == WEFT_RDMAP_IMMEDIATE_SOLICITED,
		.immediate = fpdu->immediate,
		.rkey = fpdu->stag,
	};
	struct weft_cqe cqe = {
		.byte_len = message.traits & WEFT_IS_WRITE ? stream->sink.written.length :
							     responder->received,
	};

	if (message.traits & WEFT_HAS_INVALIDATE) {
		weft_memory_release(visit);
		if (!weft_key_invalidate_for_peer(visit->qp, message.rkey)) {
			weft_explain(visit, CANNOT_INVALIDATE, message.rkey);
			return refuse_fpdu(visit, stream, WEFT_CAUSE_CANNOT_INVALIDATE);
		}
	}

	responder->received = 0;
	stream->sink.written.length = 0;
	weft_recv_complete(visit, &cqe, &message);
	return WEFT_OK;
}

/* Each bit of an addition's mask is the top of a field, out of which nothing is carried. */
static u64 masked_atomic_result(const struct weft_fpdu *atomic, u64 original)
{
	u64 mask = atomic->data_mask;

	if (atomic->atomic_opcode == WEFT_ATOMIC_FETCH_ADD)
		return ((original & ~mask) + (atomic->data & ~mask)) ^
		       ((original ^ atomic->data) & mask);
	if ((original ^ atomic->compare) & atomic->compare_mask)
		return original;
	return (original & ~mask) | (atomic->data & mask);
}

static enum weft_result sink_execute_atomic(struct weft_visit *visit, struct weft_stream *stream,
					    u64 *original)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	const struct weft_sge *target = &fpdu->source;
	enum weft_result result;
	u64 *word;

	if (fpdu->atomic_opcode != WEFT_ATOMIC_FETCH_ADD &&
	    fpdu->atomic_opcode != WEFT_ATOMIC_COMPARE_SWAP)
		return refuse_fpdu(visit, stream, WEFT_CAUSE_BAD_OPCODE);
	if (target->addr % sizeof(u64)) {
		weft_explain(visit, MISALIGNED, WEFT_WHY_ATOMIC, target->addr);
		return refuse_fpdu(visit, stream, WEFT_CAUSE_BROKEN_STREAM);
	}

	stream->sink.buffers = (struct weft_buffers) {
		target, 1, IB_ACCESS_REMOTE_ATOMIC, visit->qp->pd
	};
	if (!weft_stream_allows(visit->qp, IB_ACCESS_REMOTE_ATOMIC, sizeof(*word)))
		return fail_placement(visit, stream);
	result = weft_memory_get_word(visit, target->lkey, target->addr, IB_ACCESS_REMOTE_ATOMIC,
				      &word);
	if (result != WEFT_OK)
		return result == WEFT_FAILED ? fail_placement(visit, stream) : result;

	do {
		*original = READ_ONCE(*word);
	} while (cmpxchg64(word, *original, masked_atomic_result(fpdu, *original)) != *original);
	weft_memory_put_word(visit);
	return WEFT_OK;
}

/* A READ's source is checked only as it is sent, so that earlier READs are still answered. */
static enum weft_result add_pending_read(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	u32 slot = stream->sink.msn[WEFT_QUEUE_READ] % WEFT_MAX_READS;
	struct weft_pending_read *pending = &stream->pending_reads[slot];

	*pending = (struct weft_pending_read) {
		.source = fpdu->source,
		.sink_offset = fpdu->sink_offset,
		.sink_stag = fpdu->sink_stag,
		.is_atomic = fpdu->opcode == WEFT_RDMAP_ATOMIC,
	};
	visit->wake_other = true;
	return pending->is_atomic ? sink_execute_atomic(visit, stream, &pending->sink_offset) :
				    WEFT_OK;
}

static bool invalidate_read_sink(struct weft_visit *visit, const struct weft_send *send)
{
	weft_memory_release(visit);
	return weft_key_invalidate(visit->qp, send->wqe.invalidate_key);
}

static void sink_finish_response(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_qp *qp = visit->qp;
	struct weft_send *send = answered_request(qp);

	if (!stream->awaits_rtr_response) {
		send->packets = 0;
		if (send->wqe.opcode == IB_WR_RDMA_READ_WITH_INV &&
		    !invalidate_read_sink(visit, send))
			send->status = IB_WC_LOC_PROT_ERR;
	}
	stream->awaits_rtr_response = false;
	stream->sink.read_offset = 0;
	stream->reads_answered++;
	qp->requester.responses_awaited--;

	weft_stream_retire(visit, stream);
	visit->wake_other |= !qp->requester.sq.ring.need_doorbell ||
			     weft_qp_state(qp) == IB_QPS_SQD;
}

static enum weft_result sink_finish_atomic_response(struct weft_visit *visit,
						    struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	struct weft_buffers buffers = weft_send_buffers(visit->qp, answered_request(visit->qp));
	enum weft_result result;

	if (fpdu->sink_stag != stream->reads_answered + 1)
		return refuse_fpdu(visit, stream, WEFT_CAUSE_BROKEN_STREAM);

	result = weft_memory_write(visit, &buffers, 0, &fpdu->data, sizeof(fpdu->data));
	if (result != WEFT_OK)
		return result == WEFT_FAILED ? fail_placement(visit, stream) : result;

	sink_finish_response(visit, stream);
	return WEFT_OK;
}

/* Tracks a WRITE's length for its immediate data. Only contiguous bytes under one key count. */
static void sink_note_write(struct weft_sink *sink, const struct weft_fpdu *fpdu)
{
	struct weft_sge *written = &sink->written;

	if (!sink->is_writing || fpdu->stag != written->lkey ||
	    fpdu->offset != written->addr + written->length)
		*written = (struct weft_sge) { .addr = fpdu->offset, .lkey = fpdu->stag };
	written->length += fpdu->payload_length;
	sink->is_writing = !fpdu->is_last;
}

static enum weft_result sink_finish_fpdu(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	struct weft_sink *sink = &stream->sink;

	switch (fpdu->opcode) {
	case WEFT_RDMAP_WRITE:
		sink_note_write(sink, fpdu);
		return WEFT_OK;
	case WEFT_RDMAP_READ_RESPONSE:
		sink->read_offset += fpdu->payload_length;
		if (fpdu->is_last)
			sink_finish_response(visit, stream);
		return WEFT_OK;
	case WEFT_RDMAP_READ:
	case WEFT_RDMAP_ATOMIC:
		return add_pending_read(visit, stream);
	case WEFT_RDMAP_ATOMIC_RESPONSE:
		return sink_finish_atomic_response(visit, stream);
	default:
		visit->qp->responder.received += fpdu->payload_length;
		return fpdu->is_last && !sink->is_rtr ? sink_complete_receive(visit, stream) :
							WEFT_OK;
	}
}

enum weft_result weft_sink_finish(struct weft_visit *visit, struct weft_stream *stream)
{
	const struct weft_fpdu *fpdu = &stream->parser.fpdu;
	enum weft_queue queue = weft_fpdu_queue(fpdu->opcode);
	enum weft_result result = sink_finish_fpdu(visit, stream);

	if (result != WEFT_OK)
		return result;

	if (queue != WEFT_TAGGED && fpdu->is_last)
		stream->sink.msn[queue]++;
	stream->resend_rtr_at_ns = 0;
	if (stream->silent_until_ns) {
		stream->silent_until_ns = 0;
		stream->sink.is_rtr = false;
		visit->wake_other = true;
	}
	return WEFT_OK;
}
