# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# NVMe over Fabrics, with the kernel's initiator and target in one guest.

# shellcheck source=tests/guest/storage/nvme.sh
source "$TOP/tests/guest/storage/nvme.sh"

# Keeps the queues full, and returns once data flows. Sets $load.
start_load() {
	fio --name=load --filename="$disk" --rw=randrw --bs=64k --iodepth=32 --ioengine=libaio \
		--direct=1 --time_based --runtime=60 --clocksource=clock_gettime --thread >/run/load.log 2>&1 &
	load=$!
	await_traffic b
}

expect_load_to_fail() {
	! wait "$load" || fail "fio saw no error: $(</run/load.log)"
}

# Disconnecting drains queue pairs that are full of work.
disconnect_under_load() {
	set_up
	connect
	start_load
	disconnect
	expect_load_to_fail
	wait_for has_no_connections b

	connect --nr-poll-queues 1
	crossing 2048 2048 verified_io "$disk" 2M --bs=16k --iodepth=8 --ioengine=io_uring --hipri
}

# The target shares its receive queue, which changes how its queue pairs drain.
devices_removed_under_load() {
	set_up use_srq=1
	connect
	start_load
	rdma link delete weft_a
	expect_load_to_fail
	wait_for has_no_connections b

	add_device a weft
	wait_for host_is_ready a
	connect
	start_load
	rdma link delete weft_b
	# The initiator holds its requests back while it hopes for the target's return.
	wait_for controller_is connecting
	disconnect
	expect_load_to_fail
}

# Busy programs on both CPUs must not keep a live target from answering.
depths_under_contention() {
	local cpu depth

	set_up
	connect --queue-size 1024
	for cpu in 0 0 1 1; do
		taskset -c $cpu bash -c 'while :; do :; done' &
	done
	for depth in "$@"; do
		verified_io "$disk" 4M --bs=4k --iodepth="$depth"
	done
	expect_counter weft_a retries_exceeded -eq 0
	expect_counter weft_b retries_exceeded -eq 0
	[[ $(dmesg) != *'error recovery'* ]] || fail "the initiator had to reconnect"
}

# fio sees no error: its requests wait until the initiator has connected again.
link_down_under_load() {
	local load

	set_up
	connect --keep-alive-tmo 2 --reconnect-delay 1
	verified_io "$disk" 32M --bs=64k --iodepth=32 --rate=8m &
	load=$!
	await_traffic b
	# With its route gone, the traffic would go by loopback.
	ip route add unreachable "${IP4[a]}" table 100 metric 1
	at_exit 'ip route flush table 100'
	ip link set veth_b down
	wait_for controller_is connecting
	ip link set veth_b up
	ip route add "${IP4[a]}" dev veth_b src "${IP4[b]}" table 100
	wait $load
	controller_is live
	disconnect
}

ONCE=1 TIMEOUT=120 testcase verify nvme_carries_data
LONG=1 TIMEOUT=120 testcase link-down-under-load link_down_under_load
LONG=1 TIMEOUT=120 testcase reconnect reconnect_for 10
LONG=1 TIMEOUT=120 testcase reconnect-one-cpu on_one_cpu reconnect_for 10
LONG=1 TIMEOUT=240 testcase depths-under-contention depths_under_contention 1 4 16 64 256 1024
LONG=1 TIMEOUT=120 testcase disconnect-under-load disconnect_under_load
LONG=1 TIMEOUT=120 testcase devices-removed-under-load devices_removed_under_load
