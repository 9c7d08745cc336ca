# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# Devices on the kinds of interface that people have.

# shellcheck source=tests/guest/network/links.sh
source "$TOP/tests/guest/network/links.sh"

verbs_traffic() {
	COUNT=5 pingpong rc 65536
	expect_counter weft_a tx_batches -ge 4
}

all_traffic() {
	verbs_traffic
	run_rping
}

# stacked TYPE [OPTION]...: eth0 is an interface of that type on top of the veth.
stacked() {
	wired_namespaces
	ip -n a link add eth0 link wire0 type "$@"
	ip -n b link add eth0 link wire0 type "$@"
	bring_up a b
	all_traffic
}

# Its parent answers ARP for its address too, and may be first.
on_macvlan() {
	stacked macvlan mode bridge
	ip -n a neighbour replace "${IP4[b]}" dev eth0 nud permanent \
		lladdr "$(on b cat /sys/class/net/wire0/address)"
	all_traffic
}

tagged_traffic() {
	capture_one b wire0 "vlan $1 and udp dst port 4791"
	all_traffic
	expect_captured
}

# One device for each VLAN, so two on one card.
device_per_vlan() {
	local host

	wired_namespaces
	for host in a b; do
		ip -n $host link add eth0 link wire0 type vlan id 10
		ip -n $host link add eth1 link wire0 up type vlan id 20
	done
	bring_up a b
	tagged_traffic 10
	expect_match 'netdev eth0' "$(on a rdma link show weft_a/1)"
	start_server ibv_rc_pingpong -c -n 20 -d weft_b -g 0
	run_client ibv_rc_pingpong -c -n 20 -d weft_a -g 0 "${IP4[b]}"

	IP4+=([a]=198.51.100.1 [b]=198.51.100.2) DEVICE+=([a]=weft_a2 [b]=weft_b2)
	for host in a b; do
		ip -n $host address add "${IP4[$host]}/24" dev eth1
		on $host rdma link add "${DEVICE[$host]}" type weft netdev eth1
		echo 0 >"/sys/class/infiniband/${DEVICE[$host]}/ports/1/hw_counters/lifespan"
		wait_for gid_index $host "${IP4[$host]}"
	done
	! gid_index a 192.0.2.1 || fail "the second VLAN's device has the first one's address"
	tagged_traffic 20
}

# As with hardware: the device is on the card, and has its VLANs' addresses.
vlan_above_device() {
	local host

	wired_namespaces
	for host in a b; do
		ip -n $host link add eth0 link wire0 type vlan id 30
		configure_interface $host
	done
	INTERFACE+=([a]=wire0 [b]=wire0)
	add_device a weft
	add_device b weft
	wait_for host_is_ready a
	wait_for host_is_ready b
	tagged_traffic 30
}

# enslaving TYPE [OPTION]...: eth0 is an interface of that type that owns the veths in $WIRES.
enslaving() {
	local host name

	for host in a b; do
		ip -n $host link add eth0 type "$@"
		for name in ${WIRES:-wire0}; do
			printf 'link set %s\n' "$name down" "$name master eth0" "$name up"
		done | ip -n $host -batch -
	done
	bring_up a b
}

on_bridge() {
	wired_namespaces
	enslaving bridge
	all_traffic
}

has_sent() {
	(($(counter weft_a tx_packets) >= $1))
}

fail_over_soon() {
	wait_for has_sent $(($(counter weft_a tx_packets) + 500))
	ip -n a link set wire0 down
}

bond_failover() {
	local failover

	wired_namespaces
	wire wire1
	WIRES='wire0 wire1' enslaving bond mode active-backup miimon 10 primary wire0
	run_rping

	start_server rping -s -a "${IP4[b]}" -V -S 32000
	fail_over_soon &
	failover=$!
	crossing 3000 3000 on a rping -c -a "${IP4[b]}" -V -C 100 -S 32000
	wait $failover
	# The RDMA core renews a bond's GIDs, and cannot send the disconnect from an old one.
	stop_server
	expect_match 'active_slave wire1' "$(ip -n a -details link show eth0)"
	all_traffic
}

wireguard_hosts() {
	local host

	wireguard_tunnel eth0
	for host in a b; do
		# The device comes first, so that it has to notice the addresses.
		add_device $host weft
		configure_interface $host
	done
	wait_for host_is_ready a
	wait_for host_is_ready b
}

on_wireguard() {
	wireguard_hosts
	verbs_traffic
	FAMILY=6 COUNT=5 pingpong ud 1000
}

# The RDMA core keeps the GID, and finds a route from it for as long as the host has the address.
removed_address() {
	local index SERVER=a

	wireguard_hosts
	ip -n b route add "${IP4[a]}" dev eth0
	ip -n b route add "${IP6[a]}" dev eth0
	ip -n b address add 203.0.113.2/32 dev eth0
	for FAMILY in 4 6; do
		index=$(gid_index b "$(address_of b)")
		ip -n b address flush dev eth0 to "$(address_of b)"
		ip -n b address add "$(address_of b)" dev wire0
		start_server ibv_ud_pingpong -d weft_a -g "$(gid_index a "$(address_of a)")" -n 1
		! on b ibv_ud_pingpong -d weft_b -g "$index" -n 1 198.51.100.1 || fail "the GID worked"
		stop_server
		expect_match "$(address_of b) is no longer an address of eth0" "$(dmesg)"
	done
	expect_counter weft_b tx_packets -eq 0
}

# rdma_cm looks for RoCE GIDs on Ethernet interfaces only.
cm_on_wireguard() {
	wireguard_hosts
	rping_is_refused 'rdma_bind_addr: No such device' -s -a "${IP4[a]}"
	rping_is_refused 'ADDR_ERROR, error -19' -c -a "${IP4[b]}"
}

# rdma_cm refuses loopback addresses even with a device on lo. A dummy interface serves instead.
without_network() {
	local address

	add_namespace a weft
	ip -n a link add eth0 type dummy
	bring_up a
	SERVER=a run_rping
	SERVER=a FAMILY=6 run_rping

	on a rdma link add weft_lo type weft netdev lo
	for address in 127.0.0.1 ::1; do
		rping_is_refused 'rdma_resolve_route: No such device' -c -a $address
	done
}

unprivileged_user() {
	local -a as_nobody=(prlimit --memlock=8388608 setpriv --reuid=65534 --regid=65534 --clear-groups)

	two_hosts
	start_server "${as_nobody[@]}" rping -s -a "${IP4[b]}" -V -C 20 -S 4000
	crossing 80 80 run_client "${as_nobody[@]}" rping -c -a "${IP4[b]}" -V -C 20 -S 4000
}

# What programs read to choose a device and to place themselves near it.
discovery() {
	local parent=/sys/class/infiniband/weft_a/device

	two_hosts
	expect_match '^eth0$' "$(on a ls $parent/net)"
	expect_match '^-1$' "$(<$parent/numa_node)"
	expect_match '^0-1$' "$(<$parent/local_cpulist)"
	expect_match '^0*3$' "$(<$parent/local_cpus)"
	expect_match '^10 Gb/sec' "$(</sys/class/infiniband/weft_a/ports/1/rate)"
	[[ ! -e $parent/modalias ]] || fail "the parent looks like hardware"

	printf 'link set eth0 %s\n' down 'name wan0' | ip -n a -batch -
	expect_match '^wan0$' "$(on a ls $parent/net)"
}

refusals() {
	two_hosts
	! on a rdma link add other type weft netdev eth0 || fail "eth0 got a second device"
	expect_match 'eth0 already has a Weft device' "$(dmesg)"
	! on a rdma link add weft_b type weft netdev lo || fail "a name was used twice"
	expect_match 'named weft_b exists' "$(dmesg)"
	pingpong rc 4096
}

LONG=1 testcase device-per-vlan device_per_vlan
LONG=1 testcase vlan-above-device vlan_above_device
EXTRA=1 testcase macvlan on_macvlan
LONG=1 testcase ipvlan stacked ipvlan mode l2
LONG=1 testcase bridge on_bridge
ONCE=1 testcase bond-failover bond_failover
ONCE=1 testcase wireguard on_wireguard
LONG=1 testcase removed-address removed_address
LONG=1 testcase wireguard-refuses-cm cm_on_wireguard
LONG=1 testcase dummy without_network
ONCE=1 testcase unprivileged-user unprivileged_user
ONCE=1 testcase discovery discovery
ONCE=1 testcase refusals refusals
