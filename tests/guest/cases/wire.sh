# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What Weft puts on the wire, as judged by Scapy.

packets_sent() {
	echo $(($(counter weft_a tx_packets) + $(counter weft_b tx_packets)))
}

# Each operation, so that every kind of header is seen. The odd sizes need padding.
mixed_traffic() {
	COUNT=5 pingpong rc 20001
	COUNT=5 pingpong ud 999
	COUNT=5 perftest write bw 20002
	COUNT=5 perftest read bw 20003
	COUNT=5 perftest atomic bw 8
}

capture_holds() {
	(($(tcpdump -r /run/wire.pcap --count 2>/dev/null | cut -d ' ' -f 1) >= $1))
}

icrc() {
	local host capture

	two_hosts
	for host in a b; do
		send_single_packets $host
	done
	: >/run/tcpdump.log
	ip netns exec b tcpdump -Z root -i eth0 -B 16384 -s 2048 --immediate-mode -U \
		-w /run/wire.pcap udp dst port 4791 2>>/run/tcpdump.log &
	capture=$!
	wait_for is_capturing

	FAMILY=4 mixed_traffic
	FAMILY=6 mixed_traffic
	expect_counter weft_a tx_batches -ge 10
	expect_counter weft_b tx_batches -ge 10
	wait_for capture_holds "$(packets_sent)"
	kill $capture
	wait $capture
	/usr/bin/python3 "$TOP/tests/guest/check_icrc.py" /run/wire.pcap
}

LONG=1 TIMEOUT=120 testcase icrc icrc
