# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Weft against the kernel's own RoCE driver, with each as the client in turn.

with_rxe() {
	two_hosts weft rxe
	echo "Weft is the client"
	CLIENT=a SERVER=b "$@"
	echo "rxe is the client"
	CLIENT=b SERVER=a "$@"
	# rxe answers no hello, so it must get plain packets.
	expect_counter weft_a hello_peers -eq 0
	expect_counter weft_a tx_batches -eq 0
}

# The kernel cuts a batch up on its way into rxe's socket, and rxe checks each ICRC.
forced_batches() {
	rmmod weft
	modprobe weft force_batching=1
	two_hosts weft rxe
	COUNT=10 pingpong rc 65536
	expect_counter weft_a tx_batches -ge 10
}

testcase rc with_rxe pingpong rc 4096
testcase uc with_rxe pingpong uc 4096
testcase ud with_rxe pingpong ud 1024
testcase srq with_rxe pingpong srq 4096
ONCE=1 FAMILY=6 testcase rc-ipv6 with_rxe pingpong rc 4096

testcase rping with_rxe run_rping
testcase ucmatose with_rxe run_ucmatose
testcase udaddy with_rxe run_udaddy
testcase mckey with_rxe run_mckey

for operation in send write read; do
	testcase $operation-bw with_rxe perftest $operation bw 65536
	testcase $operation-lat with_rxe perftest $operation lat 64
done
testcase atomic-bw with_rxe perftest atomic bw 8
testcase atomic-lat with_rxe perftest atomic lat 8 --atomic_type CMP_AND_SWAP

ONCE=1 testcase forced-batches forced_batches
LONG=1 FAMILY=6 testcase forced-batches-ipv6 forced_batches
