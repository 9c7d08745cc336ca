# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# NVMe over Fabrics, with the kernel's initiator and target in one guest.

# shellcheck source=tests/guest/storage/nvme.sh
source "$TOP/tests/guest/storage/nvme.sh"

# set_up [TARGET_PARAMETER]...
set_up() {
	first_namespace_hosts
	start_target "$@"
	start_initiator
}

# Keeps the queues full, and returns once data flows. Sets $load.
start_load() {
	local goal=$(($(counter weft_b rx_packets) + 2000))

	fio --name=load --filename="$disk" --rw=randrw --bs=64k --iodepth=32 --ioengine=libaio \
		--direct=1 --time_based --runtime=60 --clocksource=clock_gettime --thread >/run/load.log 2>&1 &
	load=$!
	wait_for has_received $goal
}

has_received() {
	(($(counter weft_b rx_packets) >= $1))
}

expect_load_to_fail() {
	! wait "$load" || fail "fio saw no error: $(</run/load.log)"
}

verify() {
	set_up
	trace_keys
	expect_match "subnqn: +$NQN" "$(nvme discover -t rdma -a "$(address_of b)")"
	connect
	crossing 16384 16384 mixed_io
	crossing 8192 8192 verified_io "$disk" 8M --bs=4k --iodepth=1024
	expect_key_changes 2048 0 2048
	disconnect
	wait_for has_no_connections b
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

ONCE=1 TIMEOUT=120 testcase verify verify
LONG=1 TIMEOUT=120 testcase disconnect-under-load disconnect_under_load
LONG=1 TIMEOUT=120 testcase devices-removed-under-load devices_removed_under_load
