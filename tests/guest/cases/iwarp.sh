# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# iWARP between Weft ends, and with peers that the tests play themselves.

# shellcheck source=tests/guest/iwarp/iwarp.sh
source "$TOP/tests/guest/iwarp/iwarp.sh"
# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"
# shellcheck source=tests/guest/ofi/drivers.sh
source "$TOP/tests/guest/ofi/drivers.sh"
# shellcheck source=tests/guest/mpi/mpi.sh
source "$TOP/tests/guest/mpi/mpi.sh"
# shellcheck source=tests/guest/storage/nvme.sh
source "$TOP/tests/guest/storage/nvme.sh"
# shellcheck source=tests/guest/storage/nfs.sh
source "$TOP/tests/guest/storage/nfs.sh"
# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

MODE=iwarp

basics() {
	two_hosts
	expect_match 'transport:\s+iWARP' "$(on a ibv_devinfo -d weft_a)"
	run_rping
	crossing 1000 1000 verbs_test 'Data.Sizes*/RcClassic:RandomMix.*Classic'
	iwarp_test 'Handshake.*:Closing.*:NoReceive.*:Ready.*:Foreign.*:WrongOrder.*:Rights.*'
}

# with_settings HOSTS SETTING=VALUE...
with_settings() {
	local host

	two_hosts
	for host in $1; do
		weft set "weft_$host" "${@:2}"
	done
	run_rping
	SERVER=a CLIENT=b run_rping
	crossing 1000 1000 verbs_test 'LongMessage.Rc*:RandomMix.*Classic:PagedTransport.*/Rc'
}

# The timing may have chosen the kernel's. A peer that the test plays computes its own CRCs.
vector_crc() {
	rmmod weft
	modprobe weft crc32c=pclmul
	two_hosts
	crossing 1000 1000 verbs_test 'LongMessage.Rc*:RandomMix.*Classic:PagedTransport.*/Rc'
	iwarp_test 'Foreign.*'
}

# netem damages only a buffer's linear part, so the packets must come to it single and flat.
corruption() {
	bridged_hosts a b
	pin_neighbours a b
	on a ethtool -K eth0 sg off tso off >/dev/null
	tc -n b qdisc add dev eth0 ingress
	tc -n b filter add dev eth0 ingress protocol ip matchall action csum tcp
	PROGRAM=iwarp-test start_flow sends 'Corruption.*'
	tc -n switch qdisc add dev to_b root netem corrupt 2%
	await_flow sends
	expect_counter weft_b rx_bad_crc -ge 1
}

has_cm_listener_on() {
	[[ $(on b rdma resource show cm_id) == *LISTEN*:$1* ]]
}

has_tcp_listener_on() {
	[[ -n $(ss -N b -Hltn "sport = $1") ]]
}

# One server has a port for both TCP and RDMA, as iSCSI and iSER do, before the device comes.
port_clash() {
	local port

	two_hosts
	rdma link delete weft_b
	on b rdma link add roce type weft netdev eth0
	ip netns exec b busybox nc -l -p 3260 &
	for port in 3260 3261; do
		ip netns exec b rping -s -a 0.0.0.0 -p $port -V -C 1 &
		wait_for has_cm_listener_on $port
	done
	wait_for has_tcp_listener_on 3260
	rdma link delete roce
	add_device b weft

	on a rping -c -a "${IP4[b]}" -p 3261 -V -C 1
	expect_match 'weft_b cannot serve the rdma_cm listener on 0.0.0.0:3260' "$(dmesg)"
	# A program that listens now can be told.
	ip netns exec b busybox nc -l -p 3262 &
	wait_for has_tcp_listener_on 3262
	exits 255 'Address already in use' on b rping -s -a 0.0.0.0 -p 3262
}

charges() {
	local group=/sys/fs/cgroup/charged

	two_hosts
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	at_exit "rmdir $group"
	CGROUP=$group OWN_CGROUP=/sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup) iwarp_test 'Charge.*'
}

rsockets() {
	two_hosts
	expect_match $'\ncustom ' "$(cm_pair rstream -b -s -T verify -S 65536 -C 10 -I 2)"
}

revision_1() {
	two_hosts
	weft set weft_a mpa_revision=1
	run_rping
	expect_counter weft_b hello_peers -eq 0
}

# A wildcard is offered to both devices, and must take only its own namespace's.
wildcards() {
	local client

	two_hosts
	ip netns exec a rping -s -a :: -V -C 1 &
	client=$!
	wait_for has_cm_listener a
	start_server rping -s -a 0.0.0.0 -V -C 1
	run_client rping -c -a "${IP4[b]}" -V -C 1
	on b rping -c -a "${IP4[a]}" -V -C 1
	wait $client
	SERVER=a run_rping
}

commands() {
	two_hosts
	rdma link delete weft_a
	adds weft_a eth0 --netns a --mode iwarp --name weft_a
	exits 1 'eth0 already has the iWARP device weft_a' weft add eth0 --netns a
	! on a rdma link add other type weft netdev eth0 || fail "an interface got both kinds of device"
	exits 2 'iWARP devices have no shortcut' weft set weft_a shortcut=0
	exits 0 'mpa_crc=1.mpa_peer_to_peer=1.mpa_revision=2$' weft set weft_a
	exits 0 'answers by TCP' on a weft doctor "${IP4[b]}"

	ip -n a link set eth0 address 02:00:00:00:00:07
	on a busybox arping -q -U -c 1 -I eth0 "${IP4[a]}" || true
	start_flow writes Steady.Writes
	exits 0 "weft_a: iwarp on eth0, ACTIVE.*peer +${IP4[b]}: qps 1, batching 1" on a weft status
	stop_flow writes
}

network() {
	local fault

	bridged_hosts a b
	start_flow mix Steady.Mix
	for fault in "${NETWORK_FAULTS[@]}" unplug_cpu; do
		$fault
		await_traffic b
	done
	stop_flow mix
}

# The writer has bytes in flight. rping's server, once its last are acknowledged, has none.
dead_peer() {
	local client

	bridged_hosts a b
	start_server rping -s -a "${IP4[b]}" -S 4000
	ip netns exec a rping -c -a "${IP4[b]}" -S 4000 &
	client=$!
	await_traffic b 100000
	kill -STOP $client
	SLOWDOWN=$((SLOWDOWN * 2)) start_flow writes 'Doomed.*'
	tc -n switch qdisc add dev to_b root netem loss 100%
	await_flow writes
	wait_for test ! -d "/proc/${server:?}"
	expect_counter weft_a connections_lost -ge 1
	expect_counter weft_b connections_lost -ge 1
}

removal() {
	bridged_hosts a b c d
	removed_by rdma link delete weft_a
	introduce c b
	CLIENT=c removed_by ip -n c link delete eth0
	introduce d b
	CLIENT=d REMOVAL='Unanswered.*' PROGRAM=iwarp-test removed_by rdma link delete weft_d
}

has_mpa_request() {
	[[ -s /run/mpa-request ]]
}

# An earlier case's request must not pass for a new one.
start_silent_target() {
	rm -f /run/mpa-request
	ip netns exec b busybox nc -l -p 4420 -e sh -c 'cat >/run/mpa-request' &
}

# Unlike a program, a kernel user keeps its QP, and would wait a minute for the silent peer.
remove_device_in_handshake() {
	local start

	wait_for has_mpa_request
	start=$SECONDS
	rdma link delete weft_a
	((SECONDS - start <= 5 * SLOWDOWN)) || fail "the removal took $((SECONDS - start)) s"
}

# The removal races with NVMe's clean-up, and the kernel warns if it wins. Hence the rounds.
removal_while_nvme_connects() {
	local client

	first_namespace_hosts
	start_initiator
	for _ in {1..10}; do
		start_silent_target
		wait_for has_tcp_listener_on 4420
		nvme connect -t rdma -a "${IP4[b]}" -n "$NQN" &
		client=$!
		remove_device_in_handshake
		! wait $client || fail "a connection was made"
		add_device a weft
		wait_for host_is_ready a
	done
}

removal_while_nvme_reconnects() {
	set_up
	connect --reconnect-delay 1
	rm "$TARGET_PORT/subsystems/$NQN"
	start_silent_target
	remove_device_in_handshake
}

# The socket must be bound to the VLAN that has the address, and not to the device's card.
vlan_above_device() {
	local host

	two_hosts
	for host in a b; do
		ip -n $host address flush dev eth0
		ip -n $host link add vlan30 up link eth0 type vlan id 30
		ip -n $host address add "${IP4[$host]}/24" dev vlan30
	done
	run_rping
}

libfabric() {
	two_hosts
	# A WRITE is complete before its key is looked at.
	debian_ofi_test Msg 'DeviceRma.WrongKey*'
	ofi_test Rxm 'DeviceRma.WrongKey*'
	ofi_pingpong Rxm 300000 -m tagged
}

ucx_passes_over_it() {
	local output

	two_hosts
	output=$(on a ucx_info -d 2>&1)
	expect_match 'Transport: tcp' "$output"
	[[ $output != *_verbs* && $output != *ERROR* ]] || fail "$output"
}

# At this rate the READ alone, of 8 MiB, takes longer than a close would wait in silence.
slow_close() {
	two_hosts
	tc -n b qdisc add dev eth0 root tbf rate 5mbit burst 128k limit 1m
	iwarp_test Closing.GracefulCloseFinishesWhatWasPosted
}

TIMEOUT=120 testcase basics basics
ONCE=1 testcase corruption corruption
ONCE=1 testcase port-clash port_clash
LONG=1 testcase cgroup charges
LONG=1 TIMEOUT=180 testcase verbs between_hosts verbs_test "$IWARP_VERBS"
LONG=1 testcase programs between_hosts stock_programs
LONG=1 FAMILY=6 testcase ipv6 between_hosts iwarp_test 'Handshake.*:Foreign.Revision*'
LONG=1 testcase plain with_settings 'a b' mpa_crc=0 mpa_peer_to_peer=0
LONG=1 testcase one-end-plain with_settings a mpa_crc=0 mpa_peer_to_peer=0
LONG=1 testcase vector-crc vector_crc
LONG=1 testcase revision-1 revision_1
LONG=1 testcase wildcards wildcards
LONG=1 testcase commands commands

LONG=1 testcase slow-close slow_close
LONG=1 TIMEOUT=180 testcase time-limits between_hosts iwarp_test 'TimeLimit.*:Stalling.*'
LONG=1 TIMEOUT=120 testcase network network
LONG=1 TIMEOUT=90 testcase dead-peer dead_peer
LONG=1 TIMEOUT=120 testcase removal removal
LONG=1 TIMEOUT=120 testcase removal-while-nvme-connects removal_while_nvme_connects
LONG=1 TIMEOUT=120 testcase removal-while-nvme-reconnects removal_while_nvme_reconnects
LONG=1 testcase vlan-above-device vlan_above_device
LONG=1 TIMEOUT=180 testcase races between_hosts faults_test "$IWARP_RACES"
LONG=1 TIMEOUT=120 testcase churn between_hosts churn 200

LONG=1 TIMEOUT=120 testcase libfabric libfabric
LONG=1 TIMEOUT=180 testcase mpi open_mpi_over_ofi --mca osc pt2pt
LONG=1 testcase ucx ucx_passes_over_it
LONG=1 testcase rsockets rsockets
LONG=1 TIMEOUT=120 testcase nvme nvme_carries_data
LONG=1 TIMEOUT=150 testcase nfs nfs_carries_data
