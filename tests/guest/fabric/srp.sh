# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# An SRP target on host b, backed by a RAM disk, and its initiator on host a.

# shellcheck source=tests/guest/storage/lib.sh
source "$TOP/tests/guest/storage/lib.sh"

BACKSTORE=/sys/kernel/config/target/core/iblock_0/ram

start_srp_target() {
	modprobe brd rd_nr=1 rd_size=65536
	modprobe -a target_core_iblock ib_srpt
	mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
	portal=/sys/kernel/config/target/srpt/$(</sys/class/infiniband/weft_b/node_guid)/tpgt_1
	initiator=$portal/acls/$(</sys/class/infiniband/weft_a/node_guid)
	at_exit stop_srp_target

	mkdir -p $BACKSTORE "$portal/lun/lun_0" "$initiator/lun_0"
	echo udev_path=/dev/ram0 >$BACKSTORE/control
	echo 1 >$BACKSTORE/enable
	ln -s $BACKSTORE "$portal/lun/lun_0/disk"
	ln -s "$portal/lun/lun_0" "$initiator/lun_0/disk"
	echo 1 >"$portal/enable"
}

stop_srp_target() {
	rm -f "$initiator/lun_0/disk" "$portal/lun/lun_0/disk"
	rmdir "$initiator"{/lun_0,} "$portal"{/lun/lun_0,} "${portal%/*}" "${portal%/*/*}" \
		$BACKSTORE "${BACKSTORE%/*}" && rmmod ib_srpt target_core_iblock brd
}

stop_srp_initiator() {
	local port

	for port in /sys/class/srp_remote_ports/*/delete; do
		[[ ! -e $port ]] || echo 1 >"$port"
	done
	wait_for rmmod ib_srp
}

# The target's port says that it manages devices, and a trap has told the subnet manager so.
find_srp_target() {
	local umad

	umad=$(grep -lx weft_a /sys/class/infiniband_mad/umad*/ibdev)
	umad=${umad%/*}
	target=$(ibsrpdm -c -d "/dev/infiniband/${umad##*/}" |
		grep "dgid=fe80000000000000$(guid_of b | cut -c 3-),")
}

srp_with_data_check() {
	local target

	bare_subnet a b c
	start_srp_target
	modprobe -a sd_mod ib_srp
	at_exit stop_srp_initiator
	wait_for find_srp_target
	echo "$target" >/sys/class/infiniband_srp/srp-weft_a-1/add_target
	wait_for test -b /dev/sda
	crossing 8192 8192 verified_io /dev/sda 8M --bsrange=512-256k --iodepth=32
	expect_no_manager_error
}
