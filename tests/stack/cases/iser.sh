# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# iSCSI over RDMA, with the kernel's initiator and target in one guest.

# shellcheck source=tests/guest/storage/lib.sh
source "$TOP/tests/guest/storage/lib.sh"

IQN=iqn.2014-08.org.example:weft
STORE=/sys/kernel/config/target/core/rd_mcp_0/disk
GROUP=/sys/kernel/config/target/iscsi/$IQN/tpgt_1

start_target() {
	modprobe ib_isert
	mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
	mkdir -p $STORE
	echo rd_pages=8192 >$STORE/control
	echo 1 >$STORE/enable
	mkdir -p $GROUP/lun/lun_0 "$GROUP/np/${IP4[b]}:3260"
	at_exit stop_target
	ln -s $STORE $GROUP/lun/lun_0/disk
	echo 1 >"$GROUP/np/${IP4[b]}:3260/iser"
	echo 0 >$GROUP/attrib/authentication
	echo 0 >$GROUP/attrib/demo_mode_write_protect
	echo 1 >$GROUP/attrib/generate_node_acls
	echo 1 >$GROUP/enable
}

stop_target() {
	rm -f $GROUP/lun/lun_0/disk
	rmdir "$GROUP"/np/* $GROUP/lun/lun_0 $GROUP "${GROUP%/*}" $STORE "${STORE%/*}" && rmmod ib_isert
}

is_iscsid_listening() {
	[[ $(ss -Hlx) == *ISCSIADM* ]]
}

start_initiator() {
	local root=$BUILD/stack/unpacked libraries

	libraries=("$root"/usr/lib/*-linux-gnu)
	export PATH=$root/sbin:$root/usr/sbin:$PATH LD_LIBRARY_PATH=${libraries[0]}
	modprobe -a ib_iser sd_mod
	at_exit 'wait_for rmmod ib_iser'
	# The package would have made these.
	mkdir -p /etc/iscsi /run/lock
	cp "$root/etc/iscsi/iscsid.conf" /etc/iscsi
	echo "InitiatorName=$IQN-initiator" >/etc/iscsi/initiatorname.iscsi
	iscsid --foreground &
	wait_for is_iscsid_listening
}

verify() {
	local node=(iscsiadm -m node -T "$IQN" -p "${IP4[b]}" -I iser)

	first_namespace_hosts
	start_target
	start_initiator
	"${node[@]}" -o new
	"${node[@]}" --login
	wait_for test -b /dev/sda
	crossing 8192 8192 verified_io /dev/sda 8M --bsrange=512-256k --iodepth=32
	"${node[@]}" --logout
	wait_for has_no_connections a
	wait_for has_no_connections b
}

TIMEOUT=120 testcase verify verify
