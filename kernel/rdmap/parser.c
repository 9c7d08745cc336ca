// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the frames in bytes that TCP may have cut anywhere. Each step returns
 * how many bytes it took. One that cannot act takes none and changes nothing,
 * so that it can simply be given them again.
 */

#include "rdmap/stream.h"

/* Adds to a field that has @have of its @size bytes. */
static u32 gather(u8 *field, u32 have, u32 size, const u8 *bytes, u32 length)
{
	length = min(length, size - have);
	memcpy(field + have, bytes, length);
	return length;
}

/* The same for what begins a frame, whose size its lead tells. Returns whether it is whole. */
static __always_inline bool gather_start(u8 *field, u32 have, u32 (*size_of)(const u8 *lead),
					 const u8 *bytes, u32 *length)
{
	u32 taken = 0, size;

	if (have < WEFT_FPDU_LEAD_SIZE)
		taken = gather(field, have, WEFT_FPDU_LEAD_SIZE, bytes, *length);
	if (have + taken < WEFT_FPDU_LEAD_SIZE)
		return false;

	size = size_of(field);
	*length = taken + gather(field, have + taken, size, bytes + taken, *length - taken);
	return have + *length == size;
}

static void enter(struct weft_parser *parser, enum weft_stage stage)
{
	parser->stage = stage;
	parser->gathered = 0;
}

static u32 take_header(struct weft_visit *visit, struct weft_stream *stream, const u8 *bytes,
		       u32 length)
{
	struct weft_parser *parser = &stream->parser;
	enum weft_cause cause;

	if (!gather_start(parser->header, parser->gathered, weft_fpdu_header_size, bytes,
			  &length)) {
		parser->gathered += length;
		return length;
	}

	cause = weft_fpdu_parse(&parser->fpdu, parser->header, stream->terms.is_weft);
	if (cause)
		weft_stream_refuse(visit, stream, cause, parser->header);
	if (cause || !weft_sink_begin(visit, stream))
		return 0;

	parser->placed = 0;
	enter(parser, parser->fpdu.payload_length ? WEFT_IN_PAYLOAD : WEFT_IN_TRAILER);
	return length;
}

/* Programs watch a message's last word, so that is placed only as a whole. */
static u32 take_payload(struct weft_visit *visit, struct weft_stream *stream, const u8 *bytes,
			u32 length)
{
	struct weft_parser *parser = &stream->parser;
	u32 left = parser->fpdu.payload_length - parser->placed, part = left;

	if (!parser->gathered && length >= left) {
		length = left;
	} else if (left > sizeof(parser->last_word)) {
		length = min_t(u32, length, left - sizeof(parser->last_word));
		part = length;
	} else {
		length = gather(parser->last_word, parser->gathered, left, bytes, length);
		bytes = parser->last_word;
		if (parser->gathered + length < left) {
			parser->gathered += length;
			return length;
		}
	}

	if (!weft_sink_place(visit, stream, parser->placed, bytes, part))
		return 0;
	parser->placed += part;
	if (part == left)
		enter(parser, WEFT_IN_TRAILER);
	return length;
}

static u32 take_trailer(struct weft_visit *visit, struct weft_stream *stream, u32 length)
{
	struct weft_parser *parser = &stream->parser;
	u32 left = weft_fpdu_trailer_size(parser->header) - parser->gathered;

	if (length < left) {
		parser->gathered += length;
		return length;
	}
	if (!weft_sink_finish(visit, stream))
		return 0;

	parser->frames++;
	enter(parser, WEFT_IN_HEADER);
	return left;
}

static u32 take_frames(struct weft_visit *visit, struct weft_stream *stream, const u8 *bytes,
		       u32 length)
{
	u32 total = 0, taken = 1;

	for (; total < length && taken && weft_qp_can_send(visit->qp); total += taken) {
		if (stream->parser.stage == WEFT_IN_HEADER)
			taken = take_header(visit, stream, bytes + total, length - total);
		else if (stream->parser.stage == WEFT_IN_PAYLOAD)
			taken = take_payload(visit, stream, bytes + total, length - total);
		else
			taken = take_trailer(visit, stream, length - total);
	}
	return total;
}

/* Nothing of a damaged frame may be acted on, so one that comes in parts is put together. */
static u32 take_checked_frame(struct weft_visit *visit, struct weft_stream *stream,
			      const u8 *bytes, u32 length)
{
	struct weft_parser *parser = &stream->parser;
	const u8 *frame = bytes;
	u32 size = 0;

	/* Read only once, since a sender on this machine can still change what it sent. */
	if (!parser->held_size && !parser->held_taken && length >= WEFT_FPDU_LEAD_SIZE)
		size = weft_fpdu_size(bytes);

	if (size && size <= length) {
		length = size;
	} else if (gather_start(parser->held, parser->held_size, weft_fpdu_size, bytes, &length)) {
		frame = parser->held;
		size = parser->held_size + length;
	} else {
		parser->held_size += length;
		return length;
	}

	if (!parser->held_taken && !weft_fpdu_is_intact(frame, size)) {
		weft_stream_refuse(visit, stream, WEFT_CAUSE_MPA_CRC, NULL);
		return 0;
	}

	if (parser->held_taken < size)
		parser->held_taken += take_frames(visit, stream, frame + parser->held_taken,
						  size - parser->held_taken);
	if (parser->held_taken < size)
		return 0;

	parser->held_size = 0;
	parser->held_taken = 0;
	return length;
}

/*
 * Returns how many bytes it took. If that is not all and the QP is sound, it
 * lacks a receive or a page: offer the rest again when the visit says.
 */
u32 weft_stream_receive(struct weft_visit *visit, struct weft_stream *stream, const u8 *bytes,
			u32 length)
{
	u32 total = 0, taken = 1;

	if (!stream->terms.has_crc)
		return take_frames(visit, stream, bytes, length);

	for (; total < length && taken && weft_qp_can_send(visit->qp); total += taken)
		taken = take_checked_frame(visit, stream, bytes + total, length - total);
	return total;
}
