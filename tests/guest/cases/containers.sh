# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Devices in network namespaces that must not notice one another.

is_gone() {
	[[ $(ls /sys/devices) != *weft.* ]]
}

# Hosts c and d have the very addresses of a and b.
same_addresses() {
	local other first_pair

	two_hosts
	IP4+=([c]=${IP4[a]} [d]=${IP4[b]}) IP6+=([c]=${IP6[a]} [d]=${IP6[b]})
	host_pair c weft d weft

	ip netns exec d rping -s -a "${IP4[d]}" -V -C 20 -S 4000 &
	other=$!
	wait_for is_listening d
	run_rping
	COUNT=10 pingpong ud 1000
	expect_counter weft_c rx_packets -eq 0
	expect_counter weft_d rx_packets -eq 0

	first_pair=$(($(counter weft_a rx_packets) + $(counter weft_b rx_packets)))
	CLIENT=c SERVER=d crossing 80 80 on c rping -c -a "${IP4[d]}" -V -C 20 -S 4000
	wait $other
	(($(counter weft_a rx_packets) + $(counter weft_b rx_packets) == first_pair)) ||
		fail "the first pair heard the second"
}

namespace_deleted() {
	two_hosts
	run_rping
	ip -all netns delete
	wait_for is_gone
	[[ -z $(rdma link show) ]] || fail "devices are left: $(rdma link show)"

	two_hosts
	run_rping
}

interface_moved() {
	two_hosts
	ip netns add c
	ip -n a link set eth0 netns c
	ip netns delete a
	wait_for test ! -e /sys/class/infiniband/weft_a

	INTERFACE+=([c]=eth0)
	bring_up c
	wait_for host_is_ready b
	CLIENT=c run_rping
}

# The mode can change only while no other namespace exists, and those die slowly.
set_mode() {
	wait_for rdma system set netns "$1" 2>/dev/null
}

leave_exclusive_mode() {
	ip -all netns delete
	set_mode shared
}

has_ipv4_gid() {
	[[ $(on "$1" ibv_devinfo -v) == *"::ffff:${IP4[$1]}"* ]]
}

packets_received() {
	on "$1" rdma -j statistic show link "weft_$1/1" | jq '.[0].rx_packets'
}

exclusive_mode() {
	local host

	set_mode exclusive
	trap leave_exclusive_mode EXIT
	add_namespace a weft
	add_namespace b weft
	ip link add eth0 netns a type veth peer eth0 netns b
	for host in a b; do
		configure_interface $host
		on $host rdma link add weft_$host type weft netdev eth0
		wait_for has_ipv4_gid $host
	done

	[[ -z $(rdma dev show) ]] || fail "the first namespace sees: $(rdma dev show)"
	for host in a b; do
		expect_match "^weft_$host\$" "$(on $host ibv_devices | awk 'NR > 2 { print $1 }')"
	done
	cm_pair rping '-s -a' '-c -a' -V -C 20 -S 4000
	(($(packets_received a) >= 80 && $(packets_received b) >= 80)) || fail "the devices were not used"

	ip -all netns delete
	wait_for is_gone
}

ONCE=1 testcase same-addresses same_addresses
ONCE=1 testcase namespace-deleted namespace_deleted
LONG=1 testcase interface-moved interface_moved
ONCE=1 testcase exclusive-mode exclusive_mode
