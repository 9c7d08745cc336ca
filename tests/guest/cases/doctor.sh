# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Each check of "weft doctor", with its subject broken.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

RELEASE=$(uname -r)
TREE=/run/doctor/lib/modules/$RELEASE

# finds CHECK FINDING FIX COMMAND...: that check must fail, with its fix on the next line.
finds() {
	exits 1 "FAIL +$1 +[^"$'\n'"]*$2[^"$'\n'"]*"$'\n'" +fix: [^"$'\n'"]*$3" "${@:4}"
}

# covered FILE COVER COMMAND...: only the command sees the cover in the file's place.
covered() {
	# shellcheck disable=SC2016
	unshare -m sh -c 'mount --bind "$1" "$0" && shift && exec "$@"' "$@"
}

# with_modules [FILE]...: runs the doctor as if the kernel had only these.
with_modules() {
	rm -rf /run/doctor
	mkdir -p "$TREE"
	touch "$TREE"/modules.{order,builtin,builtin.modinfo}
	(($# == 0)) || cp "$@" "$TREE"
	depmod -b /run/doctor 2>/dev/null
	covered "/lib/modules/$RELEASE" "$TREE" weft doctor
}

# with_changed_module OLD NEW NAME: as with_modules, for a copy of weft.ko with one string changed.
with_changed_module() {
	LC_ALL=C sed "s/$1/$2/" "$WEFT_MODULE" >"/run/$3.ko"
	with_modules "/run/$3.ko"
}

healthy() {
	two_hosts
	exits 0 'ok +provider .*ok +peer .*ok +path-mtu +packets of 1092 bytes' \
		on a "${AS_NOBODY[@]}" weft doctor "${IP4[b]}"
	exits 0 'ok +peer .*ok +path-mtu +packets of 1112 bytes' weft doctor --netns a "${IP6[b]}"
}

kernel() {
	local release=${RELEASE//+/.}

	# Any module from outside the kernel's tree will do for a vendor's.
	finds vendor-core ib_core.ko ofed_uninstall with_changed_module '^$' '' ib_core

	rmmod weft
	finds module "not built for Linux $release" 'dkms autoinstall' with_modules
	finds module "built for Linux 5.*, not $release" "linux-headers-$release" \
		with_changed_module 'vermagic=.' vermagic=5 weft
	exits 0 'ok +module +/lib/.*weft.ko will load' with_modules "$WEFT_MODULE"

	mkdir -p /run/empty
	# shellcheck disable=SC2016
	finds rdma-core 'lacks ib_core, ib_uverbs, rdma_ucm' linux-modules-extra \
		covered /sys/module /run/empty \
		sh -c 'mount --bind /run/empty "/lib/modules/$(uname -r)" && weft doctor'
}

secure_boot() {
	mkdir -p /run/kernel/security
	echo 'none [integrity] confidentiality' >/run/kernel/security/lockdown
	exits 0 'ok +secure-boot +the kernel asks' covered /sys/kernel /run/kernel weft doctor
	rmmod weft
	finds secure-boot 'not signed' mokutil covered /sys/kernel /run/kernel weft doctor --netns 1
}

udp_port() {
	begin_lasting
	modprobe rdma_rxe
	rdma link add rxe0 type rxe netdev veth_a
	finds udp-port 'rdma_rxe holds UDP 4791' 'modprobe -r rdma_rxe' weft doctor
}

access() {
	local provider=("$STAGE"/usr/lib/*/libibverbs) node

	begin_lasting
	ip link set veth_b up
	weft add veth_a
	wait_for weft doctor
	provider=("${provider[0]#"$STAGE"}")
	mkdir -p /run/empty /run/unknown
	finds provider 'libweft.so is missing' libweft-provider covered "${provider[0]}" /run/empty weft doctor
	finds provider 'weft.driver is missing' install-provider covered /etc/libibverbs.d /run/empty weft doctor
	# With no link for its ABI number, as for a libibverbs of the future.
	cp "${provider[0]}/libweft.so" /run/unknown
	finds provider 'do not know each other' upgrade covered "${provider[0]}" /run/unknown weft doctor

	finds memlock '8192 KiB' limits.d prlimit --memlock=8388608 "${AS_NOBODY[@]}" weft doctor
	exits 0 'ok +memlock' prlimit --memlock=8388608 weft doctor

	node=$(echo /dev/infiniband/uverbs*)
	chmod 600 "$node"
	finds permissions "cannot open $node" chmod "${AS_NOBODY[@]}" weft doctor
	finds permissions "$node is missing" --device covered /dev/infiniband /run/empty weft doctor
}

# The provider states the lowest and the highest ABI that it accepts, here 1001, side by side.
other_release() {
	local provider other

	begin_lasting
	weft add veth_a
	provider=$(realpath /usr/lib/*/libibverbs/libweft.so)
	exits 0 weft0 env -i "${AS_NOBODY[@]}" ibv_devices
	for other in 1000:e8 1002:ea; do
		LC_ALL=C sed "s/\xe9\x03\x00\x00\xe9\x03/\x${other#*:}\x03\x00\x00\x${other#*:}\x03/" \
			"$provider" >/run/other.so
		exits 0 "weft does not support the kernel ABI of 1001 \(supports ${other%:*}" \
			covered "$provider" /run/other.so ibv_devices
	done

	echo 1000 >/run/abi_version
	finds provider 'the module has ABI 1000, and this release has 1001' 'one release' \
		covered "$provider" /run/other.so unshare -m sh -c \
		'mount --bind /run/abi_version /sys/class/infiniband_verbs/*/abi_version && weft doctor'
}

devices() {
	begin_lasting
	ip link set veth_a down addrgenmode none
	ip address add 192.0.2.1/24 dev veth_a
	weft add veth_a
	finds device 'weft0 on veth_a is DOWN' 'ip link set veth_a up' weft doctor

	ip link set veth_a up
	ip link set veth_b up
	wait_for grep -q ACTIVE /sys/class/infiniband/weft0/ports/1/state
	finds gid 'GID 0 of weft0 is empty' 'index [1-9] \(192.0.2.1\)' weft doctor

	weft add veth_b --mode ib
	mkdir -p ${LASTING%/*}
	echo lonely >$LASTING
	finds device 'weft1 on veth_b is DOWN' 'weft fabric join weft1' weft doctor
	finds lasting "$LASTING:1" 'weft restore' weft doctor
}

blocked_port() {
	two_hosts
	tc -n b qdisc add dev eth0 clsact
	tc -n b filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff action drop
	finds peer 'does not answer weft_a' 'UDP 4791' on a weft doctor "${IP4[b]}"
	finds peer 'no RDMA device here has a way' 'ip route get' on a weft doctor 203.0.113.1
}

path_mtu() {
	MTU=9000 two_hosts
	ip -n b link set eth0 mtu 1500
	finds path-mtu '4164 bytes, for an RDMA MTU of 4096, do not' 'one MTU' on a weft doctor "${IP4[b]}"
}

ONCE=1 testcase healthy healthy
ONCE=1 testcase kernel kernel
ONCE=1 testcase secure-boot secure_boot
ONCE=1 testcase udp-port udp_port
ONCE=1 testcase access access
LONG=1 testcase other-release other_release
ONCE=1 testcase devices devices
LONG=1 testcase blocked-port blocked_port
ONCE=1 testcase path-mtu path_mtu
