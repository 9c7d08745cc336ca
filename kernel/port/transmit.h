/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Collects the packets of one half of a QP into batches, and sends them. */
#ifndef WEFT_PORT_TRANSMIT_H
#define WEFT_PORT_TRANSMIT_H

#include <weft/fabric.h>

#include "core/wire/batch.h"
#include "port/path.h"

/* All that one half of a QP keeps between visits. */
struct weft_sender {
	struct socket *wmem_socket;	/* counts bytes queued in the stack, or NULL */
	struct weft_route route;
	u64 bytes_sent;
	u32 qpn;
	u32 xps_cpu;			/* the CPU whose transmit queue it uses */
	u16 next_ip_id;
	bool sends_datagrams;
	bool sends_smps;
};

/* Lasts for one visit. */
struct weft_tx {
	struct weft_sender *sender;
	struct weft_port *port;
	struct weft_path *path;
	bool congested;
	u32 copies_made;

	/* While a batch is open. */
	struct sk_buff *skb;
	const struct weft_flow *flow;	/* NULL if the port cannot send */
	bool batching;
	bool may_fragment;		/* the peer accepts IP fragments */
	bool reserved_linear;
	struct weft_batch batch;
	struct weft_headers headers;
	struct weft_pseudo_header pseudo;

	/* InfiniBand only. */
	u8 prefix_size;
	u8 prefix[WEFT_GLOBAL_PREFIX];
	struct weft_flow hop;
	const struct weft_neighbour *copies;	/* multicast members, by address */
	u32 copy_count;
	u16 copy_port;
};

int weft_sender_init(struct weft_sender *sender, bool limits_wmem);
void weft_sender_destroy(struct weft_sender *sender);

void weft_tx_begin(struct weft_tx *tx, struct weft_sender *sender, struct weft_port *port,
		   struct weft_path *path);
void weft_tx_set_path(struct weft_tx *tx, struct weft_path *path);
u8 *weft_tx_reserve(struct weft_tx *tx, u32 length);
void weft_tx_commit(struct weft_tx *tx);
void weft_tx_end(struct weft_tx *tx);

/* For a link's operations. */
void weft_tx_build_headers(struct weft_tx *tx);
bool weft_tx_send_batch(struct weft_tx *tx, struct sk_buff *skb);
void weft_tx_send_copy(struct weft_tx *tx, struct sk_buff *skb, const struct weft_flow *flow);

#endif /* WEFT_PORT_TRANSMIT_H */
