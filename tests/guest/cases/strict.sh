# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The module's setting "strict".

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"
# shellcheck source=tests/guest/ofi/drivers.sh
source "$TOP/tests/guest/ofi/drivers.sh"
# shellcheck source=tests/guest/mpi/ucx.sh
source "$TOP/tests/guest/mpi/ucx.sh"
# shellcheck source=tests/guest/verbs/filters.sh
source "$TOP/tests/guest/verbs/filters.sh"

# tests/native/cases/strict.sh says why.
export UCX_UD_VERBS_TX_MIN_INLINE=128

strictly() {
	two_hosts
	weft set weft_a strict=on
	weft set weft_b strict=on
	"$@"
}

example() {
	local gid=0

	[[ $MODE == ib ]] || gid=$(gid_index a "${IP4[a]}")
	EXAMPLE_DEVICE=weft_a EXAMPLE_GID=$gid on a "$BUILD/examples/$1"
}

races_are_lost() {
	exits 1 'the target got the bytes that were written after the post' example reused_buffer
	exits 1 'the READ has returned what the later WRITE wrote' example unfenced_overwrite
	exits 1 'the notice has come before the data' example flag_on_another_qp
	exits 1 'the completion is not there yet' example single_poll
	exits 1 'local protection error' example early_deregistration
	example correct
	expect_counter weft_a shortcut_packets -eq 0
}

examples_fail() {
	local name

	races_are_lost
	for name in overfull_{send_queue,srq} unrequested_inline unrequested_sge; do
		exits 1 'ibv_post_.*: Cannot allocate memory' example "$name"
	done
	exits 1 'ibv_modify_qp: Invalid argument' example fixed_mtu
	exits 0 "4096 bytes, but the port's active MTU is 1024 bytes" on a weft explain

	weft set weft_a strict=off
	for name in overfull_{send_queue,srq} unrequested_inline unrequested_sge fixed_mtu unfenced_overwrite; do
		example "$name"
	done
	expect_counter weft_a shortcut_packets -gt 0
}

# The connection manager's own QP belongs to the kernel, and so is not strict.
programs_pass() {
	run_rping
	every_bandwidth_test
}

on_infiniband() {
	races_are_lost
	pingpong rc 4096
}

iwarp_lacks_it() {
	two_hosts
	exits 2 'iWARP devices have no strict' weft set weft_a strict=on
	[[ ! -e $DEVICES/weft_a/weft/strict ]] || fail "an iWARP device has the setting"
}

ONCE=1 testcase examples strictly examples_fail
EXTRA=1 testcase programs strictly programs_pass
EXTRA=1 MODE=iwarp testcase iwarp iwarp_lacks_it
LONG=1 MODE=ib TIMEOUT=120 testcase ib strictly on_infiniband
LONG=1 testcase latency strictly every_latency_test
LONG=1 TIMEOUT=240 testcase verbs strictly verbs_test "$BASICS:RandomMix.*Classic"
LONG=1 TIMEOUT=120 testcase ofi-rxm strictly ofi_test Rxm
LONG=1 TIMEOUT=120 testcase ucx-rc strictly ucx_operations rc
