// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The only code that touches a program's buffers. The key, protection domain, access
 * rights and range are checked for every packet, since any of them may change between two
 * packets.
 */

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/host.h"
#include "core/queue/memory.h"
#include "core/queue/qp.h"

/* An ODP fault asks for this many times the bytes of the buffer that have been copied so far. */
#define READ_AHEAD	16ULL

enum action { CHECK, FILL_PACKET, COPY_OUT, COPY_IN };

u64 weft_memory_length(const struct weft_sge *sge, u32 count)
{
	u64 length = 0;

	while (count--)
		length += sge++->length;
	return length;
}

static void put_visit_region(struct weft_visit *visit)
{
	if (visit->region) {
		weft_host_put_region(visit->region);
		visit->region = NULL;
	}
}

/* Puts the shortcut peer's region too, since the caller may next wait to lock a key. */
void weft_memory_release(struct weft_visit *visit)
{
	if (visit->peer_visit)
		put_visit_region(visit->peer_visit);
	put_visit_region(visit);
}

static __always_inline bool region_is_own(const struct weft_visit *visit,
					  const struct weft_buffers *buffers,
					  const struct weft_region *region)
{
	return region->pd == buffers->pd &&
	       (!region->is_window || buffers->access & WEFT_REMOTE_ACCESS) &&
	       (!region->bound_qpn || region->bound_qpn == visit->qp->qpn);
}

/* The region stays held, as the next packet will probably want the same one. */
static __always_inline const struct weft_region *
hold_region(struct weft_visit *visit, const struct weft_buffers *buffers, u32 key)
{
	const struct weft_region *region;

	if (!visit->region || visit->region->key != key) {
		weft_memory_release(visit);
		visit->region = weft_host_get_region(visit->qp, key, visit->is_shortcut_target);
	}

	region = visit->region;
	if (!region || buffers->access & ~region->access)
		return NULL;
	return region_is_own(visit, buffers, region) ? region : NULL;
}

static __always_inline const struct weft_region *
authorise_sge(struct weft_visit *visit, const struct weft_buffers *buffers,
	      const struct weft_sge *sge)
{
	const struct weft_region *region = hold_region(visit, buffers, sge->lkey);

	return region && weft_region_covers(region, sge->addr, sge->length) ? region : NULL;
}

/* Reduces @length to the bytes that are contiguous at the pointer returned. */
static u8 *locate_pinned(const struct weft_region *region, u64 address, u32 *length)
{
	u64 position, page_size, in_page;

	if (!region->pages)
		return (u8 *)(uintptr_t)address;

	position = address - region->iova + region->offset;
	page_size = 1ULL << region->page_shift;
	in_page = position & (page_size - 1);
	*length = min_t(u64, *length, page_size - in_page);
	return (u8 *)region->pages[position >> region->page_shift] + in_page;
}

/* The same for the ODP region that the visit holds. After WEFT_OK, put the page. */
static enum weft_result locate_odp_page(struct weft_visit *visit, u64 address, u32 *length,
					u64 wanted, bool writing, u8 **memory)
{
	const struct weft_region *region = visit->region;
	u64 position = address - region->iova + region->offset;
	u64 page_size = 1ULL << region->page_shift, in_page = position & (page_size - 1);
	enum weft_result result = weft_host_get_page(visit, position, wanted, writing, memory);

	*length = min_t(u64, *length, page_size - in_page);
	if (result == WEFT_OK)
		*memory += in_page;
	return result;
}

/*
 * Programs wait for a message by polling its last byte or word, so that word is stored
 * last, and with a single store.
 */
static __always_inline void store_last_word_last(u8 *to, const u8 *from, u32 length)
{
	u32 tail = min_t(u32, length, ((uintptr_t)to + length - 1) % sizeof(u64) + 1);
	u32 body = length - tail;
	u64 word;

	/* On the shortcut, the source and the destination can overlap. */
	if ((uintptr_t)to - (uintptr_t)from + body < 2UL * body)
		memmove(to, from, body);
	else
		memcpy(to, from, body);
	/* Pairs with whatever barrier the polling program has. */
	smp_wmb();
	if (tail == sizeof(word)) {
		memcpy(&word, from + body, sizeof(word));
		WRITE_ONCE(*(u64 *)(to + body), word);
	} else {
		while (body < length) {
			WRITE_ONCE(to[body], from[body]);
			body++;
		}
	}
}

static __always_inline void copy_contiguous(struct weft_visit *visit, u8 *memory, u8 *data,
					    u32 length, enum action action)
{
	if (action == FILL_PACKET)
		weft_host_fill(visit->tx, data, memory, length);
	else if (action == COPY_OUT && visit->crc32c)
		*visit->crc32c = weft_copy_crc32c(weft_host_crc32c_routine(length), *visit->crc32c,
						  data, memory, length);
	else if (action == COPY_OUT)
		memcpy(data, memory, length);
	else
		store_last_word_last(memory, data, length);
}

static __always_inline void copy_pinned(struct weft_visit *visit, const struct weft_region *region,
					u64 address, u8 *data, u32 length, enum action action)
{
	while (length) {
		u32 part = length;
		u8 *memory = locate_pinned(region, address, &part);

		copy_contiguous(visit, memory, data, part, action);
		address += part;
		data += part;
		length -= part;
	}
}

/* If a page is missing, the next attempt copies everything again. */
static noinline enum weft_result copy_odp(struct weft_visit *visit, const struct weft_sge *sge,
					  u32 offset, u8 *data, u32 length, enum action action)
{
	while (length) {
		u64 wanted = clamp_t(u64, offset * READ_AHEAD, length, sge->length - offset);
		enum weft_result result;
		u32 part = length;
		u8 *memory;

		result = locate_odp_page(visit, sge->addr + offset, &part, wanted,
					 action == COPY_IN, &memory);
		if (result != WEFT_OK)
			return result;
		copy_contiguous(visit, memory, data, part, action);
		weft_host_put_page();
		offset += part;
		data += part;
		length -= part;
	}
	return WEFT_OK;
}

/* Inlined, so that each action gets a loop of its own. */
static __always_inline enum weft_result
walk_buffers(struct weft_visit *visit, const struct weft_buffers *buffers, u32 offset, u8 *data,
	     u32 length, enum action action)
{
	const struct weft_sge *sge = buffers->sge, *end = sge + buffers->count;

	for (; length && sge != end; sge++) {
		const struct weft_region *region;
		enum weft_result result = WEFT_OK;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		region = authorise_sge(visit, buffers, sge);
		if (!region)
			return WEFT_FAILED;

		part = min(length, sge->length - offset);
		if (action != CHECK) {
			if (likely(!region->odp))
				copy_pinned(visit, region, sge->addr + offset, data, part, action);
			else
				result = copy_odp(visit, sge, offset, data, part, action);
			if (result != WEFT_OK)
				return result;
			data += part;
		}
		length -= part;
		offset = 0;
	}
	return length ? WEFT_FAILED : WEFT_OK;
}

/* An empty range needs no key, and always passes. */
bool weft_memory_check(struct weft_visit *visit, const struct weft_buffers *buffers,
		       u32 offset, u32 length)
{
	return walk_buffers(visit, buffers, offset, NULL, length, CHECK) == WEFT_OK;
}

/* @to lies in the packet that the visit has reserved, whose headers are final. */
enum weft_result weft_memory_to_packet(struct weft_visit *visit, const struct weft_buffers *buffers,
				       u32 offset, void *to, u32 length)
{
	return walk_buffers(visit, buffers, offset, to, length, FILL_PACKET);
}

/* Copies from @buffers to any other memory. Unless @crc32c is NULL, the bytes are added to it. */
enum weft_result weft_memory_read(struct weft_visit *visit, const struct weft_buffers *buffers,
				  u32 offset, void *to, u32 length, u32 *crc32c)
{
	enum weft_result result;

	visit->crc32c = crc32c;
	result = walk_buffers(visit, buffers, offset, to, length, COPY_OUT);
	visit->crc32c = NULL;
	return result;
}

/* Writes nothing unless every buffer that it would touch passes its checks. */
enum weft_result weft_memory_write(struct weft_visit *visit, const struct weft_buffers *buffers,
				   u32 offset, const void *from, u32 length)
{
	bool in_one = buffers->count == 1 && (u64)offset + length <= buffers->sge->length;

	if (!in_one && !weft_memory_check(visit, buffers, offset, length))
		return WEFT_FAILED;
	return walk_buffers(visit, buffers, offset, (u8 *)from, length, COPY_IN);
}

/* Points @packet at its payload in @buffers, which is valid until the visit next touches memory. */
bool weft_memory_lend(struct weft_visit *visit, const struct weft_buffers *buffers,
		      u32 offset, struct weft_packet *packet)
{
	const struct weft_sge *sge = buffers->sge, *end = sge + buffers->count;
	struct weft_iovec *iovec = visit->iovec;
	u32 length = packet->payload_length;
	const struct weft_region *region;

	if (!length)
		return true;

	/* The payload must lie in one buffer, since a visit can hold only one region. */
	for (; sge != end && offset >= sge->length; sge++)
		offset -= sge->length;
	if (sge == end || length > sge->length - offset)
		return false;

	/* No ODP, since the peer cannot get a page while this end holds one. */
	region = authorise_sge(visit, buffers, sge);
	if (!region || region->odp)
		return false;

	for (iovec->count = 0; length && iovec->count < WEFT_MAX_IOVS; iovec->count++) {
		struct weft_iov *iov = &iovec->iov[iovec->count];

		iov->length = length;
		iov->bytes = locate_pinned(region, sge->addr + offset, &iov->length);
		offset += iov->length;
		length -= iov->length;
	}
	packet->iovec = iovec;

	/* A message's last word needs a single store, so it must not be split between iovs. */
	if (packet->traits & WEFT_IS_LAST && iovec->count > 1 &&
	    iovec->iov[iovec->count - 1].length < sizeof(u64))
		return false;
	return !length;
}

/* As weft_memory_write(), for the payload of @packet. */
enum weft_result weft_memory_place(struct weft_visit *visit, const struct weft_buffers *buffers,
				   u32 offset, const struct weft_packet *packet)
{
	const struct weft_iovec *iovec = packet->iovec;
	u32 length = packet->payload_length, i;
	enum weft_result result = WEFT_OK;

	if (!iovec)
		return weft_memory_write(visit, buffers, offset, packet->payload, length);
	if (!weft_memory_check(visit, buffers, offset, length))
		return WEFT_FAILED;

	for (i = 0; i < iovec->count && result == WEFT_OK; offset += iovec->iov[i++].length)
		result = walk_buffers(visit, buffers, offset, (u8 *)iovec->iov[i].bytes,
				      iovec->iov[i].length, COPY_IN);
	return result;
}

/* The region of @key, whatever its rights, if @buffers may name it at all; or NULL. */
const struct weft_region *weft_memory_own_region(struct weft_visit *visit,
						 const struct weft_buffers *buffers, u32 key)
{
	hold_region(visit, buffers, key);
	return visit->region && region_is_own(visit, buffers, visit->region) ? visit->region : NULL;
}

/* Why the single buffer that the peer named has just been refused. */
enum weft_access_error weft_memory_access_error(struct weft_visit *visit,
						const struct weft_buffers *buffers)
{
	const struct weft_sge *sge = buffers->sge;
	const struct weft_region *region = visit->region;

	if (!region)
		return WEFT_ACCESS_BAD_KEY;
	if (region->pd != buffers->pd || (region->bound_qpn && region->bound_qpn != visit->qp->qpn))
		return WEFT_ACCESS_BAD_OWNER;
	if (buffers->access & ~region->access)
		return WEFT_ACCESS_BAD_RIGHT;
	return sge->length - 1 > U64_MAX - sge->addr ? WEFT_ACCESS_BAD_WRAP : WEFT_ACCESS_BAD_RANGE;
}

/* Whether the region of @rkey grants @access, whatever the range. */
bool weft_memory_has_right(struct weft_visit *visit, u32 rkey, u32 access)
{
	struct weft_buffers buffers = { .access = access, .pd = visit->qp->pd };

	return hold_region(visit, &buffers, rkey);
}

/* Finds the target of an atomic operation. After WEFT_OK, weft_memory_put_word() comes next. */
enum weft_result weft_memory_get_word(struct weft_visit *visit, u32 rkey, u64 address, u32 access,
				      u64 **word)
{
	struct weft_sge sge = { .addr = address, .length = sizeof(u64), .lkey = rkey };
	struct weft_buffers buffers = { .access = access, .pd = visit->qp->pd };
	const struct weft_region *region = authorise_sge(visit, &buffers, &sge);
	enum weft_result result = WEFT_OK;
	u8 *memory;

	if (!region)
		return WEFT_FAILED;

	if (region->odp)
		result = locate_odp_page(visit, address, &sge.length, sizeof(u64), true, &memory);
	else
		memory = locate_pinned(region, address, &sge.length);
	if (result != WEFT_OK)
		return result;

	/* A zero-based window can put an aligned address on unaligned memory. */
	if ((uintptr_t)memory % sizeof(u64)) {
		weft_memory_put_word(visit);
		return WEFT_FAILED;
	}
	*word = (u64 *)memory;
	return WEFT_OK;
}

void weft_memory_put_word(struct weft_visit *visit)
{
	if (visit->region->odp)
		weft_host_put_page();
}
