# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2153
#
# An InfiniBand subnet inside one guest. Each host's eth0 carries the fabric, at
# an address of $UNDERLAY. Its addresses of $IP4 and $IP6 are on IPoIB, as ib0.

declare -A UNDERLAY=([a]=198.51.100.1 [b]=198.51.100.2 [c]=198.51.100.3 [d]=198.51.100.4
	[e]=198.51.100.5 [f]=198.51.100.6 [g]=198.51.100.7 [h]=198.51.100.8)
# The process IDs of each host's "weft fabric serve", "weft fabric join" and OpenSM.
declare -A SWITCH=() AGENT=() MANAGER=()
FABRIC=/run/fabric
KEY=$FABRIC/key
PATH=$PATH:$BUILD/subnet/usr/sbin

make_key() {
	rm -rf $FABRIC
	mkdir $FABRIC
	head -c 32 /dev/urandom | base64 >$KEY
}

# Makes the key, and an Ethernet that will pass no multicast unless IPv6 needs it.
begin_fabric() {
	make_key
	ip netns add ethernet
	ip -n ethernet link add bridge0 up type bridge
}

# cable HOST: gives a host its interface, whose other end is to_HOST in the namespace "ethernet".
cable() {
	local prefix=24 flags=

	[[ ${UNDERLAY[$1]} != *:* ]] || prefix=64 flags=nodad
	add_namespace "$1" weft
	ip -n ethernet -batch - <<-END
		link add to_$1 up master bridge0 mtu ${MTU:-1500} type veth peer eth0 netns $1 mtu ${MTU:-1500}
		link set to_$1 type bridge_slave mcast_flood $([[ $flags ]] && echo on || echo off)
	END
	ip -n "$1" -batch - <<-END
		link set lo up
		address add ${UNDERLAY[$1]}/$prefix dev eth0 $flags
		link set eth0 up
	END
}

# plug_in HOST...
plug_in() {
	local host

	for host; do
		cable "$host"
		DEVICE["$host"]=weft_$host
		on "$host" rdma link add "weft_$host" type weft_ib netdev eth0
		echo 0 >"$DEVICES/weft_$host/ports/1/hw_counters/lifespan"
	done
}

has_logged() {
	[[ -e $FABRIC/$1.log && $(<"$FABRIC/$1.log") == *"$2"* ]]
}

# start_switch HOST [OPTION]...
start_switch() {
	ip netns exec "$1" weft fabric serve --key-file $KEY "${@:2}" 2>"$FABRIC/switch-$1.log" &
	SWITCH[$1]=$!
}

# start_agent HOST [SWITCH_HOST]...: the switch is on host a unless others are named.
start_agent() {
	local -a switches=()
	local host

	for host in "${@:2}"; do
		switches+=("${UNDERLAY[$host]}")
	done
	ip netns exec "$1" weft fabric join "${DEVICE[$1]}" "${switches[@]:-${UNDERLAY[a]}}" \
		--key-file $KEY 2>>"$FABRIC/agent-$1.log" &
	AGENT[$1]=$!
}

guid_of() {
	local guid

	read -r guid <"$DEVICES/${DEVICE[$1]}/node_guid"
	echo "0x${guid//:/}"
}

# port_value HOST lid|sm_lid|...: in decimal.
port_value() {
	echo $(($(<"$DEVICES/${DEVICE[$1]}/ports/1/$2")))
}

# start_manager HOST [OPTION]...: the hosts share their devices and files, so it is told its own.
# The debug option only flushes its log, and the timeout is its default but on a debug kernel.
start_manager() {
	mkdir -p "$FABRIC/$1"
	OSM_CACHE_DIR=$FABRIC/$1 OSM_TMP_DIR=$FABRIC/$1 opensm --guid "$(guid_of "$1")" \
		--timeout $((200 * SLOWDOWN)) -d 2 --log_file "$FABRIC/opensm-$1.log" "${@:2}" \
		>"$FABRIC/manager-$1.log" 2>&1 &
	MANAGER[$1]=$!
}

# await_ports DOWN|INIT|ACTIVE HOST...
await_ports() {
	local host

	for host in "${@:2}"; do
		wait_for port_is "$host" "$1"
	done
}

# OpenSM logs each trap at the level of errors too.
expect_no_manager_error() {
	! grep -P 'ERR|0x01 -> (?!log_trap_info)' $FABRIC/opensm-*.log || fail "OpenSM has logged an error"
}

has_carrier() {
	[[ $(ip -n "$1" link show "$2") == *LOWER_UP* ]]
}

# With no manager left to tell, the RDMA core would spend 15 s on each device leaving its groups.
stop_ipoib() {
	rmmod ib_ipoib && sleep "$((SLOWDOWN * 3))e-1"
}

# start_ipoib HOST...: the kernel makes each interface in the first namespace, though a
# newer one takes the device's if namespaces are exclusive.
start_ipoib() {
	local -A INTERFACE
	local host parent path

	modprobe ib_ipoib
	at_exit stop_ipoib
	for host; do
		parent=$(realpath "$DEVICES/${DEVICE[$host]}/device")
		path=$(echo "/sys/devices/${parent#*/devices/}/net/"*)
		[[ ! -e $path ]] || ip link set "${path##*/}" netns "$host" name ib0
		INTERFACE[$host]=ib0
		configure_interface "$host"
	done
	for host; do
		wait_for has_carrier "$host" ib0
	done
	for host in "${@:2}"; do
		wait_for introduce "$1" "$host"
	done
}

# by_underlay COMMAND...: its programs meet over Ethernet, and so need no IPoIB.
by_underlay() {
	local -A IP4=(["$CLIENT"]=${UNDERLAY[$CLIENT]} ["$SERVER"]=${UNDERLAY[$SERVER]})

	"$@"
}

# join_all HOST...: the first, a, has the switch.
join_all() {
	local host

	start_switch a
	for host; do
		start_agent "$host"
	done
	await_ports INIT "$@"
}

# bare_subnet HOST...: host a also has OpenSM.
bare_subnet() {
	begin_fabric
	plug_in "$@"
	join_all "$@"
	start_manager a
	await_ports ACTIVE "$@"
}

subnet_hosts() {
	bare_subnet "$@"
	start_ipoib "$@"
}

show_fabric_logs() {
	[[ ! -d $FABRIC ]] || tail -n 15 $FABRIC/{switch,agent,opensm}-?.log
} 2>/dev/null
