# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# "weft fault" on the module's devices.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"
# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"

# injected FILTER
injected() {
	two_hosts
	PROGRAM=debug-test verbs_test "$1"
}

no_shortcut_past_a_fault() {
	two_hosts
	weft fault weft_a --netns a lose=3% --seed 1
	SERVER=$CLIENT COUNT=20 perftest write bw 65536
	expect_counter weft_a shortcut_packets -eq 0
	expect_counter weft_a injected_faults -ge 1
	weft fault weft_a --netns a clear
	SERVER=$CLIENT COUNT=20 perftest write bw 65536
	expect_counter weft_a shortcut_packets -ge 1
}

refusals_and_removal() {
	local -a many

	two_hosts
	exits 1 'needs root' on a "${AS_NOBODY[@]}" weft fault weft_a lose=1%
	exits 1 'give --netns' weft fault weft_a lose=1%
	exits 1 'no QP, CQ or SRQ' on a weft fault weft_a event=qp_fatal
	mapfile -t many < <(seq -f 'cut=198.51.100.%g' 33)
	exits 1 "'cut=198.51.100.33': 32 faults" on a weft fault weft_a "${many[@]}"

	RDMAV_ALLOW_DISASSOC_DESTROY=1 start_flow removal 'Removal.*'
	on a weft fault weft_a remove
	await_flow removal
}

on_iwarp() {
	injected 'InjectedFailure.*'
	exits 1 netem on a weft fault weft_a lose=1%
}

ONCE=1 TIMEOUT=120 testcase roce injected 'Injected*'
ONCE=1 testcase refusals refusals_and_removal
EXTRA=1 testcase shortcut no_shortcut_past_a_fault
EXTRA=1 TIMEOUT=120 MODE=ib UNDERLAY_B=198.51.100.2 testcase ib injected 'Injected*'
EXTRA=1 MODE=iwarp testcase iwarp on_iwarp
