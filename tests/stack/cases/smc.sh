# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# SMC-R version 2, the kernel's stream sockets over RoCE v2.

SMC_TEST=(/usr/bin/python3 -I -S "$TOP/tests/stack/smc_test.py")

echo_data() {
	start_server "${SMC_TEST[@]}" server "${IP4[b]}"
	run_client "${SMC_TEST[@]}" client "${IP4[b]}" >/run/client.log
	expect_match '4194304 bytes came back right' "$(</run/client.log)"
}

needs_a_ueid() {
	two_hosts
	modprobe smc
	at_exit 'wait_for rmmod smc'
	echo_data
	expect_counter weft_b rx_bytes -eq 0

	"${SMC_TEST[@]}" add-ueid WEFT
	crossing 4096 4096 echo_data
}

testcase needs-a-ueid needs_a_ueid
