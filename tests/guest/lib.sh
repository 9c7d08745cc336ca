# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What scripts inside a guest share: the test runner, its cases, the demo and
# the benchmark. BUILD names the build directory.

TOP=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
STAGE=$BUILD/stage
# By how much a debug kernel stretches each time limit.
SLOWDOWN=${SLOWDOWN:-1}
WEFT_MODULE=$STAGE/lib/modules/$(</proc/sys/kernel/osrelease)/updates/weft.ko

# shellcheck source=tests/guest/hosts.sh
source "$TOP/tests/guest/hosts.sh"
# shellcheck source=tests/guest/run-hosts.sh
source "$TOP/tests/guest/run-hosts.sh"
# shellcheck source=tests/guest/tools.sh
source "$TOP/tests/guest/tools.sh"
# shellcheck source=tests/guest/fabric/subnet.sh
source "$TOP/tests/guest/fabric/subnet.sh"

fail() {
	echo "error: $*" >&2
	exit 1
}

# linux_is SERIES: such as 6.1.
linux_is() {
	[[ $(uname -r) == "$1".* ]]
}

# Makes any failing command end the script, and say where it stands.
stop_at_errors() {
	set -Eeuo pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]#"$TOP"/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
}

cleanups=()

# at_exit COMMAND: undoes what the runner knows nothing of, last thing first.
at_exit() {
	cleanups=("$1" "${cleanups[@]}")
	trap run_cleanups EXIT
}

run_cleanups() {
	local status=$? cleanup

	for cleanup in "${cleanups[@]}"; do
		$cleanup || { echo "error: $cleanup failed" >&2 && status=1; }
	done
	exit $status
}

# wait_for COMMAND...: repeats a command until it succeeds.
wait_for() {
	local deadline=$((SECONDS + 20 * SLOWDOWN))

	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

# expect_match REGEX TEXT
expect_match() {
	[[ $2 =~ $1 ]] || fail "nothing matches '$1' in: $2"
}

# lines_of PAGE HEADING [NUMBER]: prints the first block of code under a heading of the manual, or a later one.
lines_of() {
	awk -v heading="$2" -v wanted="${3:-1}" '
		sub(/^#+ /, "") { is_under = $0 == heading; next }
		!is_under { next }
		!sub(/^    /, "") { in_block = 0; next }
		!in_block { in_block = 1; block++ }
		block == wanted { print }
		END { exit block < wanted }' "$TOP/Documentation/$1.md"
}

prepare_for_rdma() {
	ulimit -l unlimited
	# New interfaces skip the seconds of duplicate address detection.
	sysctl -qe net.core.devconf_inherit_init_net=1 net.ipv6.conf.default.accept_dad=0
}

# Installs what "make install" staged, so that libibverbs and modprobe find Weft.
install_weft() {
	local needs

	cp -r "$STAGE"/{etc,usr} /
	needs=$(modinfo -F depends "$WEFT_MODULE")
	# An install rule saves running depmod over a whole kernel in emulation.
	mkdir -p /run/modprobe.d
	echo "install weft modprobe -a ib_uverbs ib_umad rdma_ucm ${needs//,/ } &&" \
		"insmod ${WEFT_MODULE@Q} \$CMDLINE_OPTS" >/run/modprobe.d/weft.conf
	echo 'alias rdma-link-weft* weft' >>/run/modprobe.d/weft.conf
	modprobe -a weft veth
	prepare_for_rdma
}

# Prints the lines of a kernel log that report a bug, and fails if there are none.
kernel_complaints() {
	grep -E -e 'WARNING:|BUG[: ]|Oops|UBSAN:|general protection fault,|Kernel panic' \
		-e 'detected .*stall|blocked for more than|waiting for .* to become free' \
		-e 'page allocation failure|Out of memory|_t: .*(leak|underflow)' \
		-e 'ref_tracker: .*(users at|already released)' \
		-e 'suspected memory leak|Dead loop on virtual device|INFO: trying to register' "$@"
}

expect_clean_kernel_log() {
	dmesg >/run/kernel.log
	kernel_complaints -A 40 /run/kernel.log >&2 || return 0
	fail "the kernel reported a bug"
}

is_emulated() {
	[[ $(</sys/devices/system/clocksource/clocksource0/available_clocksource) != *kvm-clock* ]]
}
