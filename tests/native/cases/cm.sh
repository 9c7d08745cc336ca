# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# rdma_cm through librdmacm, and the daemon that keeps its ports.

cm_test() {
	weft run -- "$BUILD/tests/native/cm-test" --gtest_filter="$1.*"
}

testcase rare-programs between_hosts rare_cm_programs
testcase one-process cm_test Cm
testcase commands cm_test CmCommands
testcase killed-peers cm_test CmPeers
testcase daemon "$BUILD/lib/daemon-test"
