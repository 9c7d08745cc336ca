# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The perftest programs between Weft devices. They check completions, not speed.

# batched HOST HOST COMMAND...: the data must leave one host and reach the other in batches.
batched() {
	two_hosts
	"${@:3}"
	expect_counter weft_a hello_peers -ge 1
	expect_counter weft_b hello_peers -ge 1
	expect_counter "weft_$1" tx_batches -ge 1
	expect_counter "weft_$2" rx_batches -ge 1
}

testcase send-bw batched a b perftest send bw 65536
testcase write-bw batched a b perftest write bw 65536
testcase read-bw batched b a perftest read bw 65536
testcase atomic-bw between_hosts perftest atomic bw 8

testcase send-lat between_hosts perftest send lat 64
testcase write-lat between_hosts perftest write lat 64
testcase read-lat between_hosts perftest read lat 8
testcase atomic-lat between_hosts perftest atomic lat 8 --atomic_type CMP_AND_SWAP

LONG=1 FAMILY=6 testcase write-bw-ipv6-both-ways batched b a perftest write bw 65536 --bidirectional
ONCE=1 COUNT=640 testcase write-bw-lists between_hosts perftest write bw 64 --post_list 32 --qp 4
ONCE=1 testcase send-bw-rdma-cm between_hosts perftest send bw 65536 --rdma_cm
LONG=1 testcase send-bw-uc between_hosts perftest send bw 8192 --connection UC
LONG=1 testcase send-bw-ud between_hosts perftest send bw 1024 --connection UD
