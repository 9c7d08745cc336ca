# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Firewalls, NAT, narrow hops, long paths and cards with several queues.

# shellcheck source=tests/guest/network/paths.sh
source "$TOP/tests/guest/network/paths.sh"
# shellcheck source=tests/guest/network/links.sh
source "$TOP/tests/guest/network/links.sh"

# rxe rejects the doctor's connection, and must have nothing to say about its three hellos.
hello_to_rxe() {
	local lines

	two_hosts weft rxe
	lines=$(dmesg | wc -l)
	doctor_says 'ok +peer .*note +fast-path .*answers no hello.*fix: +replace rxe.*passed'
	expect_counter rxe_b rx_packets -eq 4
	expect_counter rxe_b tx_packets -eq 1
	[[ $(dmesg | wc -l) == "$lines" ]] || fail "the kernel logged: $(dmesg | tail -n +$((lines + 1)))"
}

# rxe gets no fragments, as a card would drop them.
narrow_hop_to_rxe() {
	MTU=9000 routed_hosts weft rxe 1500
	start_server ibv_rc_pingpong -d rxe_b -g "$(gid_index b "${IP4[b]}")" -m 4096
	expect_match 'retry counter exceeded' "$(on a ibv_rc_pingpong -d weft_a -m 4096 \
		-g "$(gid_index a "${IP4[a]}")" "${IP4[b]}" 2>&1 || true)"
	expect_counter weft_a tx_fragmented -eq 0
	expect_match "with rdma_cm give both hosts' interfaces an MTU of 1500" "$(dmesg)"
}

# The round trip is longer than perftest's timeout, and nothing is lost.
long_path() {
	impaired_hosts batches delay 40ms
	COUNT=500 perftest write bw 65536
	show_counters
	expect_counter weft_a ack_timeouts -le 10
	expect_counter weft_a tx_retransmitted_packets -le 200
}

iwarp_behind_nat() {
	routed_hosts weft weft
	in_router a nat oifname middle masquerade
	run_rping
}

# over_wireguard TYPE COMMAND...
over_wireguard() {
	wireguard_tunnel eth0
	HOST_TYPE=$1 bring_up a b
	"${@:2}"
}

# In Linux 6.1, rdma_cm finds an iWARP device by its MAC address, and the tunnel has none.
iwarp_in_tunnel() {
	if linux_is 6.1; then
		rping_is_refused 'rdma_bind_addr: No such device' -s -a "${IP4[a]}"
	else
		run_rping
	fi
}

busy_queues() {
	tc -n a -s -json qdisc show dev eth0 | jq '[.[] | select(.kind == "pfifo" and .bytes > 100000)] | length'
}

# Each CPU has its own queue. The program moves from one to the other as it sends.
one_queue() {
	local cpu

	add_namespace a weft
	add_namespace b weft
	ip link add eth0 netns a numtxqueues 2 type veth peer eth0 netns b
	tc -n a qdisc add dev eth0 root handle 1: mq
	for cpu in 0 1; do
		tc -n a qdisc add dev eth0 parent 1:$((cpu + 1)) pfifo limit 1000
		on a tee /sys/class/net/eth0/queues/tx-$cpu/xps_cpus <<<$((1 << cpu)) >/dev/null
	done
	bring_up a b
	start_server ib_write_bw -d weft_b -x "$(gid_index b "${IP4[b]}")" --run_infinitely
	exec_on a ib_write_bw -F -d weft_a -x "$(gid_index a "${IP4[a]}")" --run_infinitely \
		"${IP4[b]}" >/dev/null &
	await_traffic b
	for cpu in 0 1; do
		taskset -a -p -c $cpu $! >/dev/null
		await_traffic b 20000000
	done
	[[ $(busy_queues) == 1 ]] || fail "$(tc -n a -s qdisc show dev eth0)"
}

ONCE=1 testcase one-port one_port weft run
LONG=1 FAMILY=6 testcase one-port-ipv6 one_port run weft
EXTRA=1 testcase queries queries weft
EXTRA=1 testcase hello-to-rxe hello_to_rxe
ONCE=1 testcase rewritten-ids rewritten_ids weft weft
LONG=1 TIMEOUT=120 testcase rewritten-ids-run rewritten_ids run weft
testcase narrow-hop narrow_hop weft weft
EXTRA=1 FAMILY=6 testcase narrow-hop-ipv6 narrow_hop weft weft
LONG=1 TIMEOUT=120 testcase narrow-hop-run narrow_hop run weft
LONG=1 testcase narrow-hop-rxe narrow_hop_to_rxe
LONG=1 TIMEOUT=120 testcase doctor diagnoses weft weft
LONG=1 TIMEOUT=120 FAMILY=6 testcase doctor-ipv6 diagnoses weft weft
LONG=1 TIMEOUT=180 testcase doctor-run diagnoses run run
LONG=1 MODE=iwarp testcase nat-iwarp iwarp_behind_nat
LONG=1 MODE=iwarp testcase wireguard-iwarp over_wireguard weft iwarp_in_tunnel
LONG=1 TIMEOUT=120 testcase wireguard-run over_wireguard run run_rping
LONG=1 testcase 80-ms long_path
ONCE=1 testcase one-queue one_queue
