# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# One provider binary under each release of rdma-core.

# shellcheck source=tests/compat/conda.sh
source "$TOP/tests/compat/conda.sh"
# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

# The provider learns where each verb goes, so these call every family of verbs.
VERBS='Limits.Device*:Limits.Port*:Data.BothDirections/Rc*:Atomic.FetchAddWraps/*'
VERBS+=':Datagram.Reply*:Multicast.OneCopy*:Srq.LimitEvent*/Rc*:RcState.Query*'
VERBS+=':Channel.ArmingSurvivesAResize/Rc*:Window.GrantsAccess*:Reregistration.Moves*'
VERBS+=':Paging.Prefetch:Xrc.Another*:DeviceMemory.Carries*:Import.*:Timing.Timestamp*'
VERBS+=':ParentDomain.Queues*:Flush.Needs*:AtomicWrite.Needs*:Unsupported.DmaBuf*'

# own_verbs_test FILTER
own_verbs_test() {
	local gid_a gid_b output

	gid_a=$(gid_index a "${IP4[a]}")
	gid_b=$(gid_index b "${IP4[b]}")
	output=$(VERBS_DEVICE_A=${DEVICE[a]} VERBS_GID_A=$gid_a VERBS_DEVICE_B=${DEVICE[b]} \
		VERBS_GID_B=$gid_b LD_LIBRARY_PATH=$PREFIX/lib \
		"$BUILD/tests/verbs-test" --gtest_filter="$1" 2>&1) || fail "$output"
	echo "$output"
	expect_match 'PASSED +\] [1-9]' "$output"
}

traffic() {
	two_hosts
	crossing 10 10 own_verbs_test "$VERBS"
}

# placing HOSTS_FUNCTION ARGUMENT...: flush came after Debian 12's libibverbs.
placing() {
	"$@"
	crossing 200 200 own_verbs_test 'Flush.Follows*:AtomicWrite.IsExecuted*'
}

doctor() {
	local fix="export RDMAV_DRIVERS=$RDMAV_DRIVERS"

	two_hosts
	export CONDA_PREFIX=$PREFIX
	exits 0 'ok +conda' on a weft doctor
	unset RDMAV_DRIVERS
	exits 1 "FAIL +conda .*$fix" on a weft doctor
}

testcase doctor within rdma-core-65 doctor
testcase placing-with-loss within rdma-core-65 placing impaired_hosts packets loss 5% duplicate 3%
testcase placing-to-rxe within rdma-core-65 placing ordered_hosts weft rxe
testcase placing-from-rxe within rdma-core-65 placing ordered_hosts rxe weft
while read -r environment; do
	[[ $environment != rdma-core-* ]] || testcase "${environment##*-}" within "$environment" traffic
done <"$TOP/tests/compat/environments"
