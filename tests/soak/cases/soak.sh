# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Every operation and every fault, in an order that $SEED fixes, for $MINUTES.
#
# Hosts a and b carry the same two connections throughout, across all that is
# done to their network and CPUs. Hosts c and d take the tests that end connections,
# and are at times iWARP hosts.

# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"
# shellcheck source=tests/guest/iwarp/iwarp.sh
source "$TOP/tests/guest/iwarp/iwarp.sh"
# shellcheck source=tests/debug/injection.sh
source "$TOP/tests/debug/injection.sh"

OPERATIONS=('Data.*/Rc*' 'Data.*/U*' 'Atomic.*:Ordering.*' 'Datagram.*:Multicast.*' '*Srq.*'
	'*Window.*' 'Reregistration.*:*Protection.*' 'Completions.*:Channel.*:*Cq.*' '*State.*'
	'InvalidRequest.*:ErrorInAChain.*:Unreliable.*' 'NotReady.*:MissingPeer.*' '*Posting.*'
	'Pag*' 'SlowPage.*' 'Xrc*' 'DeviceMemory.*:ParentDomain.*:Import.*' 'Timing.*:AtomicWrite.*')
RACES=('Process.*' 'Fork.*:Overflow.*' 'Revocation.*' 'Teardown.*' 'Vandal.*' 'DeadCrowd.That*')

# pick WORD...: sets $picked. A subshell would not advance $RANDOM.
pick() {
	picked=${*:RANDOM % $# + 1:1}
}

disturb_network() {
	pick "${NETWORK_FAULTS[@]}"
	$picked
}

run_operations() {
	pick "${OPERATIONS[@]}"
	CLIENT=c SERVER=d verbs_test "$picked"
}

run_race() {
	pick "${RACES[@]}"
	CLIENT=c SERVER=d faults_test "$picked"
}

run_by_shortcut() {
	pick "${RACES[@]}"
	CLIENT=c SERVER=c faults_test "$picked"
	CLIENT=c SERVER=c verbs_test 'RandomMix.*Classic'
}

run_churn() {
	CLIENT=c SERVER=d churn 20
}

# Fragments get past a narrow route, but not past a narrow interface, which also loses IPv6.
lower_mtu() {
	CLIENT=c SERVER=d start_flow doomed 'Doomed.*'
	ip -n c route add "${IP4[d]}" dev eth0 mtu lock 1000
	await_traffic d 200000
	ip -n c link set eth0 mtu 1000
	await_flow doomed
	ip -n c route delete "${IP4[d]}"
	ip -n c link set eth0 mtu 1500
	ip -n c address add "${IP6[c]}/64" dev eth0 nodad
	wait_for host_is_ready c
}

inject_packet_faults() {
	pick a b
	on "$picked" weft fault "weft_$picked" {lose,damage,duplicate,reorder}=1% delay=200us --seed $RANDOM
	await_traffic b
	on "$picked" weft fault "weft_$picked" clear
}

remove_and_restore() {
	pick 'rdma link delete weft_c' 'ip -n c link delete eth0' 'ip netns delete c'
	# shellcheck disable=SC2086
	CLIENT=c SERVER=d removed_by $picked
	ip netns delete d
	[[ ! -e /run/netns/c ]] || ip netns delete c
	wait_for test ! -e /sys/class/infiniband/weft_d
	host_pair c weft d weft
}

replace_devices() {
	local host

	for host in c d; do
		rdma link delete weft_$host
		add_device $host weft
		wait_for host_is_ready $host
	done
}

remove_iwarp_device() {
	removed_by rdma link delete weft_c
	add_device c weft
}

run_iwarp() {
	local MODE=iwarp CLIENT=c SERVER=d

	replace_devices
	pick "verbs_test $IWARP_DATA" "faults_test $IWARP_RACES" 'iwarp_test Handshake.*:Closing.*' \
		'iwarp_test Ready.*:Foreign.*:WrongOrder.*:Rights.*' 'churn 20' remove_iwarp_device
	# The scripted peer of the Foreign tests expects the defaults.
	if [[ $picked != *Foreign* ]] && ((RANDOM % 2)); then
		set_device c mpa_crc 0
		set_device d mpa_crc 0
		set_device c mpa_peer_to_peer 0
	fi
	$picked
	MODE=roce replace_devices
}

starve_briefly() {
	starve 2
}

mix() {
	local -a steps=(disturb_network{,,,,} run_operations{,,} run_race{,,} run_by_shortcut
		run_iwarp{,,} run_churn lower_mtu remove_and_restore unplug_cpu inject_packet_faults)
	local end=$((SECONDS + MINUTES * 60)) count step

	[[ ! -d ${INJECTORS[0]} ]] || steps+=(starve_briefly)
	bridged_hosts a b
	host_pair c weft d weft
	RANDOM=$SEED
	export GTEST_RANDOM_SEED=$SEED
	start_flow mix Steady.Mix
	CLIENT=b SERVER=a start_flow writes Steady.Writes

	for ((count = 0; SECONDS < end; count++)); do
		pick "${steps[@]}"
		step=$picked GTEST_RANDOM_SEED=$((RANDOM + 1))
		echo "at $SECONDS s: $step"
		$step
		await_traffic b
		expect_clean_kernel_log
	done
	stop_flow mix
	stop_flow writes
	echo "$count steps"
	show_counters
}

TIMEOUT=$((MINUTES * 60 + 300)) testcase mix mix
