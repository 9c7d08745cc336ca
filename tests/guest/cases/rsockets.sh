# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# librdmacm's rsockets programs.

# stream rstream|riostream BYTES TRANSFERS ITERATIONS [OPTION]...
stream() {
	local packets=$(($(packets_for "$2") * $3 * $4)) output

	output=$(crossing $packets $packets cm_pair "$1" "${SERVER_OPTIONS-} -b" -s \
		-T verify -S "$2" -C "$3" -I "$4" "${@:5}") || fail "$output"
	echo "$output"
	# A run's figures are printed only if every byte was right.
	expect_match $'\ncustom ' "$output"
	expect_match $'\ncustom ' "$(</run/server.log)"
}

# The sizes are those of a default run, which measures latency and then bandwidth.
streams() {
	two_hosts
	stream "$1" 64 1 200
	stream "$1" 4096 100 2
	stream "$1" 65536 10 2
	stream "$1" 1048576 2 2
}

# A default run succeeds even if its rounds fail, but prints only those whose bytes were right.
default_run() {
	local packets=$((2 * (100000 + 10000 * 4 + 1000 * 64 + 100 * 1024))) output round

	two_hosts
	output=$(crossing $packets $packets cm_pair "$1" -b -s -T verify) || fail "$output"
	echo "$output"
	for round in {64,4k,64k,1m}_{lat,bw}; do
		expect_match $'\n'"$round " "$output"
		expect_match $'\n'"$round " "$(</run/server.log)"
	done
}

blocking() {
	two_hosts
	stream rstream 100000 10 2 -T blocking
}

# With "-T async", rstream gives up at POLLHUP even if data is waiting. The server
# hangs up straight after its last send, so only the server is sure not to see that.
polling_server() {
	two_hosts
	SERVER_OPTIONS='-T async' stream rstream 100000 10 2
}

copy_file() {
	local bytes=10000001

	two_hosts
	head -c $bytes /dev/urandom >/run/original
	start_server rcopy
	crossing "$(packets_for $bytes)" 1 on a rcopy /run/original "${IP4[b]}:/run/copy"
	stop_server
	cmp /run/original /run/copy
	rm /run/original /run/copy
}

ONCE=1 testcase rstream streams rstream
LONG=1 testcase rstream-blocking blocking
LONG=1 testcase rstream-async polling_server
LONG=1 TIMEOUT=900 testcase rstream-defaults default_run rstream
LONG=1 testcase riostream streams riostream
LONG=1 TIMEOUT=900 testcase riostream-defaults default_run riostream
ONCE=1 testcase rcopy copy_file
