# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# An InfiniBand subnet under OpenSM, and what runs on it.

# shellcheck source=tests/guest/fabric/diagnostics.sh
source "$TOP/tests/guest/fabric/diagnostics.sh"
# shellcheck source=tests/guest/fabric/srp.sh
source "$TOP/tests/guest/fabric/srp.sh"
# shellcheck source=tests/guest/mpi/mpi.sh
source "$TOP/tests/guest/mpi/mpi.sh"
# shellcheck source=tests/guest/mpi/ucx.sh
source "$TOP/tests/guest/mpi/ucx.sh"
# shellcheck source=tests/guest/ofi/drivers.sh
source "$TOP/tests/guest/ofi/drivers.sh"
# shellcheck source=tests/guest/verbs/filters.sh
source "$TOP/tests/guest/verbs/filters.sh"

export MODE=ib

# These are about IP, or about what a RoCE port is.
ROCE_ONLY='Multicast.*:MtuMismatch.*:Datagram.GrhHolds*:Limits.PortLooksLikeRoce'
ROCE_ONLY+=':Objects.AddressHandleNeedsAGrh*:Collectives.DiscoveryFindsRoce*'

infiniband_test() {
	PROGRAM=infiniband-test verbs_test "$@"
}

expect_direct_data() {
	local host

	for host; do
		expect_counter "weft_$host" rx_bad_icrc -eq 0
		expect_counter "weft_$host" rx_malformed -eq 0
		expect_counter "weft_$host" tx_to_switch -le 50
	done
}

comes_up() {
	begin_fabric
	plug_in a b c
	expect_match 'PORT_DOWN.*link_layer:\s+InfiniBand' "$(ibv_devinfo -d weft_a)"
	join_all a b c
	start_manager a
	await_ports ACTIVE a b c
	wait_for has_logged opensm-a 'SUBNET UP'

	infiniband_test 'Lid*'
	verbs_test "$BASICS"
	expect_counter weft_a tx_batches -ge 1
	expect_direct_data a b
	start_ipoib a b c
	run_rping
	expect_no_manager_error
}

diagnostics() {
	bare_subnet a b c
	check_topology
	check_queries
	check_ibping
	check_counters
	check_trap
	expect_no_manager_error
	check_ibportstate
}

# all_verbs FILTER
all_verbs() {
	bare_subnet a b
	crossing 10 10 verbs_test "$1"
	expect_direct_data a b
}

with_grh() {
	VERBS_GRH=1 "$@"
}

over_ipv6() {
	UNDERLAY=([a]=2001:db8:1::1 [b]=2001:db8:1::2)
	subnet_hosts a b
	infiniband_test 'Lid*'
	verbs_test "$BASICS"
	run_mckey
	expect_direct_data a b
}

jumbo() {
	begin_fabric
	plug_in a b
	start_switch a --mtu 4096
	start_agent a
	start_agent b
	start_manager a
	await_ports ACTIVE a b
	verbs_test "$BASICS"
	by_underlay perftest write bw 65536
	(($(counter weft_a tx_bytes) / $(counter weft_a tx_packets) > 1200)) || fail "packets are small"
}

smallest_mtu() {
	MTU=1154 bare_subnet a b
	VERBS_GRH=1 infiniband_test 'Lid*'
	VERBS_GRH=1 verbs_test "$BASICS:XrcMix.*"
	expect_counter weft_a tx_too_big -eq 0
}

lossy() {
	local host

	bare_subnet a b
	for host in a b; do
		send_single_packets $host
		tc -n ethernet qdisc add dev to_$host root netem limit 10000 loss 2% duplicate 1%
	done
	verbs_test 'Data.*/RcClassic:Ordering.*Classic:Atomic.*Classic:RandomMix.*Classic'
	verbs_test "$RARE_VERBS"
	expect_counter weft_a tx_repairs -ge 1
}

stock_programs() {
	subnet_hosts a b
	every_pingpong
	pingpong ud 4096
	with_grh every_pingpong
	rare_pingpongs
	every_bandwidth_test
	every_latency_test
}

# checked_copy HOST: a file goes there from host a over TCP.
checked_copy() {
	head -c 4M /dev/urandom >/run/sent
	SERVER=$1 start_server busybox nc -l -p 5000 -e dd of=/run/received bs=64k status=none
	SERVER=$1 crossing 1000 1 run_client bash -c "cat /run/sent >/dev/tcp/${IP4[$1]}/5000"
	cmp /run/sent /run/received
}

group_has_port() {
	[[ $(diag ibroute -M "$(switch_lid)") == *0xc000*x* ]]
}

ipoib() {
	local host

	subnet_hosts a b c
	expect_match 'mtu 2044' "$(ip -n a link show ib0)"
	on a busybox ping -c 1 -s 2000 "${IP4[b]}"
	on b busybox ping -c 1 "${IP6[c]}"
	checked_copy b
	every_cm_program
	wait_for group_has_port
	expect_counter weft_c link_rx_multicast -ge 1

	for host in a c; do
		ip -n $host link set ib0 down
		ip -n $host link set ib0 type ipoib mode connected
		ip -n $host link set ib0 up mtu 65520
		wait_for has_carrier $host ib0
	done
	wait_for introduce a c
	checked_copy c
	expect_match 'type RC .*ib_ipoib' "$(rdma resource show qp link weft_c/1)"
	expect_no_manager_error
}

partitions() {
	local host

	begin_fabric
	plug_in a b c
	cat >"$FABRIC/partitions" <<-END
		Default=0x7fff, ipoib : ALL=full ;
		Blue=0x11, ipoib : $(guid_of a)=full, $(guid_of b)=limited, $(guid_of c)=limited ;
		Green=0x22 : $(guid_of a)=full, $(guid_of b)=full ;
	END
	join_all a b c
	start_manager a --Pconfig "$FABRIC/partitions" --lmc 2
	await_ports ACTIVE a b c
	THIRD=c infiniband_test 'Partitions.*:PathBits.*'

	# The connection manager's QP 1 is in every partition of its port.
	start_ipoib a b c
	for host in a b c; do
		IP4["$host"]=203.0.113.${IP4[$host]##*.}
		ip -n $host link add blue link ib0 type ipoib pkey 0x8011
		ip -n $host address add "${IP4[$host]}/24" dev blue
		ip -n $host link set blue up
		wait_for has_carrier $host blue
	done
	wait_for introduce a b
	run_rping
	! on b busybox ping -c 1 -W 1 "${IP4[c]}" || fail "two limited members reach each other"
	expect_no_manager_error
}

# Every SMP but the manager's is denied.
management_key() {
	begin_fabric
	plug_in a b
	join_all a b
	printf '%s\n' 'm_key 0x1234' 'm_key_protection_level 2' >"$FABRIC/opensm.conf"
	start_manager a --config "$FABRIC/opensm.conf"
	await_ports ACTIVE a b
	! diag smpquery -t 100 nodeinfo "$(port_value b lid)" || fail "the port has answered"
	! diag smpquery -t 100 -D nodeinfo 0,1 || fail "the switch has answered"
	expect_match 'MkeyViolations:\.+[1-9]' "$(diag smpquery -y 0x1234 portinfo "$(port_value b lid)")"
	expect_match 'MkeyViolations:\.+[1-9]' "$(diag smpquery -y 0x1234 -D portinfo 0,1 0)"
}

beside_roce() {
	local host side=C

	bare_subnet a b
	for host in a b; do
		on $host rdma link add roce_$host type weft netdev eth0
		export "VERBS_DEVICE_$side=roce_$host" "VERBS_GID_$side=$(roce_gid $host)"
		side=D
	done
	infiniband_test 'BothLinkLayers.*'
	expect_counter roce_b rx_unknown_qp -eq 1
}

roce_gid() {
	local -A DEVICE=(["$1"]=roce_$1)

	wait_for gid_index "$1" "${UNDERLAY[$1]}"
}

# The installed dissector reads what tcpdump sees, as Documentation/fabric.md tells it.
capture() {
	local capturer decoded

	bare_subnet a b
	: >/run/tcpdump.log
	ip netns exec a tcpdump -Z root -i eth0 --immediate-mode -w /run/in.pcap \
		udp port 4793 or udp port 4794 2>>/run/tcpdump.log &
	capturer=$!
	wait_for is_capturing
	diag smpquery nodeinfo "$(port_value b lid)"
	VERBS_GRH=1 COUNT=5 by_underlay pingpong rc 500
	kill $capturer
	wait $capturer

	decoded=$(tshark -r /run/in.pcap)
	expect_match "LID: $(port_value a lid) [^ ]+ LID: $(port_value b lid) .*SubnGet\\(NodeInfo\\)" "$decoded"
	expect_match 'fe80::657:.* RC Send Only.* RC Acknowledge' "$decoded"
	[[ $decoded != *Malformed* ]] || fail "$decoded"
}

# many_hosts COUNT [SWITCH_OPTION]...
many_hosts() {
	local -a hosts=(a)
	local number host

	for ((number = 2; number <= $1; number++)); do
		hosts+=("h$number")
		UNDERLAY["h$number"]=198.51.100.$number
	done
	begin_fabric
	plug_in "${hosts[@]}"
	start_switch a "${@:2}"
	for host in "${hosts[@]}"; do
		start_agent "$host"
		await_ports INIT "$host"
	done
	start_manager a
	await_ports ACTIVE "${hosts[@]}"
	(($(diag ibhosts | wc -l) == $1)) || fail "ibhosts finds: $(diag ibhosts)"
	CLIENT=h2 SERVER=h$1 by_underlay pingpong rc 4096
	expect_no_manager_error
}

several_switches() {
	many_hosts 3 --ports 300
	(($(diag ibswitches | wc -l) == 4)) || fail "ibswitches finds: $(diag ibswitches)"
	expect_match 'Weft spine.*Weft leaf 3' \
		"$(diag ibtracert "$(port_value a lid)" "$(diag ibswitches | sed -n 's/.*leaf 3.* lid \([0-9]*\).*/\1/p')")"
}

TIMEOUT=120 testcase comes-up comes_up
LONG=1 TIMEOUT=180 testcase diagnostics diagnostics
LONG=1 TIMEOUT=180 testcase ipoib ipoib
EXTRA=1 TIMEOUT=120 testcase partitions partitions
LONG=1 TIMEOUT=300 testcase verbs with_grh all_verbs "-$BY_NAME:$ROCE_ONLY"
LONG=1 TIMEOUT=300 testcase verbs-by-lid all_verbs 'Data.*:Datagram.*:RandomMix.*-Datagram.GrhHolds*'
LONG=1 TIMEOUT=180 testcase stock-programs stock_programs
LONG=1 TIMEOUT=120 testcase ipv6 over_ipv6
LONG=1 TIMEOUT=120 MTU=9000 testcase jumbo jumbo
LONG=1 TIMEOUT=120 testcase smallest-mtu smallest_mtu
LONG=1 TIMEOUT=180 testcase lossy lossy
LONG=1 testcase management-key management_key
LONG=1 TIMEOUT=120 testcase capture capture
LONG=1 testcase beside-roce beside_roce
LONG=1 TIMEOUT=180 testcase srp srp_with_data_check
LONG=1 TIMEOUT=120 testcase several-switches several_switches
LONG=1 TIMEOUT=400 testcase 32-hosts many_hosts 32

LONG=1 TIMEOUT=120 testcase ofi-msg between_hosts debian_ofi_test Msg
LONG=1 TIMEOUT=120 testcase ofi-dgram between_hosts ofi_test Dgram
LONG=1 TIMEOUT=120 testcase ofi-rxm between_hosts ofi_test Rxm
LONG=1 TIMEOUT=120 testcase xrc between_hosts xrc_programs
LONG=1 TIMEOUT=120 testcase ofi-rxd between_hosts debian_ofi_test Rxd
LONG=1 TIMEOUT=180 testcase ucx-rc between_hosts ucx_operations rc
LONG=1 TIMEOUT=180 testcase ucx-ud between_hosts ucx_operations ud
LONG=1 TIMEOUT=240 testcase mpi-ofi open_mpi_over_ofi --mca osc pt2pt
LONG=1 TIMEOUT=240 testcase mpi-ucx open_mpi_over_ucx rc_verbs,ud_verbs:aux
