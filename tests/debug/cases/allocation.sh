# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Each allocation fails in turn: there is an error or a retry, and the runner finds no leak.

# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"
# shellcheck source=tests/debug/injection.sh
source "$TOP/tests/debug/injection.sh"

unload() {
	rmmod weft
}

# Its address is not known yet, but no other module is among the callers.
module() {
	unload
	aim_at 0xffffffffa0000000 0xfffffffffeffffff 12
	fail_each unload insmod "$WEFT_MODULE"
}

delete_device() {
	rdma link delete weft_a
}

# Deeper down, the core makes thousands of sysfs files.
device() {
	two_hosts
	delete_device
	aim_at_weft 7
	fail_each delete_device ip netns exec a rdma link add weft_a type weft netdev eth0
	add_device a weft
	wait_for host_is_ready a
	run_rping
}

# other_device TYPE
other_device() {
	two_hosts
	delete_device
	aim_at_weft 7
	fail_each delete_device ip netns exec a rdma link add weft_a type "$1" netdev eth0
}

verbs() {
	two_hosts
	aim_at_weft 16
	faults_test "$1"
}

# Softirqs and workers have no turn to fail in, so theirs fail by chance.
data_path() {
	bridged_hosts a b
	start_flow mix Steady.Mix
	tc -n switch qdisc add dev to_b root netem loss 2%
	starve 10
	stop_flow mix
	expect_counter weft_a tx_no_memory -ge 1
	expect_counter weft_b tx_no_memory -ge 1
}

# Connections that are made meanwhile may fail, but must leave nothing behind.
iwarp_data_path() {
	two_hosts
	start_flow mix Steady.Mix
	start_server rping -s -P -a "${IP4[b]}"
	starve 10 &
	while [[ -d /proc/$! ]]; do
		on a timeout $((5 * SLOWDOWN)) rping -c -a "${IP4[b]}" -V -C 1 || true
	done
	stop_flow mix
}

testcase module module
testcase device device
testcase infiniband-device other_device weft_ib
testcase iwarp-device other_device weft_iw
testcase verbs verbs 'Allocation.*'
MODE=iwarp testcase iwarp-verbs verbs Allocation.MovingData
testcase data-path data_path
MODE=iwarp testcase iwarp-data-path iwarp_data_path
