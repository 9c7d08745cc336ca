# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The project's own verbs test, in tests/guest/verbs, over each kind of path.

# shellcheck source=tests/guest/verbs/filters.sh
source "$TOP/tests/guest/verbs/filters.sh"

# What must succeed however the link mistreats packets.
RELIABLE='Data.*/RcClassic:LongMessage.Rc*:Ordering.*Classic:Atomic.*Classic'
RELIABLE+=':RandomMix.*Classic:RcSrq.Interleaved*'
# What rxe does as the specification says, on both kernels.
RXE_CAN='Data.*Classic:Ordering.*Classic:Atomic.*Classic:RandomMix.*Classic:Datagram.*:NotReady.*'
RXE_CAN+=':Collectives.Slices*:Srq.Feeds*:ErrorInAChain.Remote:Protection.Unreliable*'
RXE_CAN+=':Window.GrantsAccess*Classic:Window.GrantsOnly*Classic'
RXE_CAN+='-Datagram.QkeyWithItsTopBit*:Datagram.LongerThanTheMtu*'

across() {
	two_hosts
	crossing 10 10 verbs_test "$1"
}

on_loopback() {
	add_namespace a weft
	INTERFACE+=([a]=lo) IP4+=([a]=127.0.0.1) IP6+=([a]=::1)
	ip -n a link set lo up
	add_device a weft
	wait_for host_is_ready a
	set_device a shortcut 0
	SERVER=a FAMILY=4 verbs_test "$BASICS"
	SERVER=a FAMILY=6 verbs_test "$BASICS"
	expect_counter weft_a shortcut_packets -eq 0
}

# own_address SHORTCUT -ge|-eq PACKETS
own_address() {
	two_hosts
	set_device a shortcut "$1"
	SERVER=a verbs_test "$BASICS:$RELIABLE:Protection.Remote*:NotReady.*:Paged*:SlowPage.Stalls*Remote"
	expect_counter weft_a shortcut_packets "$2" "$3"
}

# Hosts a and b are one namespace, which holds both ends of the veth pair.
second_local_device() {
	add_namespace a weft
	ln -s a /run/netns/b
	INTERFACE+=([b]=eth1)
	ip -n a link add eth0 type veth peer eth1
	on a sysctl -q net.ipv4.conf.{all,eth0,eth1}.{accept_local=1,rp_filter=0,arp_ignore=1}
	bring_up a b
	crossing 10 10 verbs_test "$BASICS"
	expect_counter weft_b shortcut_packets -eq 0
}

# impaired FILTER batches|packets NETEM_OPTION...
impaired() {
	local host

	impaired_hosts "${@:2}"
	crossing 1000 1000 verbs_test "$1"
	for host in a b; do
		expect_match 'dropped [1-9]' "$(tc -n switch -s qdisc show dev to_$host)"
		expect_counter weft_$host tx_retransmitted_packets -ge 1
	done
}

rare_memory() {
	impaired_hosts packets loss 5%
	set_device b dmabuf 1
	sysctl -q vm.nr_hugepages=1
	verbs_test 'Migration.*'
	# Debian builds that kernel without udmabuf.
	linux_is 6.1 || verbs_test 'Dmabuf*'
	sysctl -q vm.nr_hugepages=0
}

mtu_mismatch_is_counted() {
	two_hosts
	verbs_test 'MtuMismatch.Write*:MtuMismatch.Read*'
	expect_counter weft_a rx_bad_length -ge 2
	expect_counter weft_b rx_bad_length -ge 2
}

against_rxe() {
	ordered_hosts "$@"
	crossing 1000 1000 verbs_test "$RXE_CAN"
}

TIMEOUT=240 testcase all across "-$BY_NAME"
EXTRA=1 TIMEOUT=180 testcase huge between_hosts verbs_test 'Huge.*'
EXTRA=1 FAMILY=6 testcase ipv6 across "$BASICS:RandomMix.*Classic:Datagram.*:Multicast.*"
LONG=1 MTU=9000 testcase jumbo across "$BASICS:Data.EveryPathMtu/*Classic:RandomMix.*Extended"
ONCE=1 TIMEOUT=120 testcase own-address own_address 1 -ge 10000
LONG=1 TIMEOUT=120 testcase own-address-no-shortcut own_address 0 -eq 0
ONCE=1 testcase mtu-mismatch mtu_mismatch_is_counted
EXTRA=1 testcase loopback on_loopback
EXTRA=1 testcase second-local-device second_local_device

ONCE=1 TIMEOUT=180 testcase lost-batches impaired "$RELIABLE" batches loss 5%
LONG=1 TIMEOUT=180 FAMILY=6 testcase lost-reordered-duplicated \
	impaired "$RELIABLE" packets loss 2% duplicate 3% delay 1ms reorder 97%
LONG=1 TIMEOUT=180 testcase rare-verbs-with-loss impaired "$RARE_VERBS" packets loss 3% duplicate 1%
ONCE=1 testcase rare-memory rare_memory
LONG=1 testcase backlog between_hosts verbs_test 'Backlog.*'
BOOT=mem=512M LONG=1 testcase backlog-small-machine between_hosts verbs_test 'Backlog.*'

ONCE=1 TIMEOUT=120 testcase to-rxe against_rxe weft rxe
EXTRA=1 TIMEOUT=120 testcase from-rxe against_rxe rxe weft
