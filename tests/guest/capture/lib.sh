# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the cases of both kinds of capture share.

# Five WRITEs of 64 packets each.
# shellcheck disable=SC2034
WRITES=(ib_write_bw -F -n 5 -s 65536 -m 1024)

# frames FILE: checks each frame, and prints "OPCODE QP PSN DIGEST".
frames() {
	python3 -BS "$TOP/tests/guest/capture/frames.py" "$1"
}

# decode FILE OPTION...: as stock Wireshark does. It would take some payloads for NFS's.
decode() {
	tshark -n -r "$1" --disable-protocol rpcordma -o ip.check_checksum:TRUE \
		-o udp.check_checksum:TRUE "${@:2}" 2>/run/tshark.log || fail "$(</run/tshark.log)"
}

# decode_cleanly FILE [OPTION]...: prints "OPCODE QP PSN SUMMARY", and fails on any warning.
decode_cleanly() {
	decode "$@" -T fields -e infiniband.bth.opcode -e infiniband.bth.destqp -e infiniband.bth.psn \
		-e _ws.col.Info -z expert,warn >/run/decoded
	! grep -A 10 -E '^(Errors|Warns) ' /run/decoded >&2 || fail "tshark has complained"
	cat /run/decoded
}

# expect_equal WHAT VALUE EXPECTED
expect_equal() {
	[[ $2 == "$3" ]] || fail "$1: $2, expected $3"
}

# expect_writes TEXT: its lines begin with "OPCODE QP PSN". Those of $WRITES must have consecutive
# PSNs, when each is taken the first time that it is sent.
expect_writes() {
	expect_equal 'the WRITEs' "$(awk '$1 ~ /^[678]$/ && !seen[$3]++ {
		if (count++ && $3 != (last + 1) % 2 ^ 24) print "gap"
		last = $3
		print $1
	}' <<<"$1" | uniq -c | xargs)" "$(printf '1 6 62 7 1 8 %.0s' {1..5} | xargs)"
}

# expect_once NUMBER REGEX TEXT DEVICE: so many different lines match, and no more are repeated than
# the device has sent again. A busy machine makes it do that.
expect_once() {
	local lines again

	lines=$(grep -E "$2" <<<"$3")
	again=$(($(counter "$4" tx_retransmitted_packets) + $(counter "$4" tx_repeated_responses)))
	expect_equal "the packets with '$2'" "$(cut -d ' ' -f 2,3 <<<"${lines//$'\t'/ }" | sort -u | wc -l)" "$1"
	(($(wc -l <<<"$lines") <= $1 + again)) || fail "packets with '$2' were captured twice"
}

# count_packets TEXT: of the output of frames. The counters leave out hellos too.
count_packets() {
	grep -vc '^hello' <<<"$1"
}
