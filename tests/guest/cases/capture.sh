# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154
#
# "weft capture". The long cases also give its files to tshark, which has the dissector installed.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"
# shellcheck source=tests/guest/capture/lib.sh
source "$TOP/tests/guest/capture/lib.sh"

declare -A CAPTURE=()

packets_of() {
	echo $(($(counter "weft_$1" tx_packets) + $(counter "weft_$1" rx_packets)))
}

# start_capture HOST [OPTION]...
start_capture() {
	: >"/run/$1.log"
	exec_on "$1" weft capture "weft_$1" -w "/run/$1.pcap" "${@:2}" 2>>"/run/$1.log" &
	CAPTURE[$1]=$!
	wait_for grep -q capturing "/run/$1.log"
}

# stop_capture HOST [SIGNAL]: sets $captured and $lost.
stop_capture() {
	kill -"${2:-INT}" "${CAPTURE[$1]}"
	wait "${CAPTURE[$1]}" || fail "$(<"/run/$1.log")"
	expect_match '([0-9]+) packets captured, ([0-9]+) lost$' "$(<"/run/$1.log")"
	captured=${BASH_REMATCH[1]} lost=${BASH_REMATCH[2]}
}

# finish_capture HOST [SIGNAL]: it must have the WRITEs, and have lost nothing. Sets $packets.
finish_capture() {
	stop_capture "$@"
	packets=$(frames "/run/$1.pcap")
	expect_equal 'captured and lost' "$captured $lost" "$(wc -l <<<"$packets") 0"
	expect_writes "$packets"
}

between_devices() {
	local host

	two_hosts
	start_capture a
	start_capture b
	client_server "${WRITES[@]}"
	expect_counter weft_b rx_batches -ge 5
	for host in a b; do
		finish_capture $host TERM
		expect_equal packets "$(count_packets "$packets")" "$(packets_of $host)"
		expect_match hello "$packets"
		expect_equal mode "$(stat -c %a /run/$host.pcap)" 600
	done
}

within_device() {
	two_hosts
	SERVER=a
	start_capture a
	client_server "${WRITES[@]}"
	finish_capture a
	expect_equal packets "$(count_packets "$packets")" "$(counter weft_a tx_packets)"
	expect_counter weft_a shortcut_packets -eq 0

	start_capture a
	kill -KILL "${CAPTURE[a]}"
	wait "${CAPTURE[a]}" || true
	COUNT=5 pingpong rc 4096
	expect_counter weft_a shortcut_packets -ge 1
}

# OpenSM's packets come and go at any time, so only those of RC QPs are counted.
rc_packets() {
	awk '$1 < 32' <<<"$1" | sort
}

infiniband() {
	local sent

	bare_subnet a b
	start_capture a
	start_capture b
	by_underlay client_server "${WRITES[@]}"
	finish_capture a
	sent=$packets
	finish_capture b
	expect_equal 'the two ends' "$(rc_packets "$packets")" "$(rc_packets "$sent")"

	start_capture b
	CLIENT=b VERBS_GRH=1 by_underlay client_server "${WRITES[@]}"
	finish_capture b
	expect_counter weft_b shortcut_packets -eq 0
	expect_once 320 '^[678] ' "$packets" weft_b
}

refusals_and_ends() {
	local name

	two_hosts
	exits 1 'needs root, or CAP_NET_RAW' on a "${AS_NOBODY[@]}" weft capture weft_a -w /tmp/denied
	[[ ! -e /tmp/denied ]] || fail "it has made the file"
	exits 1 'network namespace a; add --netns' weft capture weft_a -w /run/a.pcap
	exits 1 'cannot write to /dev/full: No space' weft capture --netns a weft_a -w /dev/full
	echo kept | tee /run/theirs >/run/ours
	ln -s ours /run/link
	mkfifo /run/fifo
	for name in /run/{theirs,link,fifo}; do
		chown --no-dereference nobody "$name"
		exits 1 'belongs to another user' on a weft capture weft_a -w "$name"
	done
	expect_equal files "$(cat /run/{theirs,ours})" $'kept\nkept'

	start_capture a
	exits 1 'another capture is running on weft_a' on a weft capture weft_a -w /run/b.pcap
	rdma link delete weft_a
	wait "${CAPTURE[a]}"
	expect_match 'weft_a has been removed.* 0 packets captured' "$(</run/a.log)"

	MODE=iwarp add_device a weft
	exits 1 'iWARP.*tcpdump -i eth0' on a weft capture weft_a -w /run/a.pcap
}

# The count ends within a batch.
count_into_pipe() {
	two_hosts
	: >/run/b.log
	on b weft capture weft_b -w - --count 100 2>>/run/b.log | frames /dev/stdin >/run/frames &
	CAPTURE[b]=$!
	wait_for grep -q capturing /run/b.log
	client_server "${WRITES[@]}"
	wait "${CAPTURE[b]}"
	expect_equal packets "$(wc -l </run/frames)" 100
	expect_match '100 packets captured, 0 lost' "$(</run/b.log)"
}

# The second round's records wrap around the ring.
overflow() {
	MTU=9000 two_hosts
	start_capture a
	kill -STOP "${CAPTURE[a]}"
	client_server ib_write_bw -F -n 40 -s 1048576
	kill -CONT "${CAPTURE[a]}"
	client_server ib_write_bw -F -n 5 -s 1048576
	stop_capture a
	((lost > 1000)) || fail "only $lost packets were lost"
	packets=$(frames /run/a.pcap)
	# Hellos that were lost are in no counter. Each of two QPs exchanges at most 44.
	lost=$(($(count_packets "$packets") + lost - $(packets_of a)))
	((lost >= 0 && lost <= 88)) || fail "the count is wrong by $lost"
}

# The sender is a member too, and so gets its own datagrams back.
multicast() {
	local host

	two_hosts
	start_capture a
	start_capture b
	run_mckey
	for host in a b; do
		stop_capture $host
		expect_equal datagrams "$(frames /run/$host.pcap | grep -c '^101 16777215 ')" 20
	done
}

roce_in_tshark() {
	local decoded

	impaired_hosts packets loss 3%
	start_capture a
	COUNT=20 perftest write bw 65536
	on a weft doctor "${IP4[b]}" >/dev/null || true
	stop_capture a
	decoded=$(decode_cleanly /run/a.pcap)
	expect_match 'Hello offer.*SACK report QP=0x[0-9a-f]{6} expects PSN [0-9]+, has [0-9]+-.*Hello query' "$decoded"
}

infiniband_in_tshark() {
	local decoded

	bare_subnet a b
	start_capture a
	on a smpquery -C weft_a nodeinfo "$(port_value b lid)"
	VERBS_GRH=1 by_underlay client_server "${WRITES[@]}"
	stop_capture a
	decoded=$(decode_cleanly /run/a.pcap)
	expect_writes "$decoded"
	expect_match 'SubnGet\(NodeInfo\).*SubnGetResp\(NodeInfo\).*RC RDMA Write First' "$decoded"
}

ONCE=1 testcase roce between_devices
ONCE=1 FAMILY=6 testcase one-device-ipv6 within_device
EXTRA=1 testcase refusals refusals_and_ends
EXTRA=1 testcase infiniband infiniband
EXTRA=1 testcase count count_into_pipe
LONG=1 testcase overflow overflow
LONG=1 testcase multicast multicast
LONG=1 TIMEOUT=120 testcase roce-tshark roce_in_tshark
LONG=1 TIMEOUT=120 testcase infiniband-tshark infiniband_in_tshark
