# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Faults, and the checked traffic that runs through them. The soak mixes the same ones.

# faults_test FILTER: as verbs_test, for the tests of tests/guest/faults.
faults_test() {
	PROGRAM=faults-test verbs_test "$@"
}

is_moving() {
	[[ $(<"/run/$1.log") == *moving* ]] && return
	[[ -d /proc/${flows[$1]} ]] || fail "$1 ended early: $(<"/run/$1.log")"
	return 1
}

declare -A flows=()

# start_flow NAME FILTER: starts a test between $CLIENT and $SERVER, and returns once data moves.
start_flow() {
	: >"/run/$1.log"
	PROGRAM=${PROGRAM:-faults-test} exec_verbs_test "$2" >>"/run/$1.log" 2>&1 &
	flows[$1]=$!
	wait_for is_moving "$1"
}

# await_flow NAME: the test must pass.
await_flow() {
	wait "${flows[$1]}" || fail "$1 failed: $(<"/run/$1.log")"
	expect_match 'PASSED +\] 1' "$(<"/run/$1.log")"
}

# stop_flow NAME: a steady flow must finish its round and another, with every byte right.
stop_flow() {
	kill "${flows[$1]}"
	await_flow "$1"
}

# Each of these disturbs the hosts a and b of bridged_hosts for a while, and then undoes that.

flap_own_link() {
	ip -n a link set eth0 down
	wait_for port_is a DOWN
	sleep 0.2
	ip -n a link set eth0 up
	wait_for port_is a ACTIVE
}

flap_carrier() {
	ip -n switch link set to_b down
	sleep 0.2
	ip -n switch link set to_b up
}

# with_qdisc HOST INTERFACE SECONDS QDISC...
with_qdisc() {
	tc -n "$1" qdisc add dev "$2" root "${@:4}"
	sleep "$3"
	tc -n "$1" qdisc delete dev "$2" root
}

drop_in_own_qdisc() {
	with_qdisc a eth0 0.5 tbf rate 20mbit burst 32k limit 32k
}

swap_qdiscs() {
	local qdisc

	for qdisc in 'netem delay 20ms' fq_codel 'pfifo limit 2' 'netem loss 10%' 'netem delay 20ms'; do
		# shellcheck disable=SC2086
		tc -n a qdisc replace dev eth0 root $qdisc
	done
	tc -n a qdisc delete dev eth0 root
}

black_hole() {
	with_qdisc switch to_b 1 netem loss 100%
}

mangle_packets() {
	with_qdisc switch to_a 0.5 netem loss 3% duplicate 3% corrupt 3% delay 1ms reorder 90%
}

# Through the switch as a router, and back.
change_route() {
	local router=192.0.2.254

	ip -n switch address replace $router/24 dev bridge0
	on switch sysctl -q net.ipv4.ip_forward=1 net.ipv4.conf.{all,bridge0}.send_redirects=0
	ip -n a route add "${IP4[b]}" via $router
	await_traffic b
	ip -n a route delete "${IP4[b]}"
}

# shellcheck disable=SC2034
NETWORK_FAULTS=(flap_own_link flap_carrier drop_in_own_qdisc swap_qdiscs black_hole mangle_packets
	change_route)

unplug_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	await_traffic b
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

# removed_by COMMAND...: the command must take $CLIENT's device from a busy program within 2 s.
removed_by() {
	local start taken_ms

	RDMAV_ALLOW_DISASSOC_DESTROY=1 start_flow removal "${REMOVAL:-Removal.*}"
	start=${EPOCHREALTIME/./}
	"$@"
	wait_for test ! -e "/sys/class/infiniband/${DEVICE[$CLIENT]}"
	taken_ms=$(((${EPOCHREALTIME/./} - start) / 1000))
	echo "'$*' took $taken_ms ms"
	((taken_ms <= 2000 * SLOWDOWN)) || fail "that is too long"
	await_flow removal
}

# two_to_one LOSS SECONDS: a and c both write to b, and each must advance all the time.
two_to_one() {
	local host end

	bridged_hosts a b c
	for host in a c; do
		pin_neighbours $host b
		send_single_packets $host
		CLIENT=$host start_flow "from-$host" Steady.Writes
	done
	tc -n switch qdisc add dev to_b root netem limit 10000 loss "$1"
	end=$((SECONDS + $2))
	until
		# Acknowledgements are all that a writer receives.
		await_traffic a 1000
		await_traffic c 1000
		((SECONDS >= end))
	do sleep 1; done
	stop_flow from-a
	stop_flow from-c
	expect_counter weft_a tx_retransmitted_packets -ge 1
	expect_counter weft_c tx_retransmitted_packets -ge 1
}

holds_nothing() {
	[[ $(on "$1" rdma resource show "${DEVICE[$1]}") == "$2" ]]
}

# churn CYCLES: connects, transfers and closes, and leaves each host with what it had.
churn() {
	local client_had server_had back=$(($1 * 3))

	client_had=$(on "$CLIENT" rdma resource show "${DEVICE[$CLIENT]}")
	server_had=$(on "$SERVER" rdma resource show "${DEVICE[$SERVER]}")
	# iWARP's handshakes are no packets, and its messages get no answer.
	[[ $MODE != iwarp ]] || back=0
	CYCLES=$1 crossing $(($1 * 4)) $back faults_test 'Churn.*'
	wait_for holds_nothing "$CLIENT" "$client_had"
	wait_for holds_nothing "$SERVER" "$server_had"
}

# many_qps COUNT
many_qps() {
	two_hosts
	QPS=$1 crossing $(($1 * 48)) $(($1 * 24)) faults_test 'Crowd.*'
}

# What the QPs may have in flight together waits here for longer than their timeout.
SLOW_LINK='tbf rate 80mbit burst 128k limit 64m'

slow_hosts() {
	local host

	two_hosts
	for host in a b; do
		# shellcheck disable=SC2086
		tc -n $host qdisc add dev eth0 root $SLOW_LINK
	done
}

many_qps_on_slow_link() {
	slow_hosts
	QPS=500 faults_test 'Crowd.*'
}

# Prints commands for one tc process, as starting a second would lengthen the pause.
pause_answers() {
	until has_received b 1000000; do
		sleep 0.05
	done
	echo 'qdisc replace dev eth0 root netem loss 100%'
	sleep 0.2
	echo "qdisc replace dev eth0 root $SLOW_LINK"
}

# The silence is within the QPs' timeouts, so it must not set off all those that wait.
many_qps_through_a_pause() {
	local pause

	slow_hosts
	modprobe sch_netem
	pause_answers | tc -n b -batch - &
	pause=$!
	QPS=500 faults_test 'Crowd.*'
	wait $pause
	expect_counter weft_a rx_packets -lt "$(counter weft_b tx_packets)"
}
