// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Every call of core/host.h. The locks only check their use, since there is one thread. */

#include <assert.h>
#include <stdlib.h>

#include "core/host.h"
#include "host/crc.h"
#include "host/qp.h"
#include "host/stream.h"

static const void *held_lock;

/* The core never holds two locks at once. */
static void lock(const void *object)
{
	assert(!held_lock);
	held_lock = object;
}

static void unlock(const void *object)
{
	assert(held_lock == object);
	held_lock = NULL;
}

static struct host_node *node_of(struct weft_qp *qp)
{
	return host_qp_of(qp)->node;
}

/* Two QPs may stand for peers on one device and yet have a node each. */
static bool either_holds_region(struct weft_qp *qp)
{
	const struct host_qp *peer = host_qp_of(qp)->local_peer;

	return host_node_holds_region(node_of(qp)) || (peer && host_node_holds_region(peer->node));
}

u64 weft_host_now_ns(const struct weft_qp *qp)
{
	return ((const struct host_qp *)qp)->now_ns;
}

void weft_host_lock_limiter(struct weft_limiter *limiter)
{
	lock(limiter);
}

void weft_host_unlock_limiter(struct weft_limiter *limiter)
{
	unlock(limiter);
}

void weft_host_wake_requester(struct weft_qp *qp)
{
	assert(held_lock == qp->requester.share.limiter);
	host_task_wake(&host_qp_of(qp)->requester);
}

struct weft_visit *weft_host_visit_peer(struct weft_visit *visit)
{
	return host_task_visit_peer(host_task_of(visit));
}

u32 weft_host_rx_backlog(struct weft_visit *visit)
{
	return host_task_of(visit)->inbox.bytes;
}

bool weft_host_rx_next(struct weft_visit *visit, struct weft_packet *packet,
		       struct weft_origin *origin)
{
	if (origin)
		*origin = host_qp_of(visit->qp)->origin;
	return host_task_next_packet(host_task_of(visit), packet);
}

void weft_host_rx_finish(struct weft_visit *visit, bool was_taken)
{
	host_task_finish_packet(host_task_of(visit), was_taken);
}

bool weft_host_rx_shed(struct weft_visit *visit)
{
	return node_of(visit->qp)->sheds_inboxes && host_inbox_shed(&host_task_of(visit)->inbox);
}

u8 *weft_host_reserve(struct weft_tx *tx, u32 length)
{
	return host_tx_reserve(tx, length);
}

void weft_host_commit(struct weft_tx *tx)
{
	host_tx_commit(tx);
}

void weft_host_fill(struct weft_tx *tx, u8 *to, const u8 *from, u32 length)
{
	host_tx_fill(tx, to, from, length);
}

/* An address handle here is just the MTU of its path. */
u32 weft_host_address(struct weft_qp *qp, struct weft_tx *tx, u64 ah)
{
	return ah <= WEFT_MAX_MTU ? ah : 0;
}

u8 *weft_host_reserve_frame(struct weft_outbox *outbox, u32 size)
{
	return host_outbox_reserve(outbox, size);
}

void weft_host_commit_frame(struct weft_outbox *outbox, u32 size)
{
	host_outbox_commit(outbox, size);
}

enum weft_crc_routine weft_host_crc_routine(u32 length)
{
	return host_crc_routine;
}

enum weft_crc_routine weft_host_crc32c_routine(u32 length)
{
	return host_crc_routine;
}

struct weft_region *weft_host_get_region(struct weft_qp *qp, u32 key, bool second)
{
	assert(second ? !host_forbids_two_regions : !either_holds_region(qp));
	return host_region_get(node_of(qp), key, second);
}

void weft_host_put_region(struct weft_region *region)
{
	host_region_put(region);
}

bool weft_host_may_hold_two_regions(void)
{
	return !host_forbids_two_regions;
}

/* The core finds a key only to lock it. */
struct weft_key *weft_host_find_key(struct weft_qp *qp, u32 value)
{
	assert(!either_holds_region(qp));
	return host_node_find_key(node_of(qp), value);
}

void weft_host_lock_key(struct weft_key *key)
{
	assert(!host_node_holds_region(host_key_of(key)->node));
	lock(key);
}

void weft_host_unlock_key(struct weft_key *key)
{
	unlock(key);
}

bool weft_host_map_fast_region(struct weft_key *key)
{
	assert(held_lock == key);
	return host_key_of(key)->is_mapped;
}

enum weft_result weft_host_get_page(struct weft_visit *visit, u64 address, u64 wanted,
				    bool writing, u8 **page)
{
	return host_page_get(visit->region, address, wanted, writing, page);
}

void weft_host_put_page(void)
{
	host_page_put();
}

bool weft_host_page_is_late(struct weft_visit *visit)
{
	return host_task_of(visit)->page_is_late;
}

void *weft_host_alloc(struct weft_qp *qp, u32 size)
{
	return host_node_alloc(node_of(qp), size);
}

void weft_host_free(struct weft_qp *qp, void *memory, u32 size)
{
	host_node_free(node_of(qp), memory, size);
}

struct weft_history *weft_host_alloc_history(struct weft_qp *qp)
{
	return host_node_alloc_history(node_of(qp));
}

void weft_host_free_history(struct weft_history *history)
{
	free(history);
}

struct weft_srq *weft_host_lock_srq(struct weft_qp *qp)
{
	struct host_srq *srq = host_qp_of(qp)->srq;

	if (!srq)
		return NULL;
	lock(&srq->core);
	return &srq->core;
}

void weft_host_unlock_srq(struct weft_srq *srq)
{
	unlock(srq);
}

const void *weft_host_srq_domain(struct weft_qp *qp, u32 srq_number)
{
	assert(qp->is_xrc);
	return host_qp_of(qp)->srq && srq_number - HOST_SRQ_NUMBER < 2 ? node_of(qp) : NULL;
}

/* Every QP's cookie is 0. */
bool weft_host_complete(struct weft_qp *qp, struct weft_cqe *cqe, bool solicited)
{
	return host_qp_complete(host_qp_of(qp), cqe, solicited);
}

void weft_host_event(struct weft_qp *qp, enum ib_event_type event)
{
	host_event_raise(&host_qp_of(qp)->events, event);
}

void weft_host_srq_event(struct weft_srq *srq, enum ib_event_type event)
{
	host_event_raise(&container_of(srq, struct host_srq, core)->events, event);
}

void weft_host_count(struct weft_qp *qp, enum weft_counter counter)
{
	node_of(qp)->counters[counter]++;
}

void weft_host_explain(struct weft_qp *qp, const struct weft_why *why)
{
	assert(why->reason && why->qpn == qp->qpn);
	host_qp_of(qp)->why = *why;
}

void weft_host_lock_injector(struct weft_injector *injector)
{
}

void weft_host_unlock_injector(struct weft_injector *injector)
{
}
