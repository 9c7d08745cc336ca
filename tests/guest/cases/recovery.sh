# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# That selective recovery and ECN act between two Weft hosts, as their counters show.

# through_netem OPTION...: single packets cross a bridge that treats both directions so.
through_netem() {
	local host

	bridged_hosts a b
	pin_neighbours a b
	FAMILY=6 pin_neighbours a b
	for host in a b; do
		send_single_packets $host
		tc -n switch qdisc add dev to_$host root netem limit 10000 "$@"
	done
}

dropped_towards() {
	expect_match 'dropped ([0-9]+)' "$(tc -n switch -s qdisc show dev "to_$1")"
	echo "${BASH_REMATCH[1]}"
}

# Going back would resend dozens of packets for each one lost.
resends_only_losses() {
	through_netem loss 2%

	COUNT=100 perftest write bw 65536
	expect_counter weft_b rx_held -ge 100
	expect_counter weft_a rx_reports -ge 20
	expect_counter weft_a tx_repairs -ge 20
	expect_counter weft_a tx_retransmitted_packets -le $((3 * $(dropped_towards b)))

	COUNT=100 perftest read bw 65536
	expect_counter weft_a rx_held -ge 100
	expect_counter weft_b tx_repeated_responses -ge 20
	expect_counter weft_b tx_repeated_responses -le $((3 * $(dropped_towards a)))
}

# With "ecn", netem marks the packets that invite it and drops the others.
answers_marks() {
	local cuts

	through_netem loss 2% ecn
	FAMILY=4 COUNT=50 perftest write bw 65536
	expect_counter weft_b rx_ecn_marked -ge 20
	expect_counter weft_a ecn_window_cuts -ge 5
	expect_counter weft_a tx_retransmitted_packets -lt "$(counter weft_b rx_ecn_marked)"

	cuts=$(counter weft_a ecn_window_cuts)
	FAMILY=6 COUNT=50 perftest read bw 65536
	expect_counter weft_a rx_ecn_marked -ge 20
	expect_counter weft_a ecn_window_cuts -ge $((cuts + 5))
}

ONCE=1 testcase selective resends_only_losses
LONG=1 testcase ecn answers_marks
