# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What "make install" stages. Every other case runs from the same files.

provider_names() {
	local abi

	[[ $(<"$STAGE/etc/libibverbs.d/weft.driver") == 'driver weft' ]] || fail "weft.driver is wrong"
	for abi in 34 57 59 64 65; do
		expect_match ELF "$(head -c 4 "$STAGE"/usr/lib/*/libibverbs/libweft-rdmav$abi.so)"
	done
}

# With the module installed, "rdma link add" is the only step.
autoload() {
	local release tree

	release=$(uname -r)
	tree=/run/autoload/lib/modules/$release
	# depmod is slow in emulation, so give it only the modules that are loaded.
	mkdir -p "$tree"
	cut -d ' ' -f 1 /proc/modules | grep -vx weft | xargs modinfo -n | xargs cp -t "$tree"
	cp -r "$STAGE/lib/modules/$release/updates" "/lib/modules/$release"/modules.{order,builtin*} "$tree"
	depmod -b /run/autoload
	rmmod weft rdma_ucm ib_uverbs

	mount --bind "$tree" "/lib/modules/$release"
	mount --bind /dev/null /run/modprobe.d/weft.conf
	trap 'umount -l "/lib/modules/$(uname -r)" /run/modprobe.d/weft.conf; modprobe rdma_ucm' EXIT
	two_hosts
	run_rping
}

ONCE=1 testcase provider-names provider_names
ONCE=1 testcase autoload autoload
