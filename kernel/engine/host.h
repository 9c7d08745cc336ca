/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that the engine asks of whoever runs it: the module, a unit test or the
 * simulator. These are resolved at link time, called only during a visit, and
 * never sleep.
 */
#ifndef WEFT_ENGINE_HOST_H
#define WEFT_ENGINE_HOST_H

#include <rdma/ib_verbs.h>
#include <weft/rings.h>

#include "crc/crc.h"
#include "engine/counters.h"
#include "engine/visit.h"

struct weft_atomics;
struct weft_recv;

/*
 * Room for one packet of @length bytes, from the BTH to the end of the pad, or
 * NULL if the link has none now. The packet is sent only if it is committed. It
 * then has its ICRC behind it, and stays in place until the host is next called.
 */
u8 *weft_host_reserve(struct weft_tx *tx, u32 length);
void weft_host_commit(struct weft_tx *tx);
/* Copies into that room. All of the packet that lies before @to is then final. */
void weft_host_fill(struct weft_tx *tx, u8 *to, const u8 *from, u32 length);

/* How to compute the CRC of a packet of @length bytes, until the host is next called. */
enum weft_crc_routine weft_host_crc_routine(u32 length);

/*
 * Aims the next datagram at an address handle. Returns the most that it can
 * carry, or 0 if @qp may not use such a handle.
 */
u32 weft_host_address(struct weft_qp *qp, struct weft_tx *tx, u64 ah);

/*
 * The valid region that has exactly this key, or NULL. It does not change until
 * it is put. A visit holds one at most, and none while it changes a key. Its
 * guest may hold a @second, which the host must have allowed during the visit.
 */
struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 key, bool second);
void weft_host_put_region(struct weft_region *region);
bool weft_host_may_hold_two_regions(void);

/*
 * The page at @address of the paged region that the visit holds, until it is put.
 * A visit holds one at most. NULL means that there is none, unless the visit now
 * awaits it. Fetching @wanted bytes from there on would save further waits.
 */
u8 *weft_host_get_page(struct weft_visit *visit, u64 address, u64 wanted, bool writing);
void weft_host_put_page(void);

/*
 * Begins a visit to the half of the peer that would get @visit's packets, or
 * returns NULL. The host runs and ends it once @visit has ended.
 */
struct weft_visit *weft_host_visit_peer(struct weft_visit *visit);

/* Executes a bind, a fast registration or a local invalidation. */
enum ib_wc_status weft_host_change_key(struct weft_qp *qp, const struct weft_send_wqe *wqe);
/* Invalidates a key at the peer's request, if the peer is entitled to that. */
bool weft_host_invalidate(struct weft_qp *qp, u32 key);

/*
 * Memory for as long as packets are out of order, or NULL past the host's limit.
 * It is also freed outside visits, by weft_qp_reset() and weft_qp_release().
 */
void *weft_host_alloc(struct weft_qp *qp, u32 size);
void weft_host_free(struct weft_qp *qp, void *memory, u32 size);

/* Zeroed, or NULL. Most QPs never serve an atomic, and so never ask. */
struct weft_atomics *weft_host_alloc_atomics(struct weft_qp *qp);
void weft_host_free_atomics(struct weft_atomics *atomics);

/* The domain of the XRC SRQ with this number, or NULL if @qp may not use such a queue. */
const void *weft_host_srq_domain(struct weft_qp *qp, u32 srq_number);
/* Takes a request from the QP's shared receive queue, or from the one that its message names. */
bool weft_host_take_shared(struct weft_qp *qp, struct weft_recv *recv);

/* Sets the cookie and sequence of @cqe and adds it. False if the CQ is full. */
bool weft_host_complete(struct weft_qp *qp, struct weft_cqe *cqe, bool solicited);
void weft_host_event(struct weft_qp *qp, enum ib_event_type event);
void weft_host_count(struct weft_qp *qp, enum weft_counter counter);

#endif /* WEFT_ENGINE_HOST_H */
