/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Asynchronous events of one QP, CQ or SRQ. */
#ifndef WEFT_VERBS_EVENTS_H
#define WEFT_VERBS_EVENTS_H

#include <rdma/ib_verbs.h>

struct weft_events {
	struct work_struct work;
	unsigned long pending;		/* a bit for each enum ib_event_type */
	struct ib_event event;
	void (*handler)(struct ib_event *event, void *context);
	void *context;
};

extern struct workqueue_struct *weft_events_queue;

int weft_events_init(void);
void weft_events_exit(void);
void weft_events_open(struct weft_events *events, struct ib_event about,
		      void (*handler)(struct ib_event *event, void *context), void *context);
void weft_events_raise(struct weft_events *events, enum ib_event_type type);
void weft_events_close(struct weft_events *events);

#endif /* WEFT_VERBS_EVENTS_H */
