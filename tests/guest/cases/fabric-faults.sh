# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2153
#
# An InfiniBand subnet whose parts fail, or are set up wrongly.

# shellcheck source=tests/guest/fabric/diagnostics.sh
source "$TOP/tests/guest/fabric/diagnostics.sh"
# shellcheck source=tests/guest/faults/faults.sh
source "$TOP/tests/guest/faults/faults.sh"

export MODE=ib

# end PROCESS_ID [SIGNAL]
end() {
	kill "-${2:-KILL}" "$1"
	wait "$1" 2>/dev/null || [[ ${2:-KILL} == KILL ]]
}

lids() {
	cat /sys/class/infiniband/weft_?/ports/1/lid
}

# Checked traffic that includes the manager's own host.
start_flows() {
	start_flow mix Steady.Mix
	lids_before=$(lids)
}

expect_undisturbed() {
	await_traffic b
	stop_flow mix
	[[ $(lids) == "$lids_before" ]] || fail "the LIDs have changed"
	link_has_gone_down a 0 || fail "the link of host a has gone down"
	link_has_gone_down b 0 || fail "the link of host b has gone down"
}

# subnet_came_up HOST TIMES
subnet_came_up() {
	(($(grep -c 'SUBNET UP' "$FABRIC/opensm-$1.log") >= $2))
}

manager_forgot() {
	! manager_knows "$1"
}

switch_restarts() {
	subnet_hosts a b c
	start_flows
	end "${SWITCH[a]}"
	wait_for has_logged agent-a 'lost the switch'
	kill -HUP "${MANAGER[a]}"
	wait_for has_logged opensm-a 'SM port is down'
	await_traffic b
	await_ports ACTIVE a b c
	introduce a b

	start_switch a
	wait_for has_logged switch-a 'goes on with port 3'
	kill -HUP "${MANAGER[a]}"
	wait_for manager_knows weft_c
	expect_undisturbed
	wait_for introduce b c
	run_rping
}

has_joined_times() {
	(($(grep -c joined "$FABRIC/agent-$1.log") == $2))
}

# Each time that the switch starts, the member must come by the IP version that it first used.
name_with_two_versions() {
	local times

	begin_fabric
	plug_in a
	ip -n a address add 2001:db8:1::1/64 dev eth0 nodad
	mkdir -p /etc/netns/a
	at_exit 'rm -r /etc/netns/a'
	printf '%s switch\n' "${UNDERLAY[a]}" 2001:db8:1::1 >/etc/netns/a/hosts
	UNDERLAY[a]=switch
	start_agent a
	for times in 1 2 3 4; do
		start_switch a
		wait_for has_joined_times a $times
		await_ports INIT a
		end "${SWITCH[a]}"
	done
	link_has_gone_down a 0
}

has_joined_at() {
	[[ $(grep joined "$FABRIC/agent-$1.log" | tail -n 1) == *"of ${UNDERLAY[$2]}" ]]
}

# The first switch's host falls silent, which closes no connection.
backup_switch() {
	local host

	begin_fabric
	plug_in a b c
	cable d
	start_switch d
	start_switch c
	wait_for has_logged switch-d listens
	for host in a b c; do
		start_agent $host d c
	done
	start_manager a
	await_ports ACTIVE a b c
	start_ipoib a b
	start_flows

	ip -n ethernet link set to_d down
	kill -HUP "${MANAGER[a]}"
	for host in a b c; do
		wait_for has_joined_at $host c
	done
	wait_for manager_knows weft_c
	# Long enough for the members to drop the first switch's routes.
	sleep 20
	await_traffic b
	run_rping

	ip -n ethernet link set to_d up
	for host in a b c; do
		wait_for has_joined_at $host d
	done
	sleep 20
	expect_undisturbed
	wait_for manager_knows weft_c
	run_rping
	expect_counter weft_a tx_to_switch -le 1000
}

hosts_come_and_go() {
	bare_subnet a b
	start_flows
	plug_in c
	start_agent c
	await_ports ACTIVE c
	lids_before=$(lids)
	wait_for manager_knows weft_c

	end "${AGENT[c]}" TERM
	await_ports DOWN c
	wait_for manager_forgot weft_c
	start_agent c
	await_ports ACTIVE c

	# An agent that is killed and started again costs its device nothing.
	end "${AGENT[b]}"
	start_agent b
	wait_for has_logged switch-a 'goes on with'

	end "${AGENT[c]}"
	wait_for has_logged switch-a 'has fallen silent'
	await_ports DOWN c
	wait_for manager_forgot weft_c
	start_agent c
	await_ports ACTIVE c
	wait_for manager_knows weft_c
	SERVER=c by_underlay pingpong rc 4096
	expect_undisturbed
}

is_managed_by() {
	(($(port_value c sm_lid) == $(port_value "$1" lid)))
}

# With its defaults, OpenSM waits 40 s before it takes over.
standby_manager() {
	begin_fabric
	plug_in a b c
	join_all a b c
	start_manager a --priority 2
	await_ports ACTIVE a b c
	start_ipoib a b c
	start_manager b --priority 1
	wait_for has_logged opensm-b STANDBY
	expect_match SMINFO_STANDBY "$(diag sminfo "$(port_value b lid)")"
	start_flows

	end "${MANAGER[a]}"
	SLOWDOWN=$((5 * SLOWDOWN)) wait_for is_managed_by b
	wait_for subnet_came_up b 1
	expect_undisturbed
	wait_for introduce a c
	SERVER=c run_rping
}

# refused MESSAGE HOST ARGUMENT...
refused() {
	local output status=0

	output=$(on "$2" timeout $((20 * SLOWDOWN)) weft fabric "${@:3}" 2>&1) || status=$?
	((status == 1)) || fail "status $status, after: $output"
	expect_match "$1" "$output"
}

refusals() {
	local -a join=(join weft_b "${UNDERLAY[a]}" --key-file "$KEY")
	local mac

	begin_fabric
	plug_in a b
	start_switch a --ports 2
	start_agent a
	await_ports INIT a

	head -c 32 /dev/urandom | base64 >"$FABRIC/other"
	refused 'wrong key' b "${join[@]:0:4}" "$FABRIC/other"
	wait_for has_logged switch-a 'wrong key'
	ip -n b link set eth0 mtu 1100
	refused 'MTU of 1100 is too small: this fabric needs 1154' b "${join[@]}"
	ip -n b link set eth0 mtu 1500
	refused 'no InfiniBand device named weft_b' a "${join[@]}"
	refused 'already joined' a join weft_a "${join[@]:2}"
	refused 'Address already in use' a serve --key-file "$KEY"
	port_is b DOWN

	# The same name and MAC address make the same GUID.
	mac=$(on a cat /sys/class/net/eth0/address)
	rdma dev set weft_a name first
	DEVICE[a]=first
	ip -n b link add twin address "$mac" up type veth peer other
	ip -n b address add 198.51.100.9/32 dev twin
	on b rdma link add weft_a type weft_ib netdev twin
	refused "duplicate GUID $(guid_of a): ${UNDERLAY[a]} has it too" b join weft_a "${join[@]:2}"

	rdma link delete first
	wait "${AGENT[a]}" && fail "the agent has not failed"
	has_logged agent-a 'has been removed'
}

# has_route_to HOST PEER: until its agent has added one, a host sends through the switch.
has_route_to() {
	local before

	before=$(counter "weft_$1" tx_to_switch)
	smpquery -C "weft_$1" nodeinfo "$(port_value "$2" lid)" >/dev/null &&
		(($(counter "weft_$1" tx_to_switch) == before))
}

# Host c keeps its tables, but the others have been told that it is gone.
non_members() {
	bare_subnet a b c
	wait_for has_route_to c b
	kill -STOP "${AGENT[c]}"
	wait_for has_logged switch-a 'has fallen silent'
	wait_for manager_forgot weft_c
	! ibping -C weft_c -t 100 -c 2 "$(port_value b lid)" | grep Pong || fail "it got through"
	expect_counter weft_b rx_non_member -ge 2
	! smpquery -C weft_c -t 100 -D nodeinfo 0,1 || fail "the switch has answered"
	wait_for has_logged switch-a 'from non-members'

	kill -CONT "${AGENT[c]}"
	wait_for manager_knows weft_c
	CLIENT=c by_underlay pingpong rc 4096
}

# send_smp KEY_FILE SOURCE_PORT: from host a's address, to the switch and then to b.
send_smp() {
	local -a send=(on a /usr/bin/python3 -BS "$TOP/tests/guest/fabric/one_smp.py" "$@")

	"${send[@]}" "${UNDERLAY[a]}" 4794 1 "$(port_value b lid)" "$(port_value a lid)"
	"${send[@]}" "${UNDERLAY[b]}" 4793 2 "$(port_value b lid)" "$(port_value a lid)"
}

has_counted() {
	(($(counter weft_b "$1") == $2))
}

# A port that has become active asks the subnet administrator for its class, each second until told.
is_quiet() {
	local before

	before=$(counter weft_b rx_packets)
	sleep $((2 * SLOWDOWN))
	has_counted rx_packets "$before"
}

# An ordinary user has no reserved port. One behind NAT may, but neither has the key.
unprivileged_senders() {
	local output received

	begin_fabric
	plug_in a b
	start_switch a
	start_agent a
	await_ports INIT a
	start_agent b
	start_manager a
	await_ports ACTIVE a b
	wait_for is_quiet
	end "${MANAGER[a]}"
	head -c 32 /dev/urandom | base64 >"$FABRIC/other"

	received=$(counter weft_b rx_packets)
	send_smp "$KEY" 1024
	send_smp "$FABRIC/other" 1000
	wait_for has_counted rx_non_member 2
	wait_for has_logged switch-a '2 from non-members, 0 malformed'
	expect_counter weft_b rx_packets -eq "$received"

	send_smp "$KEY" 1000
	wait_for has_counted rx_packets $((received + 2))

	! output=$(on b setpriv --bounding-set -net_bind_service weft fabric serve --key-file "$KEY" 2>&1) ||
		fail "the switch has started"
	expect_match 'needs CAP_NET_BIND_SERVICE' "$output"
	end "${AGENT[a]}" TERM
	end "${AGENT[b]}" TERM
}

bad_packets() {
	bare_subnet a b
	start_flows
	on a "$TOP/tests/guest/fabric/bad_packets.py" "$KEY" "${UNDERLAY[a]}" \
		"${UNDERLAY[b]}" "$(port_value a lid)" "$(port_value b lid)" "$(switch_port_of a)"
	expect_counter weft_b rx_malformed -ge 10
	expect_counter weft_b rx_bad_icrc -ge 10
	expect_counter weft_b rx_non_member -ge 10
	wait_for has_logged switch-a malformed
	expect_undisturbed
	expect_field PortGuid "$(guid_of b)" "$(diag smpquery -D nodeinfo "0,1,$(switch_port_of b)")"
}

# removal COMMAND...
removal() {
	subnet_hosts a b
	CLIENT=b SERVER=a removed_by "$@"
	wait_for manager_forgot weft_b
}

# manager_has_group MGID_END
manager_has_group() {
	[[ $(diag saquery -g) == *"$1"* ]]
}

# One group is being left and another joined, and neither query will get an answer.
removal_amid_queries() {
	subnet_hosts a b
	ip -n b address add 239.1.2.3/32 dev ib0 autojoin
	wait_for manager_has_group ::f01:203
	# The hosts share a kernel, in which a's query for the SA's class would hold up any removal.
	wait_for is_quiet
	kill -STOP "${MANAGER[a]}"
	ip -n b address delete 239.1.2.3/32 dev ib0
	ip -n b address add 239.1.2.4/32 dev ib0 autojoin
	CLIENT=b SERVER=a removed_by ip -n b link delete eth0
	kill -CONT "${MANAGER[a]}"
	wait_for manager_forgot weft_b
}

LONG=1 TIMEOUT=180 testcase switch-restarts switch_restarts
ONCE=1 TIMEOUT=120 testcase refusals refusals
LONG=1 testcase two-ip-versions name_with_two_versions
LONG=1 TIMEOUT=300 testcase backup-switch backup_switch
LONG=1 TIMEOUT=180 testcase hosts-come-and-go hosts_come_and_go
LONG=1 TIMEOUT=300 testcase standby-manager standby_manager
LONG=1 TIMEOUT=120 testcase non-members non_members
LONG=1 TIMEOUT=120 testcase unprivileged-senders unprivileged_senders
LONG=1 TIMEOUT=120 testcase bad-packets bad_packets
LONG=1 TIMEOUT=120 testcase link-delete removal rdma link delete weft_b
LONG=1 TIMEOUT=120 testcase interface-delete removal ip -n b link delete eth0
LONG=1 TIMEOUT=120 testcase delete-amid-queries removal_amid_queries
