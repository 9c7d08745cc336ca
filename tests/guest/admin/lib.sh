# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What the cases of the weft command share.

LASTING=/etc/weft/devices.conf
# shellcheck disable=SC2034
AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)

# exits STATUS REGEX COMMAND...: the regular expression is for all that the command prints.
exits() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	((status == $1)) || fail "'${*:3}' exited with $status, not $1: $output"
	expect_match "$2" "$output"
}

# Gives the case a file of lasting devices, and the interfaces veth_a and veth_b.
begin_lasting() {
	at_exit "rm -f $LASTING"
	ip link add veth_a up type veth peer veth_b
}
