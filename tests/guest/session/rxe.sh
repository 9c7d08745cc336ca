# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2034,SC2153
#
# Hosts with rxe's devices, and nothing of Weft. rxe works only in the first network namespace,
# so every host is another name for that.

# steer_over_link -4|-6 SUBNET HOST...: packets between addresses of one namespace would go by
# loopback. What has no source address yet counts as the first host's.
steer_over_link() {
	local family=$1 subnet=$2 host address table=100

	{
		for host in "${@:3}"; do
			address=$(FAMILY=${family#-} address_of "$host")
			echo "rule add priority 10 iif ${INTERFACE[$host]} lookup local"
			echo "rule add priority 20 from $address to $address lookup local"
			echo "rule add priority 30 from $address lookup $((++table))"
			echo "route add $subnet dev ${INTERFACE[$host]} src $address table $table"
		done
		echo "rule add priority 40 to $(FAMILY=${family#-} address_of "$3") lookup local"
		echo "rule add priority 50 lookup 101"
		echo "rule add priority 60 lookup local"
		echo "rule delete priority 0"
	} | ip "$family" -batch -
}

# rxe_hosts HOST...: the devices have the names that Weft's would, so that no command need change.
rxe_hosts() {
	local host index=0

	prepare_for_rdma
	modprobe -a ib_uverbs rdma_ucm rdma_rxe
	sysctl -q net.ipv4.conf.all.{accept_local=1,rp_filter=0,arp_ignore=1}
	add_switch
	for host; do
		ip netns attach "$host" 1
		INTERFACE["$host"]=eth$((index++)) DEVICE["$host"]=weft_$host
		plug_into_switch "$host"
		configure_interface "$host"
		rdma link add "weft_$host" type rxe netdev "${INTERFACE[$host]}"
		echo 0 >"$DEVICES/weft_$host/ports/1/hw_counters/lifespan"
	done
	steer_over_link -4 192.0.2.0/24 "$@"
	steer_over_link -6 2001:db8::/64 "$@"
	for host; do
		wait_for host_is_ready "$host"
		introduce "$1" "$host"
	done
	echo "These devices are rxe's, though they have Weft's names." >&2
}
