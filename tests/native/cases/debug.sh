# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2154
#
# Explanations and injected faults under "weft run".

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"

# Each test has a process of its own, since a process folds the repeats of all its QPs.
each_test() {
	local name

	two_hosts
	for name in $("$BUILD/tests/debug-test" --gtest_list_tests --gtest_filter="$1" |
		awk '/\.$/ { suite = $1 } /^ / { print suite $1 }'); do
		WEFT_EXPLAIN=1 PROGRAM=debug-test verbs_test "$name"
	done
	[[ ${name-} ]] || fail "no test matches $1"
}

# pair OPTIONS PROGRAM...: runs a server and its client, and prints all that they do.
# shellcheck disable=SC2016,SC2086
pair() {
	weft run $1 -- bash -c '"$@" & until [[ -n $(ss -Hltn) ]]; do kill -0 $! || exit; sleep 0.02; done
		"$@" 127.0.0.1 && wait $! || { kill $!; exit 1; }' bash "${@:2}" 2>&1
}

silent_when_correct() {
	local program output

	for program in 'ibv_rc_pingpong -g 1 -c' 'ibv_ud_pingpong -g 1' 'ibv_srq_pingpong -g 1 -e' \
		'ib_read_bw -F -n 100' 'ib_send_lat -F -n 100' 'fi_pingpong -p verbs -e msg -I 10 -S 4096'; do
		# shellcheck disable=SC2086
		output=$(pair --explain $program) || fail "$output"
		[[ $output != *weft:* ]] || fail "$program got an explanation: $output"
	done
}

printed_only_on_request() {
	exits 1 '^Couldn.t create QP$' weft run -- ibv_rc_pingpong -r 100000
	exits 1 '^weft: ibv_rc_pingpong\[[0-9]+\]: ibv_create_qp asks for max_recv_wr 100000.*reason 101' \
		weft run --explain -- ibv_rc_pingpong -r 100000
	exits 1 'start it with --explain' weft run -- weft explain
}

from_the_start() {
	exits 0 'loses the packet with PSN [0-9]+, by seed 7 .*200 iters' \
		pair '--explain --fault lose=2% --fault delay=50us --seed 7' ibv_rc_pingpong -g 1 -c -n 200
	exits 1 'Failed status transport retry counter exceeded' \
		pair '--fault request=10,status=retry_exc_err' ibv_rc_pingpong -g 1
	exits 1 "Couldn't register MR" weft run --fault verb=reg_mr,errno=enomem ibv_rc_pingpong
	exits 0 'state:\s+PORT_DOWN' weft run --fault port=down -- ibv_devinfo
	exits 1 'Failed to open device' weft run --fault remove -- ibv_devinfo
	exits 124 'PORT_ERR \(10\), port 1.*PORT_ACTIVE \(9\), port 1' timeout 2 \
		weft run --fault port=down,after=100ms --fault port=up,after=0.2s -- ibv_asyncwatch
}

removal() {
	two_hosts
	exits 1 'no such program has the device open' weft fault weft0 remove
	RDMAV_ALLOW_DISASSOC_DESTROY=1 PROGRAM=faults-test verbs_test 'Removal.*' &
	wait_for grep -qs moving /run/verbs.log
	weft fault weft0 remove
	wait $!
}

# rping goes through rdma_cm, which must tell it too.
removal_under_rdma_cm() {
	local client

	two_hosts
	start_server rping -s -a 127.0.0.1
	rping -c -a 127.0.0.1 &>/run/client.log &
	client=$!
	await_traffic b 10000
	# A client that is still posting may end at the first EIO, before it has read the event.
	kill -STOP "$server"
	weft fault weft0 remove --pid $client
	wait_for grep -q 'device removal' /run/client.log
	kill -CONT "$server"
}

testcase mistakes each_test '-Injected*'
testcase silence silent_when_correct
testcase on-request printed_only_on_request
testcase faults each_test 'Injected*'
testcase faults-from-the-start from_the_start
testcase removal removal
testcase removal-under-rdma-cm removal_under_rdma_cm
