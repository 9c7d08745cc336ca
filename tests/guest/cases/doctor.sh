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
	begin_device_list
	modprobe rdma_rxe
	rdma link add rxe0 type rxe netdev veth_a
	finds udp-port 'rdma_rxe holds UDP 4791' 'modprobe -r rdma_rxe' weft doctor
}

access() {
	local provider=("$STAGE"/usr/lib/*/libibverbs) node

	begin_device_list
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

	begin_device_list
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
	begin_device_list
	ip link set veth_a down addrgenmode none
	ip address add 192.0.2.1/24 dev veth_a
	weft add veth_a
	finds device 'weft0 on veth_a is DOWN' 'ip link set veth_a up' weft doctor

	ip link set veth_a up
	ip link set veth_b up
	wait_for grep -q ACTIVE /sys/class/infiniband/weft0/ports/1/state
	finds gid 'GID 0 of weft0 is empty' 'index [1-9] \(192.0.2.1\)' weft doctor

	weft add veth_b --mode ib
	mkdir -p ${DEVICE_LIST%/*}
	echo lonely >$DEVICE_LIST
	finds device 'weft1 on veth_b is DOWN' 'weft fabric join weft1' weft doctor
	finds lasting "$DEVICE_LIST:1" 'weft restore' weft doctor
}

# lacks TEXT COMMAND...: the command must succeed without printing that.
lacks() {
	local output

	output=$("${@:2}" 2>&1) || fail "'${*:2}' failed: $output"
	[[ $output != *"$1"* ]] || fail "'${*:2}' printed: $output"
}

# rxe stands for the card. Its own socket is in the first namespace, so Weft's can be had in a.
roce_card() {
	local finding='the RoCE device card0 on eth0 keeps UDP 4791 from Weft on'

	ip netns add a
	ip -n a link add eth0 up type veth peer eth1
	modprobe -a rdma_rxe bonding 8021q vxlan
	ip -n a -batch - <<-EOF
		link add bond0 type bond
		link set eth0 down
		link set eth0 master bond0
		link add bridge0 type bridge
		link set bond0 up master bridge0
		link add vlan0 link bridge0 type vlan id 7
		link add vxlan0 type vxlan id 7 dstport 4789 dev bridge0
	EOF
	on a rdma link add card0 type rxe netdev eth0

	exits 0 "^weft0.*warning: $finding vlan0.*fix: run: sudo rdma link delete card0" \
		weft add vlan0 --netns a
	finds roce-card "$finding vlan0" 'rdma link delete card0' weft doctor --netns a
	lacks card0 weft add vxlan0 --netns a
	lacks card0 weft add eth0 --netns a --mode ib
	# The same name in another namespace is another interface.
	ip netns add b
	ip -n b link add eth0 type veth peer eth1
	lacks card0 weft add eth0 --netns b
}

# with_card GID_TYPE COMMAND...: only the command sees rxe's card0 as a PCI card with such a GID.
with_card() {
	mkdir -p /run/card/{pci,0000:03:00.0,card0/ports/1/gid_attrs/types}
	ln -sfn /run/card/0000:03:00.0 /run/card/card0/device
	ln -sfn /run/card/pci /run/card/0000:03:00.0/subsystem
	echo "$1" >/run/card/card0/ports/1/gid_attrs/types/1
	on a unshare -m sh -c 'mount --bind /run/card/card0 /sys/class/infiniband/card0 && exec "$@"' \
		- "${@:2}"
}

pci_card() {
	ip netns add a
	ip -n a link add eth0 type veth peer eth1
	modprobe rdma_rxe
	on a rdma link add card0 type rxe netdev eth0
	exits 0 'devlink dev param set pci/0000:03:00.0 name enable_roce value false.*reload pci/0000:03' \
		with_card 'RoCE v2' weft add eth0
	weft remove weft0 --netns a
	# That is also how an iWARP card's GID reads.
	lacks card0 with_card 'IB/RoCE v1' weft add eth0
}

# The device goes before the group does, which is safe.
rdma_max() {
	local group=/sys/fs/cgroup/outer/inner
	local finding="$group/rdma.max limits weft0; if such a group is removed"
	local fix="echo 'weft0 hca_handle=max hca_object=max' . sudo tee '?$group/rdma.max"

	begin_device_list
	ip link set veth_b up
	rdma link add weft0 type weft netdev veth_a
	mkdir -p $group
	at_exit "rmdir $group ${group%/*}"
	at_exit 'weft remove weft0'
	echo +rdma | tee /sys/fs/cgroup/{.,outer}/cgroup.subtree_control
	wait_for weft doctor
	exits 0 'ok +rdma-max' weft doctor

	echo 'weft0 hca_object=10' >$group/rdma.max
	if [[ -e $group/rdma.peak ]]; then
		exits 0 'ok +rdma-max' weft doctor
		return
	fi
	exits 0 "note +rdma-max +$finding.*fix: +.*$fix" weft doctor
	exits 0 "^weft1.*warning: $finding.*fix: .*$fix" weft add veth_b
}

# The case ofi/wrong-atomics shows that this is true, and compat's tests try a libfabric that is right.
libfabric() {
	local finding='libfabric 1.17 gives wrong results for atomics on message endpoints and over rxd'

	begin_device_list
	exits 0 "note +libfabric +$finding.*fix: .*2.5 or later" weft doctor
	exits 0 "^weft0.*warning: $finding.*fix: .*2.5 or later" weft add veth_a
}

blocked_port() {
	two_hosts
	tc -n b qdisc add dev eth0 clsact
	tc -n b filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff action drop
	finds peer 'does not answer weft_a' 'UDP 4791' on a weft doctor "${IP4[b]}"
	finds peer 'no RDMA device here has a way' 'ip route get' on a weft doctor 203.0.113.1
}

injected_faults() {
	two_hosts
	on a weft fault weft_a lose=100%
	finds peer 'does not answer weft_a' 'weft fault weft_a clear' on a weft doctor "${IP4[b]}"
	on b weft fault weft_b port=down
	finds device 'weft_b on eth0 is DOWN' 'weft fault weft_b clear' on b "${AS_NOBODY[@]}" weft doctor
	on a weft fault weft_a clear
	on b weft fault weft_b clear
	exits 0 'ok +peer ' on a weft doctor "${IP4[b]}"
}

path_mtu() {
	MTU=9000 two_hosts
	ip -n b link set eth0 mtu 1500
	finds path-mtu '4164 bytes, for an RDMA MTU of 4096, do not' 'one MTU' on a weft doctor "${IP4[b]}"
}

ONCE=1 testcase healthy healthy
EXTRA=1 testcase kernel kernel
EXTRA=1 testcase secure-boot secure_boot
ONCE=1 testcase udp-port udp_port
EXTRA=1 testcase access access
LONG=1 testcase other-release other_release
ONCE=1 testcase devices devices
EXTRA=1 testcase roce-card roce_card
LONG=1 testcase pci-card pci_card
EXTRA=1 testcase rdma-max rdma_max
ONCE=1 testcase libfabric libfabric
LONG=1 testcase blocked-port blocked_port
EXTRA=1 testcase injected-faults injected_faults
EXTRA=1 testcase path-mtu path_mtu
