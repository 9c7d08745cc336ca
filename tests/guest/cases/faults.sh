# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Whatever happens to the network, the device or a program, there is no hang and no wrong byte.

# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"
# shellcheck source=tests/guest/verbs/filters.sh
source "$TOP/tests/guest/verbs/filters.sh"

network() {
	local fault

	bridged_hosts a b
	start_flow mix Steady.Mix
	for fault in "${NETWORK_FAULTS[@]}"; do
		echo "$fault"
		$fault
		await_traffic b
	done
	stop_flow mix
	expect_counter weft_a tx_dropped -ge 1
	expect_counter weft_a tx_retransmitted_packets -ge 1
}

cpu_unplugged() {
	two_hosts
	start_flow mix Steady.Mix
	for _ in 1 2 3; do
		unplug_cpu
		await_traffic b
	done
	stop_flow mix
}

mtu_lowered() {
	two_hosts
	start_flow writes 'Doomed.*'
	ip -n a link set eth0 mtu 1000
	await_flow writes
	expect_counter weft_a tx_too_big -ge 1
	expect_counter weft_a retries_exceeded -eq 1
}

removal() {
	bridged_hosts a b c d
	removed_by rdma link delete weft_a
	introduce c b
	CLIENT=c removed_by ip -n c link delete eth0
	introduce d b
	CLIENT=d removed_by ip netns delete d
}

# rping goes through rdma_cm, whose identifiers hold the device too.
removal_under_rdma_cm() {
	local client

	two_hosts
	start_server rping -s -a "${IP4[b]}" -V -S 4000
	ip netns exec a rping -c -a "${IP4[b]}" -V -S 4000 &
	client=$!
	await_traffic b 100000
	timeout $((2 * SLOWDOWN)) rdma link delete weft_a
	! wait $client || fail "the client noticed nothing"
}

# The kernel's RDMA controller corrupts memory if a group goes while it has a limit for a device.
remove_group() {
	echo 'weft_a hca_handle=max hca_object=max' >/sys/fs/cgroup/limited/rdma.max
	rmdir /sys/fs/cgroup/limited
}

quotas() {
	two_hosts
	echo +memory +rdma >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/limited
	trap remove_group EXIT
	CGROUP=/sys/fs/cgroup/limited faults_test 'Quota.*:Cgroup.*-Quota.EvenRoot*'
}

# many_queues COUNT FILTER MAX_MAP_COUNT
many_queues() {
	two_hosts
	at_exit "sysctl -q vm.max_map_count=$(sysctl -n vm.max_map_count)"
	sysctl -q vm.max_map_count="$3"
	QUEUES=$1 faults_test "$2"
}

# A debug kernel has neither the memory nor the time for so many, so there the limit shrinks too.
most_queues() {
	many_queues $((250000 / SLOWDOWN ** 2)) "ManyQueues.*/$1" $((65530 / SLOWDOWN ** 2))
}

races_by_shortcut() {
	within_host faults_test "$RACES:Vandal.*"
	expect_counter weft_a shortcut_packets -ge 10000
}

sweep() {
	two_hosts
	crossing 200000 1000 faults_test 'Sweep.*'
	expect_counter weft_a retries_exceeded -eq 0
}

ONCE=1 TIMEOUT=120 testcase network network
ONCE=1 testcase cpu-unplugged cpu_unplugged
ONCE=1 testcase mtu-lowered mtu_lowered
EXTRA=1 testcase dead-peer between_hosts faults_test 'Dead*'
ONCE=1 TIMEOUT=120 testcase removal removal
LONG=1 testcase removal-under-rdma-cm removal_under_rdma_cm

ONCE=1 TIMEOUT=180 testcase races between_hosts faults_test "$RACES"
EXTRA=1 TIMEOUT=240 testcase races-by-shortcut races_by_shortcut
ONCE=1 TIMEOUT=120 testcase vandal between_hosts faults_test 'Vandal.*:Isolation.*'
ONCE=1 testcase quotas quotas
ONCE=1 testcase many-queues many_queues 600 'ManyQueues.*:Arenas.*' 400
for kind in Cq Qp Srq; do
	BOOT=slub_debug=- LONG=1 TIMEOUT=600 testcase "250000-${kind,}s" most_queues $kind
done
LONG=1 testcase root-quota between_hosts faults_test 'Quota.EvenRoot*'

LONG=1 testcase two-to-one-1-percent two_to_one 1% 3
LONG=1 testcase two-to-one-10-percent two_to_one 10% 3
EXTRA=1 TIMEOUT=120 testcase churn between_hosts churn 200
# A boot of its own, since slabs that other cases left half empty make the first QPs look cheap.
BOOT=slab_nomerge ONCE=1 TIMEOUT=120 testcase 1000-qps many_qps 1000
BOOT=slab_nomerge LONG=1 TIMEOUT=300 testcase 10000-qps many_qps 10000
LONG=1 TIMEOUT=120 testcase slow-link many_qps_on_slow_link
LONG=1 TIMEOUT=120 testcase paused-crowd many_qps_through_a_pause
LONG=1 TIMEOUT=180 testcase sweep sweep
