# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# NCCL under "weft run", with two ranks that share a GPU.

has_written_id() {
	[[ -e /run/nccl-id ]]
}

# two_ranks IB|Socket: NCCL fails if it cannot use the transport that NCCL_NET names. Ranks that
# seem to be on different hosts may share a GPU, and have only the network between them.
two_ranks() {
	local program=$BUILD/stack/nccl-test log

	export NCCL_NET=$1 NCCL_IB_HCA=weft0 NCCL_SOCKET_IFNAME=eth0 NCCL_NET_GDR_LEVEL=LOC NCCL_DEBUG=WARN
	rm -f /run/nccl-id
	# Unlike start_server, this leaves NCCL's threads every CPU.
	NCCL_HOSTID=first "$program" 0 /run/nccl-id >/run/server.log 2>&1 &
	server=$!
	READY=has_written_id server_log=/run/server.log wait_for server_is_ready
	NCCL_HOSTID=second "$program" 1 /run/nccl-id 2>&1 | tee /run/client.log | sed "s/^/$1: /"
	wait $server
	for log in /run/{server,client}.log; do
		expect_match 'all-reduce of 8 MiB is right.*all-gather of 8 MiB is right' "$(<"$log")"
	done
}

both_transports() {
	local packets

	two_hosts
	two_ranks Socket
	expect_counter weft0 rx_bytes -eq 0
	# Each rank sends 8 MiB in each of 11 all-reduces and 11 all-gathers.
	packets=$((2 * 22 * $(packets_for $((8 << 20)))))
	crossing $packets $packets two_ranks IB
}

TIMEOUT=300 testcase collectives both_transports
