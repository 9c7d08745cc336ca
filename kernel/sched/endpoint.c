// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

#include <linux/slab.h>
#include <net/ipv6.h>

#include "iwarp/connection.h"
#include "link/greeting.h"
#include "paging/fault.h"
#include "sched/endpoint.h"
#include "trace.h"

static struct kmem_cache *endpoint_cache;
static struct weft_table endpoints;

static void wake_requester(struct weft_ticket *ticket)
{
	weft_runner_wake(&container_of(ticket, struct weft_endpoint, ticket)->requester);
}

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
	endpoint->qp.service = service;
	endpoint->qp.is_iwarp = weft_port_is_iwarp(port);
	endpoint->requester.sender.sends_datagrams = service == WEFT_SERVICE_UD;
	refcount_set(&endpoint->references, 1);
	weft_runner_init(&endpoint->requester, endpoint);
	weft_runner_init(&endpoint->responder, endpoint);
	weft_ticket_init(&endpoint->ticket, wake_requester);
	return endpoint;
}

/* Gives the QP its number. It is still in RESET, and drops whatever finds it. */
int weft_endpoint_publish(struct weft_endpoint *endpoint)
{
	int err;

	weft_qp_reset(&endpoint->qp);
	err = weft_table_add(&endpoints, &endpoint->entry);
	if (err)
		return err;

	weft_endpoint_pause(endpoint);
	endpoint->qp.qpn = endpoint->entry.id;
	weft_endpoint_resume(endpoint);
	return 0;
}

/* The same for QP 0 or QP 1, of which each port has its own. */
int weft_endpoint_publish_special(struct weft_endpoint *endpoint, u32 qpn)
{
	weft_qp_reset(&endpoint->qp);
	if (rcu_access_pointer(endpoint->port->special[qpn]))
		return -EBUSY;

	endpoint->qp.qpn = qpn;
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

/* Reads no notes, so it is only for a QP that is closed or streaming. */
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
	weft_connection_detach(endpoint);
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

	kfree(endpoint->stand_in);
	kmem_cache_free(endpoint_cache, endpoint);
}

void weft_endpoint_put(struct weft_endpoint *endpoint)
{
	if (refcount_dec_and_test(&endpoint->references))
		call_rcu(&endpoint->rcu, free_endpoint);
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

/* During a visit. The QP that its packets would reach, if that is on the same port. */
struct weft_endpoint *weft_endpoint_near_peer(const struct weft_endpoint *endpoint)
{
	const struct weft_path *path = rcu_dereference(endpoint->path);
	struct weft_port *port = endpoint->port;
	struct weft_endpoint *peer = weft_endpoint_find(port->net, endpoint->qp.dest_qpn);

	return peer && peer->port == port && weft_path_is_local(path, port) ? peer : NULL;
}

/* During a visit to each. The test that @sender's packets would have to pass. */
bool weft_endpoint_hears(const struct weft_endpoint *endpoint, const struct weft_endpoint *sender)
{
	const struct weft_path *path = rcu_dereference(endpoint->path);

	return path && weft_path_hears(path, rcu_dereference(sender->path), endpoint->port);
}

/* Takes over @path and @gate. With no path, also drops the packets that came by the old one. */
void weft_endpoint_set_path(struct weft_endpoint *endpoint, struct weft_path *path,
			    struct weft_gate *gate)
{
	struct weft_path *old;

	lockdep_assert_held(&endpoint->responder.lock);
	old = rcu_replace_pointer(endpoint->path, path, lockdep_is_held(&endpoint->requester.lock));
	if (old)
		kfree_rcu(old, rcu);

	weft_ticket_move(&endpoint->ticket, gate);
	weft_route_forget(&endpoint->requester.sender.route);
	weft_route_forget(&endpoint->responder.sender.route);
	endpoint->peer_is_near = false;
	if (path) {
		WRITE_ONCE(endpoint->home_cpu, smp_processor_id());
		rcu_read_lock();
		endpoint->peer_is_near = endpoint->qp.service == WEFT_SERVICE_RC &&
					 !endpoint->qp.is_xrc &&
					 weft_path_is_local(path, endpoint->port);
		weft_greeting_offer(endpoint->port, path);
		rcu_read_unlock();
	} else {
		weft_inbox_purge(&endpoint->requester.inbox, endpoint->closed);
		weft_inbox_purge(&endpoint->responder.inbox, endpoint->closed);
		weft_fault_forget(&endpoint->requester);
		weft_fault_forget(&endpoint->responder);
	}
}

/* Visits both halves, for what was changed and for any note that was left. */
void weft_endpoint_resume(struct weft_endpoint *endpoint)
	__releases(&endpoint->requester.lock) __releases(&endpoint->responder.lock)
{
	weft_endpoint_unlock(endpoint);
	weft_runner_ring(&endpoint->requester);
	weft_runner_ring(&endpoint->responder);
}

void weft_endpoint_note_home(struct weft_endpoint *endpoint)
{
	unsigned int cpu = raw_smp_processor_id();

	/* Both halves read this cache line, so it is not dirtied for nothing. */
	if (READ_ONCE(endpoint->home_cpu) != cpu)
		WRITE_ONCE(endpoint->home_cpu, cpu);
}

void weft_endpoint_ring_send(struct weft_endpoint *endpoint)
{
	weft_endpoint_note_home(endpoint);
	weft_runner_ring(&endpoint->requester);
}

void weft_endpoint_ring_recv(struct weft_endpoint *endpoint)
{
	weft_runner_ring(&endpoint->responder);
}

void weft_host_count(struct weft_qp *qp, enum weft_counter counter)
{
	struct weft_endpoint *endpoint = weft_endpoint_of(qp);

	weft_port_count(endpoint->port, counter, 1);
	trace_weft_recovery(qp, counter);
	if (counter == WEFT_COUNT_TX_RETRANSMITTED) {
		lockdep_assert_held(&endpoint->requester.lock);
		endpoint->retransmitted++;
	}
}

struct weft_atomics *weft_host_alloc_atomics(struct weft_qp *qp)
{
	return kzalloc(sizeof(struct weft_atomics), GFP_ATOMIC | __GFP_NOWARN);
}

void weft_host_free_atomics(struct weft_atomics *atomics)
{
	kfree(atomics);
}

int weft_endpoint_init(void)
{
	int err;

	weft_gate_init();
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
	rcu_barrier();
	weft_table_destroy(&endpoints);
	kmem_cache_destroy(endpoint_cache);
}
