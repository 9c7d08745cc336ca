# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Reliable Datagram Sockets over their RDMA transport.

# shellcheck source=tests/guest/storage/lib.sh
source "$TOP/tests/guest/storage/lib.sh"

# On any device, RDS takes rds_trans_sem and rdma_cm's handler_mutex in both orders.
# Lockdep would report that, and then check nothing more in this boot.
pause_lockdep() {
	sysctl -qe kernel.prove_locking=0
	at_exit resume_lockdep
}

resume_lockdep() {
	sysctl -qe kernel.prove_locking=1
}

set_up() {
	first_namespace_hosts
	pause_lockdep
	modprobe rds_rdma
	at_exit tear_down
}

# In Linux 7 each connection has a workqueue, which RDS does not flush when it unloads. It then
# leaks the connections that were open, so they have to go first, with their devices.
tear_down() {
	[[ ! -d /sys/module/rds_tcp ]] || return
	if ! linux_is 6; then
		rdma link delete "${DEVICE[a]}" && rdma link delete "${DEVICE[b]}" && rmmod rds_rdma rds
	else
		rmmod rds_rdma rds && has_no_connections a && has_no_connections b
	fi
}

data() {
	set_up
	trace_keys
	CLIENT_ADDRESS=${IP4[a]} SERVER_ADDRESS=${IP4[b]} crossing 2800 1200 "$BUILD/tests/rds-test"
	expect_key_changes 10 10 0
}

# qperf's server names a TCP port before it listens there, and its client connects only once.
# So the two share a CPU, on which the client cannot run until the server waits.
bandwidth() {
	set_up
	start_server chrt --fifo 1 qperf
	expect_match 'bw += +[1-9]' "$(crossing 100 1 taskset -c 0 qperf -t 1 "${IP4[b]}" rds_bw)"
	stop_server
}

ONCE=1 TIMEOUT=120 testcase data data
LONG=1 testcase qperf bandwidth
