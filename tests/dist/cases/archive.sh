# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016
#
# The archive on other systems, where neither the checkout nor this machine's libraries can be seen.

# shellcheck source=tests/dist/lib.sh
source "$TOP/tests/dist/lib.sh"

# unpacked_on SYSTEM SCRIPT [BWRAP_OPTION]...
unpacked_on() {
	inside "$1" "${@:3}" sh -ec '
		[ ! -e "$1" ]
		mkdir "a folder"
		tar -xzf weft-*.tar.gz -C "a folder"
		PATH=$(echo /tmp/a\ folder/*/bin):$PATH
		eval "$2"' sh "$TOP" "$2"
}

# works SYSTEM [BWRAP_OPTION]...
works() {
	exits 0 "weft0.*PORT_ACTIVE.*its daemon answers.*$DATA_MOVED" unpacked_on "$1" '
		weft run -- ibv_devinfo
		weft run -- weft doctor
		weft run --pcap capture -- ./rdma-tests
		[ "$(wc -c <capture)" -gt 1000000 ]' "${@:2}"
}

# For a system whose own rdma-core is too old, or that has none.
with_rdma_core() {
	works "$1" --ro-bind "$BUILD/rdma-core" /opt --setenv PATH /opt/bin:/usr/bin:/bin \
		--setenv LD_LIBRARY_PATH /opt/lib
}

# glibc changed its ways of giving a file's status in 2.33.
sees_files() {
	exits 0 $'^weft0\ndirectory\n1: CA\nsymbolic link$' unpacked_on "$1" 'weft run -- bash -ec "
		ls /sys/class/infiniband
		stat -L -c %F /sys/class/infiniband/weft0
		[ -c /dev/infiniband/uverbs0 -a -f rdma-tests -a ! -e missing -a -L /proc/self ]
		cat /sys/class/infiniband/weft0/node_type
		stat -c %F /proc/self"'
}

# Linux before 5.9 has no close_range(), and the daemon must still let go of what it inherits.
old_kernel() {
	local files

	enter_scratch
	compile without-close-range <<'END'
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_close_range, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules });
	return syscall(SYS_close_range, 99, 99, 0) == 0 || execvp(argv[1], argv + 1);
}
END
	files=$(./without-close-range weft run -- sh -ec \
		'ibv_devinfo >/dev/null; ls -l "/proc/$(pgrep -x weft-daemon)/fd"' 9>inherited)
	expect_match socket: "$files"
	[[ $files != *inherited* ]] || fail "the daemon kept a descriptor: $files"
}

doctor_outside() {
	exits 1 'this build is for "weft run", and cannot check the module' weft doctor
}

testcase contents check_archive 'Advanced Micro Devices X86-64'
testcase glibc-2.28 with_rdma_core glibc-2.28
testcase oldest with_rdma_core oldest
testcase oldest-files sees_files oldest
testcase newest works newest
testcase newest-files sees_files newest
testcase old-kernel old_kernel
testcase doctor doctor_outside
