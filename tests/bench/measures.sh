# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Each measure runs for $DURATION seconds between $CLIENT and $SERVER, and prints one number.

# rdma_bandwidth OPERATION OPTION...: MiB a second.
rdma_bandwidth() {
	timed_perftest "ib_$1_bw" bandwidth "${@:2}"
}

# rdma_rate OPERATION OPTION...: thousands of messages a second.
rdma_rate() {
	timed_perftest "ib_$1_bw" message_rate "${@:2}" | awk '{ print $1 * 1000 }'
}

# rdma_latency OPERATION OPTION...: the mean, in microseconds.
rdma_latency() {
	timed_perftest "ib_$1_lat" latency "${@:2}"
}

# One stream, as its receiver saw it, in MiB a second.
tcp_bandwidth() {
	start_server iperf3 --server --one-off
	run_client iperf3 --client "${IP4[$SERVER]}" --time "$DURATION" --json >/run/iperf3.json
	jq -e '.end.sum_received.bits_per_second / 8 / 1048576' /run/iperf3.json
}

# tcp_latency OPTION...: the mean, in microseconds. Both ends spin, as the RDMA programs do.
tcp_latency() {
	local -a common=(--tcp --nonblocked --ip "${IP4[$SERVER]}")
	local report

	start_server sockperf server "${common[@]}"
	report=$(on "$CLIENT" taskset -c 1 sockperf ping-pong "${common[@]}" --time "$DURATION" "$@")
	stop_server
	expect_match 'Summary: [A-Za-z ]+ is ([0-9.]+) usec' "$report"
	echo "${BASH_REMATCH[1]}"
}
