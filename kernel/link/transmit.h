/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Collects the packets of one half of a QP into batches, and sends them. */
#ifndef WEFT_LINK_TRANSMIT_H
#define WEFT_LINK_TRANSMIT_H

#include "engine/batch.h"
#include "link/path.h"

struct weft_tx {
	struct weft_port *port;
	struct socket *meter;		/* counts bytes queued below us, or NULL */
	struct weft_route route;

	/* During a visit. */
	struct weft_path *path;
	bool congested;

	/* While a batch is open. */
	struct sk_buff *skb;
	bool batching;
	bool reserved_linear;
	struct weft_batch batch;
	struct weft_headers headers;
	struct weft_envelope envelope;
};

int weft_tx_init(struct weft_tx *tx, struct weft_port *port, bool metered);
void weft_tx_destroy(struct weft_tx *tx);
void weft_tx_begin(struct weft_tx *tx, struct weft_path *path);
void weft_tx_aim(struct weft_tx *tx, struct weft_path *path);
void weft_tx_end(struct weft_tx *tx);

#endif /* WEFT_LINK_TRANSMIT_H */
