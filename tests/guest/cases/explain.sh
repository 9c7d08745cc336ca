# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# "weft explain": what the module says of each mistake, and to whom.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

# mistakes FILTER
mistakes() {
	two_hosts
	PROGRAM=debug-test verbs_test "$1"
}

only_for_the_owner() {
	two_hosts
	weft explain --follow --netns b >/run/follow.log &
	at_exit "kill $!"
	pingpong rc 5000
	exits 0 '^$' weft explain --netns b

	PROGRAM=debug-test verbs_test DeniedRead.PastTheEnd
	wait_for grep -Eq 'weft_b debug-test\[[0-9]+\]: QP .* past region' /run/follow.log
	exits 0 '^$' on b "${AS_NOBODY[@]}" weft explain
	exits 0 'denies a READ' on a weft explain
	[[ $(on a weft explain) != *'past region'* ]] || fail "the requester was told of the peer's region"

	exits 1 . on b "${AS_NOBODY[@]}" ibv_rc_pingpong -d weft_b -r 100000
	exits 0 '^[^'$'\n'']*ibv_rc_pingpong.*asks for max_recv_wr 100000[^'$'\n'']*$' \
		on b "${AS_NOBODY[@]}" weft explain
}

ONCE=1 TIMEOUT=120 testcase roce mistakes '-Injected*'
ONCE=1 testcase owner only_for_the_owner
EXTRA=1 TIMEOUT=120 MODE=ib testcase ib mistakes '-Injected*:*.RoceAddress'
EXTRA=1 MODE=iwarp testcase iwarp mistakes '*.Objects:FailedRequest.*:DeniedRead.*'
