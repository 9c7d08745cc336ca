# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The files that a program finds in /sys and /dev, and what the port takes from the host.
# shellcheck disable=SC2016

# shellcheck source=tests/native/launcher/lib.sh
source "$TOP/tests/native/launcher/lib.sh"
# shellcheck source=tests/guest/card.sh
source "$TOP/tests/guest/card.sh"

SYSFS_PORT=$SYSFS_DEVICE/ports/1
REAL_DEVICE=/sys/devices/virtual/weft/devices/weft.0/infiniband/weft0
# Two interfaces that are up, and have no address.
TWO_LINKS='ip link add one address 02:00:00:00:00:01 type veth peer name two
	for link in one two; do ip link set $link addrgenmode none up; done'

# has_gids SETUP 'INTERFACE ADDRESS...' [OPTION]...
has_gids() {
	local status

	status=$(on_host "$1" weft run "${@:3}" -- weft status --json)
	prints "$2" jq -r '.devices[0] | [.interface, .gids[].address] | join(" ")' <<<"$status"
}

contents() {
	local pair

	for pair in 'node_type=1: CA' node_desc=Weft device/modalias=weft:run 'ports/1/state=4: ACTIVE' \
		'ports/1/phys_state=5: LinkUp' 'ports/1/rate=100 Gb/sec (4X EDR)' ports/1/link_layer=Ethernet \
		ports/1/pkeys/0=0xffff 'ports/1/gid_attrs/types/1=RoCE v2' ports/1/gid_attrs/ndevs/1=lo \
		ports/1/gids/1=0000:0000:0000:0000:0000:ffff:7f00:0001 \
		ports/1/gids/31=0000:0000:0000:0000:0000:0000:0000:0000 device/net/lo/ifindex=1 \
		"device/local_cpulist=$(</sys/devices/system/cpu/possible)"; do
		prints "${pair#*=}" weft run --interface lo -- cat "$SYSFS_DEVICE/${pair%%=*}"
	done
	exits 1 'Invalid argument' weft run -- cat "$SYSFS_PORT/gid_attrs/types/31"
	exits 1 'No such file' weft run -- cat "$SYSFS_PORT/gids/32"
	exits 1 'Permission denied' weft run -- tee "$SYSFS_DEVICE/node_desc" </dev/null
}

shell_tools() {
	enter_scratch
	exits 0 '^total 0
crw-rw-rw- .* 10, 121 .* rdma_cm
crw-rw-rw- .* 231, 192 .* uverbs0$' weft run -- ls -l /dev/infiniband
	exits 0 $'^total 0\nlrwxrwxrwx .* weft0 -> ../../devices/virtual/weft/devices/weft.0/infiniband/weft0$' \
		weft run -- ls -l /sys/class/infiniband
	prints $REAL_DEVICE weft run -- readlink -f "$SYSFS_DEVICE"
	prints "$SYSFS_PORT/state" weft run -- find "$SYSFS_DEVICE/" -name state -type f -readable
	prints "$SYSFS_PORT/rate" weft run -- grep -rls EDR "$SYSFS_DEVICE/" --exclude-dir gid_attrs
	prints "$SYSFS_PORT/lid /sys/class/net" weft run -- bash -c 'echo /sys/class/inf*/*/ports/*/lid /sys/class/ne?'
	prints '1: CA' weft run -- env -C /sys/class cat infiniband/weft0/node_type
	prints '1: CA' weft run -- sh -c "exec 3<$SYSFS_DEVICE/node_type; exec cat <&3"
	prints "$(ls /sys/class/net)" weft run -- ls /sys/class/infiniband/../net
	weft run -- cp -r "$SYSFS_PORT/gids" .
	chmod u+w gids
	prints "$(weft run -- cat "$SYSFS_PORT/gids/0")" cat gids/0
	prints 40 stat -c %s gids/0
}

c_library() {
	weft run -- /usr/bin/python3 -B "$TOP/tests/native/sysfs/calls.py"
}

# The C library runs this function before any constructor, its own included.
before_constructors() {
	enter_scratch
	compile early <<'END'
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int early_result = -1;

static int look(void)
{
	int fd = open("/sys/class/infiniband/weft0/ports/1/gids/0", O_RDONLY);
	struct stat status;
	char text[64];

	return stat("/dev/null", &status) || fstat(fd, &status) ||
	       read(fd, text, sizeof(text)) != 40 || close(fd);
}

static void look_early(void)
{
	early_result = look();
}

__attribute__((section(".preinit_array"), used)) static void (*hook)(void) = look_early;

int main(void)
{
	int status = -1;

	if (vfork() == 0)
		_exit(look());
	wait(&status);
	return early_result || status || look();
}
END
	prints '' weft run -- ./early
}

# Prints the names of the system calls with which a program meets the host's own files.
# shellcheck disable=SC2120
calls_for_host_paths() {
	strace -o trace -e trace=%file,%desc "$@" /usr/bin/python3 -c '
import os
os.access("begin", 0)
for path in "/etc/passwd", "/dev/null", "/sys/class/net/lo/mtu", "trace":
    os.stat(path)
    os.fstat(os.open(path, os.O_RDONLY))
os.access("end", 0)'
	sed -n '/"begin"/,/"end"/s/(.*//p' trace
}

unrelated_paths() {
	local calls

	enter_scratch
	calls=$(calls_for_host_paths)
	expect_match openat "$calls"
	prints "$calls" calls_for_host_paths weft run --
}

without_sys() {
	local unmount='mount -t tmpfs none /sys'

	prints $REAL_DEVICE on_host "$unmount" weft run -- readlink -e "$SYSFS_DEVICE"
	exits 0 'weft0.*PORT_ACTIVE' on_host "$unmount" weft run -- ibv_devinfo
}

hides_the_kernels_devices() {
	local card='mount -t tmpfs none /sys/class
		mkdir -p /sys/class/infiniband/mlx5_0 /sys/class/infiniband_verbs/uverbs1
		mkdir /sys/class/infiniband_mad /sys/class/other'

	prints 'infiniband infiniband_verbs misc other weft0 abi_version uverbs0' on_host "$card" \
		weft run -- sh -c 'echo $(ls /sys/class; ls /sys/class/infiniband; ls /sys/class/infiniband_verbs)'
	exits 1 'No such file' on_host "$card" weft run -- stat /sys/class/infiniband/mlx5_0
}

gid_order() {
	local addresses="$TWO_LINKS
		ip address add fd00::1/64 dev one nodad
		ip address add 10.0.0.1/24 dev one
		ip address add 10.0.0.2/24 dev one label one:1"

	has_gids "$addresses; ip address add fe80::1/64 dev one nodad" 'one fe80::1 10.0.0.1 10.0.0.2 fd00::1'
	has_gids "$addresses" 'one 10.0.0.1 10.0.0.1 10.0.0.2 fd00::1'
	has_gids "$addresses" 'two 127.0.0.1 127.0.0.1' --interface two
	has_gids "$TWO_LINKS; for i in \$(seq 40); do ip address add 10.0.0.\$i/24 dev one; done" \
		"one 10.0.0.1 $(seq -f '10.0.0.%g' -s ' ' 31)"
}

default_interface() {
	local both="$TWO_LINKS; ip address add 10.0.1.1/24 dev one; ip address add 10.0.2.1/24 dev two"
	local one='one 10.0.1.1 10.0.1.1' two='two 10.0.2.1 10.0.2.1'

	has_gids : 'lo 127.0.0.1 127.0.0.1'
	has_gids 'ip link set lo up' 'lo 127.0.0.1 127.0.0.1 ::1'
	has_gids "$both; ip route add default dev one metric 1; ip route add default dev two metric 2" "$one"
	has_gids "$both; ip route add default dev one metric 2; ip route add default dev two metric 1" "$two"
	has_gids "$both; ip -6 route add default dev one" "$one"
	has_gids "$both; ip route add default dev one; export WEFT_INTERFACE=elsewhere" "$one"
}

guid() {
	local -a show=(weft run --interface one -- cat "$SYSFS_DEVICE/node_guid")
	local first

	first=$(on_host "$TWO_LINKS" "${show[@]}")
	expect_match '^0657:46..:....:....$' "$first"
	prints "$first" on_host "$TWO_LINKS" "${show[@]}"
	[[ $(on_host "${TWO_LINKS/:01/:02}" "${show[@]}") != "$first" ]] || fail "two cards share a GUID"
}

readers() {
	exits 0 'weft0.*vendor_id:\s+0x65746.*vendor_part_id:\s+1\s.*active_mtu:\s+4096.*GID\[  1\]:\s+::ffff:127.0.0.1, RoCE v2' \
		weft run --interface lo -- ibv_devinfo -v
	# hwloc shows a software device, such as rxe too, only if it is asked to.
	exits 0 'OpenFabrics "weft0"' weft run -- env HWLOC_VIRTUAL_LINUX_OSDEV=1 lstopo-no-graphics
	exits 0 'Transport: rc_verbs\s+#\s+Device: weft0:1' weft run -- ucx_info -d
	exits 0 'domain: weft0' weft run -- fi_info -p verbs
}

like_a_card() {
	local bytes=$((20 * 65536)) words

	two_hosts
	looks_like_a_card a weft_run
	start_server ib_write_bw -F -n 20
	on a sh -c 'ib_write_bw -F -n 20 127.0.0.1 && cat "$1"' sh "$SYSFS_PORT/counters/port_xmit_data" >/run/words
	wait $!
	words=$(tail -n 1 /run/words)
	((4 * words >= bytes && 2 * words < bytes)) || fail "$bytes bytes were counted as $words words"
}

testcase card like_a_card
testcase contents contents
testcase shell-tools shell_tools
testcase c-library c_library
testcase before-constructors before_constructors
testcase unrelated-paths unrelated_paths
testcase without-sys without_sys
testcase hidden-devices hides_the_kernels_devices
testcase gid-order gid_order
testcase default-interface default_interface
testcase guid guid
testcase readers readers
