# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2317
#
# "weft run --strict" catches each of the examples, and lets correct programs pass.

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"
# shellcheck source=tests/guest/ofi/drivers.sh
source "$TOP/tests/guest/ofi/drivers.sh"
# shellcheck source=tests/guest/mpi/ucx.sh
source "$TOP/tests/guest/mpi/ucx.sh"
# shellcheck source=tests/native/mpi.sh
source "$TOP/tests/native/mpi.sh"
# shellcheck source=tests/guest/verbs/filters.sh
source "$TOP/tests/guest/verbs/filters.sh"

# UCX frees the buffer of its connection request when the peer's own request comes, though it may
# not have been sent yet. That is harmless if its 65 bytes go inline.
export UCX_UD_VERBS_TX_MIN_INLINE=128

# strictly DRIVER...: a program that strict mode ends fails its driver.
strictly() {
	[[ ${IS_UNDER_RUN-} ]] || IS_UNDER_RUN=1 exec weft run --strict -- "${CASE[@]}"
	prints 1 on a cat "$SYSFS_DEVICE/weft/strict"
	"$@"
}

exec_on() {
	exec weft run --strict -- "${@:2}"
}

# catches STATUS REGEX EXAMPLE [OPTION]...
catches() {
	exits "$1" "$2" weft run --strict --explain "${@:4}" -- "$BUILD/examples/$3"
}

# reports REASON REGEX EXAMPLE: also without --explain.
reports() {
	local pattern="$2 \\(reason $1\\)"

	catches 70 "$pattern" "$3"
	exits 70 "$pattern" weft run --strict -- "$BUILD/examples/$3"
}

passes_otherwise() {
	prints '' weft run --explain "${@:2}" -- "$BUILD/examples/$1"
}

mistakes_are_reported() {
	local at='at 0x[0-9a-f]+' region='region 0x[0-9a-f]+'

	reports 600 "a WRITE of 65536 bytes $at, with wr_id 0, has changed before its completion" reused_buffer
	reports 600 "a WRITE of 64 bytes $at, .* before its completion" unfenced_forward
	reports 601 "$region is deregistered, but a WRITE of 4096 bytes $at still uses it" early_deregistration
	reports 601 "$region is deregistered, but a receive of 64 bytes $at still uses it" stale_receive
	reports 602 "$region is unmapped, but a WRITE of 4096 bytes $at still uses it" freed_buffer
	reports 603 'none of its 16 requests is signalled' never_signals
	reports 604 'send CQ has 10 entries, but 11 completions are in it or still to come' small_cq
	passes_otherwise small_cq
}

# Each waits for 2 s, so they run together.
hangs_are_reported() {
	local counts="the program has read 1 and acknowledged 0 of the object's events \\(reason 171\\)"

	catches 70 "ibv_destroy_cq hangs, since $counts" unacknowledged_completion_event &
	exits 70 "ibv_destroy_qp hangs, since $counts" \
		weft run --strict -- "$BUILD/examples/unacknowledged_async_event"
	wait $!
}

limits_are_exact() {
	catches 1 'full, with 10 requests \(reason 141\)' overfull_send_queue
	passes_otherwise overfull_send_queue
	catches 1 'full, with 100 requests \(reason 141\)' overfull_srq
	passes_otherwise overfull_srq
	catches 1 '32 bytes.* \(reason 144\)' unrequested_inline
	passes_otherwise unrequested_inline
	catches 1 '\(reason 143\)' unrequested_sge
	passes_otherwise unrequested_sge
}

mtu_is_refused() {
	catches 1 "4096 bytes, but the port's active MTU is 1024 bytes \\(reason 170\\)" fixed_mtu --interface eth0
	passes_otherwise fixed_mtu --interface eth0
}

# The device cannot know what these programs meant, so their own checks fail.
races_are_lost() {
	catches 1 'the READ has returned what the later WRITE wrote$' unfenced_overwrite
	passes_otherwise unfenced_overwrite
	catches 1 'the notice has come before the data$' flag_on_another_qp
	catches 1 'the completion is not there yet$' single_poll
}

correct_program_passes() {
	prints '' weft run --strict --explain -- "$BUILD/examples/correct"
	prints 0 weft run -- cat "$SYSFS_DEVICE/weft/strict"
}

# mckey is left out, since its sender destroys its QP without waiting for any completion.
cm_programs() {
	run_rping
	run_ucmatose
	run_udaddy
}

# ucp_put_bw is left out, since it writes its end marker into the buffer of puts that are under way.
ucx_over_rc() {
	ucx_tests rc_verbs,ud_verbs:aux tag_lat:8 tag_bw:300000 ucp_am_bw:20000 ucp_put_lat:100000 \
		ucp_get:100000 ucp_{fadd,cswap}:8
}

# These tests make mistakes on purpose, or expect a receive to complete before its SEND does.
NOT_STRICT='Completions.*:Paging.*:*Protection.*:ExtendedCq.YieldsNo*:Timing.Moderation*'

testcase reports mistakes_are_reported
testcase hangs hangs_are_reported
testcase limits limits_are_exact
testcase mtu mtu_is_refused
testcase races races_are_lost
testcase correct correct_program_passes
testcase bandwidth strictly every_bandwidth_test
testcase latency strictly every_latency_test
testcase pingpong strictly every_pingpong
testcase cm strictly cm_programs
testcase write-bw-both-ways strictly perftest write bw 1048576 --bidirectional
COUNT=640 testcase write-bw-lists strictly perftest write bw 64 --post_list 32 --qp 4
testcase write-bw-xrc strictly perftest write bw 65536 --connection XRC
testcase send-bw-rdma-cm strictly perftest send bw 65536 --rdma_cm
testcase send-bw-ud strictly perftest send bw 1024 --connection UD
testcase ofi-msg strictly debian_ofi_test Msg
testcase ofi-dgram strictly ofi_test Dgram
testcase ofi-rxm strictly ofi_test Rxm
testcase ofi-pingpong-msg strictly ofi_pingpong Msg 65536
testcase ucx-rc strictly ucx_over_rc
testcase ucx-ud strictly ucx_operations ud
TIMEOUT=120 testcase mpi-ofi strictly open_mpi_over_ofi --mca osc pt2pt
TIMEOUT=120 testcase mpi-ucx-rc strictly open_mpi_over_ucx rc_verbs,ud_verbs:aux
TIMEOUT=120 testcase mpi-ucx-ud strictly open_mpi_over_ucx ud_verbs
TIMEOUT=120 testcase verbs strictly verbs_test "$BASICS:RandomMix.*"
LONG=1 TIMEOUT=240 testcase more-verbs strictly verbs_test "-$BY_NAME:$MODULE_ONLY:$NOT_STRICT"
