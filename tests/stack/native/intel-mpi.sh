# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# Intel MPI under "weft run".

# shellcheck source=tests/native/network.sh
source "$TOP/tests/native/network.sh"
# shellcheck source=tests/stack/mpi.sh
source "$TOP/tests/stack/mpi.sh"

RANKS=2

hydra() {
	if is_run_host a; then
		"$REMOTE_SHELL" a mpiexec -launcher rsh -launcher-exec "$REMOTE_SHELL" -iface eth0 \
			-hosts a,b -n "$RANKS" -ppn 1 weft run --interface eth0 -- "$@"
	else
		mpiexec -n "$RANKS" "$@"
	fi
}

defaults() {
	bridged_hosts a b
	intel_mpi
}

one_host() {
	two_hosts
	I_MPI_FABRICS=ofi PSM3_DEVICES=self,nic PSM3_NIC_LOOPBACK=1 intel_mpi
}

TIMEOUT=240 testcase defaults in_network defaults
TIMEOUT=240 testcase one-host one_host
