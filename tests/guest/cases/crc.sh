# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Each CRC routine that the guest's CPU offers, against rxe, which computes its own.

PARAMETER=/sys/module/weft/parameters/crc

cpu_has() {
	grep -qw "$1" /proc/cpuinfo
}

# calling FUNCTION COMMAND...: the module must call the function while the command runs.
calling() {
	local tracing=/sys/kernel/tracing calls

	mountpoint -q $tracing || mount -t tracefs tracefs $tracing
	echo 0 >$tracing/options/record-cmd
	echo "p:probes/crc weft:$1" >$tracing/kprobe_events
	echo 1 >$tracing/events/probes/crc/enable
	"${@:2}"
	read -r _ calls _ <$tracing/kprobe_profile
	echo 0 >$tracing/events/probes/crc/enable
	: >$tracing/kprobe_events
	((calls > 0)) || fail "$1 was never called"
}

move_data() {
	# With events, completion handlers run between packets. The size leaves every kind of tail.
	COUNT=10 pingpong rc 4999 -e
	CLIENT=b SERVER=a run_rping
}

with_routine() {
	modprobe weft "crc=$1"
	expect_match "^$1\$" "$(<$PARAMETER)"
	two_hosts weft rxe
	if [[ $1 == kernel ]]; then move_data; else calling "weft_$1_copy_crc" move_data; fi
	remove_hosts
	rmmod weft
}

each_routine() {
	local offered=(kernel scalar) routine

	! cpu_has pclmulqdq || offered+=(pclmul)
	! cpu_has vpclmulqdq || ! cpu_has avx2 || offered+=(vpclmul)
	! cpu_has vpclmulqdq || ! cpu_has avx512vl || offered+=(vpclmul512)
	echo "Of ${offered[*]}, the timing chose $(<$PARAMETER)"
	expect_match " $(<$PARAMETER) " " ${offered[*]} "

	rmmod weft
	for routine in pclmul vpclmul vpclmul512 nonsense; do
		[[ " ${offered[*]} " == *" $routine "* ]] || ! modprobe weft "crc=$routine" ||
			fail "the module loaded with crc=$routine"
	done
	for routine in "${offered[@]}"; do
		with_routine "$routine"
	done
}

LONG=1 TIMEOUT=120 testcase each-routine each_routine
