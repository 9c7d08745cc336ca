// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gives each packet of a batch the ICRC that it needs once it is cut out. */

#include <linux/minmax.h>
#include <linux/unaligned.h>

#include "engine/batch.h"
#include "engine/host.h"
#include "engine/run.h"

bool weft_batch_fits(const struct weft_batch *batch, u32 size)
{
	if (!batch->packets)
		return true;

	return size <= batch->segment_size &&
	       batch->bytes == (u32)batch->packets * batch->segment_size &&
	       batch->packets < WEFT_BATCH_MAX_PACKETS &&
	       batch->bytes + size <= WEFT_BATCH_MAX_BYTES;
}

/* Brings the CRC up to @end, over bytes that are already in the packet. */
static void cover(struct weft_batch *batch, struct weft_envelope *envelope,
		  enum weft_crc_routine routine, u32 end)
{
	if (!batch->covered) {
		batch->crc = weft_icrc_begin(routine, envelope, batch->first_id + batch->packets,
					     batch->segment, batch->size - WEFT_ICRC_SIZE);
		batch->covered = WEFT_BTH_SIZE;
	}
	if (batch->covered < end) {
		batch->crc = weft_crc(routine, batch->crc, batch->segment + batch->covered,
				      end - batch->covered);
		batch->covered = end;
	}
}

/* Copies and computes in one pass. Pieces come in order, and after the headers. */
void weft_batch_fill(struct weft_batch *batch, struct weft_envelope *envelope,
		     u8 *to, const u8 *from, u32 length)
{
	enum weft_crc_routine routine = weft_host_crc_routine(batch->size - WEFT_ICRC_SIZE);

	cover(batch, envelope, routine, to - batch->segment);
	batch->crc = weft_copy_crc(routine, batch->crc, to, from, length);
	batch->covered += length;
}

/* Counts the finished packet, and writes its last four bytes. */
void weft_batch_add(struct weft_batch *batch, struct weft_envelope *envelope)
{
	u32 length = batch->size - WEFT_ICRC_SIZE;

	if (batch->covered < length)
		cover(batch, envelope, weft_host_crc_routine(length), length);
	put_unaligned_le32(~batch->crc, batch->segment + length);

	if (!batch->packets)
		batch->segment_size = batch->size;
	batch->packets++;
	batch->bytes += batch->size;
}

/* IDs go on from batch to batch, so that a receiver's GRO can merge them. */
void weft_batch_restart(struct weft_batch *batch)
{
	batch->first_id += batch->packets;
	batch->packets = 0;
	batch->bytes = 0;
}

/* Zero at the end of the batch. */
u32 weft_segments_next_size(const struct weft_segments *segments)
{
	return min(segments->segment_size, segments->end - segments->offset);
}

u16 weft_segments_next_id(const struct weft_segments *segments)
{
	if (segments->constant_id || !segments->offset)
		return segments->first_id;
	return segments->first_id + segments->offset / segments->segment_size;
}

static bool icrc_matches(const struct weft_segments *segments, struct weft_envelope *envelope,
			 const u8 *segment, u32 length)
{
	return weft_icrc(envelope, weft_segments_next_id(segments), segment, length) ==
	       get_unaligned_le32(segment + length);
}

/*
 * Checks the ICRC of the next packet. GRO merges IDs that count up and IDs that
 * stay the same, and does not record which it saw, so both are tried.
 */
bool weft_segments_verify(struct weft_segments *segments, struct weft_envelope *envelope,
			  const u8 *segment, u32 size)
{
	u32 length = size - WEFT_ICRC_SIZE;

	if (size < WEFT_MIN_SEGMENT)
		return false;
	if (icrc_matches(segments, envelope, segment, length))
		return true;
	if (!segments->offset || envelope->ip_size != WEFT_IPV4_HEADER_SIZE)
		return false;

	segments->constant_id = !segments->constant_id;
	if (icrc_matches(segments, envelope, segment, length))
		return true;
	segments->constant_id = !segments->constant_id;
	return false;
}

/* Takes the next packet, a whole @segment, if it is intact and goes on with @run. */
bool weft_segments_extend(struct weft_segments *segments, struct weft_envelope *envelope,
			  const u8 *segment, struct weft_packet *run, struct weft_pieces *pieces)
{
	if (!weft_wire_follows(segment, run) ||
	    !icrc_matches(segments, envelope, segment, segments->segment_size - WEFT_ICRC_SIZE))
		return false;

	weft_run_extend(run, pieces, segment + WEFT_BTH_SIZE, weft_wire_asks_for_ack(segment));
	segments->offset += segments->segment_size;
	return true;
}
