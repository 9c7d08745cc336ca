# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The programs of infiniband-diags, run from host a of a subnet of a, b and c with no IPoIB.

# diag PROGRAM ARGUMENT...
diag() {
	"$1" -C weft_a "${@:2}"
}

# The switch's port that a host is on.
switch_port_of() {
	expect_match '.*on port ([0-9]+) of' "$(<"$FABRIC/agent-$1.log")"
	echo "${BASH_REMATCH[1]}"
}

switch_lid() {
	expect_match $'\n''Lid:\.+([0-9]+)' "$(diag smpquery -D portinfo 0,1 0)"
	echo "${BASH_REMATCH[1]}"
}

# field NAME TEXT: for the lines that look like "Name:.....value".
field() {
	expect_match $'\n'"$1:\\.+([^"$'\n'"]*)" "$2"
	echo "${BASH_REMATCH[1]}"
}

# expect_field NAME VALUE TEXT
expect_field() {
	[[ $(field "$1" "$3") == "$2" ]] || fail "$1 is not $2 in: $3"
}

check_topology() {
	local nodes links routes host lid port switch

	switch=$(switch_lid)
	nodes=$(diag ibnetdiscover) links=$(diag iblinkinfo) routes=$(diag ibroute "$switch")
	expect_match "Switch"$'\t'"64 .*\"Weft switch\" base port 0 lid $switch " "$nodes"
	for host in a b c; do
		lid=$(port_value $host lid) port=$(switch_port_of $host)
		expect_match "\\[$port\\][^#]*# \"guest weft_$host\" lid $lid 4xQDR" "$nodes"
		expect_match " $port\\[  \\] ==\\( 4X +10.0 Gbps Active/ +LinkUp\\)==> +$lid " "$links"
		expect_match "$(printf '0x%04x %03d .*weft_%s' "$lid" "$port" $host)" "$routes"
	done
	expect_match "State: Active.*Rate: 40.*Base lid: $(port_value b lid).*Link layer: InfiniBand" \
		"$(ibstat weft_b)"
	expect_match 'From ca .*weft_b.*switch port.*Weft switch.*To ca .*weft_c' \
		"$(diag ibtracert "$(port_value b lid)" "$(port_value c lid)")"
}

check_queries() {
	local a b switch

	a=$(port_value a lid) b=$(port_value b lid) switch=$(switch_lid)
	expect_match "sm lid $a sm guid $(printf %#x "$(guid_of a)").*SMINFO_MASTER" "$(sminfo -C weft_b)"
	expect_field PortGuid "$(guid_of b)" "$(diag smpquery nodeinfo "$b")"
	expect_field SMLid "$a" "$(diag smpquery -D portinfo "0,1,$(switch_port_of b)")"
	# By LID to the switch, and by direction from there.
	expect_match 'guest weft_b' "$(diag smpquery -c nodedesc "$switch" "0,$(switch_port_of b)")"
	expect_field LinearFdbCap 49152 "$(diag smpquery switchinfo "$switch")"
	expect_match ' 0: 0xffff 0x0000' "$(diag smpquery pkeys "$b")"
	expect_match 'weft_a.*weft_c|weft_c.*weft_a' "$(saquery -C weft_b NodeRecord)"
	expect_match "dlid\\.+$b.*slid\\.+$a.*mtu\\.+0x85" "$(saquery -C weft_c --src-to-dst "$a:$b")"
}

has_answered_ping() {
	[[ $(diag ibping -c 1 "$(port_value b lid)" 2>&1) == *'1 received'* ]]
}

check_ibping() {
	ibping -C weft_b --Server &
	wait_for has_answered_ping
	kill $!
}

manager_knows() {
	[[ $(diag saquery NodeRecord) == *"$1"* ]]
}

# The manager reads a description again only when a trap tells it to.
check_trap() {
	echo -n 'a new name' >/sys/class/infiniband/weft_c/node_desc
	wait_for manager_knows 'a new name'
}

switch_has_counted() {
	(($(field PortXmitData "$(diag perfquery -x "$1" "$2")") >= $3))
}

# 200 datagrams go each way, of LRH, BTH, DETH, 1,000 bytes and ICRC. The queries add a few MADs.
check_counters() {
	local words=$((200 * (8 + 12 + 8 + 1000 + 4) / 4)) lid port switch counts name value

	lid=$(port_value c lid) port=$(switch_port_of c) switch=$(switch_lid)
	diag perfquery -R "$lid"
	diag perfquery -x -R "$lid"
	diag perfquery -x -R "$switch" "$port"
	SERVER=c COUNT=200 by_underlay pingpong ud 1000
	for counts in "$(diag perfquery "$lid")" "$(diag perfquery -x "$lid")"; do
		for name in Port{Xmit,Rcv}; do
			value=$(field "${name}Pkts" "$counts")
			((value >= 200 && value <= 220)) || fail "${name}Pkts is $value"
			((words + (value - 200) * 72 == $(field "${name}Data" "$counts"))) ||
				fail "${name}Data does not fit in: $counts"
		done
	done
	wait_for switch_has_counted "$switch" "$port" $words
	(($(</sys/class/infiniband/weft_c/ports/1/counters/port_rcv_data) >= words)) ||
		fail "sysfs has other counts"
}

switch_sees() {
	[[ $(diag smpquery -D portinfo 0,1 "$(switch_port_of "$1")") == *".$2"$'\n'* ]]
}

link_has_gone_down() {
	(($(<"/sys/class/infiniband/${DEVICE[$1]}/ports/1/counters/link_downed") == $2))
}

check_ibportstate() {
	local port lid

	port=$(switch_port_of c) lid=$(port_value c lid)
	diag ibportstate -D 0,1 "$port" disable
	await_ports DOWN c
	diag ibportstate -D 0,1 "$port" enable
	await_ports ACTIVE c

	ibportstate -C weft_c -P 1 -D 0 1 disable
	expect_match 'Physical state: Disabled' "$(ibstat weft_c)"
	wait_for switch_sees c Down
	ibportstate -C weft_c -P 1 -D 0 1 enable
	await_ports ACTIVE c

	diag ibportstate -D 0,1 "$port" reset
	wait_for link_has_gone_down c 3
	await_ports ACTIVE c
	(($(port_value c lid) == lid)) || fail "the port has another LID"
	SERVER=c by_underlay pingpong rc 4096
}
