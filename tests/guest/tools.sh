# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2153
#
# Drivers for the stock RDMA programs. Each runs a server on host $SERVER and a
# client on host $CLIENT over IP version $FAMILY, and checks from the devices'
# counters that the packets went through them.

CLIENT=a SERVER=b FAMILY=4 CLIENT_CPU=1
DURATION=${DURATION:-2}

address_of() {
	if ((FAMILY == 4)); then echo "${IP4[$1]}"; else echo "${IP6[$1]}"; fi
}

# has_cm_listener [HOST]
has_cm_listener() {
	! is_run_host "${1:-none}" || { run_has_cm_listener "$1"; return; }
	[[ $(${1:+on "$1"} rdma resource show cm_id) == *LISTEN* ]]
}

# Whether a TCP socket or an rdma_cm identifier listens on a host.
is_listening() {
	[[ -n $(ss -N "$1" -Hltn) ]] || has_cm_listener "$1"
}

# start_server COMMAND...: starts it on the first CPU and waits until $READY succeeds.
start_server() {
	server_log=/run/server.log
	: >"$server_log"
	exec_on "$SERVER" taskset -c 0 "$@" >>"$server_log" 2>&1 &
	server=$!
	wait_for server_is_ready
}

server_is_ready() {
	[[ -d /proc/$server ]] || fail "the server ended early: $(<"$server_log")"
	"${READY:-is_listening}" "$SERVER"
}

# For a server that does not end by itself.
stop_server() {
	kill "$server"
	wait "$server" || true
}

# run_client COMMAND...: runs it on $CLIENT_CPU, then waits for the server to succeed too.
run_client() {
	on "$CLIENT" taskset -c $CLIENT_CPU "$@" || fail "$1 failed. Its server said: $(<"$server_log")"
	wait "$server" || fail "the server of $1 failed: $(<"$server_log")"
}

# client_server PROGRAM OPTION...: for programs that take -d, a GID index and the server's name.
# On InfiniBand they go by LID alone, unless $VERBS_GRH is set. On iWARP they need rdma_cm.
client_server() {
	local -a server_gid=() client_gid=()
	local option=-g

	[[ $1 != ib_* ]] || option=-x
	if [[ $MODE == iwarp ]]; then
		server_gid=(-R) client_gid=(-R)
	elif [[ $MODE != ib || ${VERBS_GRH-} ]]; then
		server_gid=("$option" "$(gid_index "$SERVER" "$(address_of "$SERVER")")")
		client_gid=("$option" "$(gid_index "$CLIENT" "$(address_of "$CLIENT")")")
	fi
	start_server "$@" -d "${DEVICE[$SERVER]}" "${server_gid[@]}"
	run_client "$@" -d "${DEVICE[$CLIENT]}" "${client_gid[@]}" "${IP4[$SERVER]}"
}

# crossing OUT BACK COMMAND...: at least OUT packets must go from the client's
# device to the server's while the command runs, and BACK the other way.
# One iWARP frame can hold 16 of them.
crossing() {
	local client_device=${DEVICE[$CLIENT]} server_device=${DEVICE[$SERVER]} check device name
	local -a checks=("$client_device tx_packets $1" "$server_device rx_packets $1"
		"$server_device tx_packets $2" "$client_device rx_packets $2") goals=()
	local least crc=rx_bad_icrc
	shift 2

	[[ $MODE != iwarp ]] || crc=rx_bad_crc
	for check in "${checks[@]}"; do
		read -r device name least <<<"$check"
		[[ $device != siw_* ]] || continue
		[[ $MODE != iwarp ]] || least=$(((least + 15) / 16))
		goals+=("$device $name $(($(counter "$device" "$name") + least))")
	done
	"$@"
	for check in "${goals[@]}"; do
		read -r device name least <<<"$check"
		expect_counter "$device" "$name" -ge "$least"
		[[ $device != weft_* && $device != run_* ]] || is_rxe "$device" || expect_counter "$device" $crc -eq 0
	done
}

# How many packets carry a message of this many bytes on an Ethernet MTU of $MTU.
packets_for() {
	local payload=$((${MTU:-1500} < 4200 ? 1024 : 4096))

	echo $((($1 + payload - 1) / payload))
}

# pingpong rc|uc|ud|srq BYTES [OPTION]...
pingpong() {
	local program=ibv_$1_pingpong size=$2 count=${COUNT:-100} packets output
	shift 2

	packets=$((count * $(packets_for "$size")))
	[[ $program != ibv_ud_* ]] || packets=$count
	output=$(crossing "$packets" "$packets" client_server "$program" -c -s "$size" -n "$count" "$@")
	echo "$output"
	expect_match "$count iters in" "$output"
	# A failed data check is printed, but leaves the exit status at zero.
	! grep 'invalid data' /run/server.log || fail "$program received wrong data"
}

# perftest send|write|read|atomic bw|lat BYTES [OPTION]...
perftest() {
	local operation=$1 measure=$2 size=$3 count=${COUNT:-50} out back=0 output
	shift 3

	out=$((count * $(packets_for "$size")))
	[[ $measure == bw ]] || back=$out
	[[ $operation != read && $operation != atomic ]] || back=$out out=$count
	[[ $operation == atomic ]] || set -- -s "$size" "$@"
	output=$(crossing "$out" "$back" client_server "ib_${operation}_$measure" -F -n "$count" "$@")
	echo "$output"
	expect_match $'\n'" $size +[1-9][0-9]* " "$output"
}

# sole_figure COMMAND...: prints the figure of a command that runs perftest with --output.
sole_figure() {
	local output

	for _ in 1 2 3 4 5; do
		output=$("$@" 2>&1) || fail "$output"
		# When perftest is interrupted while it times its clock, its figures are void.
		[[ $output != *'Correlation coefficient'* ]] || continue
		expect_match '([0-9.]+)\s*$' "$output"
		echo "${BASH_REMATCH[1]}"
		return
	done
	fail "perftest cannot time its clock; the machine is too busy"
}

# timed_perftest PROGRAM bandwidth|message_rate|latency OPTION...
timed_perftest() {
	sole_figure crossing 1 1 client_server "$1" -F -D "$DURATION" --output "${@:2}"
}

# cm_pair PROGRAM SERVER_OPTIONS CLIENT_OPTIONS OPTION...: each side's options
# end with the one that takes the server's address.
cm_pair() {
	local program=$1 address
	local -a server_options client_options

	read -ra server_options <<<"$2"
	read -ra client_options <<<"$3"
	shift 3
	address=$(address_of "$SERVER")
	start_server "$program" "$@" "${server_options[@]}" "$address"
	run_client "$program" "$@" "${client_options[@]}" "$address"
}

# Each round is a READ and a WRITE of 4 packets each, whose bytes the client compares.
run_rping() {
	local output

	output=$(crossing 80 80 cm_pair rping '-s -a' '-c -a' -V -C 20 -S 4000 2>&1) || fail "$output"
	[[ $output != *mismatch* ]] || fail "$output"
}

run_ucmatose() {
	crossing 80 80 cm_pair ucmatose -b -s -c 4 -C 10 -S 2000
}

run_udaddy() {
	crossing 20 20 cm_pair udaddy -b -s -c 2 -C 10 -S 1000
}

has_joined() {
	[[ $(<"$server_log") == *joined* ]]
}

multicast_pair() {
	local -a common=(-m 239.1.2.3 -S 1000)
	local count=20

	READY=has_joined start_server stdbuf -oL mckey "${common[@]}" -b "${IP4[$SERVER]}" -C $count
	# The sender exits without waiting for completions, and rxe drops what it has not sent by then.
	! is_rxe "${DEVICE[$CLIENT]}" || count=500
	run_client mckey "${common[@]}" -b "${IP4[$CLIENT]}" -C $count -s
}

# IPv4 only: the kernel's rdma_cm refuses to join an IPv6 group over RoCE v2.
run_mckey() {
	crossing 20 0 multicast_pair
}

# The server makes its SRQ after its QP, in the PD that librdmacm has taken from that QP.
xrc_pair() {
	start_server rdma_xserver -c x
	run_client rdma_xclient -c x -s "$(address_of "$SERVER")"
}

plain_pair() {
	start_server rdma_server
	run_client rdma_client -s "$(address_of "$SERVER")"
}

# Its server never ends by itself.
run_cmtime() {
	start_server cmtime -c 10
	expect_match 'connect +: +[0-9]' "$(on "$CLIENT" cmtime -c 10 -s "$(address_of "$SERVER")")"
	stop_server
}

has_udp_socket() {
	[[ -n $(on "$1" ss -Hlun 'sport = 7174') ]]
}

# Nor does this one.
run_udpong() {
	READY=has_udp_socket start_server udpong -b "$(address_of "$SERVER")"
	on "$CLIENT" udpong -s "$(address_of "$SERVER")" -C 50 -S 500 -T e
	stop_server
}

rare_cm_programs() {
	crossing 1 1 xrc_pair
	crossing 1 1 plain_pair
	run_cmtime
	# Datagram rsockets make an address handle with no GID, which RoCE cannot have.
	[[ $MODE != ib ]] || crossing 40 40 run_udpong
}

# Making hosts takes longer than most of these programs, so they run in groups.

every_pingpong() {
	pingpong rc 4096
	pingpong uc 4096
	pingpong ud 1024
	pingpong srq 4096
}

every_cm_program() {
	run_rping
	run_ucmatose
	run_udaddy
	run_mckey
}

every_bandwidth_test() {
	perftest send bw 65536
	perftest write bw 65536
	perftest read bw 65536
	perftest atomic bw 8
}

every_latency_test() {
	perftest send lat 64
	perftest write lat 64
	perftest read lat 64
	perftest atomic lat 8 --atomic_type CMP_AND_SWAP
}

# between_hosts COMMAND...: runs a driver between two Weft hosts.
between_hosts() {
	two_hosts
	"$@"
}

# within_host COMMAND...: runs a driver with both ends on one device and address.
within_host() {
	two_hosts
	SERVER=$CLIENT "$@"
}

is_capturing() {
	[[ $(</run/tcpdump.log) == *listening* ]]
}

# capture_one HOST INTERFACE FILTER: watches for a packet. expect_captured waits for it.
capture_one() {
	: >/run/tcpdump.log
	ip netns exec "$1" timeout 30 tcpdump -Z root -n -c 1 --immediate-mode -i "$2" "$3" \
		2>>/run/tcpdump.log &
	capture=$!
	wait_for is_capturing
}

expect_captured() {
	wait "$capture" || fail "the packet was not seen: $(</run/tcpdump.log)"
}

# For the project's verbs tests: $CLIENT is their host A, $SERVER is B, and $THIRD, if it is set, is C.
describe_hosts() {
	local role side host address

	for role in "A:$CLIENT" "B:$SERVER" ${THIRD:+"C:$THIRD"}; do
		side=${role%:*} host=${role#*:}
		address=$(address_of "$host")
		export "VERBS_DEVICE_$side=${DEVICE[$host]}" "VERBS_NAMESPACE_$side=/run/netns/$host" \
			"VERBS_ADDRESS_$side=$address" "VERBS_GID_$side=$(gid_index "$host" "$address")"
	done
}

# exec_verbs_test FILTER: becomes those of them that match.
exec_verbs_test() {
	describe_hosts
	exec ${WRAPPER:+bash "$WRAPPER"} "$BUILD/tests/${PROGRAM:-verbs-test}" --gtest_brief=1 --gtest_filter="$1"
}

verbs_test() {
	exec_verbs_test "$1" | tee /run/verbs.log
	expect_match 'PASSED +\] [1-9]' "$(</run/verbs.log)"
}

# XRC, and the options of ibv_rc_pingpong that few software devices can serve.
rare_pingpongs() {
	pingpong rc 4096 --odp --prefetch --ts
	pingpong rc 4096 --odp --iodp
	pingpong rc 4096 --dm
	crossing 200 200 client_server ibv_xsrq_pingpong -n 50
}

# write_on_one_cpu FILE TEXT: QEMU before 8.1 may not survive the patching of code that another runs.
write_on_one_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo "$2" >"$1"
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

TRACING=/sys/kernel/debug/tracing

switch_tracing() {
	write_on_one_cpu $TRACING/events/weft/enable "$1"
}

# Turns on Weft's tracepoints until the case ends.
start_tracing() {
	echo 0 >$TRACING/options/record-cmd
	: >$TRACING/trace
	switch_tracing 1
	at_exit 'switch_tracing 0'
}
