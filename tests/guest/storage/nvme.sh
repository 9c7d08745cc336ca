# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2119,SC2120
#
# An NVMe over Fabrics target on host b, backed by a RAM disk, and its user on host a.

# shellcheck source=tests/guest/storage/lib.sh
source "$TOP/tests/guest/storage/lib.sh"

NQN=nqn.2014-08.org.example:weft
SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NQN
TARGET_PORT=/sys/kernel/config/nvmet/ports/1

# start_target [MODULE_PARAMETER]...
start_target() {
	modprobe brd rd_nr=1 rd_size=65536
	modprobe nvmet_rdma "$@"
	mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
	mkdir -p $SUBSYSTEM/namespaces/1 $TARGET_PORT
	at_exit stop_target
	echo 1 >$SUBSYSTEM/attr_allow_any_host
	echo /dev/ram0 >$SUBSYSTEM/namespaces/1/device_path
	echo 1 >$SUBSYSTEM/namespaces/1/enable
	echo rdma >$TARGET_PORT/addr_trtype
	echo "ipv$FAMILY" >$TARGET_PORT/addr_adrfam
	address_of b >$TARGET_PORT/addr_traddr
	echo 4420 >$TARGET_PORT/addr_trsvcid
	ln -s $SUBSYSTEM $TARGET_PORT/subsystems/
}

stop_target() {
	rm -f $TARGET_PORT/subsystems/$NQN
	rmdir $TARGET_PORT $SUBSYSTEM/namespaces/1 $SUBSYSTEM && rmmod nvmet_rdma brd
}

start_initiator() {
	use_unpacked_programs
	modprobe nvme_rdma
	at_exit stop_initiator
	# The package would have made these.
	mkdir -p /etc/nvme
	cat /proc/sys/kernel/random/uuid >/etc/nvme/hostid
	echo "nqn.2014-08.org.nvmexpress:uuid:$(</etc/nvme/hostid)" >/etc/nvme/hostnqn
}

# Unloading disconnects. On 6.1, what nvme_fabrics allocates as it loads would pass for a leak.
stop_initiator() {
	wait_for rmmod nvme_rdma && wait_for rmmod nvme_fabrics
}

find_disk() {
	disk=$(compgen -G '/dev/nvme*n1')
}

# connect [OPTION]...: sets $disk.
connect() {
	nvme connect -t rdma -a "$(address_of b)" -n $NQN "$@"
	wait_for find_disk
}

disconnect() {
	expect_match 'disconnected 1 controller' "$(nvme disconnect -n $NQN)"
	wait_for has_no_connections a
}

# controller_is live|connecting
controller_is() {
	[[ $(cat /sys/class/nvme/nvme*/state) == "$1" ]]
}

# Small writes travel inside their commands; the target fetches larger ones by READ.
mixed_io() {
	verified_io "$disk" 8M --bsrange=512-256k --iodepth=32 --numjobs=2 --offset_increment=8M
}

# set_up [TARGET_PARAMETER]...
set_up() {
	first_namespace_hosts
	start_target "$@"
	start_initiator
}

nvme_carries_data() {
	set_up
	trace_keys
	expect_match "subnqn: +$NQN" "$(nvme discover -t rdma -a "$(address_of b)")"
	connect
	crossing 16384 16384 mixed_io
	crossing 8192 8192 verified_io "$disk" 8M --bs=4k --iodepth=1024
	expect_key_changes 2048 0 2048
	disconnect
	wait_for has_no_connections b
}

# reconnect_for SECONDS: connects, checks data and disconnects, again and again.
reconnect_for() {
	local end cycles

	set_up
	end=$((SECONDS + $1))
	for ((cycles = 0; cycles < 2 || SECONDS < end; cycles++)); do
		connect
		crossing 2048 2048 verified_io "$disk" 2M --bsrange=512-256k --iodepth=32 >/dev/null
		disconnect
	done
	echo "$cycles cycles"
}

restore_cpu() {
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

# on_one_cpu COMMAND...
on_one_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	at_exit restore_cpu
	"$@"
}
