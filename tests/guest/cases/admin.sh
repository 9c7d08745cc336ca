# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Adding, removing and setting up devices with the weft command.

# shellcheck source=tests/guest/admin/lib.sh
source "$TOP/tests/guest/admin/lib.sh"

# expect_status FILTER JSON [OPTION]...
expect_status() {
	local found

	found=$(weft status --json "${@:3}" | jq -c "$1")
	[[ $found == "$2" ]] || fail "$1 is $found, expected $2"
}

add_and_remove() {
	begin_device_list
	exits 0 '^There is no Weft device' weft status
	rmmod weft
	adds weft0 veth_a
	adds weft1 veth_a --mode ib
	adds mine veth_b --name mine
	expect_status '[.devices[] | .name, .mode, .interface]' \
		'["mine","roce","veth_b","weft0","roce","veth_a","weft1","ib","veth_a"]'

	exits 1 'veth_a already has the RoCE device weft0' weft add veth_a
	exits 1 'named mine exists' weft add lo --name mine
	exits 1 'no interface named eth9' weft add eth9
	exits 1 'needs root' "${AS_NOBODY[@]}" weft add lo
	exits 1 'no Weft device named weft9' weft remove weft9

	weft remove weft0
	adds weft0 lo
	[[ ! -e $DEVICE_LIST ]] || fail "a device was made persistent"
}

beside_rxe() {
	begin_device_list
	modprobe rdma_rxe
	rdma link add rxe0 type rxe netdev veth_b
	exits 1 'rdma_rxe holds its UDP port' weft add veth_a
	exits 1 'no Weft device named rxe0' weft remove rxe0
	adds weft0 veth_a --mode ib
	expect_status '[.devices[].name]' '["weft0"]'
}

persistent() {
	begin_device_list
	weft add veth_a
	rm -rf ${DEVICE_LIST%/*}
	(umask 077 && weft add veth_a --name weft0 --persist)
	weft set weft0 max_rd_atomic=16 --persist
	weft set weft0 shortcut=off
	exits 0 '^weft0 veth_a mode=roce max_rd_atomic=16$' "${AS_NOBODY[@]}" cat $DEVICE_LIST
	exits 1 'weft0 is a persistent device on veth_a' weft add veth_b --name weft0

	printf '%s\r\n' 'bad veth_b mode=token-ring' ' later veth_c # is not there' 'ib veth_b mode = ib' \
		>>$DEVICE_LIST
	rmmod weft
	exits 1 "$DEVICE_LIST:2: 'token-ring' is not a mode" weft restore
	expect_status '[.devices[] | .name, .lasting], .devices[1].settings, [.absent[].name]' \
		'["ib",true,"weft0",true]
{"any_interface":0,"any_namespace":0,"dmabuf":0,"force_batching":0,"max_rd_atomic":16,"shortcut":1,"strict":0}
["later"]'

	exits 1 'bad has a bad line' weft add lo --name bad
	exits 1 'leave out --netns' weft remove weft0 --netns 1
	rdma link delete weft0
	exits 1 'FAIL +lasting +weft0 is missing from veth_a' weft doctor
	adds weft0 veth_a --persist
	exits 0 'max_rd_atomic=16' weft set weft0

	weft remove bad
	weft remove weft0
	exits 0 '^$' weft restore
	exits 0 $'^ later veth_c # is not there\r\nib veth_b mode = ib\r$' cat $DEVICE_LIST
	[[ ! -e /sys/class/infiniband/weft0 ]] || fail "a removed device came back"
}

full_disk() {
	begin_device_list
	mkdir -p ${DEVICE_LIST%/*}
	mount -t tmpfs -o size=4k tmpfs ${DEVICE_LIST%/*}
	at_exit "umount ${DEVICE_LIST%/*}"
	echo 'old veth_c' >$DEVICE_LIST
	exits 1 'No space left' weft add veth_a --persist
	exits 0 '^old veth_c$' cat $DEVICE_LIST
	expect_status .devices '[]'
	exits 0 '^devices.conf$' ls ${DEVICE_LIST%/*}

	printf '%s\n' 'old veth_c' 'weft0 veth_a' >$DEVICE_LIST
	weft restore
	exits 1 'weft0 is gone for now.*No space left' weft remove weft0
	expect_status .devices '[]'
}

other_names() {
	begin_device_list
	ip link property add dev veth_a altname enp0s3
	adds weft0 enp0s3 --persist
	exits 0 '^$' weft restore
	exits 1 'enp0s3 already has the RoCE device weft0' weft add enp0s3 --name more --netns 1

	chown :7 $DEVICE_LIST
	chmod 640 $DEVICE_LIST
	adds weft1 veth_b --mode IB --persist
	adds weft1 veth_b --mode ib --persist
	exits 0 '^640 7$' stat -c '%a %g' $DEVICE_LIST

	# shellcheck disable=SC2016
	ip link set veth_b name 'a$(id)'
	ip link add veth_b type veth peer veth_c
	exits 1 'weft1 is listed as ib on veth_b, but it exists as ib on a\$' weft restore

	# shellcheck disable=SC2016
	rdma link add 'odd=name' type weft netdev 'a$(id)'
	exits 1 "ip link set 'a\\$\\(id\\)' up" weft doctor
	weft remove odd=name
}

calls_to_restore() {
	local i

	for ((i = 0; i < $1; i++)); do
		[[ -e /sys/class/net/many$i ]] || ip link add "many$i" type dummy
		echo "weft$i many$i"
	done >$DEVICE_LIST
	weft restore >&2
	strace -o /run/calls weft restore
	wc -l </run/calls
}

many_devices() {
	local few many

	begin_device_list
	mkdir -p ${DEVICE_LIST%/*}
	few=$(calls_to_restore 24)
	many=$(calls_to_restore 48)
	((many < 2 * few && many < 6000)) || fail "24 devices took $few system calls, and 48 took $many"
}

leave_exclusive_mode() {
	ip -all netns delete
	wait_for rdma system set netns shared 2>/dev/null
}

# Each namespace's device is then out of the others' sight.
namespaces() {
	wait_for rdma system set netns exclusive 2>/dev/null
	at_exit leave_exclusive_mode
	begin_device_list
	ip netns add a
	ip link set veth_a netns a
	adds weft0 veth_a --netns a --persist
	adds weft1 veth_b
	exits 2 'needs --netns with its name' on a weft add lo --persist
	exits 1 'cannot enter the network namespace b' weft add lo --netns b
	expect_status '[.devices[].name, .absent[].netns]' '["weft1","a"]'
	expect_status '[.devices[].name]' '["weft0"]' --netns a

	ip -n a link set veth_a netns 1
	ip link set veth_a netns a
	weft restore
	on a rdma link show weft0/1
	weft remove weft0
	exits 0 '^$' on a rdma link show
}

settings() {
	two_hosts
	weft set weft_a max_rd_atomic=16 force_batching=on
	exits 0 $'^any_interface=0\nany_namespace=0\ndmabuf=0\nforce_batching=1\nmax_rd_atomic=16\nshortcut=1\nstrict=0$' \
		"${AS_NOBODY[@]}" weft set weft_a
	exits 0 'max_qp_rd_atom:\s+16\s' ibv_devinfo -v -d weft_a
	exits 0 'max_qp_rd_atom:\s+128\s' ibv_devinfo -v -d weft_b
	exits 2 'from 1 to 128' weft set weft_a shortcut=off max_rd_atomic=129
	exits 1 'not a persistent device' weft set weft_a shortcut=off --persist
	exits 0 'shortcut=1' weft set weft_a
	! set_device a max_rd_atomic 129 || fail "the kernel took a depth of 129"
}

ONCE=1 testcase add-and-remove add_and_remove
LONG=1 testcase beside-rxe beside_rxe
ONCE=1 testcase persistent persistent
ONCE=1 testcase full-disk full_disk
EXTRA=1 testcase other-names other_names
LONG=1 TIMEOUT=180 testcase many-devices many_devices
EXTRA=1 testcase namespaces namespaces
ONCE=1 testcase settings settings
