# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# A driver for QEMU's migration, from $CLIENT to $SERVER. The machine never runs. It only holds
# random bytes, which the destination then saves.

MACHINE=(qemu-system-x86_64 -nodefaults -no-user-config -display none -machine none -m 16M -S)
MEMORY_BYTES=$((16 << 20))

# ask NAME COMMAND: gives a command to the monitor of that machine.
ask() {
	echo "$2" >"/run/$1.in"
}

# has_migrated NAME
has_migrated() {
	ask "$1" 'info migrate'
	! grep -a 'Migration status: failed' "/run/$1.out" || fail "the migration failed"
	grep -aq 'Migration status: completed' "/run/$1.out"
}

# QEMU opens NAME.in and NAME.out, and the second can be a plain file.
make_monitor() {
	mkfifo "/run/$1.in"
	: >"/run/$1.out"
}

# move_machine on|off: whether to register all memory at the start.
move_machine() {
	local uri=rdma:${IP4[$SERVER]}:4444 source

	head -c $MEMORY_BYTES /dev/urandom >/run/sent
	make_monitor source
	make_monitor destination
	READY=has_cm_listener start_server "${MACHINE[@]}" -monitor pipe:/run/destination -incoming "$uri"
	exec_on "$CLIENT" "${MACHINE[@]}" -monitor pipe:/run/source \
		-device loader,file=/run/sent,addr=0,force-raw=on &
	source=$!
	ask source "migrate_set_capability rdma-pin-all $1"
	ask source "migrate $uri"
	wait_for has_migrated source
	wait_for has_migrated destination
	ask destination "pmemsave 0 $MEMORY_BYTES \"/run/received\""
	ask source quit
	ask destination quit
	wait $source
	# shellcheck disable=SC2154
	wait "$server"
	cmp /run/sent /run/received
	rm /run/{sent,received} /run/{source,destination}.{in,out}
}

migration() {
	crossing "$(packets_for $MEMORY_BYTES)" 1 move_machine off
	crossing "$(packets_for $MEMORY_BYTES)" 1 move_machine on
}
