# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Devices in network namespaces that must not notice one another.

is_gone() {
	[[ $(ls /sys/class/weft/devices/) != *weft.* ]]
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

# Root of a container has no CAP_SYS_ADMIN.
foreign_device() {
	local -a confined=(setpriv --bounding-set -sys_admin)
	local output

	two_hosts
	on a "${confined[@]}" ibv_devinfo -d weft_a
	! output=$(on a "${confined[@]}" ibv_devinfo -d weft_b 2>&1) || fail "a opened the device of b"
	expect_match 'Failed to open' "$output"
	expect_match 'weft_b: .* any_namespace' "$(dmesg)"
	on a ibv_devinfo -d weft_b
	weft set weft_b any_namespace=on
	on a "${confined[@]}" ibv_devinfo -d weft_b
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

# In KiB. Slabs hold sysfs, and what they could give back is only its cache.
kernel_memory() {
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' /proc/meminfo
}

# add_namespaces FIRST LAST: each has one device.
add_namespaces() {
	local number

	for ((number = $1; number <= $2; number++)); do
		ip -batch - <<-END
			netns add n$number
			link add eth0 netns n$number up type dummy
		END
		nsenter "--net=/run/netns/n$number" rdma link add "weft$number" type weft netdev eth0
	done
}

# expect_growth_under MIB
expect_growth_under() {
	local grown=$((($(kernel_memory) - before) / 1024))

	echo "$(ip netns | wc -l) namespaces with a device each take $grown MiB"
	((grown < $1)) || fail "that is not under $1"
}

many_namespaces() {
	local before status count=16

	modprobe dummy numdummies=0
	before=$(kernel_memory)
	add_namespaces 1 15
	[[ $(weft doctor) != *netns-mode* ]] || fail "15 namespaces are not many"
	add_namespaces 16 16
	# A debug kernel's objects are several times as large.
	if ((SLOWDOWN == 1)); then
		add_namespaces 17 32
		expect_growth_under 80
		add_namespaces 33 64
		expect_growth_under 200
		count=64
	fi

	time status=$(weft status --json)
	expect_match "^$count\$" "$(jq '[.devices[] | select(.gids | length == 1)] | length' <<<"$status")"
	expect_match "note +netns-mode +$count namespaces.*set netns exclusive" "$(weft doctor || true)"
	ip -all netns delete
	SLOWDOWN=$((5 * SLOWDOWN)) wait_for is_gone
}

# gids_in_status COMMAND...: how many of the addresses below it lists.
gids_in_status() {
	"$@" weft status --json | jq '[.devices[].gids[] | select(.address | test("^10[.]"))] | length'
}

has_gids() {
	(($(on b ibv_devinfo -v -d weft_b | grep -c '::ffff:10\.') == $1))
}

# More addresses come than the namespace's copy of sysfs has room for.
many_addresses() {
	local output

	two_hosts
	printf 'address add 10.0.0.%d/32 dev eth0\n' {1..100} | ip -n b -batch -
	ip -n a route add 10.0.0.0/24 dev eth0
	wait_for has_gids 100
	IP4[b]=10.0.0.100
	introduce a b
	run_rping
	expect_match '^100$' "$(gids_in_status)"
	expect_match 'weft_b: GIDs from index 16 on work' "$(dmesg)"
	output=$(on b weft status 2>&1)
	expect_match 'weft_b has more GIDs than sysfs lists' "$output"

	rdma link delete weft_b
	add_device b weft
	expect_match '^100$' "$(gids_in_status on b)"
}

LONG=1 testcase many-addresses many_addresses
BOOT=slub_debug=- LONG=1 TIMEOUT=400 testcase many many_namespaces
ONCE=1 testcase same-addresses same_addresses
ONCE=1 testcase namespace-deleted namespace_deleted
LONG=1 testcase interface-moved interface_moved
ONCE=1 testcase foreign-device foreign_device
EXTRA=1 testcase exclusive-mode exclusive_mode
