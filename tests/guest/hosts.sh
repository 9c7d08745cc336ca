# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Hosts inside one guest. A host is a network namespace with one interface and
# one RDMA device. With $MODE set to ib, two_hosts and bridged_hosts make the
# InfiniBand hosts of fabric/subnet.sh. With iwarp, Weft's devices are iWARP.

declare -A IP4=([a]=192.0.2.1 [b]=192.0.2.2 [c]=192.0.2.3 [d]=192.0.2.4
	[e]=192.0.2.5 [f]=192.0.2.6 [g]=192.0.2.7 [h]=192.0.2.8)
declare -A IP6=([a]=2001:db8::1 [b]=2001:db8::2 [c]=2001:db8::3 [d]=2001:db8::4
	[e]=2001:db8::5 [f]=2001:db8::6 [g]=2001:db8::7 [h]=2001:db8::8)
declare -A DEVICE=() INTERFACE=()
MODE=${MODE:-roce}
# The folder in which these helpers find the devices of all hosts.
DEVICES=/sys/class/infiniband
# The folder of the hosts' UTS namespaces, for those that have a host name.
HOST_NAMES=/run/uts

# on HOST COMMAND...
on() {
	(exec_on "$@")
}

# The same in place of this shell, so that a job's process is the command's.
exec_on() {
	! is_run_host "$1" || exec_under_run "$@"
	[[ ! -e $HOST_NAMES/$1 ]] || set -- "$1" nsenter "--uts=$HOST_NAMES/$1" "${@:2}"
	exec ip netns exec "$@"
}

namespace_of() {
	echo "/run/netns/$1"
}

# two_hosts [TYPE_A TYPE_B]: makes hosts a and b. A type is weft (the default), rxe, siw or run.
two_hosts() {
	if [[ $MODE == ib ]]; then subnet_hosts a b; else host_pair a "${1:-weft}" b "${2:-weft}"; fi
}

# host_pair HOST TYPE HOST TYPE: makes two hosts on a veth pair, with an MTU of $MTU.
host_pair() {
	local -a near=() far=()

	add_namespace "$1" "$2"
	add_namespace "$3" "$4"
	# siw listens in every namespace by its interface's index, so that must be no other's.
	[[ $2 != siw ]] || near=(index 100)
	[[ $4 != siw ]] || far=(index 101)
	ip link add "${INTERFACE[$1]}" netns "$1" "${near[@]}" mtu "${MTU:-1500}" type veth \
		peer "${INTERFACE[$3]}" netns "$3" "${far[@]}" mtu "${MTU:-1500}"
	configure_interface "$1"
	configure_interface "$3"
	[[ $2 != rxe || $4 != rxe ]] || force_over_link "$1" "$3"
	add_device "$1" "$2"
	add_device "$3" "$4"
	wait_for host_is_ready "$1"
	wait_for host_is_ready "$3"
	introduce "$1" "$3"
}

# bring_up HOST...: gives hosts that have their interfaces addresses, and devices of $HOST_TYPE or weft.
bring_up() {
	local host

	for host; do
		configure_interface "$host"
		add_device "$host" "${HOST_TYPE:-weft}"
	done
	for host; do
		wait_for host_is_ready "$host"
	done
	for host in "${@:2}"; do
		introduce "$1" "$host"
	done
}

# introduce HOST HOST: veth answers a neighbour request before the RDMA core has
# begun to wait for that, so a first connection would sit out its whole timeout.
introduce() {
	ip netns exec "$1" busybox ping -q -c 1 "$(address_of "$2")" >/dev/null
}

# pin_neighbours HOST HOST: the RDMA core gives up on an address after one lost neighbour request.
pin_neighbours() {
	ip -n "$1" neighbour replace "$(address_of "$2")" dev eth0 nud permanent \
		lladdr "$(ip netns exec "$2" cat /sys/class/net/eth0/address)"
	ip -n "$2" neighbour replace "$(address_of "$1")" dev eth0 nud permanent \
		lladdr "$(ip netns exec "$1" cat /sys/class/net/eth0/address)"
}

# send_single_packets HOST: without the offload, the kernel cuts batches up before they reach the link.
send_single_packets() {
	ip netns exec "$1" ethtool -K eth0 tx-udp-segmentation off tx-gso-list off
}

add_switch() {
	ip netns add switch
	ip -n switch link add bridge0 up type bridge
}

plug_into_switch() {
	ip -n switch link add "to_$1" up master bridge0 mtu "${MTU:-1500}" type veth \
		peer "${INTERFACE[$1]}" netns "$1" mtu "${MTU:-1500}"
}

# bridged_hosts HOST...: makes Weft hosts around a bridge in the namespace
# "switch", whose ports are named to_HOST.
bridged_hosts() {
	local host

	[[ $MODE != ib ]] || { subnet_hosts "$@"; return; }
	add_switch
	for host; do
		add_namespace "$host" weft
		plug_into_switch "$host"
	done
	bring_up "$@"
}

# Hosts that are made afterwards see only their own devices, and host a is the first namespace.
separate_hosts() {
	wait_for rdma system set netns exclusive
	DEVICES=/run/devices
	mkdir -p $DEVICES
}

add_separate_namespace() {
	if [[ $1 == a ]]; then ip netns attach a 1; else ip netns add "$1"; fi
	mkdir -p "/run/sysfs/$1"
	nsenter "--net=/run/netns/$1" mount -t sysfs sysfs "/run/sysfs/$1"
	ln -sfn "/run/sysfs/$1/class/infiniband/weft_$1" "$DEVICES/weft_$1"
}

# add_namespace HOST TYPE
add_namespace() {
	if [[ $2 == rxe ]]; then
		# rxe works only in the first namespace, so the host is another name for that.
		modprobe rdma_rxe
		ip netns attach "$1" 1
		INTERFACE[$1]=veth_$1
	else
		if [[ $DEVICES == /sys/* ]]; then ip netns add "$1"; else add_separate_namespace "$1"; fi
		INTERFACE[$1]=eth0
		# Outside a guest, duplicate address detection is on, and takes seconds.
		[[ ${HOST_TYPE-} != run ]] || ip netns exec "$1" sysctl -qe net.ipv6.conf.default.accept_dad=0
	fi
}

has_ipv6() {
	[[ -d /proc/sys/net/ipv6 ]]
}

configure_interface() {
	local interface=${INTERFACE[$1]} commands

	commands=("link set lo up" "address add ${IP4[$1]}/24 dev $interface")
	! has_ipv6 || commands+=("address add ${IP6[$1]}/64 dev $interface nodad")
	commands+=("link set $interface up")
	printf '%s\n' "${commands[@]}" | ip -n "$1" -batch -
}

# IPv4 between two hosts that share the first namespace would go by loopback.
force_over_link() {
	local host peer table=100

	sysctl -q net.ipv4.conf.all.{accept_local=1,rp_filter=0,arp_ignore=1}
	for host in "$1" "$2"; do
		[[ $host == "$1" ]] && peer=$2 || peer=$1
		echo "rule add priority 10 iif ${INTERFACE[$host]} lookup local"
		echo "route add ${IP4[$peer]} dev ${INTERFACE[$host]} src ${IP4[$host]} table $table"
	done | ip -batch -
	ip -batch - <<-END
		rule add priority 20 lookup $table
		rule add priority 30 lookup local
		rule delete priority 0
	END
}

restore_routing_rules() {
	[[ $(ip rule) != 0:* ]] || return 0
	ip rule add priority 0 lookup local
	printf 'rule delete priority %s\n' 10 10 20 30 | ip -batch -
	sysctl -q net.ipv4.conf.all.{accept_local,arp_ignore}=0
}

# add_device HOST TYPE
add_device() {
	local type=$2

	[[ $2 != run ]] || { add_run_device "$1"; return; }
	[[ $2/$MODE != weft/iwarp ]] || type=weft_iw
	[[ $2 != siw || -d /sys/module/siw ]] || { modprobe -a iw_cm libcrc32c && insmod "$SIW_MODULE"; }
	DEVICE[$1]=$2_$1
	on "$1" rdma link add "${DEVICE[$1]}" type "$type" netdev "${INTERFACE[$1]}"
	[[ $2 == siw ]] || echo 0 >"$DEVICES/${DEVICE[$1]}/ports/1/hw_counters/lifespan"
}

# set_device HOST SETTING VALUE
set_device() {
	echo "$3" >"$DEVICES/${DEVICE[$1]}/weft/$2"
}

host_is_ready() {
	! is_run_host "$1" || return 0
	port_is "$1" ACTIVE && gid_index "$1" "${IP4[$1]}" &&
		{ ! has_ipv6 || { gid_index "$1" "${IP6[$1]}" && can_find_neighbours "$1"; }; }
} >/dev/null

# IPv6 asks for neighbours from the link-local address, and the RDMA core waits only a second.
can_find_neighbours() {
	[[ $(ip -n "$1" -oneline address show) != *tentative* ]]
}

# port_is HOST ACTIVE|INIT|DOWN
port_is() {
	[[ $(<"$DEVICES/${DEVICE[$1]}/ports/1/state") == *": $2" ]]
}

# Removes every RDMA device, host and veth pair.
remove_hosts() {
	local path

	# A device whose interface has gone is already being removed.
	for path in /sys/class/infiniband/*; do
		[[ ! -e $path ]] || rdma link delete "${path##*/}" || wait_for test ! -e "$path"
	done
	for path in /sys/class/net/veth_*; do
		[[ ! -e $path ]] || { ip link delete "${path##*/}" && restore_routing_rules; } || return
	done
	ip -all netns delete
}

# Prints an address as sysfs spells a GID.
gid_of() {
	local -a head tail groups=(0 0 0 0 0 0 0 0)
	local i

	if [[ $1 == *.* ]]; then
		IFS=. read -ra head <<<"$1"
		printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x\n' "${head[@]}"
		return
	fi
	IFS=: read -ra head <<<"${1%::*}"
	IFS=: read -ra tail <<<"${1#*::}"
	for i in "${!head[@]}"; do groups[i]=0x${head[i]}; done
	for i in "${!tail[@]}"; do groups[8 - ${#tail[@]} + i]=0x${tail[i]}; done
	printf '%04x:%04x:%04x:%04x:%04x:%04x:%04x:%04x\n' "${groups[@]}"
}

is_infiniband() {
	[[ $(<"$DEVICES/${DEVICE[$1]}/ports/1/link_layer") == InfiniBand ]]
}

is_iwarp() {
	[[ $(<"$DEVICES/${DEVICE[$1]}/node_type") == *RNIC ]]
}

# gid_index HOST ADDRESS: an InfiniBand or iWARP port has one GID, for all of its addresses.
gid_index() {
	local table=$DEVICES/${DEVICE[$1]}/ports/1/gids wanted gid index

	! is_run_host "$1" || { run_gid_index "$@"; return; }
	if is_infiniband "$1" || is_iwarp "$1"; then echo 0 && return; fi
	wanted=$(gid_of "$2")
	for ((index = 0; index < 16; index++)); do
		read -r gid <"$table/$index"
		[[ $gid != "$wanted" ]] || { echo "$index" && return; }
	done
	return 1
}

# is_rxe DEVICE
is_rxe() {
	[[ -e $DEVICES/$1/ports/1/hw_counters/sent_pkts ]]
}

# counter DEVICE NAME
counter() {
	local name=$2 value

	[[ $1 != run_* ]] || { run_counter "${1#run_}" "$2"; return; }
	if is_rxe "$1"; then name=${name/tx_packets/sent_pkts} name=${name/rx_packets/rcvd_pkts}; fi
	read -r value <"$DEVICES/$1/ports/1/hw_counters/$name" && echo "$value"
}

# expect_counter DEVICE NAME -eq|-ge|... NUMBER
expect_counter() {
	local value

	value=$(counter "$1" "$2")
	test "$value" "$3" "$4" || fail "$2 of $1 is $value, expected $3 $4"
}

has_received() {
	(($(counter "${DEVICE[$1]}" rx_bytes) >= $2))
}

# await_traffic HOST [BYTES]: more than any repeated packets could account for.
await_traffic() {
	wait_for has_received "$1" $(($(counter "${DEVICE[$1]}" rx_bytes) + ${2:-2000000}))
}

# Prints every device's counters that are not zero.
show_counters() {
	local path name value

	for path in "$DEVICES"/*/ports/1/hw_counters; do
		[[ -d $path ]] || continue
		name=${path%/ports/*}
		printf '%s:' "${name##*/}"
		for name in "$path"/*; do
			read -r value <"$name"
			((value == 0)) || printf ' %s=%s' "${name##*/}" "$value"
		done
		echo
	done
}

# impaired_hosts batches|packets NETEM_OPTION...: netem takes a batch as one packet unless it is cut.
impaired_hosts() {
	local host

	bridged_hosts a b
	pin_neighbours a b
	for host in a b; do
		[[ $1 == batches ]] || send_single_packets $host
		tc -n switch qdisc add dev to_$host root netem limit 10000 "${@:2}"
	done
}

# pass_only_udp_port PORT: the bridge of bridged_hosts drops all UDP to other ports.
pass_only_udp_port() {
	ip netns exec switch nft -f - <<-END
		table bridge firewall {
			chain forward {
				type filter hook forward priority 0;
				udp dport != $1 drop
			}
		}
	END
}

# As two_hosts. veth queues a packet on its sender's CPU, so it reorders what rxe sends from two.
# A wire would not. Steering each end's packets to one CPU keeps them in order.
ordered_hosts() {
	local host

	two_hosts "$@"
	for host in a b; do
		ip netns exec $host tee "/sys/class/net/${INTERFACE[$host]}/queues/rx-0/rps_cpus" <<<1 >/dev/null
	done
}
