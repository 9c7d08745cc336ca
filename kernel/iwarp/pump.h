/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Moves a stream's bytes to and from its socket, for its QP's runners. */
#ifndef WEFT_IWARP_PUMP_H
#define WEFT_IWARP_PUMP_H

#include "iwarp/connection.h"

/* With the connection's lock. */
void weft_pump_start(struct weft_connection *connection);
void weft_pump_stop(struct weft_connection *connection);

bool weft_pump_run(struct weft_runner *runner);

#endif /* WEFT_IWARP_PUMP_H */
