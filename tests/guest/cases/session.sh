# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What "make run" and "make shell" give.

# shellcheck source=tests/guest/session/lib.sh
source "$TOP/tests/guest/session/lib.sh"

# No program is told which device to use.
use_both_hosts() {
	local host before

	for host in a b; do
		expect_match "^weft_$host\$" "$(on $host ibv_devices | awk 'NR > 2 { print $1 }')"
		expect_match "^$host weft_$host\$" "$(ssh -x $host 'echo $(hostname) $(ls /sys/class/infiniband)')"
	done
	expect_match '^a$' "$(hostname)"
	expect_match 'hca_id:\s+weft_a' "$(ibv_devinfo)"

	before=$(</sys/class/net/eth0/statistics/tx_bytes)
	if [[ $MODE == iwarp ]]; then
		start_server ib_send_bw -R -F -s 4096 -n 100
		crossing 400 0 run_client ib_send_bw -R -F -s 4096 -n 100 "${IP4[b]}"
	else
		start_server ibv_rc_pingpong -g 0 -n 100
		crossing 400 400 run_client ibv_rc_pingpong -g 0 -n 100 b
	fi
	(($(</sys/class/net/eth0/statistics/tx_bytes) - before >= 409600)) || fail "the link was not used"

	run_rping
	[[ $MODE != ib ]] || expect_match 'weft_a.*weft_b|weft_b.*weft_a' "$(iblinkinfo)"
}

# reach_every_host HOST...: these must be all, and their links must have the MTU that was asked for.
reach_every_host() {
	local host

	[[ $(ls "$HOST_NAMES") == "$(printf '%s\n' "$@")" ]] || fail "the hosts are $(ls "$HOST_NAMES")"
	for host; do
		expect_match "^$MTU\$" "$(ssh "root@${IP4[$host]}" cat /sys/class/net/eth0/mtu)"
		SERVER=$host cm_pair rping '-s -a' '-c -a' -V -C 2
	done
}

jumbo_frames() {
	reach_every_host a
	expect_match 'active_mtu:\s+4096' "$(ibv_devinfo)"
}

ONCE=1 testcase roce in_session use_both_hosts
MODE=ib LONG=1 TIMEOUT=120 testcase ib in_session use_both_hosts
MODE=iwarp LONG=1 testcase iwarp in_session use_both_hosts
HOSTS=1 MTU=9000 LONG=1 testcase one-host in_session jumbo_frames
HOSTS=8 MTU=1280 LONG=1 TIMEOUT=180 testcase eight-hosts in_session reach_every_host {a..h}
HOSTS=8 MTU=1280 MODE=ib LONG=1 TIMEOUT=240 testcase eight-ib-hosts in_session reach_every_host {a..h}
HOSTS=3 LONG=1 TIMEOUT=240 testcase open-mpi-ofi in_session open_mpi_recipe 1
HOSTS=3 LONG=1 TIMEOUT=240 testcase open-mpi-ucx in_session open_mpi_recipe 2
