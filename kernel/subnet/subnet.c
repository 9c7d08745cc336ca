// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Runs the SMA and PMA under a lock, and tells the data path and the RDMA core what has changed. */

#include "compat/compat.h"
#include "subnet/subnet.h"
#include "subnet/trap.h"

static_assert(WEFT_SMA_PKEYS == WEFT_MAX_PKEYS);
static_assert(WEFT_SMP_DATA_SIZE == IB_DEVICE_NODE_DESC_MAX);

/* Sets a copy that the data path reads, and says whether that was a change. */
#define UPDATE(copy, value) ({				\
	typeof(copy) *_copy = &(copy), _new = (value);	\
	bool _changed = *_copy != _new;			\
							\
	if (_changed)					\
		WRITE_ONCE(*_copy, _new);		\
	_changed;					\
})

/* Returns a bit for each enum ib_event_type that is now due. */
static unsigned long subnet_publish(struct weft_subnet *subnet)
{
	const struct weft_port_info *info = &subnet->sma.port;
	u8 path_mask = BIT(weft_port_info_get(info, WEFT_PORT_LMC)) - 1;
	u64 prefix = weft_port_info_get(info, WEFT_PORT_GID_PREFIX);
	struct weft_fabric *fabric = &subnet->fabric;
	bool was_active = fabric->state == IB_PORT_ACTIVE;
	unsigned long events = 0;
	int i;

	lockdep_assert_held(&subnet->lock);

	if (UPDATE(fabric->path_mask, path_mask))
		events |= BIT(IB_EVENT_LID_CHANGE);
	if (UPDATE(fabric->lid, weft_port_info_get(info, WEFT_PORT_LID) & ~path_mask))
		events |= BIT(IB_EVENT_LID_CHANGE);
	if (events)
		weft_fabric_note_change(fabric);
	for (i = 0; i < ARRAY_SIZE(fabric->subnet_prefix); i++)
		if (UPDATE(fabric->subnet_prefix[i], htonl(i ? prefix : prefix >> 32)))
			events |= BIT(IB_EVENT_GID_CHANGE);
	for (i = 0; i < WEFT_MAX_PKEYS; i++)
		if (UPDATE(subnet->port->pkeys[i], subnet->sma.pkeys[i]))
			events |= BIT(IB_EVENT_PKEY_CHANGE);
	if (UPDATE(subnet->sm_address, weft_port_info_get(info, WEFT_PORT_SM_LID) << 4 |
				       weft_port_info_get(info, WEFT_PORT_SM_SL)))
		events |= BIT(IB_EVENT_SM_CHANGE);
	if (UPDATE(subnet->sma.reregister, false))
		events |= BIT(IB_EVENT_CLIENT_REREGISTER);

	UPDATE(subnet->port->mtu,
	       ib_mtu_enum_to_int(weft_port_info_get(info, WEFT_PORT_NEIGHBOUR_MTU)));
	if (UPDATE(fabric->state, weft_port_info_get(info, WEFT_PORT_STATE)) &&
	    (was_active || fabric->state == IB_PORT_ACTIVE))
		events |= BIT(was_active ? IB_EVENT_PORT_ERR : IB_EVENT_PORT_ACTIVE);
	return events;
}

/* The RDMA core only queues each event, so the lock may be held. */
static void subnet_dispatch_events(struct weft_subnet *subnet)
{
	struct ib_event event = { .device = subnet->ib, .element.port_num = 1 };
	unsigned long events = subnet_publish(subnet);
	unsigned int type;

	if (events & BIT(IB_EVENT_PORT_ERR))
		weft_port_explain_down(subnet->port);
	if (READ_ONCE(subnet->port->is_held_down))
		events &= ~(BIT(IB_EVENT_PORT_ERR) | BIT(IB_EVENT_PORT_ACTIVE));

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		event.event = type;
		ib_dispatch_event(&event);
	}
}

static void subnet_change_link(struct weft_subnet *subnet, enum weft_link_state link)
{
	lockdep_assert_held(&subnet->lock);

	subnet->sma.on_hold = link == WEFT_LINK_HOLD;
	if (link != WEFT_LINK_HOLD) {
		weft_port_info_set_link(&subnet->sma.port, link == WEFT_LINK_UP);
		cancel_delayed_work(&subnet->abandonment);
	}
	subnet_dispatch_events(subnet);
}

/*
 * The RDMA core waits for its queries to an SA that it can no longer reach, up to 15 s to leave
 * a multicast group. It gives one up when it cannot send it again, and starts no more once it
 * has heard that the port is down.
 */
static void subnet_removal_work(struct work_struct *work)
{
	struct weft_subnet *subnet = container_of(work, struct weft_subnet, removal);

	WRITE_ONCE(subnet->port->refuses_mads, true);
	weft_subnet_set_link(subnet, WEFT_LINK_DOWN);
	flush_workqueue(ib_wq);
	ib_unregister_device_queued(subnet->ib);
	ib_device_put(subnet->ib);
}

/* By now the switch has told the other members to drop this port's packets. */
static void subnet_abandonment_work(struct work_struct *work)
{
	struct weft_subnet *subnet = container_of(work, struct weft_subnet, abandonment.work);

	if (!ib_device_try_get(subnet->ib))
		return;

	spin_lock_irq(&subnet->lock);
	if (!subnet->agent)
		subnet_change_link(subnet, WEFT_LINK_DOWN);
	spin_unlock_irq(&subnet->lock);
	ib_device_put(subnet->ib);
}

/* Call when the port's interface is unregistered. Does nothing unless the device is registered. */
void weft_subnet_remove_device(struct weft_subnet *subnet)
{
	if (ib_device_try_get(subnet->ib) && !queue_work(system_dfl_wq, &subnet->removal))
		ib_device_put(subnet->ib);
}

/* @ib has its GUID. @port is not yet open. */
struct weft_subnet *weft_subnet_create(struct ib_device *ib, struct weft_port *port, u32 vendor_id,
				       u16 device_id)
{
	struct weft_subnet *subnet = kzalloc(sizeof(*subnet), GFP_KERNEL);
	int err = subnet ? weft_fabric_init(&subnet->fabric, ib->node_guid) : -ENOMEM;

	if (err) {
		kfree(subnet);
		return ERR_PTR(err);
	}

	subnet->ib = ib;
	subnet->port = port;
	INIT_DELAYED_WORK(&subnet->trap, weft_trap_work);
	INIT_DELAYED_WORK(&subnet->abandonment, subnet_abandonment_work);
	INIT_WORK(&subnet->removal, subnet_removal_work);
	spin_lock_init(&subnet->lock);
	weft_sma_init(&subnet->sma, be64_to_cpu(ib->node_guid), vendor_id, device_id);
	memcpy(subnet->sma.description, ib->node_desc, sizeof(ib->node_desc));

	spin_lock_irq(&subnet->lock);
	subnet_publish(subnet);
	spin_unlock_irq(&subnet->lock);
	return subnet;
}

/* Once the device is unregistered, and before its port closes. */
void weft_subnet_stop(struct weft_subnet *subnet)
{
	cancel_delayed_work_sync(&subnet->trap);
	flush_work(&subnet->removal);
}

/* After its port has closed. */
void weft_subnet_destroy(struct weft_subnet *subnet)
{
	cancel_delayed_work_sync(&subnet->abandonment);
	weft_fabric_destroy(&subnet->fabric);
	kfree(subnet);
}

static void subnet_read_violations(struct weft_subnet *subnet)
{
	lockdep_assert_held(&subnet->lock);

	subnet->sma.bad_pkeys = weft_port_read_counter(subnet->port, WEFT_COUNT_RX_BAD_PKEY);
	subnet->sma.bad_qkeys = weft_port_read_counter(subnet->port, WEFT_COUNT_RX_BAD_QKEY);
}

static void subnet_read_totals(const struct weft_port *port, u64 *totals)
{
	static const struct {
		u8 total, counter;
	} parts[] = {
		{ WEFT_PMA_RX_ERRORS, WEFT_COUNT_RX_MALFORMED },
		{ WEFT_PMA_RX_ERRORS, WEFT_COUNT_RX_BAD_ICRC },
		{ WEFT_PMA_TX_DISCARDS, WEFT_COUNT_TX_PORT_INACTIVE },
		{ WEFT_PMA_TX_DISCARDS, WEFT_COUNT_TX_NO_ROUTE },
		{ WEFT_PMA_TX_DISCARDS, WEFT_COUNT_TX_TOO_BIG },
		{ WEFT_PMA_TX_DISCARDS, WEFT_COUNT_TX_DROPPED },
		{ WEFT_PMA_TX_MULTICAST, WEFT_COUNT_LINK_TX_MULTICAST },
		{ WEFT_PMA_RX_MULTICAST, WEFT_COUNT_LINK_RX_MULTICAST },
		{ WEFT_PMA_TX_PACKETS, WEFT_COUNT_LINK_TX_PACKETS },
		{ WEFT_PMA_RX_PACKETS, WEFT_COUNT_LINK_RX_PACKETS },
		{ WEFT_PMA_TX_WORDS, WEFT_COUNT_LINK_TX_WORDS },
		{ WEFT_PMA_RX_WORDS, WEFT_COUNT_LINK_RX_WORDS },
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(parts); i++)
		totals[parts[i].total] += weft_port_read_counter(port, parts[i].counter);

	totals[WEFT_PMA_TX_UNICAST] = totals[WEFT_PMA_TX_PACKETS] -
			min(totals[WEFT_PMA_TX_PACKETS], totals[WEFT_PMA_TX_MULTICAST]);
	totals[WEFT_PMA_RX_UNICAST] = totals[WEFT_PMA_RX_PACKETS] -
			min(totals[WEFT_PMA_RX_PACKETS], totals[WEFT_PMA_RX_MULTICAST]);
}

/* Called for every MAD that reaches the port. */
enum weft_mad_outcome weft_subnet_process(struct weft_subnet *subnet, const u8 *request, u8 *reply,
					  bool trusted)
{
	u8 class = weft_mad_get(request, WEFT_MAD_CLASS);
	enum weft_mad_outcome outcome = WEFT_MAD_NOT_OURS;
	u64 totals[WEFT_PMA_COUNTERS] = {};
	unsigned long flags;

	if (class == WEFT_CLASS_PERFORMANCE) {
		subnet_read_totals(subnet->port, totals);
		spin_lock_irqsave(&subnet->lock, flags);
		totals[WEFT_PMA_LINK_DOWNS] = subnet->sma.port.downs;
		outcome = weft_pma_process(&subnet->pma, request, reply, totals);
		spin_unlock_irqrestore(&subnet->lock, flags);
	} else if (class == WEFT_CLASS_SUBNET || class == WEFT_CLASS_DIRECTED) {
		spin_lock_irqsave(&subnet->lock, flags);
		subnet_read_violations(subnet);
		subnet->sma.awaits_switch = READ_ONCE(subnet->fabric.awaits_switch);
		outcome = weft_sma_process(&subnet->sma, request, reply, ktime_get_ns(), trusted);
		subnet_dispatch_events(subnet);
		spin_unlock_irqrestore(&subnet->lock, flags);
	}
	return outcome;
}

/* Writes the PortInfo attribute. */
void weft_subnet_read_port(struct weft_subnet *subnet, u8 *info)
{
	unsigned long flags;

	spin_lock_irqsave(&subnet->lock, flags);
	subnet_read_violations(subnet);
	weft_sma_read_port(&subnet->sma, info);
	spin_unlock_irqrestore(&subnet->lock, flags);
}

void weft_subnet_set_link(struct weft_subnet *subnet, enum weft_link_state link)
{
	spin_lock_irq(&subnet->lock);
	subnet_change_link(subnet, link);
	spin_unlock_irq(&subnet->lock);
}

void weft_subnet_change_capabilities(struct weft_subnet *subnet, u32 set, u32 clear)
{
	u8 *info = subnet->sma.port.bytes;
	unsigned long flags;
	u32 old, new;

	spin_lock_irqsave(&subnet->lock, flags);
	old = weft_mad_get(info, WEFT_PORT_CAPABILITIES);
	new = (old | set) & ~clear;
	weft_mad_set(info, WEFT_PORT_CAPABILITIES, new);
	if (new != old)
		weft_trap_raise(subnet, false);
	spin_unlock_irqrestore(&subnet->lock, flags);
}

void weft_subnet_set_description(struct weft_subnet *subnet, const char *description)
{
	spin_lock_irq(&subnet->lock);
	memcpy(subnet->sma.description, description, sizeof(subnet->sma.description));
	weft_trap_raise(subnet, true);
	spin_unlock_irq(&subnet->lock);
}

/* Returns false if a netlink socket has already claimed the device. */
bool weft_subnet_claim(struct weft_subnet *subnet, u32 agent)
{
	bool is_free;

	spin_lock_irq(&subnet->lock);
	is_free = !subnet->agent;
	if (is_free)
		WRITE_ONCE(subnet->agent, agent);
	spin_unlock_irq(&subnet->lock);
	return is_free;
}

/*
 * With the fabric agent dead, nothing would notice the loss of the switch, so the port is
 * put on hold. It goes down unless another agent comes before the switch drops it.
 */
void weft_subnet_release(struct weft_subnet *subnet, u32 agent)
{
	spin_lock_irq(&subnet->lock);
	if (subnet->agent == agent) {
		WRITE_ONCE(subnet->agent, 0);
		subnet->sma.on_hold = true;
		queue_delayed_work(system_dfl_wq, &subnet->abandonment, WEFT_SILENCE_SECONDS * HZ);
	}
	spin_unlock_irq(&subnet->lock);
}
