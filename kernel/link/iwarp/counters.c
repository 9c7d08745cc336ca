// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Selects an iWARP port's counters. TCP does the loss recovery, so most others would stay zero. */

#include "core/counter_names.h"
#include "link/iwarp/counters.h"
#include "verbs/device.h"

static const u8 iwarp_counters[] = {
	WEFT_COUNT_TX_PACKETS,
	WEFT_COUNT_TX_BYTES,
	WEFT_COUNT_RX_PACKETS,
	WEFT_COUNT_RX_BYTES,
	WEFT_COUNT_HELLO_PEERS,
	WEFT_COUNT_CQ_OVERFLOWS,
	WEFT_COUNT_TX_NO_MEMORY,
	WEFT_COUNT_RX_MALFORMED,
	WEFT_COUNT_RX_BAD_CRC,
	WEFT_COUNT_RX_BAD_LENGTH,
	WEFT_COUNT_RX_BAD_ACCESS,
	WEFT_COUNT_RX_BAD_OPCODE,
	WEFT_COUNT_RX_OUT_OF_SEQUENCE,
	WEFT_COUNT_RX_NO_RECEIVE,
	WEFT_COUNT_RX_OVERRUN,
	WEFT_COUNT_PAGE_FAULTS,
	WEFT_COUNT_BAD_PAGE_FAULTS,
	WEFT_COUNT_TX_TERMINATES,
	WEFT_COUNT_RX_TERMINATES,
	WEFT_COUNT_CONNECTIONS_LOST,
	WEFT_COUNT_BAD_HANDSHAKES,
	WEFT_COUNT_ABANDONED_HANDSHAKES,
	WEFT_COUNT_INJECTED_FAULTS,
};

static struct rdma_stat_desc iwarp_names[ARRAY_SIZE(iwarp_counters)] __ro_after_init;

int weft_iwarp_counters_init(void)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(iwarp_counters); i++)
		iwarp_names[i] = weft_counter_names[iwarp_counters[i]];
	return 0;
}

struct rdma_hw_stats *weft_iwarp_alloc_counters(struct ib_device *ib, u32 port)
{
	return rdma_alloc_hw_stats_struct(iwarp_names, ARRAY_SIZE(iwarp_names),
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weft_iwarp_read_counters(struct ib_device *ib, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	for (i = 0; i < stats->num_counters; i++)
		stats->value[i] = weft_port_read_counter(&weft_device_of(ib)->port,
							 iwarp_counters[i]);
	return stats->num_counters;
}
