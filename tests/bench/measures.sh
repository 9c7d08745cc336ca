# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2153,SC2154
#
# The measures that stock programs take. Each runs for $DURATION seconds.

PERFTEST_PORT=18515 IPERF_PORT=5201 SOCKPERF_PORT=11111

shorter() {
	DURATION=$(((DURATION + 1) / 2)) "$@"
}

longer() {
	DURATION=$((DURATION * 2)) "$@"
}

# For paths on which a window takes seconds to settle.
much_longer() {
	DURATION=$((DURATION * 6)) "$@"
}

unpinned() {
	SERVER_CPU=0-$(($(nproc) - 1)) CLIENT_CPU=0-$(($(nproc) - 1)) "$@"
}

# perftest_pair PROGRAM OPTION...: iWARP needs rdma_cm, which also finds another machine's GID.
perftest_pair() {
	local listener=cm
	local -a near=(-R) far=(-R)

	if [[ $MODE == ib ]]; then
		listener=tcp near=() far=()
	elif [[ ! ${LINK-} ]] && ! is_iwarp "$CLIENT"; then
		listener=tcp
		near=(-x "$(gid_index "$CLIENT" "${IP4[$CLIENT]}")")
		far=(-x "$(gid_index "$SERVER" "${IP4[$SERVER]}")")
	fi
	serve $listener $PERFTEST_PORT "$@" -d "${DEVICE[$SERVER]}" "${far[@]}"
	client "$@" -d "${DEVICE[$CLIENT]}" "${near[@]}" "${IP4[$SERVER]}"
	await_server
}

# perftest_figure PROGRAM bandwidth|message_rate|latency OPTION...
perftest_figure() {
	sole_figure perftest_pair "$1" -F -D "$DURATION" --margin 0 --output "${@:2}"
}

# rdma_bandwidth OPERATION OPTION...: MiB a second.
rdma_bandwidth() {
	perftest_figure "ib_$1_bw" bandwidth "${@:2}"
}

# rdma_rate OPERATION OPTION...: thousands of messages a second.
rdma_rate() {
	perftest_figure "ib_$1_bw" message_rate "${@:2}" | awk '{ print $1 * 1000 }'
}

# rdma_latency OPERATION OPTION...: the mean, in microseconds.
rdma_latency() {
	perftest_figure "ib_$1_lat" latency "${@:2}"
}

# tcp_bandwidth OPTION...: one stream, as its receiver saw it, in MiB a second.
tcp_bandwidth() {
	local report

	serve tcp $IPERF_PORT iperf3 --server --one-off -4
	report=$(client iperf3 --client "${IP4[$SERVER]}" --time "$DURATION" --json "$@")
	await_server
	jq -e '.end.sum_received.bits_per_second / 8 / 1048576' <<<"$report"
}

# tcp_latency OPTION...: the mean, in microseconds. Both ends spin, as the RDMA programs do.
tcp_latency() {
	local -a common=(--tcp --nonblocked --ip "${IP4[$SERVER]}")
	local report

	serve tcp $SOCKPERF_PORT sockperf server "${common[@]}" --msg-size 1000000
	report=$(client sockperf ping-pong "${common[@]}" --time "$DURATION" "$@")
	end_programs
	expect_match 'Summary: [A-Za-z -]+ is ([0-9.]+) usec' "$report"
	echo "${BASH_REMATCH[1]}"
}

# by_shortcut MEASURE...: with both ends on one device, which must keep the packets to itself.
by_shortcut() {
	local device=${DEVICE[$CLIENT]} before

	before=$(counter "$device" shortcut_packets)
	SERVER=$CLIENT "$@"
	expect_counter "$device" shortcut_packets -ge $((before + 1000))
}

# over_infiniband MEASURE...: by LID, between the other two devices of beside_infiniband.
over_infiniband() {
	local -A DEVICE=([a]=ib_a [b]=ib_b)

	MODE=ib "$@"
}

# by_loopback MEASURE...
by_loopback() {
	SERVER=$CLIENT "$@"
}

has_sent_rnr_naks() {
	(($(counter "${DEVICE[$SERVER]}" tx_rnr_naks) >= $1))
}

# beside_stopped_receiver MEASURE...: while 256 other QPs have SENDs for a program that is stopped.
beside_stopped_receiver() {
	local port=$((PERFTEST_PORT + 1)) receiver sender
	local -a job=(ib_send_bw -F -q 256 -s 4096 -t 16 -r 16 --run_infinitely -p "$port")

	ip netns exec "$SERVER" "${job[@]}" -d "${DEVICE[$SERVER]}" >/dev/null &
	receiver=$!
	wait_for is_listening "$SERVER"
	ip netns exec "$CLIENT" "${job[@]}" -d "${DEVICE[$CLIENT]}" "${IP4[$SERVER]}" >/dev/null &
	sender=$!
	disown -a
	# shellcheck disable=SC2064
	trap "kill -KILL $receiver $sender" EXIT

	await_traffic "$SERVER" 10000000
	kill -STOP $receiver
	wait_for has_sent_rnr_naks $(($(counter "${DEVICE[$SERVER]}" tx_rnr_naks) + 1000))
	# Otherwise it would spin on its CQ, which is not the driver's doing.
	kill -STOP $sender
	"$@"
}
