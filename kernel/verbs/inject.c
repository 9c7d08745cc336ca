// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Carries out an injected fault: raises the events that it brings, and leaves the rest in force. */

#include "core/inject/queues.h"
#include "port/inject.h"
#include "verbs/cq.h"
#include "verbs/inject.h"
#include "verbs/qp.h"

static bool inject_cq_error(struct weft_qp *qp, struct ib_cq *ib)
{
	struct weft_verbs_cq *cq;
	unsigned long flags;
	bool is_raised;

	if (!ib)
		return false;

	cq = weft_verbs_cq_of(ib);
	spin_lock_irqsave(&cq->lock, flags);
	is_raised = weft_inject_cq_error(qp, &cq->core);
	spin_unlock_irqrestore(&cq->lock, flags);

	if (is_raised)
		weft_events_raise(&cq->events, IB_EVENT_CQ_ERR);
	return is_raised;
}

/* A QP that has left RESET has been created in full. */
static bool inject_event_while_paused(struct weft_endpoint *endpoint, enum ib_event_type event)
{
	struct weft_qp *qp = &endpoint->qp;
	bool is_raised;

	lockdep_assert_held(&endpoint->requester.lock);
	if (endpoint->closed || weft_qp_state(qp) == IB_QPS_RESET)
		return false;
	if (event != IB_EVENT_CQ_ERR)
		return weft_inject_qp_event(qp, event);

	is_raised = inject_cq_error(qp, endpoint->owner->send_cq);
	return inject_cq_error(qp, endpoint->owner->recv_cq) || is_raised;
}

static int inject_event(struct weft_port *port, const struct weft_injection *injection)
{
	struct weft_endpoint *endpoint;
	bool is_raised = false;

	rcu_read_lock();
	endpoint = weft_endpoint_find(port->net, injection->qpn);
	if (endpoint && endpoint->port == port) {
		weft_endpoint_pause(endpoint);
		is_raised = inject_event_while_paused(endpoint, injection->subject);
		weft_endpoint_resume(endpoint);
	}
	rcu_read_unlock();
	return is_raised ? 0 : -ENOENT;
}

static bool port_shows_active(struct ib_device *ib)
{
	struct ib_port_attr attr = {};

	return !ib->ops.query_port(ib, WEFT_PORT_NUM, &attr) && attr.state == IB_PORT_ACTIVE;
}

static void announce_port_change(struct weft_device *device, bool is_active)
{
	struct weft_why why = { WEFT_REASON_INJECTED_PORT_DOWN, WEFT_WHY_PUBLIC };
	struct ib_event event = {
		.device = &device->ib,
		.element.port_num = WEFT_PORT_NUM,
		.event = is_active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	if (!is_active) {
		weft_port_count(&device->port, WEFT_COUNT_INJECTED_FAULTS, 1);
		weft_port_explain(&device->port, &why, NULL, 1);
	}
	ib_dispatch_event(&event);
}

static int inject_rule(struct weft_device *device, const struct weft_injection *injection)
{
	static DEFINE_MUTEX(lock);	/* keeps the port's events in order */
	bool was_active;
	int err;

	mutex_lock(&lock);
	was_active = port_shows_active(&device->ib);
	err = weft_port_inject(&device->port, injection);
	if (port_shows_active(&device->ib) != was_active)
		announce_port_change(device, !was_active);
	mutex_unlock(&lock);
	return err;
}

/* The command removes a device as anyone would. An iWARP device's packets are TCP's. */
int weft_device_inject(struct weft_device *device, const struct weft_injection *injection)
{
	if (!weft_injection_is_valid(injection) || injection->after_ms ||
	    injection->kind == WEFT_INJECT_REMOVE)
		return -EINVAL;
	if (device->port.link->is_stream && injection->kind <= WEFT_INJECT_PORT_DOWN)
		return -EOPNOTSUPP;

	return injection->kind == WEFT_INJECT_EVENT ? inject_event(&device->port, injection) :
						      inject_rule(device, injection);
}
