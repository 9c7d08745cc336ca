// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * iWARP's send path: segments requests and responses into FPDUs. The two alternate, but
 * only between messages, since siw cannot place a WRITE in the middle of a READ's
 * response.
 */

#include <linux/kernel.h>

#include "core/iwarp/stream.h"
#include "core/queue/explain.h"

enum source_step {
	SOURCE_DONE,		/* something has been sent */
	SOURCE_WAIT,		/* for a response, or for room in the outbox */
	SOURCE_AWAITS_PAGE,
	SOURCE_IDLE,		/* only a doorbell will bring more */
};

/* Returns where the payload goes, or stalls the visit and returns NULL. */
static u8 *begin_fpdu(struct weft_visit *visit, struct weft_stream *stream,
		      struct weft_fpdu *fpdu, u8 **frame)
{
	enum weft_queue queue = weft_fpdu_queue(fpdu->opcode);

	*frame = weft_host_reserve_frame(stream->outbox, weft_fpdu_built_size(fpdu));
	if (!*frame) {
		visit->stalled = true;
		return NULL;
	}

	if (queue != WEFT_TAGGED)
		fpdu->msn = stream->source.msn[queue] + 1;
	return weft_fpdu_build(fpdu, *frame);
}

/* Copies the payload in, and adds the pad and the CRC. Weft's routines copy and sum at once. */
static enum weft_result fill_fpdu(struct weft_visit *visit, const struct weft_stream *stream,
				  const struct weft_buffers *buffers, u32 offset, u8 *frame,
				  u8 *payload, u32 length)
{
	bool has_crc = stream->params.has_crc;
	u32 header_size = payload - frame, crc;
	enum weft_result result;

	if (!has_crc || weft_host_crc32c_routine(length) == WEFT_CRC_KERNEL) {
		result = weft_memory_read(visit, buffers, offset, payload, length, NULL);
		if (result == WEFT_OK)
			weft_fpdu_seal(frame, has_crc);
		return result;
	}

	crc = weft_fpdu_crc(WEFT_FPDU_CRC_START, frame, header_size);
	result = weft_memory_read(visit, buffers, offset, payload, length, &crc);
	if (result == WEFT_OK)
		weft_fpdu_seal_from(frame, header_size + length, crc);
	return result;
}

static void commit_fpdu(struct weft_visit *visit, struct weft_stream *stream,
			const struct weft_fpdu *fpdu, const u8 *frame)
{
	enum weft_queue queue = weft_fpdu_queue(fpdu->opcode);

	weft_host_commit_frame(stream->outbox, weft_fpdu_size(frame));
	weft_visit_spend(visit, fpdu->payload_length);
	if (queue != WEFT_TAGGED && fpdu->is_last)
		stream->source.msn[queue]++;
}

/* For a message with no payload. */
static enum weft_result send_empty_fpdu(struct weft_visit *visit, struct weft_stream *stream,
					struct weft_fpdu *fpdu)
{
	u8 *frame;

	fpdu->is_last = true;
	if (!begin_fpdu(visit, stream, fpdu, &frame))
		return WEFT_FAILED;
	weft_fpdu_seal(frame, stream->params.has_crc);
	commit_fpdu(visit, stream, fpdu, frame);
	return WEFT_OK;
}

/* The last FPDU gets at least a whole word, which its receiver can write with a single store. */
static void set_fpdu_payload_length(struct weft_fpdu *fpdu, const struct weft_stream *stream,
				    u32 left)
{
	u32 room = weft_fpdu_payload_room(fpdu->opcode, stream->frame_size);

	fpdu->is_last = left <= room;
	fpdu->payload_length = fpdu->is_last ? left : min_t(u32, room, left - sizeof(u64));
}

static void source_refuse_read(struct weft_visit *visit, struct weft_stream *stream,
			       const struct weft_pending_read *pending,
			       const struct weft_buffers *buffers)
{
	const struct weft_fpdu rest = {
		.opcode = WEFT_RDMAP_READ,
		.is_last = true,
		.msn = stream->source.responses_sent + 1,
		.sink_stag = pending->sink_stag,
		.sink_offset = pending->sink_offset,
		.source = pending->source,
	};
	u8 header[WEFT_FPDU_MAX_HEADER];

	weft_fpdu_build(&rest, header);
	weft_stream_refuse(visit, stream, weft_stream_access_cause(visit, buffers), header);
}

static void source_finish_response(struct weft_source *source)
{
	source->responses_sent++;
	source->is_answering = false;
}

/* Sends one FPDU of the response. */
static enum weft_result source_answer_read(struct weft_visit *visit, struct weft_stream *stream,
					   struct weft_pending_read *read)
{
	struct weft_buffers buffers = { &read->source, 1, IB_ACCESS_REMOTE_READ, visit->qp->pd };
	struct weft_fpdu fpdu = {
		.opcode = WEFT_RDMAP_READ_RESPONSE,
		.stag = read->sink_stag,
		.offset = read->sink_offset,
	};
	enum weft_result result = WEFT_FAILED;
	u8 *frame, *payload;

	set_fpdu_payload_length(&fpdu, stream, read->source.length);
	payload = begin_fpdu(visit, stream, &fpdu, &frame);
	if (!payload)
		return WEFT_FAILED;

	if (weft_stream_allows(visit->qp, IB_ACCESS_REMOTE_READ, fpdu.payload_length))
		result = fill_fpdu(visit, stream, &buffers, 0, frame, payload,
				   fpdu.payload_length);
	if (result == WEFT_FAILED)
		source_refuse_read(visit, stream, read, &buffers);
	if (result != WEFT_OK)
		return result;

	commit_fpdu(visit, stream, &fpdu, frame);
	read->sink_offset += fpdu.payload_length;
	read->source.addr += fpdu.payload_length;
	read->source.length -= fpdu.payload_length;
	if (fpdu.is_last)
		source_finish_response(&stream->source);
	return WEFT_OK;
}

static enum weft_result source_answer_atomic(struct weft_visit *visit, struct weft_stream *stream,
					     const struct weft_pending_read *atomic)
{
	struct weft_fpdu fpdu = {
		.opcode = WEFT_RDMAP_ATOMIC_RESPONSE,
		.sink_stag = atomic->sink_stag,
		.data = atomic->sink_offset,
	};

	if (send_empty_fpdu(visit, stream, &fpdu) != WEFT_OK)
		return WEFT_FAILED;

	source_finish_response(&stream->source);
	return WEFT_OK;
}

static enum source_step source_step_after(const struct weft_visit *visit, enum weft_result result)
{
	if (result == WEFT_AWAITS_PAGE)
		return SOURCE_AWAITS_PAGE;
	return visit->stalled ? SOURCE_WAIT : SOURCE_DONE;
}

static enum source_step source_send_response(struct weft_visit *visit, struct weft_stream *stream)
{
	u32 slot = stream->source.responses_sent % WEFT_MAX_READS;
	struct weft_pending_read *pending = &stream->pending_reads[slot];

	return source_step_after(visit, pending->is_atomic ?
						source_answer_atomic(visit, stream, pending) :
						source_answer_read(visit, stream, pending));
}

static enum weft_result send_read_or_atomic(struct weft_visit *visit, struct weft_stream *stream,
					    const struct weft_send *send)
{
	const struct weft_wqe_rdma *operands = &send->wqe.rdma;
	bool swaps = send->wqe.opcode == IB_WR_ATOMIC_CMP_AND_SWP;
	struct weft_fpdu fpdu = {
		.opcode = WEFT_RDMAP_READ,
		.sink_stag = WEFT_SINK_STAG,
		.source = { operands->remote_addr, send->length, operands->rkey },
	};

	if (send->traits & WEFT_IS_ATOMIC) {
		fpdu.opcode = WEFT_RDMAP_ATOMIC;
		fpdu.atomic_opcode = swaps ? WEFT_ATOMIC_COMPARE_SWAP : WEFT_ATOMIC_FETCH_ADD;
		fpdu.sink_stag = stream->source.msn[WEFT_QUEUE_READ] + 1;
		fpdu.data = swaps ? operands->swap : operands->compare_add;
		fpdu.data_mask = swaps ? U64_MAX : 0;
		fpdu.compare = swaps ? operands->compare_add : 0;
		fpdu.compare_mask = U64_MAX;
	}
	if (send_empty_fpdu(visit, stream, &fpdu) != WEFT_OK)
		return WEFT_FAILED;

	visit->qp->requester.responses_awaited++;
	return WEFT_OK;
}

static enum weft_result source_send_immediate(struct weft_visit *visit, struct weft_stream *stream,
					      const struct weft_send *send)
{
	struct weft_fpdu fpdu = {
		.opcode = send->wqe.flags & WEFT_SEND_SOLICITED ? WEFT_RDMAP_IMMEDIATE_SOLICITED :
								  WEFT_RDMAP_IMMEDIATE,
		.immediate = send->wqe.immediate,
	};

	stream->source.owes_immediate = send_empty_fpdu(visit, stream, &fpdu) != WEFT_OK;
	return stream->source.owes_immediate ? WEFT_FAILED : WEFT_OK;
}

static struct weft_fpdu describe_data_fpdu(const struct weft_send *send, u32 offset)
{
	const struct weft_send_wqe *wqe = &send->wqe;
	bool solicits = wqe->flags & WEFT_SEND_SOLICITED;
	struct weft_fpdu fpdu = { .offset = offset };

	if (send->traits & WEFT_IS_WRITE) {
		fpdu.opcode = WEFT_RDMAP_WRITE;
		fpdu.stag = wqe->rdma.rkey;
		fpdu.offset += wqe->rdma.remote_addr;
	} else if (send->traits & WEFT_HAS_INVALIDATE) {
		fpdu.opcode = solicits ? WEFT_RDMAP_SEND_SOLICITED_INVALIDATE :
					 WEFT_RDMAP_SEND_INVALIDATE;
		fpdu.stag = wqe->invalidate_key;
	} else {
		fpdu.opcode = solicits ? WEFT_RDMAP_SEND_SOLICITED : WEFT_RDMAP_SEND;
		fpdu.has_immediate = send->traits & WEFT_HAS_IMMEDIATE;
		fpdu.immediate = wqe->immediate;
	}
	return fpdu;
}

/*
 * A failed request completes in order. But a half-sent message blocks this end's
 * responses, and the peer's may be blocked likewise, so then the QP fails without waiting
 * for them.
 */
static void source_fail_request(struct weft_visit *visit, const struct weft_stream *stream,
				struct weft_send *send)
{
	send->status = IB_WC_LOC_PROT_ERR;
	if (stream->source.offset && visit->qp->requester.responses_awaited) {
		weft_explain_send(visit, send, send->status);
		weft_qp_fail_with_event(visit, IB_EVENT_QP_FATAL);
	}
}

static enum weft_result source_send_data(struct weft_visit *visit, struct weft_stream *stream,
					 struct weft_send *send)
{
	struct weft_buffers buffers = weft_send_buffers(visit->qp, send);
	u32 offset = stream->source.offset;
	struct weft_fpdu fpdu = describe_data_fpdu(send, offset);
	enum weft_result result = WEFT_OK;
	u8 *frame, *payload;

	set_fpdu_payload_length(&fpdu, stream, send->length - offset);
	payload = begin_fpdu(visit, stream, &fpdu, &frame);
	if (!payload)
		return WEFT_FAILED;

	if (send->wqe.flags & WEFT_SEND_INLINE) {
		memcpy(payload, (const u8 *)weft_send_sges(send) + offset, fpdu.payload_length);
		weft_fpdu_seal(frame, stream->params.has_crc);
	} else {
		result = fill_fpdu(visit, stream, &buffers, offset, frame, payload,
				   fpdu.payload_length);
	}
	if (result == WEFT_FAILED)
		source_fail_request(visit, stream, send);
	if (result != WEFT_OK)
		return result;

	commit_fpdu(visit, stream, &fpdu, frame);
	stream->source.offset = fpdu.is_last ? 0 : offset + fpdu.payload_length;
	if (fpdu.is_last && send->traits & WEFT_IS_WRITE && send->traits & WEFT_HAS_IMMEDIATE)
		return source_send_immediate(visit, stream, send);
	return WEFT_OK;
}

static bool source_start_request(struct weft_visit *visit, const struct weft_stream *stream,
				 struct weft_send *send)
{
	const struct weft_qp *qp = visit->qp;

	if (weft_send_wants_response(send) &&
	    qp->requester.responses_awaited >= max_t(u8, qp->max_reads, 1))
		return false;
	if (send->traits & (WEFT_IS_ATOMIC | WEFT_HAS_IMMEDIATE) && !stream->params.is_weft)
		send->status = IB_WC_LOC_QP_OP_ERR;
	return weft_requester_begin(visit, send);
}

/* A request's count of packets goes to 0 once it has nothing left to send or to await. */
static enum source_step source_send_request(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_requester *requester = &visit->qp->requester;
	enum weft_result result = WEFT_OK;
	struct weft_send *send;

	if (requester->cursor == requester->sq.ring.next && !weft_send_queue_fetch(visit))
		return SOURCE_IDLE;

	send = weft_send_at(&requester->sq, requester->cursor);
	if ((!send->started && !source_start_request(visit, stream, send)) ||
	    send->status != IB_WC_SUCCESS)
		return SOURCE_WAIT;

	if (!send->packets)
		weft_visit_spend(visit, 0);
	else if (weft_send_wants_response(send))
		result = send_read_or_atomic(visit, stream, send);
	else if (stream->source.owes_immediate)
		result = source_send_immediate(visit, stream, send);
	else
		result = source_send_data(visit, stream, send);

	if (result == WEFT_OK && !stream->source.offset) {
		if (!weft_send_wants_response(send))
			send->packets = 0;
		requester->cursor++;
	}
	return source_step_after(visit, result);
}

/* Prefers a WRITE, which costs the peer least. A Send is the least widely supported. */
static void send_rtr(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_fpdu fpdu = { .opcode = WEFT_RDMAP_SEND };

	if (stream->rtr_to_send & WEFT_RTR_BY_WRITE) {
		fpdu.opcode = WEFT_RDMAP_WRITE;
		fpdu.stag = WEFT_SINK_STAG;
	} else if (stream->rtr_to_send & WEFT_RTR_BY_READ) {
		fpdu.opcode = WEFT_RDMAP_READ;
		fpdu.sink_stag = WEFT_SINK_STAG;
		fpdu.source.lkey = WEFT_SINK_STAG;
	}
	if (send_empty_fpdu(visit, stream, &fpdu) != WEFT_OK)
		return;

	stream->rtr_to_send = 0;
	stream->awaits_rtr_response = fpdu.opcode == WEFT_RDMAP_READ;
	visit->qp->requester.responses_awaited += stream->awaits_rtr_response;
}

/*
 * siw sends its MPA reply before it watches its socket, so a quick RTR stays unread until
 * more bytes come. If siw's program is the one to send first, none ever would.
 */
static void resend_rtr_if_due(struct weft_visit *visit, struct weft_stream *stream)
{
	if (visit->now_ns < stream->resend_rtr_at_ns) {
		visit->deadline_ns = stream->resend_rtr_at_ns;
		return;
	}

	stream->resend_rtr_at_ns = 0;
	/* In mid-message, more bytes are about to go anyway. */
	if (!stream->source.offset)
		stream->rtr_to_send = WEFT_RTR_BY_WRITE;
}

/* An MPA responder must let the initiator send first. The wait is bounded, or it could hang. */
static bool source_may_send(struct weft_visit *visit, struct weft_stream *stream)
{
	if (visit->now_ns < stream->silent_until_ns) {
		visit->deadline_ns = stream->silent_until_ns;
		return false;
	}
	if (stream->silent_until_ns && stream->params.rtr) {
		weft_stream_refuse(visit, stream, WEFT_CAUSE_MPA_LOCAL, NULL);
		return false;
	}

	stream->silent_until_ns = 0;
	return true;
}

static enum source_step source_send_messages(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_source *source = &stream->source;
	enum source_step step = SOURCE_DONE;

	if (stream->resend_rtr_at_ns)
		resend_rtr_if_due(visit, stream);
	if (stream->rtr_to_send)
		send_rtr(visit, stream);

	while (step == SOURCE_DONE && visit->budget > 0 && !visit->stalled &&
	       weft_qp_can_send(visit->qp)) {
		if (source->is_answering) {
			step = source_send_response(visit, stream);
			continue;
		}

		step = source_send_request(visit, stream);
		weft_stream_retire(visit, stream);
		if (weft_stream_pending_reads(stream) && !source->offset &&
		    !source->owes_immediate) {
			source->is_answering = true;
			if (step != SOURCE_AWAITS_PAGE)
				step = SOURCE_DONE;
		}
	}
	return visit->stalled && step != SOURCE_AWAITS_PAGE ? SOURCE_WAIT : step;
}

enum weft_result weft_stream_transmit(struct weft_visit *visit, struct weft_stream *stream)
{
	struct weft_ring *ring = &visit->qp->requester.sq.ring;
	enum source_step step = source_may_send(visit, stream) ?
				source_send_messages(visit, stream) : SOURCE_WAIT;

	if (step == SOURCE_IDLE) {
		visit->again = weft_ring_request_doorbell(ring);
	} else {
		weft_ring_mute_doorbell(ring);
		visit->again = step == SOURCE_DONE;
	}
	return step == SOURCE_AWAITS_PAGE ? WEFT_AWAITS_PAGE : WEFT_OK;
}
