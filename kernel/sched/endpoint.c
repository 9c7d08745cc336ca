// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Creates, finds, pauses and frees endpoints, and changes their paths. */

#include <linux/slab.h>
#include <net/ipv6.h>

#include "compat/compat.h"
#include "core/queue/explain.h"
#include "port/trace.h"
#include "sched/cpus.h"
#include "sched/endpoint.h"
#include "sched/fault.h"

static struct kmem_cache *endpoint_cache;
static struct weft_table endpoints;

/* The caller goes on to fill in the QP's fixed fields and rings. */
struct weft_endpoint *weft_endpoint_create(struct weft_port *port, enum weft_service service)
{
	struct weft_endpoint *endpoint;
	int err;

	endpoint = kmem_cache_zalloc(endpoint_cache,
				     GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!endpoint)
		return ERR_PTR(-ENOMEM);

	err = weft_sender_init(&endpoint->responder.sender, false) ?:
	      weft_sender_init(&endpoint->requester.sender, service != WEFT_SERVICE_RC);
	if (err) {
		kmem_cache_free(endpoint_cache, endpoint);
		return ERR_PTR(err);
	}

	endpoint->port = port;
	endpoint->link = port->link;
	endpoint->qp.service = service;
	endpoint->qp.is_iwarp = port->link->is_stream;
	endpoint->requester.sender.sends_datagrams = service == WEFT_SERVICE_UD;
	refcount_set(&endpoint->references, 1);
	weft_task_init(&endpoint->requester, endpoint);
	weft_task_init(&endpoint->responder, endpoint);
	return endpoint;
}

/* Gives the QP its number. It is still in RESET, and drops any packet that reaches it. */
int weft_endpoint_publish(struct weft_endpoint *endpoint)
{
	unsigned int xps_cpu;
	int err;

	weft_qp_reset(&endpoint->qp);
	err = weft_table_add(&endpoints, &endpoint->entry);
	if (err)
		return err;

	/* QP numbers are random, so this spreads the QPs over an interface's queues. */
	xps_cpu = weft_cpu_near(cpumask_local_spread(endpoint->entry.id, NUMA_NO_NODE));

	weft_endpoint_pause(endpoint);
	endpoint->qp.qpn = endpoint->entry.id;
	endpoint->requester.sender.qpn = endpoint->entry.id;
	endpoint->responder.sender.qpn = endpoint->entry.id;
	endpoint->requester.sender.xps_cpu = xps_cpu;
	endpoint->responder.sender.xps_cpu = xps_cpu;
	weft_endpoint_resume(endpoint);
	return 0;
}

/* Like weft_endpoint_publish(), for QP 0 or QP 1. Each port has its own pair. */
int weft_endpoint_publish_special(struct weft_endpoint *endpoint, u32 qpn)
{
	weft_qp_reset(&endpoint->qp);
	if (rcu_access_pointer(endpoint->port->special[qpn]))
		return -EBUSY;

	endpoint->qp.qpn = qpn;
	endpoint->requester.sender.qpn = qpn;
	endpoint->requester.sender.sends_smps = qpn == WEFT_SMI_QPN;
	rcu_assign_pointer(endpoint->port->special[qpn], endpoint);
	return 0;
}

/* Holds off all visits, so that the QP can be read or changed as a whole. */
void weft_endpoint_pause(struct weft_endpoint *endpoint)
	__acquires(&endpoint->requester.lock) __acquires(&endpoint->responder.lock)
{
	spin_lock_bh(&endpoint->requester.lock);
	spin_lock_nested(&endpoint->responder.lock, SINGLE_DEPTH_NESTING);
}

/* Ignores the tasks' notes, so it is only for a QP that is closed or has a stream. */
void weft_endpoint_unlock(struct weft_endpoint *endpoint)
	__releases(&endpoint->requester.lock) __releases(&endpoint->responder.lock)
{
	spin_unlock(&endpoint->responder.lock);
	spin_unlock_bh(&endpoint->requester.lock);
}

/* On return, nothing touches the QP's rings, CQs or owner ever again. */
void weft_endpoint_destroy(struct weft_endpoint *endpoint)
{
	u32 qpn = endpoint->qp.qpn;

	/* A QP that was never published has the number 0 too. */
	if (!weft_qp_is_special(&endpoint->qp))
		weft_table_remove(&endpoints, &endpoint->entry);
	else if (rcu_access_pointer(endpoint->port->special[qpn]) == endpoint)
		RCU_INIT_POINTER(endpoint->port->special[qpn], NULL);

	weft_endpoint_pause(endpoint);
	endpoint->closed = true;
	if (endpoint->link->close_qp)
		endpoint->link->close_qp(endpoint);
	weft_qp_release(&endpoint->qp);
	weft_endpoint_set_path(endpoint, NULL, NULL);
	weft_endpoint_unlock(endpoint);

	weft_timer_stop(&endpoint->requester.timer);
	weft_timer_stop(&endpoint->responder.timer);
	weft_sender_destroy(&endpoint->requester.sender);
	weft_sender_destroy(&endpoint->responder.sender);
	weft_endpoint_put(endpoint);
}

void weft_endpoint_get(struct weft_endpoint *endpoint)
{
	refcount_inc(&endpoint->references);
}

bool weft_endpoint_try_get(struct weft_endpoint *endpoint)
{
	return refcount_inc_not_zero(&endpoint->references);
}

static void free_endpoint(struct rcu_head *rcu)
{
	struct weft_endpoint *endpoint = container_of(rcu, struct weft_endpoint, rcu);

	weft_account_put(endpoint->account);
	kfree(endpoint->proxy_qp);
	kmem_cache_free(endpoint_cache, endpoint);
}

static void free_endpoint_after_rcu(struct rcu_head *rcu)
{
	call_rcu(rcu, free_endpoint);
}

void weft_endpoint_put(struct weft_endpoint *endpoint)
{
	if (!refcount_dec_and_test(&endpoint->references))
		return;

	/*
	 * iw_cm_disconnect() uses a proxy QP without a reference, but does not sleep
	 * meanwhile, so an RCU Tasks grace period outlasts it.
	 */
	if (endpoint->proxy_qp)
		call_rcu_tasks(&endpoint->rcu, free_endpoint_after_rcu);
	else
		free_endpoint_after_rcu(&endpoint->rcu);
}

/* Under RCU. A namespace never sees another's QPs. */
struct weft_endpoint *weft_endpoint_find(const struct net *net, u32 qpn)
{
	struct weft_table_entry *entry = weft_table_find(&endpoints, qpn);
	struct weft_endpoint *endpoint;

	if (!entry)
		return NULL;
	endpoint = container_of(entry, struct weft_endpoint, entry);
	return net_eq(endpoint->port->net, net) ? endpoint : NULL;
}

/* Returns the destination QP if it is on the same port, or else NULL. Call it during a visit. */
struct weft_endpoint *weft_endpoint_local_peer(const struct weft_endpoint *endpoint)
{
	const struct weft_path *path = rcu_dereference(endpoint->path);
	struct weft_port *port = endpoint->port;
	struct weft_endpoint *peer = weft_endpoint_find(port->net, endpoint->qp.dest_qpn);

	return peer && peer->port == port && port->link->path_is_local(path, port) ? peer : NULL;
}

/* Whether @endpoint would accept packets from @sender. Both must be in a visit. */
bool weft_endpoint_accepts(const struct weft_endpoint *endpoint, const struct weft_endpoint *sender)
{
	const struct weft_path *path = rcu_dereference(endpoint->path);

	return path &&
	       endpoint->link->path_accepts(path, rcu_dereference(sender->path), endpoint->port);
}

/*
 * Takes ownership of @path and of the reference to @peer_group. If @path is NULL, also
 * drops the packets that came by the old path.
 */
void weft_endpoint_set_path(struct weft_endpoint *endpoint, struct weft_path *path,
			    struct weft_peer_group *peer_group)
{
	struct weft_limiter *old_limiter;
	struct weft_path *old;

	lockdep_assert_held(&endpoint->responder.lock);
	old = rcu_replace_pointer(endpoint->path, path, lockdep_is_held(&endpoint->requester.lock));
	if (old)
		kfree_rcu(old, rcu);

	old_limiter = weft_limiter_switch(&endpoint->qp, peer_group ? &peer_group->limiter : NULL);
	if (old_limiter)
		weft_peer_group_put(weft_peer_group_of(old_limiter));
	weft_route_forget(&endpoint->requester.sender.route);
	weft_route_forget(&endpoint->responder.sender.route);
	endpoint->peer_is_local = false;
	if (path) {
		WRITE_ONCE(endpoint->poster_cpu, smp_processor_id());
		rcu_read_lock();
		endpoint->peer_is_local = endpoint->qp.service == WEFT_SERVICE_RC &&
					  !endpoint->qp.is_xrc &&
					  endpoint->link->path_is_local(path, endpoint->port);
		if (endpoint->link->offer_hello)
			endpoint->link->offer_hello(endpoint->port, path);
		rcu_read_unlock();
	} else {
		weft_inbox_purge(&endpoint->requester.inbox, endpoint->closed);
		weft_inbox_purge(&endpoint->responder.inbox, endpoint->closed);
		weft_fault_forget(&endpoint->requester);
		weft_fault_forget(&endpoint->responder);
	}
}

/* Ends a pause. Both tasks are visited, to act on any change and on any note. */
void weft_endpoint_resume(struct weft_endpoint *endpoint)
	__releases(&endpoint->requester.lock) __releases(&endpoint->responder.lock)
{
	weft_endpoint_unlock(endpoint);
	weft_task_ring(&endpoint->requester);
	weft_task_ring(&endpoint->responder);
}

void weft_endpoint_note_poster(struct weft_endpoint *endpoint)
{
	unsigned int cpu = raw_smp_processor_id();

	/* Both tasks read this cache line, so avoid dirtying it. */
	if (READ_ONCE(endpoint->poster_cpu) != cpu)
		WRITE_ONCE(endpoint->poster_cpu, cpu);
}

void weft_endpoint_ring_send(struct weft_endpoint *endpoint)
{
	weft_endpoint_note_poster(endpoint);
	weft_task_ring(&endpoint->requester);
}

void weft_endpoint_ring_recv(struct weft_endpoint *endpoint)
{
	weft_task_ring(&endpoint->responder);
}

static void warn_of_mtu_black_hole(const struct weft_endpoint *endpoint)
{
	const struct weft_qp *qp = &endpoint->qp;

	net_warn_ratelimited("QP %u gets no large packet through to QP %u. If that one is alive, a link on the way is too narrow for the path MTU of %u; lower the interface's MTU or the QP's\n",
			     qp->qpn, qp->dest_qpn, qp->mtu);
}

void weft_endpoint_count(struct weft_endpoint *endpoint, enum weft_counter counter)
{
	weft_port_count(endpoint->port, counter, 1);
	trace_weft_recovery(&endpoint->qp, counter);
	if (counter == WEFT_COUNT_TX_RETRANSMITTED) {
		lockdep_assert_held(&endpoint->requester.lock);
		endpoint->retransmitted++;
	} else if (counter == WEFT_COUNT_MTU_BLACK_HOLES) {
		warn_of_mtu_black_hole(endpoint);
	}
}

void weft_endpoint_explain(const struct weft_endpoint *endpoint, const struct weft_why *why)
{
	weft_port_explain(endpoint->port, why, weft_account_owner(endpoint->account), 1);
}

/* Counts packets that reach no visit, and explains them to the QP's owner. */
void weft_endpoint_drop(const struct weft_endpoint *endpoint, enum weft_counter counter,
			struct weft_why *why, u32 packets)
{
	why->qpn = endpoint->qp.qpn;
	weft_port_count(endpoint->port, counter, packets);
	weft_port_explain(endpoint->port, why, weft_account_owner(endpoint->account), packets);
}

/* For packets that are not from a connected QP's @peer, which is NULL if it has none yet. */
void weft_endpoint_drop_stranger(const struct weft_endpoint *endpoint,
				 const struct in6_addr *sender, const struct in6_addr *peer,
				 u32 packets)
{
	struct weft_why why = weft_why_stranger(&endpoint->qp, (const u8 *)sender,
						(const u8 *)peer);

	weft_endpoint_drop(endpoint, peer ? WEFT_COUNT_RX_WRONG_ADDRESS : WEFT_COUNT_RX_WRONG_STATE,
			   &why, packets);
}

int weft_endpoint_init(void)
{
	int err;

	weft_peer_group_init();
	endpoint_cache = KMEM_CACHE(weft_endpoint, SLAB_ACCOUNT);
	if (!endpoint_cache)
		return -ENOMEM;

	err = weft_table_init(&endpoints);
	if (err)
		kmem_cache_destroy(endpoint_cache);
	return err;
}

void weft_endpoint_exit(void)
{
	rcu_barrier_tasks();
	/* Freeing an endpoint can begin the freeing of its account. */
	rcu_barrier();
	rcu_barrier();
	weft_table_destroy(&endpoints);
	kmem_cache_destroy(endpoint_cache);
}
