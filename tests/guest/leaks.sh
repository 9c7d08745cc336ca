# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The last case of every boot. The kernel checks a module's own slab caches when
# they are destroyed; this looks for what the module left in the kmalloc caches.

# Once the module is gone, its call sites have addresses but no names.
nothing_is_left() {
	! grep -E '^ *[0-9]+ 0x[0-9a-f]+ ' /sys/kernel/debug/slab/kmalloc-*/alloc_traces >/run/leaks
}

kmalloc_leaks() {
	grep -q ' age=' /sys/kernel/debug/slab/kmalloc-256/alloc_traces ||
		fail "the kernel does not record who allocates"
	rmmod weft
	trap 'cat /run/leaks' EXIT
	# What kfree_rcu() was given can stay for seconds.
	wait_for nothing_is_left
}

# This finds any object that nothing points to. It takes two scans, five seconds after the last free.
unreferenced_objects() {
	local file=/sys/kernel/debug/kmemleak

	# Lockdep stops after one report, or when its tables are full.
	expect_match 'debug_locks: +1' "$(</proc/lockdep_stats)"
	rmmod weft
	sleep 6
	echo scan >$file
	echo scan >$file
	! grep . $file || fail "the kernel has lost those objects"
}

testcase kmalloc kmalloc_leaks
testcase kmemleak unreferenced_objects
