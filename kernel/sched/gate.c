// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each QP has a window, but ten thousand windows would queue for longer than
 * any of them waits for an ACK. So past a limit, QPs to one host take turns. One
 * that waits here has sent nothing new, and uses up no retries.
 *
 * A QP's own packets never count against it: alone, it has only its window.
 */

#include <linux/hashtable.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "engine/qp.h"
#include "sched/gate.h"

/* The limit is this many packets, or what the host took in the last period. */
#define MIN_LIMIT	256U
#define MIN_PERIOD_NS	(32ULL * NSEC_PER_MSEC)
/* Set aside for a QP that has been called: about what one visit sends. */
#define TURN_PACKETS	64U
/* Bounds on how long a waiting QP bears with a silent host. */
#define MIN_PATIENCE_NS	(100ULL * NSEC_PER_MSEC)
#define MAX_PATIENCE_NS	(1000ULL * NSEC_PER_MSEC)
/* One QP this quiet has lost its peer, and must not hold up the others. */
#define STALE_NS	NSEC_PER_SEC

struct weft_gate {
	struct hlist_node node;
	const struct weft_port *port;
	struct in6_addr peer;
	unsigned int users;		/* under gates_lock */

	atomic_t packets;

	spinlock_t lock;		/* guards changes to the rest; bottom halves off */
	struct list_head waiting;
	u32 limit;
	u32 set_aside;

	/* These are kept up only while a QP waits. */
	u32 min_rtt_ns;			/* of any QP; 0 until one has measured it */
	u32 period_packets;
	u64 period_start_ns;
	u64 progress_ns;
	u64 written_off_ns;		/* when the latest long silence began */
};

static DEFINE_HASHTABLE(gates, 10);
static DEFINE_SPINLOCK(gates_lock);
static u32 hash_seed;

/* Programs choose the addresses, and must not be able to choose the bucket. */
static u32 hash_of(const struct in6_addr *peer)
{
	return __ipv6_addr_jhash(peer, hash_seed);
}

/* Takes a use of the gate to @peer. If there is none, @fresh becomes it. */
static struct weft_gate *find_or_add(const struct weft_port *port, const struct in6_addr *peer,
				     struct weft_gate *fresh)
{
	struct weft_gate *gate;

	spin_lock_bh(&gates_lock);
	hash_for_each_possible(gates, gate, node, hash_of(peer))
		if (gate->port == port && ipv6_addr_equal(&gate->peer, peer))
			break;
	if (!gate && fresh) {
		gate = fresh;
		hash_add(gates, &gate->node, hash_of(peer));
	}
	if (gate)
		gate->users++;
	spin_unlock_bh(&gates_lock);
	return gate;
}

void weft_gate_init(void)
{
	hash_seed = get_random_u32();
}

/* NULL if there is no memory. */
struct weft_gate *weft_gate_get(const struct weft_port *port, const struct in6_addr *peer)
{
	struct weft_gate *gate = find_or_add(port, peer, NULL), *fresh;

	if (gate)
		return gate;

	fresh = kzalloc(sizeof(*fresh), GFP_KERNEL);
	if (!fresh)
		return NULL;

	fresh->port = port;
	fresh->peer = *peer;
	fresh->limit = MIN_LIMIT;
	spin_lock_init(&fresh->lock);
	INIT_LIST_HEAD(&fresh->waiting);

	gate = find_or_add(port, peer, fresh);
	if (gate != fresh)
		kfree(fresh);
	return gate;
}

void weft_gate_put(struct weft_gate *gate)
{
	if (!gate)
		return;

	spin_lock_bh(&gates_lock);
	if (!--gate->users) {
		hash_del(&gate->node);
		kfree(gate);
	}
	spin_unlock_bh(&gates_lock);
}

static bool has_room(const struct weft_gate *gate, const struct weft_ticket *ticket)
{
	int others = atomic_read(&gate->packets) - READ_ONCE(ticket->charge);

	return others + (int)READ_ONCE(gate->set_aside) < (int)READ_ONCE(gate->limit);
}

static bool is_crowded(const struct weft_gate *gate)
{
	/* Also without the lock: whoever joins the queue then looks for room itself. */
	return data_race(!list_empty(&gate->waiting));
}

/*
 * A quiet host may be dead, and every QP must go and find that out. That would
 * swamp a live one, so a pause that the QP would have survived is not enough.
 */
static bool is_quiet(struct weft_gate *gate, u64 now_ns)
{
	const struct weft_ticket *first;

	lockdep_assert_held(&gate->lock);
	first = list_first_entry_or_null(&gate->waiting, struct weft_ticket, node);
	return first && now_ns > gate->progress_ns + first->patience_ns;
}

/* Whoever is called does this again after its turn, so the queue keeps moving. */
static void call_next(struct weft_gate *gate, u64 now_ns)
{
	bool quiet = is_quiet(gate, now_ns);
	struct weft_ticket *ticket, *next;

	lockdep_assert_held(&gate->lock);
	list_for_each_entry_safe(ticket, next, &gate->waiting, node) {
		if (!has_room(gate, ticket) && (!quiet || gate->set_aside))
			break;

		list_del_init_careful(&ticket->node);
		WRITE_ONCE(gate->set_aside, gate->set_aside + TURN_PACKETS);
		WRITE_ONCE(ticket->called, true);
		ticket->wake(ticket);
	}
}

static void end_turn(struct weft_gate *gate, struct weft_ticket *ticket)
{
	lockdep_assert_held(&gate->lock);
	if (ticket->called) {
		WRITE_ONCE(gate->set_aside, gate->set_aside - TURN_PACKETS);
		WRITE_ONCE(ticket->called, false);
	}
}

static void start_period(struct weft_gate *gate, u64 now_ns)
{
	gate->period_start_ns = now_ns;
	gate->period_packets = 0;
	gate->progress_ns = now_ns;
}

static void note_progress(struct weft_gate *gate, u32 packets, const struct weft_visit *visit)
{
	u64 now_ns = visit->now_ns;

	lockdep_assert_held(&gate->lock);

	/* The limit can grow only in a period that is longer than the path. */
	gate->min_rtt_ns = min_not_zero(gate->min_rtt_ns, visit->qp->requester.recovery.min_rtt_ns);
	if (now_ns > gate->period_start_ns + max(MIN_PERIOD_NS, 2ULL * gate->min_rtt_ns)) {
		WRITE_ONCE(gate->limit, max(gate->period_packets, MIN_LIMIT));
		start_period(gate, now_ns);
	}
	gate->period_packets += packets;
	gate->progress_ns = now_ns;
}

static void join_queue(struct weft_gate *gate, struct weft_ticket *ticket,
		       const struct weft_visit *visit)
{
	u64 allowance_ns = weft_recovery_allowance_ns(&visit->qp->requester.recovery);

	lockdep_assert_held(&gate->lock);

	if (!is_crowded(gate))
		start_period(gate, visit->now_ns);
	ticket->patience_ns = clamp(allowance_ns, MIN_PATIENCE_NS, MAX_PATIENCE_NS);
	list_add_tail(&ticket->node, &gate->waiting);
	/* Pairs with recharge(): either it sees the queue, or we see the room. */
	smp_mb();
}

/* Fences fully if it changes anything. */
static void recharge(struct weft_ticket *ticket, u32 charge)
{
	if (charge != ticket->charge) {
		atomic_add_return(charge - ticket->charge, &ticket->gate->packets);
		WRITE_ONCE(ticket->charge, charge);
	}
}

/* Packets that have sat through a silence are in no queue. */
static u32 live_flight(const struct weft_ticket *ticket, u64 now_ns)
{
	if (ticket->progress_ns < READ_ONCE(ticket->gate->written_off_ns) ||
	    now_ns > ticket->progress_ns + STALE_NS)
		return 0;
	return ticket->flight;
}

/* @wake must bring about a visit, and runs under the gate's lock. */
void weft_ticket_init(struct weft_ticket *ticket, void (*wake)(struct weft_ticket *ticket))
{
	ticket->wake = wake;
	INIT_LIST_HEAD(&ticket->node);
}

/* Takes over the caller's use of @gate, which may be NULL. */
void weft_ticket_move(struct weft_ticket *ticket, struct weft_gate *gate)
{
	struct weft_gate *old = ticket->gate;

	if (old) {
		recharge(ticket, 0);
		spin_lock(&old->lock);
		list_del_init_careful(&ticket->node);
		end_turn(old, ticket);
		call_next(old, ktime_get_ns());
		spin_unlock(&old->lock);
		weft_gate_put(old);
	}
	ticket->gate = gate;
	ticket->flight = 0;
}

/* Whether the requester may send anything new in this visit. */
bool weft_ticket_enter(struct weft_ticket *ticket)
{
	const struct weft_gate *gate = ticket->gate;

	ticket->admitted = !gate || READ_ONCE(ticket->called) ||
			   (!is_crowded(gate) && has_room(gate, ticket));
	return ticket->admitted;
}

/* After the same visit. If the gate has held back any packet, the ticket is woken later. */
void weft_ticket_leave(struct weft_ticket *ticket, const struct weft_visit *visit)
{
	u64 acked_psn = visit->qp->requester.acked_psn, now_ns = visit->now_ns;
	u32 acked = min_t(u64, acked_psn - ticket->acked_psn, ticket->flight);
	struct weft_gate *gate = ticket->gate;

	if (!gate)
		return;

	if (acked || !ticket->flight)
		ticket->progress_ns = now_ns;
	ticket->acked_psn = acked_psn;
	/* While it awaits a page it takes in nothing, so its flight would never shrink. */
	ticket->flight = visit->awaits_page ? 0 : weft_requester_flight(visit->qp);
	recharge(ticket, live_flight(ticket, now_ns));

	if (!visit->held_back && !READ_ONCE(ticket->called) && !is_crowded(gate))
		return;

	spin_lock(&gate->lock);
	if (acked)
		note_progress(gate, acked, visit);
	if (is_quiet(gate, now_ns)) {
		WRITE_ONCE(gate->written_off_ns, gate->progress_ns);
		recharge(ticket, live_flight(ticket, now_ns));
	}
	if (ticket->admitted)
		end_turn(gate, ticket);
	if (visit->held_back && !ticket->called && list_empty(&ticket->node))
		join_queue(gate, ticket, visit);
	call_next(gate, now_ns);
	spin_unlock(&gate->lock);
}
