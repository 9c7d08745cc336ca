# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2154
#
# "weft run --pcap", as stock tshark reads it, and the dissector.

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"
# shellcheck source=tests/native/network.sh
source "$TOP/tests/native/network.sh"
# shellcheck source=tests/guest/capture/lib.sh
source "$TOP/tests/guest/capture/lib.sh"

PCAP=/run/a.pcap
DISSECTOR=(-X "lua_script:$BUILD/user/lib/wireshark/plugins/weft.lua")

# Starts the case again under a run that captures. Inner runs are part of it.
capture_case() {
	[[ ${IS_UNDER_RUN-} ]] || IS_UNDER_RUN=1 exec weft run --pcap $PCAP -- "${CASE[@]}"
}

# expect_count NUMBER REGEX TEXT
expect_count() {
	expect_equal "the lines with '$2'" "$(grep -cE "$2" <<<"$3")" "$1"
}

expect_connection() {
	local message

	for message in ConnectRequest ConnectReply ReadyToUse; do
		expect_count 1 "CM: $message" "$1"
	done
	expect_match 'ConnectRequest.*ConnectReply.*ReadyToUse.*RDMA Read Request.*DisconnectRequest' "$1"
}

on_one_host() {
	local decoded

	[[ ${IS_UNDER_RUN-} ]] || install -m 644 /etc/passwd $PCAP
	capture_case
	client_server "${WRITES[@]}"
	expect_equal mode "$(stat -c %a $PCAP)" 600
	expect_equal packets "$(frames $PCAP | wc -l)" "$(counter weft0 tx_packets)"

	decoded=$(decode_cleanly $PCAP)
	expect_writes "$decoded"
	expect_once 320 'RC RDMA Write' "$decoded" weft0
	expect_match 'Write Last.*RC Acknowledge' "$decoded"
}

connection() {
	capture_case
	cm_pair rping '-s -a' '-c -a' -C 1
	frames $PCAP >/dev/null
	expect_connection "$(decode_cleanly $PCAP)"
}

# The server is outside the capture. Requests of this size would otherwise go on a lease.
one_end() {
	local decoded

	two_hosts
	start_server rping -s -a "${IP4[b]}" -C 3 -S 65000
	run_client weft run --pcap $PCAP -- rping -c -a "${IP4[b]}" -C 3 -S 65000
	decoded=$(decode_cleanly $PCAP)
	expect_connection "$decoded"
	expect_once 48 'RDMA Write' "$decoded" weft0
	expect_once 48 'Read Response' "$decoded" weft0

	start_server weft run --pcap $PCAP -- ib_write_bw -F -n 5 -s 1048576
	run_client ib_write_bw -F -n 5 -s 1048576 "${IP4[b]}"
	expect_once 1280 '^[678] ' "$(frames $PCAP)" weft0
}

# Two members hear a sender that is outside the capture.
multicast() {
	local -a mckey=(mckey -m 239.1.2.3 -b "${IP4[a]}" -C 20) members=()
	local log

	capture_case
	for log in /run/{1,2}.log; do
		stdbuf -oL "${mckey[@]}" >"$log" &
		members+=($!)
		wait_for grep -qs joined "$log"
	done
	env -u WEFT_PCAP "${mckey[@]}" -s
	wait "${members[0]}"
	wait "${members[1]}"
	expect_count 20 '^101 16777215 ' "$(frames $PCAP)"
}

# capturing HOST COMMAND...: the pipe ends with the collector, which awaits the daemon's packets.
capturing() {
	on "$1" weft run --pcap "/run/$1.pcap" -- "${@:2}" 2>&1 | cat
}

# capture_both PROGRAM OPTION...
capture_both() {
	capturing b "$@" -x 1 &
	wait_for is_listening b
	capturing a "$@" -x 1 "${IP4[b]}"
	wait $!
}

between_hosts_with_ids() {
	local decoded

	two_hosts run run
	capture_both "${WRITES[@]}"
	decoded=$(decode_cleanly /run/b.pcap "${DISSECTOR[@]}")
	expect_writes "$decoded"
	expect_match 'Hello offer.*Hello answer' "$decoded"
	expect_writes "$(frames /run/a.pcap)"
	expect_equal sent "$(frames /run/a.pcap | grep -cE '^([678]|193) ')" "$(counter run_a tx_packets)"
	expect_equal received "$(frames /run/b.pcap | grep -cE '^([678]|193) ')" "$(counter run_b rx_packets)"

	# The ICRC of a datagram covers an IPv4 ID, which its receiver cannot see.
	capture_both ib_send_bw -F -c UD -n 16 -l 16 -s 1024
	expect_equal datagrams "$(frames /run/b.pcap)" "$(frames /run/a.pcap)"
	expect_match $'\n0x000f$' "$(decode /run/b.pcap -T fields -e ip.id)"
}

# The daemon receives the MADs, and sends the DREQ of a program that has been killed.
killed_program() {
	local job

	two_hosts run run
	start_server rping -s -a "${IP4[b]}"
	capturing a sh -c 'echo $$ >/run/pid; exec "$@"' sh rping -c -a "${IP4[b]}" &
	job=$!
	await_traffic b 20000
	kill -KILL "$(</run/pid)"
	wait $job || true
	frames $PCAP >/dev/null
	expect_connection "$(decode_cleanly $PCAP)"
}

# shellcheck disable=SC2016
BOTH_ENDS=(sh -c '"$@" >/dev/null & until ss -Hltn | grep -q .; do sleep 0.02; done
	"$@" 127.0.0.1 >/dev/null && wait $!' sh "${WRITES[@]}")

full_disk() {
	[[ ${HAS_DISK-} ]] || HAS_DISK=1 exec unshare --map-root-user --mount "${CASE[@]}"
	enter_scratch
	mkdir disk
	mount -t tmpfs -o size=64k tmpfs disk
	at_exit 'umount disk'
	prints 'weft: cannot write to disk/a: No space left on device; the capture ends here, and the program goes on' \
		weft run --pcap disk/a -- "${BOTH_ENDS[@]}"
	expect_match '^6 .*'$'\n7 ' "$(frames disk/a)"
}

pipes() {
	weft run --pcap /dev/fd/3 -- "${BOTH_ENDS[@]}" 3>&1 | frames /dev/stdin >/run/frames
	expect_writes "$(</run/frames)"
	exits 0 '^weft: cannot write to /dev/fd/[0-9]+: Broken pipe; [a-z ,]+$' \
		weft run --pcap >(head -c 1000 >/dev/null) -- "${BOTH_ENDS[@]}"
}

refusals() {
	exits 1 '^weft: cannot create /nowhere/a: No such file' weft run --pcap /nowhere/a -- echo ran
	exits 1 '^weft: cannot write to /dev/full: No space' weft run --pcap /dev/full -- echo ran
	exits 1 'for a pipe, use' weft run --pcap - -- echo ran
	exits 1 'start "weft run" with --pcap' weft run -- weft capture weft0 -w $PCAP
	exits 0 'not captured: "weft run --pcap" has ended.*PORT_ACTIVE' \
		env WEFT_PCAP=1 weft run -- ibv_devinfo
	# The option's value is not the program, and the collector is not the program's child.
	exits 1 '^$' weft run --pcap $PCAP sh -c 'exec pgrep --parent $$'
}

# hex_file FILE TEXT2PCAP_OPTIONS HEX...: makes a frame of each.
hex_file() {
	local -a options

	read -ra options <<<"$2"
	printf '%s\n' "${@:3}" | sed 's/ //g; s/../ &/g; s/^/000000/' |
		text2pcap -q "${options[@]}" - "$1" >/dev/null 2>&1
}

zeros() {
	printf '%0*d' $((2 * $1)) 0
}

# hello_mad HELLO [ECHO]
hello_mad() {
	echo "6440ffff 00000001 00000000 80010000 00000001 014f0103 $(zeros 33) 025746 $1" \
		"${2:-$(zeros 34)} $(zeros 162) 00000000"
}

# These packets are spelt out from the documentation's tables.
dissector() {
	local report='c000ffff 00000051 00fffffe 00000007 0002 0003 0001 0004 0008 0009 00000000'
	local poll='c100ffff 00000051 01000064 00000003 00000000' ack='1100ffff 00000051 01000005 1f000001 00000000'
	local shim='0200 0009 0123456789abcdef' mapped=00000000000000000000ffffc00002 decoded

	cd /run || exit
	hex_file 1 '-u 50000,4792' '57454654 01000000 00000003 00000011 00000022' 00
	hex_file 2 '-u 50000,4791' "$(hello_mad '57454654 02000000 00000001 00000022 00000011')" \
		"$(hello_mad '57454654 01000000 00000003 00000000 00000001')" \
		"$(hello_mad '57454654 02000000 00000003 00000001 00000000' "${mapped}01 ${mapped}02 c350")" \
		"$report" "$poll" "$ack" "${poll}00" 11
	hex_file 3 '-u 900,4793' "$shim 0002 0002 0007 0001 $ack 0000 $shim 0002 0002 0007 0001 $poll 0000"
	# text2pcap would add an ERF header of its own, so the link type is put in afterwards.
	hex_file 4 '-F pcap -l 147' "$(zeros 8) 1504 003a 0000 002a 0002 0002 000a 0001 $report 0000" \
		"$(zeros 8) 1504 002e 0000 001e 0002 0002 0007 0001 $ack 0000"
	printf '\xc5' | dd of=4 bs=1 seek=20 conv=notrunc status=none
	mergecap -a -w all 1 2 3 4

	decoded=$(decode all "${DISSECTOR[@]}" -T fields -E separator='|' -e _ws.col.Info \
		-e weft.hello.sack -e weft.hello.fixed_id -e weft.echo.source -e weft.echo.source_port \
		-e weft.report.marks -e weft.report.duplicates -e weft.report.poll -e weft.fixed_id \
		-e weft_shim.slot -e weft.dlid -e infiniband.bth.psn -e _ws.expert.message |
		sed 's/ *|/|/; s/|*$//; s/→/to/')
	diff - <(echo "$decoded") <<-END
		Hello offer QP=0x000011 to QP=0x000022|1|1
		50000 to 4792 Len=1
		Hello answer QP=0x000022 to QP=0x000011|1|0|||||||||0
		Hello query QP=0x000000 to QP=0x000001|1|1|||||||||0
		Hello answer QP=0x000001 to QP=0x000000|1|1|::ffff:192.0.2.1|50000|||||||0
		SACK report QP=0x000051 expects PSN 16777214, has 16777215-1 6-6|||||7|2|3|0
		SACK poll QP=0x000051 number 3, next PSN 100||||||||1
		RC Acknowledge QP=0x000051||||||||1|||5
		SACK poll QP=0x000051 [bad length]||||||||1||||The packet has an impossible length
		[Malformed Packet]||||||||||||Malformed Packet (Exception occurred)
		SACK poll QP=0x000051 number 3, next PSN 100||||||||1|9,9|2|5
		SACK report QP=0x000051 expects PSN 16777214, has 16777215-1 6-6|||||7|2|3|0||2
		RC Acknowledge QP=0x000051|||||||||||5
	END
}

testcase one-host on_one_host
FAMILY=6 testcase connection-ipv6 connection
testcase one-end one_end
EXTRA=1 testcase multicast multicast
testcase between-hosts in_network between_hosts_with_ids
testcase killed in_network killed_program
testcase full-disk full_disk
testcase pipes pipes
testcase refusals refusals
testcase dissector dissector
