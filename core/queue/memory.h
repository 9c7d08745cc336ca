/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checked access to registered memory. */
#ifndef WEFT_CORE_QUEUE_MEMORY_H
#define WEFT_CORE_QUEUE_MEMORY_H

#include <rdma/ib_verbs.h>
#include <weft/rings.h>

#include "core/visit.h"
#include "core/wire/headers.h"

#define WEFT_REMOTE_ACCESS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* The RDMA core's IB_ACCESS_FLUSH_GLOBAL. Older kernels lack it, and refuse it for a region. */
#define WEFT_ACCESS_FLUSH	0x100U

struct weft_odp;

/* What a key stands for: a memory region, or a window onto one. */
struct weft_region {
	const void *pd;
	u64 iova;
	u64 length;
	u32 key;
	u32 access;		/* enum ib_access_flags */
	u32 bound_qpn;		/* the one QP that may use it; 0 for any */
	bool is_window;		/* a window cannot be used as a local key */
	u8 page_shift;
	u64 offset;		/* of iova from the first page; with ODP, its address */
	void **pages;		/* NULL with ODP, or if addresses are kernel pointers */
	struct weft_odp *odp;	/* the host's ODP state, or NULL */
};

/* A scatter/gather list, and the access right that its use needs. */
struct weft_buffers {
	const struct weft_sge *sge;
	u32 count;
	u32 access;		/* one of enum ib_access_flags; 0 to read locally */
	const void *pd;
};

/* Why a buffer cannot be used. */
enum weft_access_error {
	WEFT_ACCESS_BAD_KEY,
	WEFT_ACCESS_BAD_OWNER,	/* another domain, or another QP */
	WEFT_ACCESS_BAD_RIGHT,
	WEFT_ACCESS_BAD_WRAP,
	WEFT_ACCESS_BAD_RANGE,	/* or, with ODP, nothing is mapped there */
};

static inline bool weft_region_covers(const struct weft_region *region, u64 address, u64 length)
{
	return address >= region->iova && length <= region->length &&
	       address - region->iova <= region->length - length;
}

u64 weft_memory_length(const struct weft_sge *sge, u32 count);
bool weft_memory_check(struct weft_visit *visit, const struct weft_buffers *buffers,
		       u32 offset, u32 length);
bool weft_memory_has_right(struct weft_visit *visit, u32 rkey, u32 access);
bool weft_memory_lend(struct weft_visit *visit, const struct weft_buffers *buffers,
		      u32 offset, struct weft_packet *packet);
const struct weft_region *weft_memory_own_region(struct weft_visit *visit,
						 const struct weft_buffers *buffers, u32 key);
enum weft_access_error weft_memory_access_error(struct weft_visit *visit,
						const struct weft_buffers *buffers);
void weft_memory_release(struct weft_visit *visit);

enum weft_result __must_check
weft_memory_to_packet(struct weft_visit *visit, const struct weft_buffers *buffers, u32 offset,
		      void *to, u32 length);
enum weft_result __must_check
weft_memory_read(struct weft_visit *visit, const struct weft_buffers *buffers, u32 offset,
		 void *to, u32 length, u32 *crc32c);
enum weft_result __must_check
weft_memory_write(struct weft_visit *visit, const struct weft_buffers *buffers, u32 offset,
		  const void *from, u32 length);
enum weft_result __must_check
weft_memory_place(struct weft_visit *visit, const struct weft_buffers *buffers, u32 offset,
		  const struct weft_packet *packet);
enum weft_result __must_check
weft_memory_get_word(struct weft_visit *visit, u32 rkey, u64 address, u32 access, u64 **word);
void weft_memory_put_word(struct weft_visit *visit);

#endif /* WEFT_CORE_QUEUE_MEMORY_H */
