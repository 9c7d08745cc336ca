/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What Weft needs of iw_cm, the RDMA core's iWARP connection manager, beyond its interface. */
#ifndef WEFT_COMPAT_IW_CM_H
#define WEFT_COMPAT_IW_CM_H

#include <linux/completion.h>
#include <rdma/iw_cm.h>

/* Lets a caller wait until iw_cm has handled an event. */
struct weft_event_waiter {
	iw_cm_handler handler;
	struct completion handled;
};

struct net *weft_compat_id_net(const struct iw_cm_id *id);
int weft_compat_id_ifindex(const struct iw_cm_id *id);

void weft_compat_init_proxy_qp(struct ib_qp *proxy, struct ib_device *device);
bool weft_compat_is_proxy_qp(const struct ib_qp *qp);

/* Each completes @waiter when iw_cm handles the next event. */
void weft_compat_watch_established(struct iw_cm_id *id, struct weft_event_waiter *waiter);
iw_cm_handler weft_compat_withhold_reply(struct iw_cm_id *id, struct weft_event_waiter *waiter);

/* Completes @waiter once rdma_cm's handler has returned from the next event. */
void weft_compat_watch_reply(struct iw_cm_id *id, struct weft_event_waiter *waiter);

/* One of these two follows a reply that was withheld. */
void weft_compat_deliver_reply(struct iw_cm_id *id, iw_cm_handler handler,
			       struct iw_cm_event *reply);
void weft_compat_deliver_failure(struct iw_cm_id *id, struct iw_cm_event *close,
				 const u8 *private_data, u8 private_length);

#endif /* WEFT_COMPAT_IW_CM_H */
