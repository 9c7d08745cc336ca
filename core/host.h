/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Every call that the core makes to its host, which is the module, a test or the
 * weft command. They are resolved at link time, and none may sleep. Unless it says
 * otherwise, each is made only during a visit.
 */
#ifndef WEFT_CORE_HOST_H
#define WEFT_CORE_HOST_H

#include <rdma/ib_verbs.h>
#include <weft/rings.h>

#include "core/counters.h"
#include "core/crc/crc.h"
#include "core/visit.h"

struct weft_history;
struct weft_injector;
struct weft_key;
struct weft_limiter;
struct weft_origin;
struct weft_outbox;
struct weft_packet;
struct weft_srq;
struct weft_why;

/* Time and scheduling. These four are also called by weft_limiter_switch(). */

u64 weft_host_now_ns(const struct weft_qp *qp);
void weft_host_lock_limiter(struct weft_limiter *limiter);
void weft_host_unlock_limiter(struct weft_limiter *limiter);
/* Schedules a visit. It must not make one itself, since the caller holds a limiter's lock. */
void weft_host_wake_requester(struct weft_qp *qp);

/*
 * Begins a visit to the half of the peer that would get @visit's packets, or
 * returns NULL. The host polls that visit once @visit has ended.
 */
struct weft_visit *weft_host_visit_peer(struct weft_visit *visit);

/* Receiving packets, from the inbox of the half that is being visited. */

/* How many bytes are waiting. */
u32 weft_host_rx_backlog(struct weft_visit *visit);
/*
 * Unpacks the oldest packet of an inbox that is not empty, as a train if
 * weft_train_limit() allows. Returns false, having counted it, if that packet is
 * bad. @origin is NULL unless the packet is a datagram.
 */
bool weft_host_rx_next(struct weft_visit *visit, struct weft_packet *packet,
		       struct weft_origin *origin);
/* Follows each weft_host_rx_next(). A packet that was not taken stays the oldest. */
void weft_host_rx_finish(struct weft_visit *visit, bool was_taken);
/* Drops all that is waiting if the host is short of memory. Returns whether it did. */
bool weft_host_rx_shed(struct weft_visit *visit);

/* Sending packets. */

/*
 * Reserves a buffer for one packet of @length bytes, from the BTH to the end of the pad,
 * or returns NULL if the link has none now. The packet is sent only if it is committed.
 * Its ICRC then follows it, and both stay in place until the host is next called.
 */
u8 *weft_host_reserve(struct weft_tx *tx, u32 length);
void weft_host_commit(struct weft_tx *tx);
/* Copies into the reserved buffer. The bytes of the packet before @to must not change later. */
void weft_host_fill(struct weft_tx *tx, u8 *to, const u8 *from, u32 length);
/*
 * Addresses the next datagram by an address handle. Returns the largest payload that it
 * can carry, or 0 if @qp may not use the handle.
 */
u32 weft_host_address(struct weft_qp *qp, struct weft_tx *tx, u64 ah);

/*
 * Reserves a buffer for one iWARP FPDU, or returns NULL if there is none now. The FPDU is
 * sent only if it is committed. weft_stream_terminate() calls these two outside any visit.
 */
u8 *weft_host_reserve_frame(struct weft_outbox *outbox, u32 size);
void weft_host_commit_frame(struct weft_outbox *outbox, u32 size);

/* The routine for a CRC of @length bytes. It may be used until the host is next called. */
enum weft_crc_routine weft_host_crc_routine(u32 length);
enum weft_crc_routine weft_host_crc32c_routine(u32 length);

/* Keys and registered memory. */

/*
 * The region of the key that weft_key_matches() @key, or NULL. It does not change until it
 * is put. A visit holds at most one. On the shortcut the peer's visit holds a @second, if
 * weft_host_may_hold_two_regions() has allowed that.
 */
struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 key, bool second);
void weft_host_put_region(struct weft_region *region);
bool weft_host_may_hold_two_regions(void);

/* The key with the id of @value, whatever its tag and state; or NULL. It outlasts the visit. */
struct weft_key *weft_host_find_key(struct weft_qp *qp, u32 value);
/*
 * Waits until no visit holds the key's region, and keeps all out until the unlock. The
 * caller holds no region. weft_key_open() and weft_key_close() call these two outside any
 * visit.
 */
void weft_host_lock_key(struct weft_key *key);
void weft_host_unlock_key(struct weft_key *key);
/* For a locked WEFT_KEY_FAST. Sets its region's range and pages to those last mapped, or fails. */
bool weft_host_map_fast_region(struct weft_key *key);

/*
 * Finds the page at @address of the ODP region that the visit holds. After WEFT_OK
 * the page stays until it is put, and a visit holds one at most. After
 * WEFT_AWAITS_PAGE the host fetches it, if possible with the @wanted bytes from
 * there on, and then visits again. If it cannot start, it also stalls the visit.
 */
enum weft_result __must_check weft_host_get_page(struct weft_visit *visit, u64 address, u64 wanted,
						 bool writing, u8 **page);
void weft_host_put_page(void);
/* After WEFT_AWAITS_PAGE. Whether the wait has been so long that the peer might time out. */
bool weft_host_page_is_late(struct weft_visit *visit);

/* The core's own memory. weft_qp_reset() and weft_qp_release() free it outside any visit. */

/* For reorder queues and scoreboards. Returns NULL past the host's limit. */
void *weft_host_alloc(struct weft_qp *qp, u32 size);
void weft_host_free(struct weft_qp *qp, void *memory, u32 size);
/* Returns zeroed memory, or NULL. Most QPs never need a history. */
struct weft_history *weft_host_alloc_history(struct weft_qp *qp);
void weft_host_free_history(struct weft_history *history);

/* Shared receive queues. */

/* The QP's SRQ, or on XRC the one that its responder's srq_number names; NULL if that is gone. */
struct weft_srq *weft_host_lock_srq(struct weft_qp *qp);
void weft_host_unlock_srq(struct weft_srq *srq);
/* The protection domain of the XRC SRQ with this number, or NULL if @qp may not use it. */
const void *weft_host_srq_domain(struct weft_qp *qp, u32 srq_number);

/* Injected faults. Nothing else is called under this lock. */

void weft_host_lock_injector(struct weft_injector *injector);
void weft_host_unlock_injector(struct weft_injector *injector);

/* Completions, asynchronous events, counters and explanations. */

/* Sets the cookie of @cqe, and gives it to weft_cq_add(). Returns false if it is lost. */
bool weft_host_complete(struct weft_qp *qp, struct weft_cqe *cqe, bool solicited);
void weft_host_event(struct weft_qp *qp, enum ib_event_type event);
void weft_host_srq_event(struct weft_srq *srq, enum ib_event_type event);
void weft_host_count(struct weft_qp *qp, enum weft_counter counter);
void weft_host_explain(struct weft_qp *qp, const struct weft_why *why);

#endif /* WEFT_CORE_HOST_H */
