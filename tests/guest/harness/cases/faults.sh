# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Cases that go wrong on purpose, for ../run.

fails_midway() {
	false
	true
}

leaves_things_behind() {
	two_hosts
	on a ibv_asyncwatch -d weft_a &
}

finds_nothing_behind() {
	[[ -z $(ip netns list)$(rdma link)$(pgrep ibv_asyncwatch) ]]
}

no_traffic() {
	two_hosts
	crossing 1 0 true
}

warns() {
	echo '<4>WARNING: CPU: 0 PID: 1 at nowhere' >/dev/kmsg
}

# The slab debugging that the other cases rely on must be on.
slab_debugging() {
	[[ $(cat /sys/kernel/slab/kmalloc-64/{poison,red_zone,sanity_checks,store_user}) != *0* ]]
}

crashes() {
	echo c >/proc/sysrq-trigger
}

freezes() {
	kill -STOP -1
}

TIMEOUT=15 testcase fails-midway fails_midway
TIMEOUT=15 testcase leaves-things-behind leaves_things_behind
TIMEOUT=15 testcase finds-nothing-behind finds_nothing_behind
TIMEOUT=15 testcase slab-debugging slab_debugging
TIMEOUT=15 testcase no-traffic no_traffic
TIMEOUT=1 testcase overruns sleep 100
TIMEOUT=15 testcase warns warns
TIMEOUT=15 testcase crashes crashes
TIMEOUT=1 testcase freezes freezes
TIMEOUT=15 BOOT=ipv6.disable=1 testcase boot-option test ! -d /proc/sys/net/ipv6
