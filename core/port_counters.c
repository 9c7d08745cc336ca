// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The names and the units are those of PortCounters (IBA volume 1, 16.1.3.5). */

#include "core/port_counters.h"

/* Data is counted in words of four bytes. */
#define WORDS	2

const struct weft_port_counter weft_port_counters[WEFT_PORT_COUNTERS] = {
	{ "port_xmit_data", WORDS, 1, { WEFT_COUNT_TX_BYTES } },
	{ "port_rcv_data", WORDS, 1, { WEFT_COUNT_RX_BYTES } },
	{ "port_xmit_packets", 0, 1, { WEFT_COUNT_TX_PACKETS } },
	{ "port_rcv_packets", 0, 1, { WEFT_COUNT_RX_PACKETS } },
	{ "port_xmit_discards", 0, 3,
	  { WEFT_COUNT_TX_NO_ROUTE, WEFT_COUNT_TX_TOO_BIG, WEFT_COUNT_TX_DROPPED } },
	{ "port_rcv_errors", 0, 3,
	  { WEFT_COUNT_RX_MALFORMED, WEFT_COUNT_RX_BAD_ICRC, WEFT_COUNT_RX_BAD_CRC } },
	{ "port_rcv_constraint_errors", 0, 1, { WEFT_COUNT_RX_BAD_PKEY } },
	{ "excessive_buffer_overrun_errors", 0, 1, { WEFT_COUNT_RX_OVERRUN } },
};
