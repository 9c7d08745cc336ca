// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the module's pump does, less its socket and its locks. */

#include <assert.h>
#include <stdlib.h>

#include "host/link.h"
#include "host/stream.h"

/* Exactly so much, so that the sanitizer sees any byte beyond it. */
u8 *weft_host_reserve_frame(struct weft_outbox *outbox, u32 size)
{
	assert(!(size % 4));
	free(outbox->reserved);
	outbox->reserved = outbox->room ? malloc(size) : NULL;
	return outbox->reserved;
}

void weft_host_commit_frame(struct weft_outbox *outbox, u32 size)
{
	outbox->bytes = realloc(outbox->bytes, outbox->size + size);
	memcpy(outbox->bytes + outbox->size, outbox->reserved, size);
	outbox->size += size;
	if (outbox->room != HOST_UNLIMITED)
		outbox->room--;
}

void host_stream_drop(struct host_stream *stream, u32 bytes)
{
	stream->outbox.size -= bytes;
	if (bytes)
		memmove(stream->outbox.bytes, stream->outbox.bytes + bytes, stream->outbox.size);
}

struct host_stream *host_stream_create(struct host_qp *qp, const struct weft_terms *terms,
				       u32 frame_size)
{
	struct host_stream *stream = calloc(1, sizeof(*stream));

	stream->qp = qp;
	stream->now_ns = NSEC_PER_SEC;
	stream->budget = 1 << 30;
	stream->outbox.room = HOST_UNLIMITED;
	stream->stream.outbox = &stream->outbox;
	stream->stream.frame_size = frame_size;
	stream->stream.parser.held = terms->has_crc ? malloc(WEFT_FPDU_MAX_SIZE) : NULL;
	qp->engine.is_iwarp = true;
	weft_stream_start(&stream->stream, &qp->engine, terms, stream->now_ns);
	return stream;
}

void host_stream_destroy(struct host_stream *stream)
{
	free(stream->stream.parser.held);
	free(stream->outbox.reserved);
	free(stream->outbox.bytes);
	free(stream);
}

/* NULL once the stream has ended. */
static struct weft_visit *begin_visit(struct host_stream *stream)
{
	stream->visit = (struct weft_visit) {
		.qp = &stream->qp->engine,
		.now_ns = stream->now_ns,
		.budget = stream->budget,
	};
	return stream->stream.has_ended ? NULL : &stream->visit;
}

static void end_visit(struct host_stream *stream)
{
	struct weft_visit flush = { .qp = &stream->qp->engine, .budget = 1 << 30 };

	weft_visit_end(&stream->visit);
	assert(!host_node_holds_region(stream->qp->node));
	if (weft_qp_state(flush.qp) != IB_QPS_ERR) {
		assert(!stream->stream.has_ended);
		return;
	}

	weft_stream_end(&stream->stream, WEFT_CAUSE_LOCAL, NULL);
	weft_stream_terminate(&stream->stream);
	weft_requester_run(&flush);
	weft_responder_run(&flush);
}

/* The bytes are copied, so that the sanitizer sees any read beyond them. */
u32 host_stream_receive(struct host_stream *stream, const u8 *bytes, u32 length)
{
	u8 *copy = memcpy(malloc(length), bytes, length);
	u32 taken = 0;

	if (begin_visit(stream))
		taken = weft_stream_receive(&stream->visit, &stream->stream, copy, length);
	end_visit(stream);
	free(copy);
	return taken;
}

void host_stream_transmit(struct host_stream *stream)
{
	if (begin_visit(stream))
		weft_stream_transmit(&stream->visit, &stream->stream);
	end_visit(stream);
}

void host_stream_hang_up(struct host_stream *stream, bool is_orderly)
{
	if (begin_visit(stream))
		weft_stream_hang_up(&stream->visit, &stream->stream, is_orderly);
	end_visit(stream);
}
