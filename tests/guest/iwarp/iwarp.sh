# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034
#
# What the cases of iWARP share.

# The verbs tests that need only RC, and no error that InfiniBand reports in its own way.
IWARP_DATA='Data.*/Rc*:LongMessage.Rc*:Ordering.*:Atomic.*:RandomMix.*'
IWARP_VERBS=$IWARP_DATA':Channel.*/Rc:Completions.*:Srq.Feeds*/Rc:RcSrq.Interleaved*:RcSrq.Buffers*'
IWARP_VERBS+=':Window.GrantsAccess*:Window.IsBound*:PagedTransport.*/Rc:Paging.Implicit*'
IWARP_VERBS+=':Paging.MixSurvives*:DeviceMemory.Carries*:LeastPrivilege.*:Srq.Resizing*/Rc'
IWARP_RACES='Process.*:Fork.*'

# iwarp_test FILTER: as verbs_test, for the tests of tests/guest/iwarp.
iwarp_test() {
	PROGRAM=iwarp-test verbs_test "$@"
}

stock_programs() {
	run_rping
	run_ucmatose
	perftest send bw 65536
	perftest write bw 65536
	perftest read bw 65536
	perftest send lat 64
}
