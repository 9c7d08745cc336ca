/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The exchange of MPA's request and reply, for either end. */
#ifndef WEFT_LINK_IWARP_HANDSHAKE_H
#define WEFT_LINK_IWARP_HANDSHAKE_H

#include "link/iwarp/connection.h"

int weft_handshake_connect(struct weft_port *port, struct iw_cm_id *id,
			   const struct iw_cm_conn_param *conn_param);
int weft_handshake_accept(struct weft_port *port, struct iw_cm_id *id,
			  const struct iw_cm_conn_param *conn_param);
int weft_handshake_reject(struct weft_port *port, struct iw_cm_id *id, const void *private_data,
			  u8 private_length);
void weft_handshake_cancel_kernel_connect(struct weft_connection *connection);
void weft_handshake_step(struct weft_connection *connection);

static inline u8 weft_handshake_max_reads(const struct iw_cm_id *id)
{
	return READ_ONCE(id->device->attrs.max_qp_rd_atom);
}

#endif /* WEFT_LINK_IWARP_HANDSHAKE_H */
