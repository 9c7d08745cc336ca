# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What "weft status", "weft top", "rdma resource" and the tracepoints show of traffic.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"
# shellcheck source=tests/guest/card.sh
source "$TOP/tests/guest/card.sh"

# Sets $writer. The rate is in bits a second.
start_lossy_writer() {
	two_hosts
	send_single_packets a
	tc -n a qdisc add dev eth0 root netem loss 2% rate 8mbit
	start_server ib_write_bw -F -d weft_b -R -n 1000000 -s 16384
	ip netns exec a ib_write_bw -F -d weft_a -R -n 1000000 -s 16384 "${IP4[b]}" &
	writer=$!
	await_traffic b 300000
}

live_state() {
	local number='[1-9][0-9]*' rate='[0-9]+\.[0-9]+' details frame index

	start_lossy_writer
	details=$(on a rdma -dd resource show qp link weft_a/1 type RC)
	expect_match "peer ${IP4[b]} batching 1 selective 1 shortcut 0 rtt_ns $number window $number" \
		"${details//drv_/}"

	index=$(gid_index a "${IP4[a]}")
	exits 0 "GID $index +${IP4[a]}  \(use this index\).*peer +${IP4[b]}: qps 2, batching 2" \
		on a "${AS_NOBODY[@]}" weft status
	exits 0 "^a $index ${IP4[b]} 2$" jq -r \
		'.devices[0] | "\(.netns) \(.gid_index) \(.peers[0].address) \(.peers[0].selective)"' \
		<<<"$(weft status --json)"

	frame=$(weft top weft_a --count 1 --interval $((SLOWDOWN > 1 ? 4 : 2)))
	echo "$frame"
	expect_match "$writer +2 +($rate) +$rate +$number ib_write_bw" "$frame"
	awk "BEGIN { exit !(${BASH_REMATCH[1]} > 0 && ${BASH_REMATCH[1]} < 1.5) }" ||
		fail "that rate does not fit a link of 1 MB/s"
	expect_match "weft_a +$number RC +RTS +$writer +$rate +$rate +$number +$rate +$number +[0-9]+ ${IP4[b]}" \
		"$frame"
	[[ $frame != *weft_b* ]] || fail "another device was shown"

	weft top --interval 0.1 --count 10 >/run/top.log &
	wait_for test -s /run/top.log
	weft remove weft_a
	wait $!
}

tracepoints() {
	local trace

	two_hosts
	start_tracing
	COUNT=40 pingpong rc 100
	# Unlike pingpong, this keeps its QP until the peer has had the last ACK.
	tc -n a qdisc add dev eth0 root netem loss 10%
	COUNT=150 perftest write bw 64 --tx-depth 1

	trace=$(<"$TRACING/trace")
	expect_match 'weft_send: dest_qpn=[0-9]+ opcode=0x04 psn=[0-9]+ size=116' "$trace"
	expect_match 'weft_receive: qpn=[0-9]+ opcode=0x04 psn=[0-9]+ packets=1 payload=100' "$trace"
	expect_match 'weft_recovery: qpn=[0-9]+ counter=tx_retransmitted_packets ' "$trace"
	exits 0 '^80$' grep -c 'weft_complete: .* opcode=128 status=0 length=100' <<<"$trace"
}

# node_exporter BOARD_ID
node_exporter() {
	local sent received bytes=$((20 * 65536))

	two_hosts
	looks_like_a_card a "$1"
	[[ $MODE == ib ]] || expect_match '^eth0$' "$(<"$DEVICES/weft_a/parent")"
	start_exporter
	sent=$(exported_bytes weft_a transmitted)
	received=$(exported_bytes weft_b received)
	COUNT=20 perftest write bw 65536
	sent=$(($(exported_bytes weft_a transmitted) - sent))
	received=$(($(exported_bytes weft_b received) - received))
	((sent >= bytes && sent < 2 * bytes && received >= bytes && received < 2 * bytes)) ||
		fail "$bytes bytes were written, but it shows $sent sent and $received received"
}

# The RDMA core counts its way past all earlier QPs for each message, so those must be few.
many_qps() {
	local messages

	two_hosts
	: >/run/qps.log
	exec_on a /usr/bin/python3 -uc '
import signal
from pyverbs import cq, device, pd, qp
context = device.Context(name="weft_a")
domain, queue = pd.PD(context), cq.CQ(context, 1)
qps = [qp.QP(domain, qp.QPInitAttr(qp_type=2, scq=queue, rcq=queue)) for _ in range(16000)]
print("made")
signal.pause()' >>/run/qps.log &
	SLOWDOWN=$((SLOWDOWN * 6)) wait_for grep -q made /run/qps.log
	strace -o /run/calls -e recvmsg -e verbose=none weft status
	messages=$(grep -cE '= [0-9]{4,}$' /run/calls)
	((messages > 100 && messages < 16000 / 80)) || fail "the QPs took $messages messages"
}

# As with a card, Valgrind does not see the device fill a buffer.
under_valgrind() {
	two_hosts
	exits 0 '^every byte was right$' \
		on a valgrind -q --undef-value-errors=no --error-exitcode=1 "$BUILD/tests/native/checked-undefined"
}

ONCE=1 testcase node-exporter node_exporter weft
LONG=1 MODE=ib TIMEOUT=120 testcase node-exporter-ib node_exporter weft_ib
LONG=1 MODE=iwarp testcase node-exporter-iwarp node_exporter weft_iw
LONG=1 TIMEOUT=240 testcase many-qps many_qps
LONG=1 TIMEOUT=180 testcase valgrind under_valgrind
EXTRA=1 testcase live-state live_state
ONCE=1 testcase tracepoints tracepoints
