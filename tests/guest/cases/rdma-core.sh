# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# rdma-core's own test suite, in which one device talks to itself.

LEAST_PASSES=140

suite() {
	local log=/run/suite.log status=0 gid passes

	two_hosts
	gid=$(gid_index a "${IP4[a]}")
	sysctl -q vm.nr_hugepages=16
	on a /usr/bin/python3 "$BUILD/storage/rdma-core/run_tests.py" -v --dev weft_a --gid "$gid" \
		>$log 2>&1 || status=$?
	sysctl -q vm.nr_hugepages=0
	cat $log
	((status == 0)) || fail "the suite ended with status $status"

	passes=$(grep -cE '(^|\.\.\. )ok$' $log)
	echo "$passes passed"
	((passes >= LEAST_PASSES)) || fail "fewer than $LEAST_PASSES tests passed"
	expect_counter weft_a rx_packets -ge 1000
}

ONCE=1 TIMEOUT=240 testcase suite suite
