/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a port counts. The names are user ABI: add to the list, never rename. */
#ifndef WEFT_ENGINE_COUNTERS_H
#define WEFT_ENGINE_COUNTERS_H

#define WEFT_FOR_EACH_COUNTER(X)					\
	X(TX_PACKETS, tx_packets)					\
	X(TX_BYTES, tx_bytes)						\
	X(TX_BATCHES, tx_batches)					\
	X(RX_PACKETS, rx_packets)					\
	X(RX_BYTES, rx_bytes)						\
	X(RX_BATCHES, rx_batches)					\
	X(HELLO_PEERS, hello_peers)					\
	X(TX_RETRANSMITTED, tx_retransmitted_packets)			\
	X(TX_PROBES, tx_probes)						\
	X(TX_SEQUENCE_NAKS, tx_sequence_naks)				\
	X(TX_RNR_NAKS, tx_rnr_naks)					\
	X(TX_ERROR_NAKS, tx_error_naks)					\
	X(RX_SEQUENCE_NAKS, rx_sequence_naks)				\
	X(RX_RNR_NAKS, rx_rnr_naks)					\
	X(RX_ERROR_NAKS, rx_error_naks)					\
	X(ACK_TIMEOUTS, ack_timeouts)					\
	X(RETRIES_EXCEEDED, retries_exceeded)				\
	X(RNR_RETRIES_EXCEEDED, rnr_retries_exceeded)			\
	X(CQ_OVERFLOWS, cq_overflows)					\
	X(TX_NO_ROUTE, tx_no_route)					\
	X(TX_TOO_BIG, tx_too_big)					\
	X(TX_NO_MEMORY, tx_no_memory)					\
	X(TX_DROPPED, tx_dropped)					\
	X(RX_MALFORMED, rx_malformed)					\
	X(RX_BAD_ICRC, rx_bad_icrc)					\
	X(RX_BAD_PKEY, rx_bad_pkey)					\
	X(RX_BAD_QKEY, rx_bad_qkey)					\
	X(RX_BAD_LENGTH, rx_bad_length)					\
	X(RX_BAD_ACCESS, rx_bad_access)					\
	X(RX_BAD_OPCODE, rx_bad_opcode)					\
	X(RX_BAD_HELLO, rx_bad_hello)					\
	X(RX_UNKNOWN_QP, rx_unknown_qp)					\
	X(RX_WRONG_ADDRESS, rx_wrong_address)				\
	X(RX_WRONG_STATE, rx_wrong_state)				\
	X(RX_DUPLICATE, rx_duplicate)					\
	X(RX_OUT_OF_SEQUENCE, rx_out_of_sequence)			\
	X(RX_NO_RECEIVE, rx_no_receive)					\
	X(RX_OVERRUN, rx_overrun)

#define WEFT_COUNTER_ENUMERATOR(symbol, name) WEFT_COUNT_##symbol,

enum weft_counter {
	WEFT_FOR_EACH_COUNTER(WEFT_COUNTER_ENUMERATOR)
	WEFT_COUNTERS
};

#endif /* WEFT_ENGINE_COUNTERS_H */
